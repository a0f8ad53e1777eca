//! Threads for a parallel runtime.
#![no_std]
