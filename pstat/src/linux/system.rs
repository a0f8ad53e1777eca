//! The calls of the system that are not about files.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_ulong};
use core::time::Duration;

use super::file::last_error;
use crate::parse::Units;
use crate::{CpuSet, Error, Name, Pid};

/// The time since boot, on the clock that start times are from.
pub(super) fn uptime() -> Duration {
    // SAFETY: the struct is integers only, and the call only fills it.
    let now = unsafe {
        let mut now: libc::timespec = core::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now);
        now
    };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

pub(super) fn units() -> Units {
    // SAFETY: it has no preconditions.
    unsafe {
        Units::new(
            libc::sysconf(libc::_SC_CLK_TCK) as u32,
            libc::sysconf(libc::_SC_PAGESIZE) as u32,
        )
    }
}

pub(super) fn host_name() -> Name {
    let mut name = [0_u8; 66];
    // SAFETY: the buffer is longer than is said, so it ends with a zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    Name::new(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes())
}

pub(super) fn own_pid() -> Pid {
    // SAFETY: it has no preconditions.
    Pid(unsafe { libc::getpid() } as u32)
}

/// Whether there is such a process, whatever `/proc` shows.
pub(super) fn exists(pid: Pid) -> bool {
    // Zero and negative numbers would name groups of processes.
    let Ok(pid @ 1..) = libc::pid_t::try_from(pid.0) else { return false };
    // SAFETY: signal zero is only a check, and sends nothing.
    unsafe { libc::kill(pid, 0) == 0 || last_error() == Error::NotPermitted }
}

/// A thread's mask. `None` if it has ended, or the node has more cores than a set holds.
pub(super) fn affinity(thread: u32) -> Option<CpuSet> {
    let thread = libc::pid_t::try_from(thread).ok().filter(|&thread| thread > 0)?;
    let mut words: [c_ulong; (CpuSet::CAPACITY / c_ulong::BITS) as usize] = Default::default();
    // SAFETY: the call writes no more than the array's size.
    let size = unsafe {
        libc::syscall(libc::SYS_sched_getaffinity, thread, size_of_val(&words), words.as_mut_ptr())
    };
    let cores =
        (0..).zip(words).filter(|(_, word)| *word != 0).flat_map(|(index, word): (u32, _)| {
            let bits = word.trailing_zeros()..c_ulong::BITS - word.leading_zeros();
            bits.filter(move |bit| word >> bit & 1 != 0).map(move |bit| index * c_ulong::BITS + bit)
        });
    (size > 0).then(|| cores.collect())
}
