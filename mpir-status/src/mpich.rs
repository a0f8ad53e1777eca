use crate::Error;
use crate::envelope::{Dialect, Envelope};

pub(crate) const DIALECT: Dialect =
    Dialect { any_source: -2, any_tag: -1, proc_null: -1, column: 0, has_packed_codes: true };

/// MPICH's `MPI_Status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Status {
    pub(crate) low: u32,
    /// The count's upper 31 bits, above the cancelled bit.
    pub(crate) high: u32,
    pub(crate) envelope: Envelope,
}

const _: () = assert!(
    size_of::<Status>() == 20
        && align_of::<Status>() == 4
        && core::mem::offset_of!(Status, envelope) == 8
);

envelope_methods!(Status, ignore = 1);
element_methods!(Status);

impl Status {
    /// The status of a null request, with no error.
    pub const EMPTY: Self = Self { low: 0, high: 0, envelope: EMPTY_ENVELOPE };

    /// The largest count.
    pub const MAX_COUNT: u64 = i64::MAX as u64;

    /// The message's length in bytes.
    #[inline]
    pub const fn count(&self) -> u64 {
        ((self.high >> 1) as u64) << 32 | self.low as u64
    }

    /// Sets that length.
    ///
    /// # Errors
    ///
    /// If it is above [`MAX_COUNT`](Self::MAX_COUNT). The status is then unchanged.
    #[inline]
    pub const fn set_count(&mut self, bytes: u64) -> Result<(), Error> {
        if bytes > Self::MAX_COUNT {
            return Err(Error::CountTooLarge);
        }
        self.low = bytes as u32;
        self.high = ((bytes >> 32) as u32) << 1 | self.high & 1;
        Ok(())
    }

    /// Whether the request was cancelled.
    #[inline]
    pub const fn is_cancelled(&self) -> bool {
        self.high & 1 != 0
    }

    /// Sets whether it was.
    #[inline]
    pub const fn set_cancelled(&mut self, is_cancelled: bool) {
        self.high = self.high & !1 | is_cancelled as u32;
    }
}
