//! Carrying a panic from the thread that has it to the one that waits.

#[cfg(feature = "std")]
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(feature = "std")]
type Payload = std::boxed::Box<dyn core::any::Any + Send>;

/// The payload of a thread that unwinds only because another does.
#[cfg(feature = "std")]
struct Followed;

/// For a thread that would wait for ever.
#[cold]
pub(super) fn deserted() -> ! {
    panic!("a thread left the region without coming to this barrier")
}

/// The first panic among some threads or tasks. Without `std` none can be caught, and one on a
/// worker aborts at the runtime's C boundary.
#[derive(Default)]
pub(super) struct Panics {
    #[cfg(feature = "std")]
    first: std::sync::OnceLock<std::sync::Mutex<Option<Payload>>>,
    // Neither flag guards any data.
    #[cfg(feature = "std")]
    is_on_its_way: AtomicBool,
    #[cfg(feature = "std")]
    is_followed: AtomicBool,
}

#[cfg(feature = "std")]
impl Panics {
    #[inline]
    pub(super) fn catch<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let outcome = std::panic::catch_unwind(core::panic::AssertUnwindSafe(body));
        outcome.map_err(|payload| self.keep_first(payload)).ok()
    }

    #[cold]
    fn keep_first(&self, payload: Payload) {
        /// Dropping a payload may panic with another, and so on without end.
        const DROPS: usize = 8;
        if payload.is::<Followed>() {
            return self.is_followed.store(true, Relaxed);
        }
        let mut later = Some(payload);
        self.first.get_or_init(|| std::sync::Mutex::new(later.take()));
        for _ in 0..DROPS {
            let Some(payload) = later else { return };
            later = std::panic::catch_unwind(core::panic::AssertUnwindSafe(|| drop(payload))).err();
        }
        core::mem::forget(later);
    }

    #[inline]
    pub(super) fn is_any(&self) -> bool {
        self.first.get().is_some()
    }

    #[inline]
    pub(super) fn resume(self) {
        if let Some(Ok(Some(payload))) = self.first.into_inner().map(std::sync::Mutex::into_inner) {
            std::panic::resume_unwind(payload);
        }
        // The panic that they followed was caught in the region.
        if self.is_followed.into_inner() {
            deserted();
        }
    }

    /// Says that a thread is unwinding, before the others can notice and panic first.
    pub(super) fn announce(&self) {
        self.is_on_its_way.store(true, Relaxed);
    }

    /// Unwinds without a message if another thread's panic is the cause.
    pub(super) fn follow(&self) {
        if self.is_any() || self.is_on_its_way.load(Relaxed) {
            std::panic::resume_unwind(std::boxed::Box::new(Followed));
        }
    }
}

#[cfg(not(feature = "std"))]
impl Panics {
    #[inline]
    pub(super) fn catch<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        Some(body())
    }

    pub(super) fn is_any(&self) -> bool {
        false
    }

    pub(super) fn resume(self) {}

    pub(super) fn announce(&self) {}

    pub(super) fn follow(&self) {}
}

/// Calls a function when it is dropped.
pub(super) struct Finally<F: FnMut()>(pub(super) F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}
