//! Runs the programs of `programs`. To run them on rayon, change the one `use`.

extern crate alloc;

use bomp as library;

mod programs;

fn main() {
    print!("{}", programs::report());
}
