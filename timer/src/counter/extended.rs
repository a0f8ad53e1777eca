use super::{Counter, Properties};
use crate::Frequency;

cfg_if::cfg_if! {
    if #[cfg(target_has_atomic = "64")] {
        use core::sync::atomic::{AtomicU64, Ordering};

        /// A 64-bit number that threads and interrupts share.
        #[derive(Debug)]
        pub(super) struct Shared(AtomicU64);

        impl Shared {
            pub(super) const fn new(value: u64) -> Self {
                Self(AtomicU64::new(value))
            }

            /// Replaces the number as one step, and returns the new one. `change` may be repeated.
            pub(super) fn update(&self, change: impl Fn(u64) -> u64) -> u64 {
                let mut new = 0;
                // Each update pairs with the one before, so `change` runs after that one's did.
                let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, |old| {
                    new = change(old);
                    Some(new)
                });
                new
            }
        }
    } else {
        /// A 64-bit number that threads and interrupts share.
        #[derive(Debug)]
        pub(super) struct Shared(critical_section::Mutex<core::cell::Cell<u64>>);

        impl Shared {
            pub(super) const fn new(value: u64) -> Self {
                Self(critical_section::Mutex::new(core::cell::Cell::new(value)))
            }

            /// Replaces the number as one step, and returns the new one.
            pub(super) fn update(&self, change: impl Fn(u64) -> u64) -> u64 {
                critical_section::with(|section| {
                    let cell = self.0.borrow(section);
                    cell.set(change(cell.get()));
                    cell.get()
                })
            }
        }
    }
}

/// A narrow counter made into one of 64 bits.
///
/// Less than a whole wrap must pass between reads, from any threads or interrupts. The read and the
/// record of it are one step, so a reader that is held up cannot count a wrap twice or miss one.
/// Targets with no 64-bit atomics take a critical section for that.
#[derive(Debug)]
pub struct Extended<C> {
    counter: C,
    last: Shared,
}

impl<C: Counter> Extended<C> {
    /// Extends a counter.
    pub const fn new(counter: C) -> Self {
        Self { counter, last: Shared::new(0) }
    }
}

impl<C: Counter> Counter for Extended<C> {
    fn read(&self) -> u64 {
        let mask = !u64::MAX.unbounded_shl(self.counter.bits());
        self.last.update(|last| last.wrapping_add(self.counter.read().wrapping_sub(last) & mask))
    }

    fn frequency(&self) -> Option<Frequency> {
        self.counter.frequency()
    }

    fn properties(&self) -> Properties {
        self.counter.properties()
    }

    fn name(&self) -> &'static str {
        self.counter.name()
    }
}
