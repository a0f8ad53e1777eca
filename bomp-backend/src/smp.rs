//! The backend for cores with no operating system.
//!
//! The kernel says which core is running, and how to halt and wake one; this module supplies the
//! threads. Each stays on the core that it starts on, which is the one that has the fewest.
//!
//! Threads that share a core are cooperative: they switch only where they would wait. **One that
//! spins in the program's own code never yields**, so a loop that polls a variable hangs if the
//! thread that would set it is on the same core.

mod scheduler;

use core::alloc::GlobalAlloc;
use core::ffi::{CStr, c_void};
use core::ptr::NonNull;
use core::time::Duration;

use scheduler::{Core, Thread};

use crate::sync::{Acquire, Relaxed, Release};
use crate::{Backend, Entry, Kind, Park, Refusal, Sleep, ThreadId};

/// What a kernel supplies.
///
/// # Safety
///
/// As for [`Backend`]. Nothing but [`Smp`] switches threads on its cores.
pub unsafe trait Cores: Sync + 'static {
    /// How many cores take part. All but the one that uses the runtime must [`serve`](Smp::serve).
    fn count(&self) -> u32;

    /// The calling core's number, below the count. It is usually kept in a register.
    fn current(&self) -> u32;

    /// Halts this core until [`unpark`](Self::unpark) or the time-out, as [`Park::park`] does.
    fn park(&self, timeout: Option<Duration>);

    /// Ends another core's present or next halt.
    fn unpark(&self, core: u32);

    /// Memory for a thread's stack, with its ends aligned to 16 bytes. Zero asks for the default.
    fn alloc_stack(&self, size: usize) -> Option<NonNull<[u8]>>;

    /// Takes a stack back.
    ///
    /// # Safety
    ///
    /// It came from [`alloc_stack`](Self::alloc_stack), and is not used again.
    unsafe fn free_stack(&self, stack: NonNull<[u8]>);

    /// Called just before this core runs the thread with that stack, or with `None` the code that
    /// it started in. It is the place to set the thread pointer for `threadprivate` data.
    fn switching_to(&self, stack: Option<NonNull<[u8]>>) {
        let _ = stack;
    }

    /// As [`Backend::heap`].
    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        None
    }

    /// As [`Backend::nanos`]. It must be the same on every core.
    fn nanos(&self) -> Option<u64> {
        None
    }

    /// As [`Backend::resolution`].
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    /// As [`Backend::setting`].
    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        let _ = (name, found);
    }

    /// As [`Backend::message`].
    fn message(&self, text: &str) {
        let _ = text;
    }

    /// As [`Backend::abort`].
    fn abort(&self) -> ! {
        crate::backend::trap()
    }

    /// As [`Backend::stack_limit`], for the stack that the calling core started on.
    fn stack_limit(&self) -> Option<usize> {
        None
    }
}

/// The backend for up to `N` cores.
pub struct Smp<C, const N: usize> {
    port: C,
    cores: [Core; N],
}

// SAFETY: a core's cells are used only on that core, and other cores use only its atomics.
unsafe impl<C: Cores, const N: usize> Sync for Smp<C, N> {}

impl<C, const N: usize> core::fmt::Debug for Smp<C, N> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Smp").finish_non_exhaustive()
    }
}

impl<C: Cores, const N: usize> Smp<C, N> {
    /// The backend, for a `static`.
    pub const fn new(port: C) -> Self {
        Self { port, cores: [const { Core::new() }; N] }
    }

    /// The kernel's part.
    pub fn port(&self) -> &C {
        &self.port
    }

    /// Gives the calling core to the backend, for good.
    pub fn serve(&'static self) -> ! {
        loop {
            Park::park(self, None);
        }
    }

    /// Runs `main` as a thread of this core, with a stack from the port, and serves.
    ///
    /// # Errors
    ///
    /// If there is no stack.
    pub fn run(&'static self, main: extern "C" fn(*mut c_void), stack_size: usize) -> Refusal {
        // SAFETY: the function is safe to call.
        match unsafe { self.start(self.port.current(), main, core::ptr::null_mut(), stack_size) } {
            Ok(_) => self.serve(),
            Err(refusal) => refusal,
        }
    }

