//! Kernels that normalise each pixel's channels, and their adjoints.

use rten_simd::SimdOp;

use super::output::Output;
use super::patch::Patch;
use super::simd::{sum_pairs, update};

/// Writes the standardised `x`, and returns the factor that it was scaled by.
#[inline(always)]
fn standardized(x: &[f32], epsilon: f32, y: &mut [f32]) -> f32 {
    let count = x.len() as f32;
    let mean = sum_pairs(x, x, |x, _| x) / count;
    let variance = sum_pairs(x, x, |x, _| (x - mean) * (x - mean)) / count;
    let factor = (variance + epsilon).sqrt().recip();
    update(y, x, |_, x| (x - mean) * factor);
    factor
}

pub(super) fn standardize(x: &Patch, epsilon: f32, output: Output) -> Patch {
    let x = x.pixels();
    output.by_pixels(
        #[inline(always)]
        |row, column, y| _ = standardized(x.at(row, column), epsilon, y),
    )
}

pub(super) fn standardize_adjoint(dy: &Patch, x: &Patch, epsilon: f32, output: Output) -> Patch {
    let (dy, x) = (dy.pixels(), x.pixels());
    output.by_pixels(
        #[inline(always)]
        |row, column, y| {
            let (dy, count) = (dy.at(row, column), y.len() as f32);
            let factor = standardized(x.at(row, column), epsilon, y);
            let mean = sum_pairs(dy, y, |dy, _| dy) / count;
            let along = sum_pairs(dy, y, |dy, y| dy * y) / count;
            update(y, dy, |y, dy| (dy - mean - y * along) * factor);
        },
    )
}

pub(super) fn softmax(x: &Patch, output: Output) -> Patch {
    let x = x.pixels();
    output.by_pixels(|row, column, y| {
        y.copy_from_slice(x.at(row, column));
        rten_vecmath::Softmax::new_mut(y).dispatch();
    })
}

pub(super) fn softmax_adjoint(dy: &Patch, y: &Patch, output: Output) -> Patch {
    let (dy, y) = (dy.pixels(), y.pixels());
    output.by_pixels(
        #[inline(always)]
        |row, column, dx| {
            let (dy, y) = (dy.at(row, column), y.at(row, column));
            let expected = sum_pairs(dy, y, |dy, y| dy * y);
            for ((dx, dy), y) in dx.iter_mut().zip(dy).zip(y) {
                *dx = (dy - expected) * y;
            }
        },
    )
}
