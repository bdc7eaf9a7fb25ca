//! Winograd's convolution with 3x3 kernels, in output tiles of 4x4.
//!
//! Each input tile and each kernel is evaluated at pairs of points. There the convolution is one
//! matrix product over the channels for each pair, and the output tile is interpolated from those.
//! That takes 36 products in place of 144 at stride 1, and 81 at stride 2.
#![allow(unsafe_code)]

use std::array::from_fn;

use rayon::prelude::*;
use rten_simd::ops::BitOps;
use rten_simd::{Isa, SimdOp};

use super::ahead::Ahead;
use super::buffer::Pool;
use super::gemm::Weights;
use super::output::Output;
use super::patch::{Patch, Pixels};
use super::points::{Dense, Points, Strided};
use super::reduced::{Format, Halves, Kernels, Panels, Rows};
use super::simd::{update, vectorized};
use crate::{Region, Sliding};

/// The widest vector. Narrower layers gain nothing, as the transforms would dominate.
pub(super) const FEWEST_CHANNELS: usize = 16;

/// At stride 2 less is saved, so it takes more inputs.
pub(super) const FEWEST_STRIDED: usize = 64;

/// Tiles that share one pass over the weights.
const BLOCK_TILES: usize = 48;
/// Floats added to strides, which as powers of two would all land in the same cache sets.
const SKEW: usize = 16;

/// The transformed kernels: one matrix, inputs by outputs, for each pair of [`Points::kernels`].
pub(super) enum Winograd {
    Full(Vec<Weights>),
    /// In 16-bit integers.
    Reduced(Panels),
}

impl Winograd {
    /// `matrix` has a row for each `(tap, input)`. The stride is 1 or 2.
    pub fn new(matrix: &[f32], outputs: usize, stride: usize, reduced: Option<Kernels>) -> Self {
        let kernels = if stride == 1 { Dense::kernels() } else { Strided::kernels() };
        let combine = |thirds: &[f32], factors: [f32; 3]| {
            let mut sum = vec![0.0; thirds.len() / 3];
            for (third, factor) in thirds.chunks_exact(sum.len()).zip(factors).filter(|&(_, factor)| factor != 0.0) {
                vectorized(
                    #[inline(always)]
                    || update(&mut sum, third, |sum, weight| sum + factor * weight),
                );
            }
            sum
        };
        let along_row = |&row_factors: &[f32; 3]| {
            let row = combine(matrix, row_factors);
            kernels.into_iter().map(move |column_factors| combine(&row, column_factors))
        };
        let matrices = kernels.iter().flat_map(along_row);
        let Some(reduced) = reduced else {
            return Self::Full(matrices.map(|matrix| Weights::new(&matrix, outputs)).collect());
        };
        let dims = [1, matrix.len() / (9 * outputs)];
        let mut panels = Panels::new(reduced, Format::Integer, kernels.len().pow(2), dims, outputs, &Pool::default());
        let scratch = Pool::default();
        matrices.enumerate().for_each(|(factor, matrix)| panels.set(factor, &matrix, &scratch));
        Self::Reduced(panels)
    }

    pub fn convolve(&self, x: Pixels, sliding: Sliding, output: Output) -> Patch {
        match sliding.stride {
            [1, 1] => self.by_tiles(Dense, x, sliding, output),
            _ => self.by_tiles(Strided, x, sliding, output),
        }
    }

    fn by_tiles<const N: usize>(&self, points: impl Points<N>, x: Pixels, sliding: Sliding, output: Output) -> Patch {
        let (window, channels) = (output.window, output.channels);
        let (across, down) = (window.width().div_ceil(4), window.rows().len().div_ceil(4));
        let tile_rows = down.div_ceil(down.div_ceil(BLOCK_TILES.div_ceil(across)));
        let band = 4 * window.width();
        let (tiling, zeros) = (Sliding { size: [N, N], ..sliding }, vec![0.0; x.channels]);
        // Only what the window reads: a tile's other pixels would change its rounding.
        let read = sliding.footprint(window).intersect(x.region);
        output.count(across * down * N * N * x.channels * channels);

        output.by_unfinished_blocks(tile_rows * band, |block| {
            let (top, left) = window.pixel(block.first);
            let tiles = block.values.len().div_ceil(band * channels) * across;

            let evaluate = |tile: usize, spectrum: &mut [f32]| {
                let mut pixels = [[&zeros[..]; N]; N];
                let (rows, first_row) = tiling.taps_on(0, top + 4 * (tile / across), read.rows());
                let (columns, first_column) = tiling.taps_on(1, left + 4 * (tile % across), read.columns());
                for (tap_row, row) in rows.zip(first_row..).filter(|_| !columns.is_empty()) {
                    let run = x.run(row, first_column, columns.len()).chunks_exact(x.channels);
                    columns.clone().zip(run).for_each(|(column, pixel)| pixels[tap_row][column] = pixel);
                }
                Evaluate { points, pixels, spectrum }.dispatch();
            };
            let point_stride = tiles * channels + SKEW;
            let mut products = output.pool.take(N * N * point_stride);
            let by_pair = products.par_chunks_mut(point_stride).map(|product| &mut product[..tiles * channels]);
            let below = Region::new(top + 4 * tile_rows..top + 8 * tile_rows, window.columns()).intersect(window);
            let mut ahead = output.steps.ahead(&block);
            ahead.extend([Ahead::of(block.values), x.ahead(sliding.footprint(below))]);
            self.multiply::<N>([tiles, x.channels], evaluate, by_pair, &ahead, output.pool);

            output.steps.split(block, band).into_par_iter().enumerate().for_each(|(tile_row, rows)| {
                let (products, width) = (&products[tile_row * across * channels..], window.width());
                Interpolate { points, products, point_stride, channels, width, rows: rows.values }.dispatch();
                output.steps.apply(rows);
            });
        })
    }

