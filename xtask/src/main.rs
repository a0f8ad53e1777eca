//! Build, run, test and benchmark commands.

fn main() {}
