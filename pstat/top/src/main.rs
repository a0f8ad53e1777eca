//! What each rank is doing.

fn main() {}
