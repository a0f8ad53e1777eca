//! The programs' input.

/// Numbers that look random, and are the same everywhere.
pub fn random() -> impl Iterator<Item = u32> {
    let step = |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    core::iter::successors(Some(0x2545_f491_4f6c_dd1d), step).map(|x| (x >> 32) as u32)
}
