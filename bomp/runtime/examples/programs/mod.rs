//! Five programs with no standard library. The module that includes this one names a crate `library`,
//! which is `bomp` or `rayon`: the text is the same for both. Only `words` needs an allocator.

use alloc::{format, string::String, vec};

use super::library;

pub mod blur;
pub mod bodies;
pub mod queens;
mod random;
pub mod sort;
pub mod words;

/// A number that depends on each item, and on their order.
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(0, |digest: u32, item| digest.wrapping_mul(31).wrapping_add(item))
}

/// Runs each on a small input, and gives a line about its result.
pub fn report() -> String {
    let (image, mut blurred) = (blur::input(64), vec![0; 64 * 64]);
    blur::blur(&image, &mut blurred, 64);
    let text = words::input(300);
    let counts = words::count(&text);
    let commonest = counts.iter().max_by_key(|(_, count)| **count);
    let (mut places, mut speeds) = bodies::input(32);
    let energy = (0..3).fold(0.0, |_, _| bodies::step(&mut places, &mut speeds));
    let mut records = sort::input(5000);
    sort::sort(&mut records);
    format!(
        "blur: {:08x}\nwords: {} different, most often {commonest:?}\nbodies: {energy:.6}\nsort: {:08x}\nqueens: {}\n",
        digest(blurred.into_iter().map(u32::from)),
        counts.len(),
        digest(records.into_iter().map(|record| record.0)),
        queens::count(8),
    )
}
