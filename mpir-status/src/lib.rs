//! MPI status layouts.
#![no_std]
