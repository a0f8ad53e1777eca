//! Counters and clocks.
#![no_std]
