#![doc = include_str!("../README.md")]
#![no_std]
#![allow(clippy::too_many_arguments, reason = "the ABI is GCC's")]

#[macro_use]
extern crate bomp_omp;

mod doacross;
mod interop;
mod long;
mod loops;
mod memory;
mod parallel;
mod reductions;
mod target;
mod tasks;

use bomp_omp::__private::{
    array, c_string, enter_critical, enter_observed_critical, here, known_thread, leave_critical,
    leave_observed_critical, runtime, state,
};

/// A C `bool` as an argument. GCC leaves rubbish above its low byte, which Rust's `bool` must not have.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Flag(core::ffi::c_int);

impl Flag {
    #[inline(always)]
    fn get(self) -> bool {
        self.0 as u8 != 0
    }
}
