//! Starting a job, and passing signals on to it.
//!
//! The job shares this process's group, so that the terminal and pipelines treat it as they would
//! without `pstat-top`. A signal for the group, or one that a scheduler sends to every process, has
//! therefore reached the job already, and a second would make it checkpoint twice or abort. Nothing
//! in a signal says who else got it. So an idle process in the same group keeps all signals blocked:
//! one that is pending there too was not meant for `pstat-top` alone, and is not passed on.

use std::ffi::{OsString, c_int};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Context, Result};
use libc::{
    SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGIO, SIGKILL, SIGPROF, SIGPWR, SIGQUIT, SIGRTMAX,
    SIGRTMIN, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU, SIGXFSZ,
};
use rustix::process::{
    Pid, WaitOptions, getpgid, getpgrp, getpid, set_child_subreaper, wait, waitpid,
};
use signal_hook::iterator::Signals;

use crate::event::{Event, STOPS, exit_soon};
use crate::system::{self, SignalSet};

/// The program that the idle process runs. It ends with its input, however `pstat-top` ends.
pub const IDLE_PROGRAM: &str = "cat";
/// With the real-time signals, all that another process sends to end or to notify a job.
const PASSED_ON: [c_int; 14] = [
    SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGURG, SIGXCPU,
    SIGVTALRM, SIGPROF, SIGIO, SIGPWR,
];
/// How long a sender that goes through the processes one by one has to reach the idle one.
const SPREAD: Duration = Duration::from_millis(50);

struct Idle {
    pid: Pid,
    _input: ChildStdin,
}

impl Idle {
    /// Without one, every signal is passed on.
    fn start() -> Option<Self> {
        let mut command = Command::new(IDLE_PROGRAM);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        system::block_signals(&mut command);
        let child = command.spawn().ok()?;
        Some(Self { pid: Pid::from_child(&child), _input: child.stdin? })
    }
}

impl Drop for Idle {
    /// In a container nobody else may reap it. If it has been reaped, its pid is no longer this program's.
    fn drop(&mut self) {
        if matches!(waitpid(Some(self.pid), WaitOptions::NOHANG), Ok(None)) {
            system::send(self.pid, SIGKILL);
            let _ = waitpid(Some(self.pid), WaitOptions::empty());
        }
    }
}

/// Starts the job, and a thread that sends [`Event::JobEnded`].
pub fn start(
    program: &OsString,
    arguments: &[OsString],
    events: Sender<Event>,
) -> Result<pstat::Pid> {
    // What is caught before the job starts is no longer ignored in it, which would undo `nohup`.
    let ignored = SignalSet::ignored();
    // A log that passes the limit on a file's size is then an error like any other.
    let caught = PASSED_ON.into_iter().chain(SIGRTMIN()..=SIGRTMAX()).chain([SIGXFSZ]);
    let (later, first): (Vec<c_int>, Vec<c_int>) =
        caught.partition(|&signal| ignored.contains(signal));
    let signals = Signals::new(first.into_iter().chain([SIGCHLD]))?;
    // Descendants whose parents end become this process's children, and so stay part of the job.
    set_child_subreaper(Some(getpid()))?;
    let child = Command::new(program)
        .args(arguments)
        .spawn()
        .with_context(|| format!("cannot start {program:?}"))?;
    let (job, idle) = (Pid::from_child(&child), Idle::start());
    later.into_iter().for_each(|signal| drop(signals.add_signal(signal)));
    std::thread::spawn(move || supervise(job, idle, signals, &events));
    Ok(pstat::Pid(child.id()))
}

/// This thread alone reaps the job, so its pid cannot be another's when a signal is passed on.
fn supervise(job: Pid, mut idle: Option<Idle>, mut signals: Signals, events: &Sender<Event>) {
    let is_for_job = |signal: &c_int| ![SIGCHLD, SIGXFSZ].contains(signal);
    let status = loop {
        if let Some(status) = reap(job) {
            break status;
        }
        let mut received: Vec<c_int> = signals.wait().filter(is_for_job).collect();
        if received.is_empty() {
            continue;
        }
        std::thread::sleep(SPREAD);
        received.extend(signals.pending().filter(is_for_job));
        received.sort_unstable();
        received.dedup();
        let shares_group = getpgid(Some(job)) == Ok(getpgrp());
        let shared = idle
            .filter(|_| shares_group)
            .map(|idle| SignalSet::pending(idle.pid))
            .unwrap_or_default();
        // A pending signal cannot be cleared from outside.
        idle = Idle::start();
        received
            .into_iter()
            .filter(|&signal| !shared.contains(signal))
            .for_each(|signal| system::send(job, signal));
    };
    drop(idle);
    let _ = events.send(Event::JobEnded(status));
    if let Some(signal) = signals.forever().find(|signal| STOPS.contains(signal)) {
        exit_soon(signal);
    }
}

/// Reaps every child that has ended, and returns the job's status if it is among them.
fn reap(job: Pid) -> Option<ExitStatus> {
    let ended = std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok()?);
    ended
        .filter(|(pid, _)| *pid == job)
        .last()
        .map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
}
