//! Where one thread sleeps, whatever it waits for.
//!
//! | The word | Meaning | Set by |
//! |---|---|---|
//! | `AWAKE` | the thread runs, or has been told to | the thread as it leaves `park`, or a waker |
//! | a reason | the thread sleeps for that reason, or is about to | only the thread |
//!
//! The invariant is that the thread is asleep in the backend only while the word holds a reason: the
//! backend compares the word as it puts the thread to sleep, and whoever takes a reason out wakes it.
//!
//! # Why no wake-up is lost
//!
//! ```text
//! sleeper                     waker
//! store the reason            make the condition true
//! fence(SeqCst)               fence(SeqCst)
//! look at the condition       look at the word
//! ```
//!
//! The two fences come in some order. If the waker's is first, the sleeper sees the condition and
//! stays up. If the sleeper's is first, the waker sees the reason, or a later `AWAKE`, after which the
//! sleeper will go through all this again. The waker's fence is its caller's duty, so that one fence
//! can serve many parkers. A parker hands over no data: the condition's own orderings do that.

use core::time::Duration;

use super::WaitContext;
use crate::sync::atomic::{AtomicU32, Relaxed, SeqCst, fence};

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
        debug_assert_ne!(reason, AWAKE);
        let before = self.0.swap(reason, Relaxed);
        debug_assert_eq!(before, AWAKE, "two threads sleep on one parker");
        // Pairs with the waker's fence before `unpark`.
        fence(SeqCst);
        if !ready() {
            context.wait(&self.0, reason, timeout);
        }
        self.0.swap(AWAKE, Relaxed);
    }

    /// Wakes the thread if it sleeps, and says whether it did. It must follow a `SeqCst` fence.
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
        let asleep = self.0.swap(AWAKE, Relaxed) != AWAKE;
        if asleep {
            context.wake(&self.0, 1);
        }
        asleep
    }
}
