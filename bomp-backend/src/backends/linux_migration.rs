//! Moving a worker off a processor that it shares, on Linux.
//!
//! The kernel often starts or wakes a thread on the processor of the one that asked for it. Two threads
//! that then take turns look like half the load of one, so it may leave them there for many milliseconds.
//!
//! There is no call that only moves a thread. So its mask loses that processor, which the kernel obeys
//! before it returns, and then gets it back. None of the program's code runs on the thread meanwhile.

use core::ffi::{CStr, c_ulong};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

/// Room for as many processors as the kernel can be built for.
pub(super) const WORDS: usize = 8192 / c_ulong::BITS as usize;

pub(super) type Mask = [c_ulong; WORDS];

/// The processor that the caller is on.
pub(crate) fn processor() -> Option<u32> {
    // SAFETY: it takes no arguments.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

/// Whether the caller has a filter of system calls that it may have set up itself. Those of hardened
/// services kill a process that sets affinity. A container's usual one allows it, and does not count.
fn is_sandboxed() -> bool {
    let unused: c_ulong = 0;
    // SAFETY: neither request takes a pointer.
    let ask = |request| unsafe { libc::prctl(request, unused, unused, unused, unused) };
    ask(libc::PR_GET_NO_NEW_PRIVS) == 1 && ask(libc::PR_GET_SECCOMP) != 0
}

/// Moves a thread off a processor, if it may use another and `is_wise` agrees, given how many it may use.
///
/// # Safety
///
/// The thread does not end meanwhile.
unsafe fn evict(thread: libc::pthread_t, processor: u32, is_wise: fn(u32) -> bool) -> bool {
    if is_sandboxed() {
        return false;
    }
    let mut mask: Mask = [0; WORDS];
    let (index, bit) = ((processor / c_ulong::BITS) as usize, 1 << (processor % c_ulong::BITS));
    // SAFETY: the thread exists, and the calls use at most the size that they are given.
    unsafe {
        libc::pthread_getaffinity_np(thread, size_of::<Mask>(), mask.as_mut_ptr().cast());
        let count = mask.iter().map(|word| word.count_ones()).sum();
        if count < 2 || mask.get(index).is_none_or(|word| word & bit == 0) || !is_wise(count) {
            return false;
        }
        let mut toggle = || {
            mask[index] ^= bit;
            libc::pthread_setaffinity_np(thread, size_of::<Mask>(), mask.as_ptr().cast()) == 0
        };
        toggle() && toggle()
    }
}

/// The threads that are running or ready to, in the whole machine, from the text of `/proc/loadavg`.
fn parse_runnable(text: &[u8]) -> Option<u32> {
    let field = str::from_utf8(text).ok()?.split(' ').nth(3)?;
    // The reader is one, so zero is from a sandbox that does not count.
    field.split_once('/')?.0.parse().ok().filter(|&count| count != 0)
}

/// The threads of a process, from the start of its `stat` file. They are the 20th field, and the second is a
/// name that may hold any bytes.
fn parse_threads(text: &[u8]) -> Option<u32> {
    let after_name = text.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name.split(|&byte| byte == b' ').nth(18)?).ok()?.parse().ok()
}

/// The time since boot and the idle time of all processors, in hundredths of a second that wrap, from the
/// text of `/proc/uptime`.
fn parse_uptime(text: &[u8]) -> Option<(u32, u32)> {
    let hundredths = |field: &str| {
        let (seconds, fraction) = field.split_once('.')?;
        Some(
            (seconds.parse::<u64>().ok()? as u32)
                .wrapping_mul(100)
                .wrapping_add(fraction.parse().ok()?),
        )
    };
    let (up, idle) = str::from_utf8(text).ok()?.trim_end().split_once(' ')?;
    hundredths(up).zip(hundredths(idle))
}

