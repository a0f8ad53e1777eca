use crate::envelope::{Dialect, Envelope};
use crate::{Error, Status, mpich};

const DIALECT: Dialect =
    Dialect { any_source: -1, any_tag: -2, proc_null: -3, column: 2, has_packed_codes: false };

/// A library that implements the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Library {
    /// MPICH's `libmpi_abi`, whose first two private words are those of its own layout.
    Mpich,
}

/// The `MPI_Status` of MPI 5's standard ABI. For its count and cancelled flag, convert it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct AbiStatus {
    envelope: Envelope,
    private: [u32; 5],
}

const _: () =
    assert!(size_of::<AbiStatus>() == 32 && core::mem::offset_of!(AbiStatus, private) == 12);

envelope_methods!(AbiStatus, ignore = 0);

impl AbiStatus {
    /// The status of a null request, with no error.
    pub const EMPTY: Self = Self { envelope: EMPTY_ENVELOPE, private: [0; 5] };

    /// Converts from MPICH's own layout, for `library` to read.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn from_mpich(status: Status, library: Library) -> Result<Self, Error> {
        let private = match library {
            Library::Mpich => [status.low, status.high, 0, 0, 0],
        };
        Ok(Self { envelope: attempt!(mpich::DIALECT.translate(status.envelope, DIALECT)), private })
    }

    /// Converts a status that `library` has filled to MPICH's own layout.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn to_mpich(self, library: Library) -> Result<Status, Error> {
        let (dialect, [low, high, ..]) = match library {
            Library::Mpich => (Dialect { has_packed_codes: true, ..DIALECT }, self.private),
        };
        Ok(Status {
            low,
            high,
            envelope: attempt!(dialect.translate(self.envelope, mpich::DIALECT)),
        })
    }
}
