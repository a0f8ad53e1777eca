//! An OpenMP runtime.
#![no_std]
