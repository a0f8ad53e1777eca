//! The calls of the system that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use pstat::linux::Linux;
use pstat::{Bytes, Detail, Module};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

/// What the descendants that have been waited for have used.
pub struct Usage {
    pub cpu_time: Duration,
    /// The peak resident size of the largest. A child starts with this program's own, so one that is
    /// no larger says nothing.
    pub peak_rss_bytes: Option<u64>,
}

pub fn usage_of_children() -> Usage {
    // SAFETY: the struct is integers only, and the call only fills it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let own = Linux::new().process(pstat::Pid(std::process::id()), Detail::empty());
    let own_peak = own.ok().and_then(|own| own.peak_rss);
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Usage {
        cpu_time: time(usage.ru_utime) + time(usage.ru_stime),
        peak_rss_bytes: Some(usage.ru_maxrss as u64 * 1024)
            .filter(|&peak| Some(Bytes(peak)) > own_peak),
    }
}

/// Sends any signal, real-time ones included. A process that has ended needs none.
pub fn send(pid: Pid, signal: c_int) {
    // SAFETY: it takes no pointer, and a `Pid` is positive, so it names one process.
    unsafe { libc::kill(pid.as_raw_pid(), signal) };
}

/// Makes the command start with all signals blocked.
pub fn block_signals(command: &mut Command) {
    // SAFETY: both calls are async-signal-safe, and the first fills the set that the second reads.
    unsafe {
        command.pre_exec(|| {
            let mut all = MaybeUninit::uninit();
            libc::sigfillset(all.as_mut_ptr());
            libc::sigprocmask(libc::SIG_SETMASK, all.as_ptr(), std::ptr::null_mut());
            Ok(())
        });
    }
}

/// A set of signals from a process's `status`.
#[derive(Clone, Copy, Default)]
pub struct SignalSet(u128);

impl SignalSet {
    pub fn ignored() -> Self {
        Self::read("self", "SigIgn:").unwrap_or_default()
    }

    pub fn pending(pid: Pid) -> Self {
        Self::read(pid.as_raw_pid(), "ShdPnd:").unwrap_or_default()
    }

    fn read(process: impl std::fmt::Display, field: &str) -> Option<Self> {
        let status = std::fs::read(format!("/proc/{process}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let mask = status.lines().find_map(|line| line.strip_prefix(field))?;
        u128::from_str_radix(mask.trim(), 16).ok().map(Self)
    }

    pub fn contains(self, signal: c_int) -> bool {
        self.0 >> (signal - 1) & 1 != 0
    }
}

/// Allows as many open files as may be, and returns that number. A job must be started before this,
/// so that it has the user's limit.
pub fn raise_file_limit() -> u64 {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}
