//! What a kernel with no threads supplies.

use core::alloc::GlobalAlloc;
use core::ffi::CStr;
use core::ptr::NonNull;
use core::time::Duration;

/// What a kernel supplies.
///
/// # Safety
///
/// As for [`Backend`](crate::Backend). Nothing but [`Smp`](super::Smp) switches threads on its cores.
pub unsafe trait Cores: Sync + 'static {
    /// How many cores take part. All but the one that uses the runtime must [`serve`](super::Smp::serve).
    fn count(&self) -> u32;

    /// The calling core's number, below the count. It is usually kept in a register.
    fn current(&self) -> u32;

    /// Halts this core until [`unpark`](Self::unpark) or the time-out, as [`Park::park`](crate::Park::park) does.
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

    /// For time slicing: lets this core take the interrupts of [`start_slice`](Self::start_slice) and of
    /// [`unpark`](Self::unpark), or holds them pending. They are held at first, and in every call of
    /// [`park`](Self::park), which they must end all the same.
    ///
    /// Their handler saves all the thread's registers on its stack, and calls
    /// [`Smp::preempt`](super::Smp::preempt) there, with them held.
    fn set_preemptible(&self, is_preemptible: bool) {
        let _ = is_preemptible;
    }

    /// For time slicing: has this core interrupted in a few milliseconds, unless that is due already.
    /// It is called with interrupts held, and only while threads share the core.
    fn start_slice(&self) {}

    /// As [`Backend::heap`](crate::Backend::heap).
    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        None
    }

    /// As [`Backend::nanos`](crate::Backend::nanos). It must be the same on every core.
    fn nanos(&self) -> Option<u64> {
        None
    }

    /// As [`Backend::resolution`](crate::Backend::resolution).
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    /// As [`Backend::setting`](crate::Backend::setting).
    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        let _ = (name, found);
    }

    /// As [`Backend::message`](crate::Backend::message).
    fn message(&self, text: &str) {
        let _ = text;
    }

    /// As [`Backend::abort`](crate::Backend::abort).
    fn abort(&self) -> ! {
        crate::port::trap()
    }

    /// As [`Backend::stack_limit`](crate::Backend::stack_limit), for the stack that the calling core started on.
    fn stack_limit(&self) -> Option<usize> {
        None
    }
}
