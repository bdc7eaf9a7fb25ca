//! Winograd's F(4x4, 3x3): a 3x3 convolution with a quarter of the multiplications.
//!
//! Each 6x6 tile of the input and each kernel is evaluated at 36 pairs of points. There the
//! convolution is 36 matrix products over the channels, from which a 4x4 output tile is interpolated.
#![allow(unsafe_code)]

use std::array::from_fn;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::gemm::Weights;
use super::output::Output;
use super::patch::{Patch, Pixels};
use super::simd::{update, vectorized};
use crate::Sliding;

/// The widest vector. Narrower layers gain nothing, as the transforms would dominate.
pub(super) const FEWEST_CHANNELS: usize = 16;

/// The points are 0, ±A, ±B and infinity. These round far less than the usual 1 and 2.
const A: f32 = std::f32::consts::FRAC_1_SQRT_2;
const B: f32 = std::f32::consts::SQRT_2;
const A2: f32 = 0.5;
const B2: f32 = 2.0;
const POINTS: usize = 36;

/// Tiles that share one pass over the weights.
const BLOCK_TILES: usize = 48;
/// Floats added to strides, which as powers of two would all land in the same cache sets.
const SKEW: usize = 16;

/// The transformed kernels: one matrix, inputs by outputs, for each pair of points.
pub(super) struct Winograd(Vec<Weights>);

impl Winograd {
    /// `matrix` has a row for each `(tap, input)`.
    pub fn new(matrix: &[f32], outputs: usize) -> Self {
        let at = |point: f32, product: f32| [1.0, point, point * point].map(|power| power / product);
        let (near, far) = (2.0 * A2 * (A2 - B2), 2.0 * B2 * (B2 - A2));
        let powers = [at(0.0, A2 * B2), at(A, near), at(-A, near), at(B, far), at(-B, far), [0.0, 0.0, 1.0]];
        let combine = |thirds: &[f32], powers: [f32; 3]| {
            let mut sum = vec![0.0; thirds.len() / 3];
            for (third, power) in thirds.chunks_exact(sum.len()).zip(powers) {
                vectorized(
                    #[inline(always)]
                    || update(&mut sum, third, |sum, weight| sum + power * weight),
                );
            }
            sum
        };
        let along_row = |&row_powers: &[f32; 3]| {
            let row = combine(matrix, row_powers);
            powers.map(|column_powers| Weights::new(&combine(&row, column_powers), outputs))
        };
        Self(powers.iter().flat_map(along_row).collect())
    }

    pub fn convolve(&self, x: Pixels, sliding: Sliding, output: Output) -> Patch {
        let (window, channels) = (output.window, output.channels);
        let (across, down) = (window.width().div_ceil(4), window.rows().len().div_ceil(4));
        let tile_rows = down.div_ceil(down.div_ceil(BLOCK_TILES.div_ceil(across)));
        let band = 4 * window.width();
        let (tiling, zeros) = (Sliding { size: [6, 6], ..sliding }, vec![0.0; x.channels]);

        output.by_unfinished_blocks(tile_rows * band, |first, block| {
            let (top, left) = window.pixel(first);
            let tiles = block.len().div_ceil(band * channels) * across;

            let tile_stride = POINTS * x.channels + SKEW;
            let mut spectra = output.pool.take(tiles * tile_stride);
            spectra.par_chunks_mut(tile_stride).enumerate().with_min_len(4).for_each(|(tile, spectrum)| {
                let mut pixels = [&zeros[..]; POINTS];
                let (row, column) = (top + 4 * (tile / across), left + 4 * (tile % across));
                x.under_kernel(tiling, row, column, |tap, pixel| pixels[tap] = pixel);
                Evaluate { pixels, spectrum }.dispatch();
            });

            let point_stride = tiles * channels + SKEW;
            let mut products = output.pool.take(POINTS * point_stride);
            products.par_chunks_mut(point_stride).zip(&self.0).enumerate().for_each(|(point, (product, weights))| {
                weights.multiply(&spectra[point * x.channels..], tile_stride, &mut product[..tiles * channels]);
            });

            block.par_chunks_mut(band * channels).enumerate().for_each(|(tile_row, rows)| {
                let products = &products[tile_row * across * channels..];
                Interpolate { products, point_stride, channels, width: window.width(), rows }.dispatch();
                output.steps.apply(first + tile_row * band, rows);
            });
        })
    }
}

/// Starts of vectors that cover `channels`. The last may overlap the one before it.
#[inline(always)]
fn vector_starts(channels: usize, lanes: usize) -> impl Iterator<Item = usize> {
    assert!(channels >= lanes);
    (0..channels.div_ceil(lanes)).map(move |vector| (vector * lanes).min(channels - lanes))
}

