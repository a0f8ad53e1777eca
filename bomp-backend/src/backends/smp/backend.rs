//! The slots, on the cores and their schedulers.

use core::alloc::GlobalAlloc;
use core::ffi::{CStr, c_void};
use core::time::Duration;

use super::Cores;
use super::scheduler::{Core, Thread};
use crate::sync::atomic::Relaxed;
use crate::{Backend, Entry, Kind, Park, Refusal, Sleep, ThreadId};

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
        self.here().serve(&self.port)
    }

    /// Lets the core's other threads have a turn, and starts the next slice.
    ///
    /// # Safety
    ///
    /// The caller handles an interrupt that [`Cores::set_preemptible`] has allowed, as that describes.
    pub unsafe fn preempt(&self) {
        let here = self.here();
        if here.is_shared() {
            here.suspend(&self.port, Some(0));
            here.start_slice(&self.port);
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
        let backend = core::ptr::from_ref(self);
        let body = move || {
            // SAFETY: the backend is what runs this thread, and `start` requires an entry that may run on it.
            unsafe {
                (*backend).here().leave(&(*backend).port);
                entry(argument);
                (*backend).port.set_preemptible(false);
            }
        };
        // SAFETY: the stack is fresh, and the body needs no one core.
        let Some(thread) = (unsafe { Thread::create(stack, body) }) else {
            // SAFETY: nothing uses it.
            unsafe { self.port.free_stack(stack) };
            return Err(Refusal::StackSize);
        };
        // SAFETY: it is new.
        unsafe { self.cores[core as usize].admit(thread, core) };
        self.wake_core(core);
        Ok(ThreadId(thread.as_ptr().expose_provenance()))
    }

    fn wake_core(&self, core: u32) {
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
        // SAFETY: `start` requires what this method does.
        let thread = unsafe { self.start(core.unwrap_or(own), entry, argument, stack_size) };
        // The caller may now share its core.
        self.port.set_preemptible(false);
        self.here().leave(&self.port);
        thread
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
        self.here().wait(&self.port, Some(0));
        true
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        let thread = core::ptr::with_exposed_provenance::<Thread>(thread.0);
        // SAFETY: the record is in the thread's stack, which only this frees. Setting the flag is
        // the scheduler's last use of it.
        unsafe {
            while !(*thread).has_ended.take() {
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
        here.wait(&self.port, timeout.map(later));
        here.running().signal.take();
    }

    unsafe fn unpark(&self, thread: ThreadId) {
        // SAFETY: `get_thread` exposed the address of a record, which stays while its thread lives.
        let thread = unsafe { &*core::ptr::with_exposed_provenance::<Thread>(thread.0) };
        let core = thread.core.load(Relaxed);
        thread.signal.set();
        self.wake_core(core);
    }
}
