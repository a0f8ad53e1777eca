//! An image filter.

use alloc::vec::Vec;

use super::library::prelude::*;
use super::random::random;

/// A square image of noise.
pub fn input(width: usize) -> Vec<u8> {
    random().take(width * width).map(|number| number as u8).collect()
}

/// A Gaussian blur of three by three pixels. It leaves the edges alone.
pub fn blur(image: &[u8], blurred: &mut [u8], width: usize) {
    blurred[width..]
        .par_chunks_mut(width)
        .zip(image.par_windows(3 * width).step_by(width))
        .for_each(|(row, near)| {
            let [above, level, below] =
                [0, 1, 2].map(|line| near[line * width..][..width].windows(3));
            let weigh = |pixels: &[u8]| {
                u16::from(pixels[0]) + 2 * u16::from(pixels[1]) + u16::from(pixels[2])
            };
            for (pixel, ((above, level), below)) in
                row[1..].iter_mut().zip(above.zip(level).zip(below))
            {
                *pixel = ((weigh(above) + 2 * weigh(level) + weigh(below)) / 16) as u8;
            }
        });
}
