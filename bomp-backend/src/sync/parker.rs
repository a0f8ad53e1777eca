//! Where one thread sleeps, whatever it waits for.
//!
//! | The word | Meaning | Set by |
//! |---|---|---|
//! | `AWAKE` | the thread runs, or has been told to | the thread as it leaves `park`, or a waker |
//! | a reason | the thread sleeps for that reason, or is about to | only the thread |
//! | `RELAY` | as `AWAKE`, and it is to wake others in its turn | a waker of many |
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
//!
//! A thread that relays acts for the waker. It acquires the `RELAY`, so its own looks at parkers come
//! after the waker's fence too.

use core::time::Duration;

use super::context::{IS_HOSTED, WaitContext};
use super::migration::here;
use crate::sync::atomic::{Acquire, AtomicU32, Relaxed, Release, SeqCst, fence};

const AWAKE: u32 = 0;
const RELAY: u32 = 1 << 31;
const CAN_MOVE: bool = IS_HOSTED && !cfg!(loom);

#[inline(always)]
fn is_reason(word: u32) -> bool {
    word as i32 > 0
}

/// Says whether one thread sleeps, and for what reason.
#[derive(Debug, Default)]
pub struct Parker {
    word: AtomicU32,
    /// The processor of the thread that has woken it, or zero. It is only a hint.
    waker: AtomicU32,
}

impl Parker {
    /// Sleeps unless `ready`, and says whether the thread is to relay. It may end early. `reason` is
    /// from 1 to `i32::MAX`. `index` is the thread's number in its team: any but the first is moved, if it
    /// wakes on the processor of its waker.
    pub fn park(
        &self,
        context: &WaitContext,
        index: u32,
        reason: u32,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) -> bool {
        debug_assert!(is_reason(reason) && reason < RELAY);
        let before = self.word.swap(reason, Relaxed);
        debug_assert!(!is_reason(before), "two threads sleep on one parker");
        // Pairs with the waker's fence before `unpark`.
        fence(SeqCst);
        if !ready() {
            if CAN_MOVE {
                self.waker.store(0, Relaxed);
            }
            context.wait(&self.word, reason, timeout);
            if CAN_MOVE && index != 0 && !context.is_crowded() {
                context.scheduler.migration.after_sleep(context.backend, self.waker.load(Relaxed));
            }
        }
        // Pairs with the swap in `unpark_to_relay`.
        self.word.swap(AWAKE, Acquire) == RELAY
    }

    /// Wakes the thread if it sleeps, and says whether it did. It must follow a `SeqCst` fence.
    #[inline]
    pub fn unpark(&self, context: &WaitContext) -> bool {
        self.unpark_if(context, |_| true)
    }

    /// Wakes the thread if it sleeps on a reason that is `wanted`, and says whether it did.
    #[inline]
    pub fn unpark_if(&self, context: &WaitContext, wanted: impl FnOnce(u32) -> bool) -> bool {
        let reason = self.word.load(Relaxed);
        is_reason(reason)
            && wanted(reason)
            && self.wake(context, self.word.fetch_and(RELAY, Relaxed))
    }

    /// As [`unpark`](Self::unpark). If it returns true, so will that call of [`park`](Self::park).
    pub fn unpark_to_relay(&self, context: &WaitContext) -> bool {
        is_reason(self.word.load(Relaxed)) && self.wake(context, self.word.swap(RELAY, Release))
    }

    /// Given what was taken out of the word.
    #[cold]
    fn wake(&self, context: &WaitContext, taken: u32) -> bool {
        // A sleeper that is unparked for nothing looks again after the fence of its next sleep.
        let asleep = is_reason(taken);
        if asleep {
            if CAN_MOVE {
                self.waker.store(here(context.backend).unwrap_or(0), Relaxed);
            }
            context.wake(&self.word, 1);
        }
        asleep
    }
}
