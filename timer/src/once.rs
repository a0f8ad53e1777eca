//! A cell that is set once, and in which nobody waits for another writer.
//!
//! A writer claims a slot of its own, fills it, and then races to publish that slot's number. So a
//! writer that never goes on, because a signal handler runs on top of it or because the process has
//! forked, holds up nobody as long as a slot is left.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

cfg_if::cfg_if! {
    if #[cfg(all(test, loom))] {
        use loom::cell::UnsafeCell;
        use loom::sync::atomic::AtomicUsize;
    } else {
        use core::sync::atomic::AtomicUsize;

        /// The standard cell, with the interface of loom's.
        struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

        impl<T> UnsafeCell<T> {
            const fn new(value: T) -> Self {
                Self(core::cell::UnsafeCell::new(value))
            }

            #[inline(always)]
            fn with<R>(&self, access: impl FnOnce(*const T) -> R) -> R {
                access(self.0.get())
            }

            fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
                access(self.0.get())
            }
        }
    }
}

/// Replaces zero with `new`, and says whether it did. The Release pairs with [`Once::get`].
fn replace_zero(word: &AtomicUsize, new: usize) -> bool {
    #[cfg(target_has_atomic = "ptr")]
    return word.compare_exchange(0, new, Ordering::Release, Ordering::Relaxed).is_ok();
    #[cfg(not(target_has_atomic = "ptr"))]
    critical_section::with(|_| {
        let is_zero = word.load(Ordering::Relaxed) == 0;
        if is_zero {
            word.store(new, Ordering::Release);
        }
        is_zero
    })
}

struct Slot<T> {
    is_claimed: AtomicUsize,
    value: UnsafeCell<MaybeUninit<T>>,
}

pub(crate) struct Once<T, const SLOTS: usize> {
    /// One more than the index of the slot that holds the value, or zero.
    published: AtomicUsize,
    slots: [Slot<T>; SLOTS],
}

// SAFETY: a slot is written only by the one thread that claimed it, and read only once published.
unsafe impl<T: Send + Sync, const SLOTS: usize> Sync for Once<T, SLOTS> {}

impl<T: Copy, const SLOTS: usize> Once<T, SLOTS> {
    #[cfg(not(all(test, loom)))]
    pub(crate) const fn new() -> Self {
        let slots = [const {
            Slot { is_claimed: AtomicUsize::new(0), value: UnsafeCell::new(MaybeUninit::uninit()) }
        }; SLOTS];
        Self { published: AtomicUsize::new(0), slots }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T> {
        // Acquire pairs with the Release that published the slot.
        let slot = self.slots.get(self.published.load(Ordering::Acquire).wrapping_sub(1))?;
        // SAFETY: the slot was filled before it was published, and is never claimed again.
        Some(slot.value.with(|value| unsafe { (*value).assume_init_ref() }))
    }

    /// Sets the cell, unless another writer has set it or is about to.
    pub(crate) fn set(&self, new: T) -> Option<&T> {
        let index = self.slots.iter().position(|slot| replace_zero(&slot.is_claimed, 1))?;
        // SAFETY: only this call has claimed the slot, and nobody reads it before it is published.
        self.slots[index].value.with_mut(|value| unsafe { value.write(MaybeUninit::new(new)) });
        replace_zero(&self.published, index + 1).then(|| self.get())?
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_writer_that_never_goes_on_holds_up_nobody() {
        let once = Once::<u8, 2>::new();
        assert!(replace_zero(&once.slots[0].is_claimed, 1));
        assert_eq!((once.get(), once.set(7), once.set(8)), (None, Some(&7), None));
        assert_eq!(once.get(), Some(&7));
    }

    #[test]
    fn of_racing_writers_one_wins() {
        let cells: std::vec::Vec<_> = (0..20_000).map(|_| Once::<[usize; 8], 2>::new()).collect();
        let race = |id| {
            let wins = |once: &&Once<_, 2>| {
                let won = once.set([id; 8]).is_some();
                assert!(once.get().is_none_or(|all| *all == [all[0]; 8] && (all[0] == id) == won));
                won
            };
            cells.iter().filter(wins).count()
        };
        let wins = std::thread::scope(|scope| {
            [1, 2, 3].map(|id| scope.spawn(move || race(id))).map(|thread| thread.join().unwrap())
        });
        assert_eq!(wins.iter().sum::<usize>(), cells.len());
    }
}

#[cfg(all(test, loom))]
mod loom_models {
    use loom::sync::Arc;

    use super::*;

    #[test]
    fn every_thread_sees_the_one_value_that_won() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(|| {
            let slots = [(); 2].map(|()| Slot {
                is_claimed: AtomicUsize::new(0),
                value: UnsafeCell::new(MaybeUninit::uninit()),
            });
            let once = Arc::new(Once { published: AtomicUsize::new(0), slots });
            let threads = [1, 2, 3].map(|id| {
                let once = once.clone();
                loom::thread::spawn(move || (id, once.set(id).is_some(), once.get().copied()))
            });
            let results = threads.map(|thread| thread.join().unwrap());
            let winner = *once.get().unwrap();
            for (id, won, seen) in results {
                assert!(won == (id == winner) && seen.is_none_or(|seen| seen == winner));
            }
        });
    }
}
