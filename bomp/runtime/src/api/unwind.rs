//! Carrying a panic from the thread that has it to the one that waits.

/// The first panic among some threads or tasks. Without `std` none can be caught, and one on a
/// worker aborts at the runtime's C boundary.
#[derive(Default)]
pub(super) struct Panics {
    #[cfg(feature = "std")]
    first: std::sync::OnceLock<std::sync::Mutex<std::boxed::Box<dyn core::any::Any + Send>>>,
}

#[cfg(feature = "std")]
impl Panics {
    #[inline]
    pub(super) fn catch<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let outcome = std::panic::catch_unwind(core::panic::AssertUnwindSafe(body));
        // Dropping a later one might panic again, where nothing could catch it.
        outcome.map_err(|payload| core::mem::forget(self.first.set(payload.into()))).ok()
    }

    #[inline]
    pub(super) fn resume(self) {
        if let Some(Ok(payload)) = self.first.into_inner().map(std::sync::Mutex::into_inner) {
            std::panic::resume_unwind(payload);
        }
    }

    /// Unwinds without a message if another thread's panic is the cause.
    pub(super) fn follow(&self) {
        if self.first.get().is_some() {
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
