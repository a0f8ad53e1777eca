//! What the comparisons with the real UCX and Open MPI share.

use std::path::{Path, PathBuf};
use std::{env, thread};

/// SplitMix64, so that a set is the same for ever.
pub struct Random(u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// A program on the `PATH`, which is not passed on to it.
pub fn installed(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let found = env::split_paths(&path).map(|folder| folder.join(program)).find(|p| p.exists());
    found.unwrap_or_else(|| panic!("{program} must be installed"))
}

/// One of conda-forge's programs, where `cargo xtask test --conda` installs them.
pub fn newest(program: &str) -> PathBuf {
    let cache = env::var_os("KEEL_CACHE").expect("run this through `cargo xtask test --conda`");
    Path::new(&cache).join("conda/ucs-config/bin").join(program)
}

/// How many sets to try on a program that takes half a second to start.
pub fn slow_sets() -> u64 {
    if env::var_os("KEEL_FULL").is_some() { 1000 } else { 24 }
}

/// Calls `check` for each seed, with an empty folder.
pub fn for_each_seed(sets: u64, check: impl Fn(&mut Random, &Path) + Sync) {
    const THREADS: u64 = 4;
    let check = &check;
    thread::scope(|scope| {
        for first in 0..THREADS {
            scope.spawn(move || {
                for seed in (first..sets).step_by(THREADS as usize) {
                    check(&mut Random(seed), tempfile::tempdir().unwrap().path());
                }
            });
        }
    });
}
