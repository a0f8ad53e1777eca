//! Bodies that attract each other.

use alloc::{vec, vec::Vec};
use core::array::from_fn;

use super::library::prelude::*;
use super::random::random;

/// A place or a velocity.
pub type Vector = [f64; 3];

const TIME_STEP: f64 = 0.001;
/// Added to the square of each distance, so that no force is infinite.
const SOFTENING: f64 = 0.01;

/// Bodies at rest in a cube.
pub fn input(count: usize) -> (Vec<Vector>, Vec<Vector>) {
    let mut numbers = random().map(|number| f64::from(number) / f64::from(u32::MAX));
    let places = (0..count).map(|_| from_fn(|_| numbers.next().unwrap_or(0.0))).collect();
    (places, vec![[0.0; 3]; count])
}

fn square(vector: &Vector) -> f64 {
    vector.iter().map(|x| x * x).sum()
}

/// Moves them on by one step, and returns their kinetic energy.
pub fn step(places: &mut [Vector], speeds: &mut [Vector]) -> f64 {
    speeds.par_iter_mut().zip(&*places).for_each(|(speed, place)| {
        *speed = places.iter().fold(*speed, |speed, other| {
            let apart: Vector = from_fn(|axis| other[axis] - place[axis]);
            let distance = libm::sqrt(square(&apart) + SOFTENING);
            let pull = TIME_STEP / (distance * distance * distance);
            from_fn(|axis| speed[axis] + apart[axis] * pull)
        });
    });
    let advance = |(place, speed): (&mut Vector, &Vector)| {
        *place = from_fn(|axis| place[axis] + speed[axis] * TIME_STEP);
        square(speed) / 2.0
    };
    (places, &*speeds).into_par_iter().map(advance).sum()
}
