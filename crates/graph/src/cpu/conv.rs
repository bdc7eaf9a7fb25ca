//! Convolutions: the choice of algorithm, and the two that work tap by tap.

use super::gemm::{TILE_ROWS, Weights};
use super::output::{Output, runs};
use super::patch::{Patch, Pixels};
use super::winograd::{self, Winograd};
use crate::{Filter, Sliding};

/// Floats of input and output in one GEMM block: half of a small second-level cache.
const BLOCK: usize = 64 << 10;
/// With fewer rows in a block, streaming the weights would cost more than the arithmetic.
const FEWEST_PIXELS: usize = 11 * TILE_ROWS;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Algorithm {
    Gemm,
    Winograd,
    Depthwise,
}

impl Algorithm {
    pub fn choose(filter: &Filter, sliding: Sliding) -> Self {
        let wide = filter.inputs().min(filter.outputs()) >= winograd::FEWEST_CHANNELS;
        match (sliding.size, sliding.stride) {
            _ if filter.is_depthwise() => Self::Depthwise,
            ([3, 3], [1, 1]) if wide && !filter.keeps_ties() => Self::Winograd,
            _ => Self::Gemm,
        }
    }
}

/// A filter in the layout that its algorithm reads.
pub(super) enum Packed {
    Gemm(Weights),
    Winograd(Winograd),
    Depthwise(Vec<f32>),
}

impl Packed {
    pub fn new(filter: &Filter, algorithm: Algorithm) -> Self {
        let matrix = filter.matrix();
        match algorithm {
            Algorithm::Gemm => Self::Gemm(Weights::new(&matrix, filter.outputs())),
            Algorithm::Winograd => Self::Winograd(Winograd::new(&matrix, filter.outputs())),
            Algorithm::Depthwise => Self::Depthwise(matrix),
        }
    }

    pub fn convolve(&self, x: &Patch, sliding: Sliding, output: Output) -> Patch {
        match self {
            Self::Gemm(weights) => by_gemm(x.pixels(), weights, sliding, output),
            Self::Winograd(weights) => weights.convolve(x.pixels(), sliding, output),
            Self::Depthwise(weights) => depthwise(x.pixels(), weights, sliding, output),
        }
    }
}

fn by_gemm(x: Pixels, weights: &Weights, sliding: Sliding, output: Output) -> Patch {
    let (window, depth) = (output.window, weights.rows());
    let fitting = (BLOCK / (depth + output.channels)).max(FEWEST_PIXELS);
    let pixels = window.area().div_ceil(window.area().div_ceil(fitting)).next_multiple_of(TILE_ROWS);
    output.by_blocks(pixels, |first, block| {
        if sliding == Sliding::POINT && x.region.columns() == window.columns() {
            let (row, column) = window.pixel(first);
            return weights.multiply(&x.values[x.region.index(row, column) * depth..], depth, block);
        }
        let mut unfolded = output.pool.take(block.len() / output.channels * depth);
        for (row, column, run) in runs(window, depth, first, &mut unfolded, usize::MAX) {
            unfold(x, sliding, row, column, run);
        }
        weights.multiply(&unfolded, depth, block);
    })
}

/// Writes, for a run of outputs, the `(tap, channel)` entries that each reads.
fn unfold(x: Pixels, sliding: Sliding, row: usize, first_column: usize, run: &mut [f32]) {
    let (tap_rows, top) = sliding.taps_on(0, row, x.region.rows());
    let entries = run.chunks_exact_mut(sliding.taps() * x.channels);
    for (column, entries) in (first_column..).zip(entries) {
        let (tap_columns, left) = sliding.taps_on(1, column, x.region.columns());
        if tap_rows.len() * tap_columns.len() < sliding.taps() {
            entries.fill(0.0);
        }
        for (tap_row, source_row) in tap_rows.clone().zip(top..) {
            let source = x.run(source_row, left, tap_columns.len());
            let tap = tap_row * sliding.size[1] + tap_columns.start;
            entries[tap * x.channels..][..source.len()].copy_from_slice(source);
        }
    }
}

fn depthwise(x: Pixels, weights: &[f32], sliding: Sliding, output: Output) -> Patch {
    output.by_pixels(
        #[inline(always)]
        |row, column, sums| {
            sums.fill(0.0);
            x.under_kernel(
                sliding,
                row,
                column,
                #[inline(always)]
                |tap, pixel| {
                    for ((sum, value), weight) in sums.iter_mut().zip(pixel).zip(&weights[tap * x.channels..]) {
                        *sum += value * weight;
                    }
                },
            );
        },
    )
}
