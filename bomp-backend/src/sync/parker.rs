//! Where one thread sleeps, whatever it waits for.
//!
//! The sleeper sets its parker, fences, and then looks at its condition a last time. The waker makes
//! the condition true, fences, and then looks at the parker. The fences are sequentially consistent,
//! so at least one sees the other: the sleeper stays up, or the waker unparks.

use core::time::Duration;

use super::WaitContext;
use crate::sync::atomic::{AtomicU32, Relaxed, Release, SeqCst, fence};

const AWAKE: u32 = 0;

/// Zero while its thread is awake, and otherwise a reason that says what the thread waits for.
#[derive(Debug, Default)]
pub struct Parker(AtomicU32);

impl Parker {
    /// Sleeps unless `ready`. It may end early. `reason` is not zero.
    pub fn park(
        &self,
        context: &WaitContext,
        reason: u32,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        self.0.swap(reason, Relaxed);
        // Pairs with the waker's fence before `unpark`.
        fence(SeqCst);
        if !ready() {
            context.wait(&self.0, reason, timeout);
        }
        self.0.swap(AWAKE, Relaxed);
    }

    /// Wakes the thread if it sleeps, and says whether it did.
    #[inline]
    pub fn unpark(&self, context: &WaitContext) -> bool {
        self.unpark_if(context, |_| true)
    }

    /// Wakes the thread if it sleeps on a reason that is `wanted`, and says whether it did.
    #[inline]
    pub fn unpark_if(&self, context: &WaitContext, wanted: impl FnOnce(u32) -> bool) -> bool {
        let reason = self.0.load(Relaxed);
        reason != AWAKE && wanted(reason) && self.wake(context)
    }

    #[cold]
    fn wake(&self, context: &WaitContext) -> bool {
        // A sleeper that is unparked for nothing looks again after the fence of its next sleep.
        let asleep = self.0.swap(AWAKE, Release) != AWAKE;
        if asleep {
            context.wake(&self.0, 1);
        }
        asleep
    }
}
