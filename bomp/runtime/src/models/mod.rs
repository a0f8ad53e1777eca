//! Loom models of whole regions, on the constructs that ship.

mod barriers;
mod harness;
mod tasks;
mod worksharing;
