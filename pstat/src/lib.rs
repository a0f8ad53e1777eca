//! Process and node statistics.
#![no_std]
