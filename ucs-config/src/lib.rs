//! Configuration values, tables and sources.
#![no_std]