#[inline(always)]
fn across<T: Copy, const ROWS: usize>(columns: &[[T; ROWS]; 6], row: usize) -> [T; 6] {
    from_fn(|column| columns[column][row])
}

/// One input tile's values at all points, as `[point][channel]`.
struct Evaluate<'a> {
    pixels: [&'a [f32]; POINTS],
    spectrum: &'a mut [f32],
}

impl SimdOp for Evaluate<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, channels) = (isa.f32(), self.pixels[0].len());
        assert!(self.pixels.iter().all(|pixel| pixel.len() == channels) && self.spectrum.len() >= POINTS * channels);
        for start in vector_starts(channels, ops.len()) {
            let mut columns = [[ops.zero(); 6]; 6];
            for (column, values) in columns.iter_mut().enumerate() {
                // SAFETY: every pixel has `channels` floats, and the vector at `start` lies within them.
                let load = |row: usize| unsafe { ops.load_ptr(self.pixels[row * 6 + column].as_ptr().add(start)) };
                *values = evaluate(isa, [load(0), load(1), load(2), load(3), load(4), load(5)]);
            }
            for row in 0..6 {
                for (column, value) in evaluate(isa, across(&columns, row)).into_iter().enumerate() {
                    // SAFETY: the spectrum holds `channels` floats for each of the 36 points.
                    unsafe {
                        ops.store_ptr(value, self.spectrum.as_mut_ptr().add((row * 6 + column) * channels + start))
                    };
                }
            }
        }
    }
}

#[inline(always)]
fn evaluate<I: Isa>(isa: I, d: [I::F32; 6]) -> [I::F32; 6] {
    let ops = isa.f32();
    let axpy = |factor: f32, x, y| ops.mul_add(ops.splat(factor), x, y);
    let (near_even, near_odd) = (axpy(-B2, d[2], d[4]), axpy(-B2, d[1], d[3]));
    let (far_even, far_odd) = (axpy(-A2, d[2], d[4]), axpy(-A2, d[1], d[3]));
    // The first and last rows use that A2 * B2 = 1.
    [
        axpy(-(A2 + B2), d[2], ops.add(d[0], d[4])),
        axpy(A, near_odd, near_even),
        axpy(-A, near_odd, near_even),
        axpy(B, far_odd, far_even),
        axpy(-B, far_odd, far_even),
        axpy(-(A2 + B2), d[3], ops.add(d[1], d[5])),
    ]
}

/// Up to four `rows` of the output, from their tiles' products, given as `[point][tile][channel]`.
struct Interpolate<'a> {
    products: &'a [f32],
    point_stride: usize,
    channels: usize,
    width: usize,
    rows: &'a mut [f32],
}

impl SimdOp for Interpolate<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { products, point_stride, channels, width, rows } = self;
        let (ops, height) = (isa.f32(), rows.len() / (width * channels));
        for tile in 0..width.div_ceil(4) {
            let products = &products[tile * channels..][..(POINTS - 1) * point_stride + channels];
            for start in vector_starts(channels, ops.len()) {
                let mut columns = [[ops.zero(); 4]; 6];
                for (column, values) in columns.iter_mut().enumerate() {
                    // SAFETY: `products` was just cut to end with the last point's channels.
                    let load = |row: usize| unsafe {
                        ops.load_ptr(products.as_ptr().add((row * 6 + column) * point_stride + start))
                    };
                    *values = interpolate(isa, [load(0), load(1), load(2), load(3), load(4), load(5)]);
                }
                for row in (0..4).filter(|&row| row < height) {
                    for (column, value) in (4 * tile..).zip(interpolate(isa, across(&columns, row))) {
                        if column < width {
                            // SAFETY: the pixel is within `height` and `width`, and the vector within it.
                            unsafe {
                                ops.store_ptr(value, rows.as_mut_ptr().add((row * width + column) * channels + start))
                            };
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn interpolate<I: Isa>(isa: I, m: [I::F32; 6]) -> [I::F32; 4] {
    let ops = isa.f32();
    let (near_even, near_odd) = (ops.add(m[1], m[2]), ops.mul(ops.sub(m[1], m[2]), ops.splat(A)));
    let (far_even, far_odd) = (ops.add(m[3], m[4]), ops.mul(ops.sub(m[3], m[4]), ops.splat(B)));
    let (a2, b2) = (ops.splat(A2), ops.splat(B2));
    [
        ops.add(ops.add(near_even, far_even), m[0]),
        ops.add(near_odd, far_odd),
        ops.mul_add(a2, near_even, ops.mul(b2, far_even)),
        ops.mul_add(a2, near_odd, ops.mul_add(b2, far_odd, m[5])),
    ]
}
