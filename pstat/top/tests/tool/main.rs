//! The program as its users run it.

mod jobs;
mod logs;
mod mpi;
mod shell;
mod signals;
mod terminal;
