//! The five programs give the same results on this crate as on rayon. The boards are held to them too.

#![allow(clippy::duplicate_mod, reason = "one text is built on two libraries")]

extern crate alloc;

#[path = "../examples"]
mod ours {
    use bomp as library;
    pub mod programs;
}

#[path = "../examples"]
mod theirs {
    use rayon as library;
    pub mod programs;
}

const EXPECTED: &str = include_str!("../examples/programs/report.txt");

#[test]
fn the_programs_give_what_they_do_on_rayon() {
    assert_eq!(theirs::programs::report(), EXPECTED);
    assert_eq!(ours::programs::report(), EXPECTED);
    for threads in [1, 2, 3, 8] {
        assert_eq!(bomp::Parallel::new().threads(threads).single(ours::programs::report), EXPECTED);
    }
}
