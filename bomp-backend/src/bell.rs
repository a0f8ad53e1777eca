//! Where one thread sleeps, whatever it waits for.
//!
//! The sleeper sets its bell, fences, and then looks at its condition a last time. The waker makes
//! the condition true, fences, and then looks at the bell. The fences are sequentially consistent,
//! so at least one sees the other: the sleeper stays up, or the waker rings.

use core::time::Duration;

use crate::State;
use crate::sync::{AtomicU32, Relaxed, Release, SeqCst, fence};

const AWAKE: u32 = 0;

/// Zero while its thread is awake, and otherwise a topic that says what the thread waits for.
#[derive(Debug, Default)]
pub struct Bell(AtomicU32);

impl Bell {
    /// Sleeps unless `ready`. It may end early. `topic` is not zero.
    pub fn sleep(
        &self,
        state: &State,
        topic: u32,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        self.0.swap(topic, Relaxed);
        // Pairs with the waker's fence before `ring`.
        fence(SeqCst);
        if !ready() {
            state.wait(&self.0, topic, timeout);
        }
        self.0.swap(AWAKE, Relaxed);
    }

    /// Wakes the thread if it sleeps, and says whether it did.
    #[inline]
    pub fn ring(&self, state: &State) -> bool {
        self.ring_if(state, |_| true)
    }

    /// Wakes the thread if it sleeps on a topic that is `wanted`, and says whether it did.
    #[inline]
    pub fn ring_if(&self, state: &State, wanted: impl FnOnce(u32) -> bool) -> bool {
        let topic = self.0.load(Relaxed);
        topic != AWAKE && wanted(topic) && self.wake(state)
    }

    #[cold]
    fn wake(&self, state: &State) -> bool {
        // A sleeper that is rung for nothing looks again after the fence of its next sleep.
        let asleep = self.0.swap(AWAKE, Release) != AWAKE;
        if asleep {
            state.wake(&self.0, 1);
        }
        asleep
    }
}