    fn here(&self) -> &Core {
        &self.cores[self.port.current() as usize]
    }

    /// # Safety
    ///
    /// As for `thread_create`.
    unsafe fn start(
        &self,
        core: u32,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
    ) -> Result<ThreadId, Refusal> {
        let stack = self.port.alloc_stack(stack_size).ok_or(Refusal::Memory)?;
        // SAFETY: the stack is fresh, and the rest is the caller's promise.
        let Some(thread) = (unsafe { Thread::create(stack, entry, argument) }) else {
            // SAFETY: nothing uses it.
            unsafe { self.port.free_stack(stack) };
            return Err(Refusal::StackSize);
        };
        // SAFETY: it is new.
        unsafe { self.cores[core as usize].admit(thread, core) };
        self.rouse(core);
        Ok(ThreadId(thread.as_ptr().expose_provenance()))
    }

    fn rouse(&self, core: u32) {
        if core != self.port.current() {
            self.port.unpark(core);
        }
    }
}

// SAFETY: the scheduler gives each thread its own stack and pointer, and the port does the rest.
unsafe impl<C: Cores, const N: usize> Backend for Smp<C, N> {
    #[inline]
    fn get_tls(&self) -> *mut c_void {
        self.here().running().pointer.get()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        self.here().running().pointer.set(pointer);
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal> {
        let (count, own) = (self.port.count().clamp(1, N as u32), self.port.current());
        let load = |&core: &u32| {
            self.cores[core as usize].load()
                + u32::from(core == own && self.here().is_in_first_code())
        };
        let core = (0..count).map(|step| (processor + step) % count).min_by_key(load);
        // SAFETY: the caller's promise.
        unsafe { self.start(core.unwrap_or(own), entry, argument, stack_size) }
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Park(self)
    }

    fn kind(&self) -> Kind {
        Kind::Smp
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        self.port.heap()
    }

    fn yield_now(&self) -> bool {
        self.here().suspend(&self.port, Some(0));
        true
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        let thread = core::ptr::with_exposed_provenance::<Thread>(thread.0);
        // SAFETY: the record is in the thread's stack, which only this frees. Acquire pairs with
        // the scheduler's last use of it.
        unsafe {
            while !(*thread).has_ended.load(Acquire) {
                Park::park(self, Some(Duration::from_micros(20)));
            }
            (*thread).stack.inspect(|&stack| self.port.free_stack(stack));
        }
    }

    fn nanos(&self) -> Option<u64> {
        self.port.nanos()
    }

    fn resolution(&self) -> Duration {
        self.port.resolution()
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        self.port.setting(name, found);
    }

    fn message(&self, text: &str) {
        self.port.message(text);
    }

    fn abort(&self) -> ! {
        self.port.abort()
    }

    fn stack_limit(&self) -> Option<usize> {
        let stack = self.here().running().stack;
        stack.map(|stack| stack.addr().get()).or_else(|| self.port.stack_limit())
    }
}

// SAFETY: a signal stays until the thread has slept, and the port remembers an early `unpark`.
unsafe impl<C: Cores, const N: usize> Park for Smp<C, N> {
    fn get_thread(&self) -> ThreadId {
        let thread = self.here().running();
        thread.core.store(self.port.current(), Relaxed);
        ThreadId(core::ptr::from_ref(thread).expose_provenance())
    }

    fn park(&self, timeout: Option<Duration>) {
        // With no clock, a time-out is always over.
        let later = |timeout: Duration| {
            self.port.nanos().map_or(0, |now| now.saturating_add(timeout.as_nanos() as u64))
        };
        let here = self.here();
        here.suspend(&self.port, timeout.map(later));
        // Acquire pairs with the store in `unpark`.
        here.running().signal.swap(false, Acquire);
    }

    unsafe fn unpark(&self, thread: ThreadId) {
        // SAFETY: the caller's promise.
        let thread = unsafe { &*core::ptr::with_exposed_provenance::<Thread>(thread.0) };
        let core = thread.core.load(Relaxed);
        thread.signal.store(true, Release);
        self.rouse(core);
    }
}
