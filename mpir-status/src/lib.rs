#![doc = include_str!("../README.md")]
#![no_std]

/// `?` for a `const fn`.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

#[macro_use]
mod common;
mod abi;
mod class;
mod envelope;
mod error;
mod mpich;
mod open_mpi;

pub use abi::{AbiStatus, Library};
pub use class::ErrorClass;
pub use envelope::{Source, Tag};
pub use error::Error;
pub use mpich::Status;
pub use open_mpi::OpenMpiStatus;

/// `MPI_UNDEFINED`, which is the same in every library. It is what C gives for `None` elements.
pub const UNDEFINED: i32 = -32766;
