//! The backend with one thread.

use core::ffi::c_void;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU32};
use core::time::Duration;

use crate::{Backend, Entry, Futex, Kind, Refusal, Sleep, ThreadId};

/// The backend for one thread and no system: every team is of one. Give it an
/// [`arena`](crate::Config::arena).
#[derive(Debug)]
pub struct Serial(AtomicPtr<c_void>);

impl Serial {
    /// The backend.
    ///
    /// # Safety
    ///
    /// Only one thread uses a runtime that is installed on it.
    pub const unsafe fn new() -> Self {
        Self(AtomicPtr::new(core::ptr::null_mut()))
    }
}

// SAFETY: there is one thread, as `new` was promised.
unsafe impl Backend for Serial {
    fn get_tls(&self) -> *mut c_void {
        self.0.load(Relaxed)
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        self.0.store(pointer, Relaxed);
    }

    unsafe fn thread_create(
        &self,
        _: Entry,
        _: *mut c_void,
        _: usize,
        _: u32,
    ) -> Result<ThreadId, Refusal> {
        Err(Refusal::Limit)
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Futex(self)
    }

    fn kind(&self) -> Kind {
        Kind::Serial
    }
}

// SAFETY: a sleep may end early, and with no other thread there is nothing to wait for.
unsafe impl Futex for Serial {
    fn wait(&self, _: &AtomicU32, _: u32, _: Option<Duration>) {}

    fn wake(&self, _: *const AtomicU32, _: u32) {}
}
