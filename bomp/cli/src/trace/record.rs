//! `keel run --trace`. The program is a child, so that the trace is whole when this process ends.
//!
//! A second child converts the recording once its input has ended. It is in a group of its own, so it does so
//! even if this process and its group are killed.

use std::ffi::{OsString, c_int};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem::zeroed;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};
use libc::{
    SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU,
};

use crate::files::shown;

/// With the real-time signals, those that another process sends to end a program or to notify it.
const PASSED_ON: [c_int; 9] =
    [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU];

/// Where the recording for a trace is kept until it has been converted.
pub(super) fn recording_of(trace: &Path) -> PathBuf {
    OsString::from_iter([trace.as_os_str(), ".recording".as_ref()]).into()
}

fn with_process_number(name: &Path) -> PathBuf {
    let (mut rest, mut result) = (name.as_os_str().as_bytes(), Vec::new());
    while let Some(at) = memchr::memmem::find(rest, b"%p") {
        result.extend([&rest[..at], std::process::id().to_string().as_bytes()].concat());
        rest = &rest[at + 2..];
    }
    OsString::from_vec([&result, rest].concat()).into()
}

/// Runs a command and writes its trace. The inner error is why it could not be started.
pub(crate) fn run(mut command: Command, trace: &Path) -> Result<io::Result<ExitCode>> {
    let trace = std::path::absolute(with_process_number(trace))?;
    let recording = recording_of(&trace);
    let cannot_write = || format!("cannot write {}", shown(&trace));
    match fs::create_dir(&recording) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(
            "{} exists: if another run is writing it, put %p in the name; or else `keel convert` it, or remove it",
            shown(&recording)
        ),
        other => other.with_context(cannot_write)?,
    }
    // It is left as it is until there is something to put in its place.
    let opened = File::options().append(true).create(true).open(&trace);
    opened.inspect_err(|_| drop(fs::remove_dir(&recording))).with_context(cannot_write)?;

    let mut converter = Command::new(std::env::current_exe()?);
    converter.args(["convert", "--wait", "--"]).args([&recording, &trace]);
    let mut converter =
        converter.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
    converter.stdout.take().map(|mut ready| io::copy(&mut ready, &mut io::sink())).transpose()?;
    let status = supervise(command.env("BOMP_TRACE", &recording));
    if status.is_err() {
        converter.kill()?;
        fs::remove_dir(&recording)?;
    }
    let is_converted = converter.wait()?.success();
    ensure!(is_converted || status.is_err(), "the recording is left in {}", shown(&recording));
    Ok(status.map(end_as))
}

/// Runs a command to its end, and passes on the signals that this process is sent.
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: the sets and the record are plain data that the calls fill. The closure makes only system calls.
    // The child has not been waited for, so its number is still its own.
    unsafe {
        let (mut wanted, mut before, mut received) =
            (zeroed(), zeroed(), zeroed::<libc::siginfo_t>());
        libc::sigemptyset(&mut wanted);
        for signal in
            PASSED_ON.into_iter().chain([SIGCHLD]).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
        {
            libc::sigaddset(&mut wanted, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &wanted, &mut before);
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        let mut child = command
            .pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(SIGCHLD, on_child);
                libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
                Ok(())
            })
            .spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let signal = libc::sigwaitinfo(&wanted, &mut received);
            // What the terminal sends has reached the whole group.
            if signal > 0 && signal != SIGCHLD && received.si_code != libc::SI_KERNEL {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

/// Ends this process by the signal that ended the program, or else gives its status.
fn end_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: the set is plain data, and the calls only change how this process ends.
        unsafe {
            let mut only = zeroed();
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigemptyset(&mut only);
            libc::sigaddset(&mut only, signal);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