#[inline(never)]
fn read<T>(name: &CStr, parse: fn(&[u8]) -> Option<T>) -> Option<T> {
    let mut text = [0_u8; 384];
    // SAFETY: the name ends with a zero, and at most the buffer's size is read.
    let length = unsafe {
        let file = libc::open(name.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file < 0 {
            return None;
        }
        let length = libc::read(file, text.as_mut_ptr().cast(), text.len());
        libc::close(file);
        length.max(0) as usize
    };
    parse(&text[..length])
}

/// Whether a quarter of a processor has gone idle since the last call, if that was lately.
fn was_lately_idle() -> bool {
    /// Relaxed: they guard no data.
    static LAST: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    let Some((up, idle)) = read(c"/proc/uptime", parse_uptime) else { return false };
    let elapsed = up.wrapping_sub(LAST[0].load(Relaxed));
    // Less than two ticks say nothing.
    elapsed >= 2 && {
        LAST[0].store(up, Relaxed);
        idle.wrapping_sub(LAST[1].swap(idle, Relaxed)) >= elapsed.div_ceil(4) && elapsed <= 50
    }
}

/// Whether a processor is idle, given that two threads share one.
///
/// The kernel may go on counting a thread that has fallen asleep as runnable, for as long as those two
/// keep its processor busy. So a count that is too high is checked against the idle time.
fn has_idle_processor(allowed: u32) -> bool {
    /// Relaxed: it guards no data.
    static ONLINE: AtomicU32 = AtomicU32::new(0);
    let online = || {
        if ONLINE.load(Relaxed) == 0 {
            // SAFETY: it takes no pointer.
            ONLINE
                .store(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32, Relaxed);
        }
        ONLINE.load(Relaxed)
    };
    read(c"/proc/loadavg", parse_runnable)
        .is_some_and(|count| count <= allowed || count <= online() || was_lately_idle())
}

/// Whether the machine has more runnable threads than this process has threads.
fn are_others_running() -> bool {
    let own = read(c"/proc/self/stat", parse_threads);
    own.zip(read(c"/proc/loadavg", parse_runnable)).is_some_and(|(own, runnable)| runnable > own)
}

/// Moves the caller to another processor, if the machine has an idle one.
pub(crate) fn migrate() -> bool {
    // SAFETY: it is the calling thread.
    processor().is_some_and(|here| unsafe { evict(libc::pthread_self(), here, has_idle_processor) })
}

/// Gets a new thread off its creator's processor. Either of the two may be left waiting there while the
/// other runs, so whichever comes first does it.
pub(crate) struct Birth {
    creators_processor: Option<u32>,
    /// Relaxed: all that it guards is the thread's mask, which the kernel has under a lock.
    state: AtomicU32,
}

impl Birth {
    const UNCLAIMED: u32 = 0;
    const CLAIMED: u32 = 1;
    const MOVED: u32 = 2;

    /// For the creator, just before it starts the thread.
    ///
    /// A `hint` of processor zero is for a team that has gone round them all. That thread may stay, or the
    /// creator would keep a processor to itself. But beside busy processes such a team does better on fewer
    /// processors, as each wait for another then costs a time slice.
    pub(crate) fn new(hint: u32) -> Self {
        let creators_processor = processor().filter(|_| hint != 0 || are_others_running());
        Self { creators_processor, state: AtomicU32::new(Self::UNCLAIMED) }
    }

    /// For the creator, just afterwards.
    ///
    /// # Safety
    ///
    /// That is the new thread, which calls [`begin`](Self::begin) first of all.
    pub(crate) unsafe fn started(&self, thread: libc::pthread_t) {
        if self.state.compare_exchange(Self::UNCLAIMED, Self::CLAIMED, Relaxed, Relaxed).is_ok() {
            // SAFETY: the thread waits in `begin` until the store below.
            self.creators_processor.inspect(|&own| _ = unsafe { evict(thread, own, |_| true) });
            self.state.store(Self::MOVED, Relaxed);
        }
    }

    /// For the new thread. When this returns, it has the mask that it was born with.
    pub(crate) fn begin(&self) {
        if self.state.compare_exchange(Self::UNCLAIMED, Self::MOVED, Relaxed, Relaxed).is_ok() {
            if let Some(here) = processor().filter(|&here| Some(here) == self.creators_processor) {
                // SAFETY: it is the calling thread.
                unsafe { evict(libc::pthread_self(), here, |_| true) };
            }
            return;
        }
        while self.state.load(Relaxed) != Self::MOVED {
            // SAFETY: it takes no arguments.
            unsafe { libc::sched_yield() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_the_first_half_of_the_fourth_field() {
        assert_eq!(parse_runnable(b"0.20 0.18 0.12 17/80 11206\n"), Some(17));
        assert_eq!(parse_runnable(b"0.00 0.00 0.00 0/0 0\n"), None);
        assert_eq!(parse_runnable(b""), None);
        assert!(parse_runnable(&std::fs::read("/proc/loadavg").unwrap()).is_some());
    }

    #[test]
    fn the_threads_are_found_after_any_name() {
        let text =
            b"717 (a) \xff 1) R 559 559 17040 0 -1 4194304 99 0 0 0 0 0 0 0 20 0 12 0 1458252";
        assert_eq!((parse_threads(text), parse_threads(&text[..30])), (Some(12), None));
        assert!(read(c"/proc/self/stat", parse_threads).is_some_and(|threads| threads > 0));
    }

    #[test]
    fn an_evicted_thread_is_elsewhere_and_has_its_mask() {
        let mask = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            std::string::String::from(
                status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap(),
            )
        };
        let before = mask();
        // The kernel is free to move it back at once, but seldom does.
        let moves = (0..20).filter(|_| {
            let here = processor().unwrap();
            // SAFETY: it is the calling thread.
            let is_done = unsafe { evict(libc::pthread_self(), here, |_| true) };
            assert!(is_done, "two processors are needed");
            processor() != Some(here)
        });
        assert!(moves.count() > 10);
        assert_eq!(mask(), before);
    }

    #[test]
    fn idle_time_is_the_second_field_of_the_uptime() {
        assert_eq!(parse_uptime(b"35.07 60.50\n"), Some((3507, 6050)));
        assert_eq!(parse_uptime(b"35.07\n"), None);
        assert!(read(c"/proc/uptime", parse_uptime).is_some());
    }
}
