use crate::envelope::{Dialect, Envelope, Mode};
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

impl Library {
    const fn dialect(self) -> Dialect {
        match self {
            Self::Mpich => Dialect { has_packed_codes: true, ..DIALECT },
        }
    }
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

    /// Converts from MPICH's own layout, for `library` to read. Fields that the call did not write
    /// may hold anything.
    ///
    /// # Errors
    ///
    /// If `library` cannot hold the count. MPICH's always can.
    pub const fn from_mpich(status: Status, library: Library) -> Result<Self, Error> {
        Self::convert_from(status, library, Mode::Lenient)
    }

    /// As [`from_mpich`](Self::from_mpich), for a status of which every field was written.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn from_mpich_strict(status: Status, library: Library) -> Result<Self, Error> {
        Self::convert_from(status, library, Mode::Strict)
    }

    /// Converts a status that `library` has filled to MPICH's own layout. Fields that the call did
    /// not write may hold anything.
    ///
    /// # Errors
    ///
    /// If the count is above [`Status::MAX_COUNT`]. MPICH's never is.
    pub const fn to_mpich(self, library: Library) -> Result<Status, Error> {
        self.convert_to(library, Mode::Lenient)
    }

    /// As [`to_mpich`](Self::to_mpich), for a status of which every field was written.
    ///
    /// # Errors
    ///
    /// If a field has no translation.
    pub const fn to_mpich_strict(self, library: Library) -> Result<Status, Error> {
        self.convert_to(library, Mode::Strict)
    }

    const fn convert_from(status: Status, library: Library, mode: Mode) -> Result<Self, Error> {
        let private = match library {
            Library::Mpich => [status.low, status.high, 0, 0, 0],
        };
        let envelope = attempt!(mpich::DIALECT.translate(status.envelope, library.dialect(), mode));
        Ok(Self { envelope, private })
    }

    const fn convert_to(self, library: Library, mode: Mode) -> Result<Status, Error> {
        let [low, high, ..] = match library {
            Library::Mpich => self.private,
        };
        let envelope = attempt!(library.dialect().translate(self.envelope, mpich::DIALECT, mode));
        Ok(Status { low, high, envelope })
    }
}
