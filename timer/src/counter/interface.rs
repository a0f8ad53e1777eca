//! What every counter offers.

use crate::Frequency;

/// Something that counts up at a steady rate.
pub trait Counter {
    /// The count, taken after all earlier loads of this thread.
    fn read(&self) -> u64;

    /// The count, with no fence.
    #[inline]
    fn read_relaxed(&self) -> u64 {
        self.read()
    }

    /// How many bits the count has, from 1 to 64. It wraps to zero past them.
    fn bits(&self) -> u32 {
        u64::BITS
    }

    /// Its rate, if it can tell.
    fn frequency(&self) -> Option<Frequency> {
        None
    }

    /// What else is known of it.
    fn properties(&self) -> Properties {
        Properties::MONOTONIC
    }

    /// A short name in lower case.
    fn name(&self) -> &'static str {
        "custom"
    }
}

impl<C: Counter + ?Sized> Counter for &C {
    #[inline]
    fn read(&self) -> u64 {
        C::read(self)
    }

    #[inline]
    fn read_relaxed(&self) -> u64 {
        C::read_relaxed(self)
    }

    fn bits(&self) -> u32 {
        C::bits(self)
    }

    fn frequency(&self) -> Option<Frequency> {
        C::frequency(self)
    }

    fn properties(&self) -> Properties {
        C::properties(self)
    }

    fn name(&self) -> &'static str {
        C::name(self)
    }
}

bitflags::bitflags! {
    /// What is known of a counter.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Properties: u32 {
        /// It is read from the hardware, in cycles. Otherwise it is the system's, in units of time.
        const NATIVE = 1;
        /// It never goes backwards on one core.
        const MONOTONIC = 1 << 1;
        /// All cores read one counter, or counters that are kept in step.
        const SHARED = 1 << 2;
    }
}

impl Properties {
    #[allow(dead_code, reason = "not every target has such a counter")]
    pub(super) const SYSTEM: Self = Self::MONOTONIC.union(Self::SHARED);
    #[allow(dead_code, reason = "not every target has such a counter")]
    pub(super) const PER_CORE: Self = Self::MONOTONIC.union(Self::NATIVE);
}

#[cfg(feature = "defmt")]
impl defmt::Format for Properties {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Properties({=u32:#b})", self.bits());
    }
}
