//! The slots, on the C library.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_void};
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::time::Duration;
use core::{fmt, ptr};

use super::caller::{keeping_errno, undisturbed};
use super::{affinity, elf_tls, environment, hooks, quota, thread, tls, topology};
use crate::backends::linux_migration;
use crate::{
    Backend, Config, Entry, Fact, Futex, Hooks, Kind, Mutexes, Processor, Refusal, Sleep, ThreadId,
};

/// The backend for Linux. Its settings are the environment, and its messages go to standard error.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Linux;

impl Linux {
    /// This machine: the processors that the calling thread or the main thread may use, and by default
    /// a thread for each, or fewer to fit a cgroup's CPU quota.
    pub fn config() -> Config {
        let processors = affinity::survey();
        Config::new(processors).threads(quota::processors("").unwrap_or(processors).min(processors))
    }

    /// Notes the OpenMP settings that are in the environment, so that one which is removed before
    /// the runtime is installed still counts.
    pub fn remember_settings() {
        keeping_errno(|| environment::remember(&Self));
    }

    /// Runs `call` with `errno` kept, and with `pthread_cancel` put off until afterwards.
    #[doc(hidden)]
    pub fn undisturbed<R>(call: impl FnOnce() -> R) -> R {
        undisturbed(call)
    }
}

// SAFETY: each method is the system call or libc function with the same contract.
unsafe impl Backend for Linux {
    #[inline]
    fn get_tls(&self) -> *mut c_void {
        tls::get()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        tls::set(self, pointer);
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal> {
        // SAFETY: `create` requires what this method does.
        unsafe { thread::create(entry, argument, stack_size, processor) }
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Futex(&System)
    }

    fn kind(&self) -> Kind {
        Kind::Linux
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&System)
    }

    fn mutexes(&self) -> Option<&dyn Mutexes> {
        Some(&super::mutex::PriorityFutexes)
    }

    fn yield_now(&self) -> bool {
        // SAFETY: it takes no arguments and cannot fail.
        unsafe { libc::sched_yield() };
        true
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        // SAFETY: a thread from `thread_create` is joined or detached once only.
        unsafe { thread::finish(thread, true) };
    }

    unsafe fn thread_detach(&self, thread: ThreadId) -> bool {
        // SAFETY: a thread from `thread_create` is joined or detached once only, and has begun.
        unsafe { thread::finish(thread, false) };
        true
    }

    fn may_have_thread_data(&self) -> bool {
        // SAFETY: it takes no arguments and cannot fail.
        let ignored = [tls::address(), unsafe { libc::__errno_location() }.cast_const().cast()];
        tls::has_other_keys() || elf_tls::may_have_data(ignored)
    }

    fn processor(&self) -> Option<u32> {
        keeping_errno(linux_migration::processor)
    }

    fn migrate(&self) -> bool {
        undisturbed(linux_migration::migrate)
    }

    fn process_id(&self) -> u32 {
        // SAFETY: it takes no arguments and cannot fail.
        unsafe { libc::getpid() as u32 }
    }

    fn affinity(&self, each: &mut dyn FnMut(u32)) {
        affinity::of_caller().for_each(each);
    }

    fn set_numa(&self, processors: &[u32]) -> bool {
        affinity::bind(processors)
    }

    fn topology(&self, index: u32) -> Processor {
        topology::describe("", affinity::allowed().nth(index as usize).unwrap_or(index))
    }

    fn nanos(&self) -> Option<u64> {
        let mut now = MaybeUninit::<libc::timespec>::uninit();
        // SAFETY: the call fills `now` if it succeeds.
        let now = unsafe {
            (libc::clock_gettime(libc::CLOCK_MONOTONIC, now.as_mut_ptr()) == 0)
                .then(|| now.assume_init())
        }?;
        Some(now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64)
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        environment::get(name, found);
    }

    fn message(&self, text: &str) {
        unsafe extern "C" {
            static stderr: *mut libc::FILE;
        }
        // SAFETY: the text is readable, and libc owns the stream. Going through the stream keeps
        // messages in order with the program's own.
        undisturbed(|| unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stderr) });
    }

    fn describe(&self, fact: Fact, out: &mut dyn fmt::Write) -> fmt::Result {
        match fact {
            Fact::Host => {
                let mut name = [0_u8; 256];
                // SAFETY: the buffer is longer than is said, so it ends with a zero.
                unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
                let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
                out.write_str(name.to_str().unwrap_or_default())
            }
            Fact::Process => write!(out, "{}", self.process_id()),
            // SAFETY: it takes no arguments and cannot fail.
            Fact::Thread => write!(out, "{:#x}", unsafe { libc::pthread_self() } as usize),
        }
    }

    fn watch(&self, hooks: &'static Hooks) {
        hooks::watch(self, hooks);
    }

    fn abort(&self) -> ! {
        // SAFETY: this is how a C program fails; it flushes what the program has printed.
        unsafe { libc::exit(libc::EXIT_FAILURE) }
    }

    fn stack_limit(&self) -> Option<usize> {
        undisturbed(crate::backends::linux_stack::limit)
    }
}

/// The futex and the heap.
struct System;

impl System {
    fn futex(word: *const AtomicU32, operation: i32, value: u32, timeout: *const libc::timespec) {
        keeping_errno(|| {
            let operation = operation | libc::FUTEX_PRIVATE_FLAG;
            // SAFETY: waiting and waking write nothing, and the kernel checks the addresses.
            unsafe { libc::syscall(libc::SYS_futex, word, operation, value, timeout) };
        });
    }
}

// SAFETY: this is the contract of futex(2).
unsafe impl Futex for System {
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(|timeout| {
            // SAFETY: it is integers only, with private padding on some targets.
            let mut time: libc::timespec = unsafe { core::mem::zeroed() };
            time.tv_sec = timeout.as_secs().min(i32::MAX as u64) as _;
            time.tv_nsec = timeout.subsec_nanos() as _;
            time
        });
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        Self::futex(word, libc::FUTEX_WAIT, expected, timeout);
    }

    fn wake(&self, word: *const AtomicU32, count: u32) {
        Self::futex(word, libc::FUTEX_WAKE, count.min(i32::MAX as u32), ptr::null());
    }
}

// SAFETY: `posix_memalign` gives memory of that size and alignment, or fails.
unsafe impl GlobalAlloc for System {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let mut memory = ptr::null_mut();
        let align = layout.align().max(size_of::<usize>());
        // SAFETY: the alignment is a power of two and a multiple of a pointer's size.
        let error = unsafe { libc::posix_memalign(&mut memory, align, layout.size()) };
        if error == 0 { memory.cast() } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        // SAFETY: `GlobalAlloc` is given back only what `alloc` gave, which came from libc.
        unsafe { libc::free(memory.cast()) };
    }
}
