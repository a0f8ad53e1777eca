use crate::envelope::{Dialect, Envelope, Mode};
use crate::{Error, Status, mpich};

const DIALECT: Dialect =
    Dialect { any_source: -1, any_tag: -1, proc_null: -2, column: 1, has_packed_codes: false };

/// Open MPI's `MPI_Status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct OpenMpiStatus {
    envelope: Envelope,
    cancelled: i32,
    count: usize,
}

const _: () = assert!(
    size_of::<OpenMpiStatus>() == 16 + size_of::<usize>()
        && core::mem::offset_of!(OpenMpiStatus, count) == 16
);

envelope_methods!(OpenMpiStatus, ignore = 0);
element_methods!(OpenMpiStatus);

impl OpenMpiStatus {
    /// The status of a null request, with no error.
    pub const EMPTY: Self = Self { envelope: EMPTY_ENVELOPE, cancelled: 0, count: 0 };

    /// The message's length in bytes.
    #[inline]
    pub const fn count(&self) -> u64 {
        self.count as u64
    }

    /// Sets that length.
    ///
    /// # Errors
    ///
    /// If it does not fit a `size_t`. The status is then unchanged.
    #[inline]
    pub const fn set_count(&mut self, bytes: u64) -> Result<(), Error> {
        if bytes as usize as u64 != bytes {
            return Err(Error::CountTooLarge);
        }
        self.count = bytes as usize;
        Ok(())
    }

    /// Whether the request was cancelled.
    #[inline]
    pub const fn is_cancelled(&self) -> bool {
        self.cancelled != 0
    }

    /// Sets whether it was.
    #[inline]
    pub const fn set_cancelled(&mut self, is_cancelled: bool) {
        self.cancelled = is_cancelled as i32;
    }

    /// Converts from MPICH's layout. Fields that the call did not write may hold anything.
    ///
    /// # Errors
    ///
    /// If the count does not fit a `size_t`.
    pub const fn from_mpich(status: Status) -> Result<Self, Error> {
        Self::convert_from(status, Mode::Lenient)
    }

    /// As [`from_mpich`](Self::from_mpich), for a status of which every field was written.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn from_mpich_strict(status: Status) -> Result<Self, Error> {
        Self::convert_from(status, Mode::Strict)
    }

    /// Converts to MPICH's layout. Fields that the call did not write may hold anything.
    ///
    /// # Errors
    ///
    /// If the count is above [`Status::MAX_COUNT`].
    pub const fn to_mpich(self) -> Result<Status, Error> {
        self.convert_to(Mode::Lenient)
    }

    /// As [`to_mpich`](Self::to_mpich), for a status of which every field was written.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn to_mpich_strict(self) -> Result<Status, Error> {
        self.convert_to(Mode::Strict)
    }

    const fn convert_from(status: Status, mode: Mode) -> Result<Self, Error> {
        let envelope = attempt!(mpich::DIALECT.translate(status.envelope, DIALECT, mode));
        let mut converted = Self { envelope, cancelled: status.is_cancelled() as i32, count: 0 };
        attempt!(converted.set_count(status.count()));
        Ok(converted)
    }

    const fn convert_to(self, mode: Mode) -> Result<Status, Error> {
        let envelope = attempt!(DIALECT.translate(self.envelope, mpich::DIALECT, mode));
        let mut converted = Status { low: 0, high: self.is_cancelled() as u32, envelope };
        attempt!(converted.set_count(self.count()));
        Ok(converted)
    }
}
