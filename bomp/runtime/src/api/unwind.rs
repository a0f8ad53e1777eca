//! Carrying a panic from the thread that has it to the one that waits.

#[cfg(feature = "std")]
type Payload = std::boxed::Box<dyn core::any::Any + Send>;

/// The first panic among some threads or tasks. Without `std` none can be caught, and one on a
/// worker aborts at the runtime's C boundary.
#[derive(Default)]
pub(super) struct Panics {
    #[cfg(feature = "std")]
    first: std::sync::OnceLock<std::sync::Mutex<Option<Payload>>>,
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
    }

    /// Unwinds without a message if another thread's panic is the cause.
    pub(super) fn follow(&self) {
        if self.is_any() {
            std::panic::resume_unwind(std::boxed::Box::new(()));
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