    /// Fills the `products` of each pair of points, from the spectrum that `evaluate` writes for each tile.
    /// In reduced precision, what lies `ahead` is fetched meanwhile.
    fn multiply<'a, const N: usize>(
        &self,
        [tiles, inputs]: [usize; 2],
        evaluate: impl Fn(usize, &mut [f32]) + Sync,
        products: impl IndexedParallelIterator<Item = &'a mut [f32]>,
        ahead: &[Ahead],
        pool: &Pool,
    ) {
        let factor = |pair: usize| (pair / N).min(5) * 6 + (pair % N).min(5);
        match self {
            Self::Full(weights) => {
                let stride = N * N * inputs + SKEW;
                let mut spectra = pool.take(tiles * stride);
                spectra.par_chunks_mut(stride).enumerate().with_min_len(4).for_each(|(tile, to)| evaluate(tile, to));
                products.enumerate().for_each(|(pair, product)| {
                    weights[factor(pair)].multiply(&spectra[pair * inputs..], stride, product);
                });
            }
            Self::Reduced(panels) => {
                let stride = N * N * panels.depth() + 2 * SKEW;
                let (mut spectra, mut units) = (Halves::take(tiles * stride, pool), pool.take(tiles * N * N));
                let by_tile = spectra.par_chunks_mut(stride).zip(units.par_chunks_mut(N * N)).enumerate();
                by_tile.with_min_len(4).for_each_init(
                    || pool.take(N * N * inputs),
                    |spectrum, (tile, (integers, units))| {
                        evaluate(tile, spectrum);
                        panels.kernels().quantize(spectrum, inputs, integers, units);
                    },
                );
                let (spectra, starts) = (&spectra[..], Vec::from_iter((0..tiles).map(|tile| tile * stride)));
                products.enumerate().for_each(|(pair, product)| {
                    let values = &spectra[pair * panels.depth()..];
                    let rows =
                        Rows { values, starts: &starts, segment_stride: 0, units: &units[pair..], unit_stride: N * N };
                    panels.multiply(factor(pair), rows, product, ahead.iter().map(|ahead| ahead.share(pair, N * N)));
                });
            }
        }
    }
}

/// Starts of vectors that cover `channels`. The last may overlap the one before it.
#[inline(always)]
fn vector_starts(channels: usize, lanes: usize) -> impl Iterator<Item = usize> {
    assert!(channels >= lanes);
    (0..channels.div_ceil(lanes)).map(move |vector| (vector * lanes).min(channels - lanes))
}

#[inline(always)]
fn across<T: Copy, const N: usize, const ROWS: usize>(columns: &[[T; ROWS]; N], row: usize) -> [T; N] {
    from_fn(|column| columns[column][row])
}

/// One input tile's values at all pairs of points, as `[pair][channel]`.
struct Evaluate<'a, P, const N: usize> {
    points: P,
    pixels: [[&'a [f32]; N]; N],
    spectrum: &'a mut [f32],
}

impl<P: Points<N>, const N: usize> SimdOp for Evaluate<'_, P, N> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { points, pixels, spectrum } = self;
        let (ops, channels) = (isa.f32(), pixels[0][0].len());
        assert!(
            pixels.as_flattened().iter().all(|pixel| pixel.len() == channels) && spectrum.len() >= N * N * channels
        );
        for start in vector_starts(channels, ops.len()) {
            let mut columns = [[ops.zero(); N]; N];
            for (column, values) in columns.iter_mut().enumerate() {
                let mut line = [ops.zero(); N];
                for (value, row) in line.iter_mut().zip(&pixels) {
                    // SAFETY: every pixel has `channels` floats, and the vector at `start` lies within them.
                    *value = unsafe { ops.load_ptr(row[column].as_ptr().add(start)) };
                }
                *values = points.evaluate(isa, line);
            }
            for row in 0..N {
                for (column, value) in points.evaluate(isa, across(&columns, row)).into_iter().enumerate() {
                    // SAFETY: the spectrum holds `channels` floats for each pair of points.
                    unsafe { ops.store_ptr(value, spectrum.as_mut_ptr().add((row * N + column) * channels + start)) };
                }
            }
        }
    }
}

/// Up to four `rows` of the output, from their tiles' products, given as `[pair][tile][channel]`.
struct Interpolate<'a, P, const N: usize> {
    points: P,
    products: &'a [f32],
    point_stride: usize,
    channels: usize,
    width: usize,
    rows: &'a mut [f32],
}

impl<P: Points<N>, const N: usize> SimdOp for Interpolate<'_, P, N> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { points, products, point_stride, channels, width, rows } = self;
        let (ops, height) = (isa.f32(), rows.len() / (width * channels));
        for tile in 0..width.div_ceil(4) {
            let products = &products[tile * channels..][..(N * N - 1) * point_stride + channels];
            for start in vector_starts(channels, ops.len()) {
                let mut columns = [[ops.zero(); 4]; N];
                for (column, values) in columns.iter_mut().enumerate() {
                    let mut line = [ops.zero(); N];
                    for (row, value) in line.iter_mut().enumerate() {
                        // SAFETY: `products` was just cut to end with the last pair's channels.
                        *value =
                            unsafe { ops.load_ptr(products.as_ptr().add((row * N + column) * point_stride + start)) };
                    }
                    *values = points.interpolate(isa, line);
                }
                for row in (0..4).filter(|&row| row < height) {
                    for (column, value) in (4 * tile..).zip(points.interpolate(isa, across(&columns, row))) {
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
