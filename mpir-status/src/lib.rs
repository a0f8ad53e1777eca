#![doc = include_str!("../README.md")]
#![no_std]

#[macro_use]
mod error;
#[macro_use]
mod common;
mod abi;
mod class;
mod envelope;
mod mpich;
mod open_mpi;

pub use abi::{AbiStatus, Library};
pub use class::ErrorClass;
pub use envelope::{Source, Tag, UNDEFINED};
pub use error::Error;
pub use mpich::Status;
pub use open_mpi::OpenMpiStatus;
