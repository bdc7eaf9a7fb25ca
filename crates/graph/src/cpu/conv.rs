//! Convolutions: the choice of algorithm, and those that are one matrix product.

use super::depthwise;
use super::gemm::{TILE_ROWS, Weights};
use super::output::{Output, runs};
use super::patch::{Patch, Pixels};
use super::reduced::{Direct, Kernels, SparsePanels};
use super::simd::{copy_pieces, vectorized};
use super::sparse::{self, SparseWeights};
use super::winograd::{self, Winograd};
use crate::{Filter, Sliding};

/// Floats of input and output in one GEMM block: half of a small second-level cache.
const BLOCK: usize = 64 << 10;
/// Floats that are unfolded together, within the first-level cache.
const UNFOLDED: usize = 4 << 10;
/// With fewer rows in a block, streaming the weights would cost more than the arithmetic.
const FEWEST_PIXELS: usize = 11 * TILE_ROWS;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Algorithm {
    Gemm,
    Sparse,
    /// In bfloat16.
    Direct {
        kernels: Kernels,
        sparse: bool,
    },
    Winograd {
        stride: usize,
        reduced: Option<Kernels>,
    },
    Depthwise,
    /// A change of colour space, which would leave most of the GEMM's lanes idle.
    Colours,
}

impl Algorithm {
    pub fn choose(filter: &Filter, sliding: Sliding, reduced: Option<Kernels>) -> Self {
        let full = Self::in_full(filter, sliding);
        let Some(kernels) = reduced.filter(|_| !filter.is_exact()) else { return full };
        // Products take half the time and transforms as long as before, so Winograd needs twice the channels.
        let pays = |stride| match stride {
            1 => filter.inputs().min(filter.outputs()) >= 2 * winograd::FEWEST_CHANNELS,
            _ => filter.inputs() >= 2 * winograd::FEWEST_STRIDED,
        };
        match full {
            Self::Depthwise | Self::Colours => full,
            Self::Winograd { stride, .. } if pays(stride) => Self::Winograd { stride, reduced },
            _ => Self::Direct { kernels, sparse: SparsePanels::suits(filter) },
        }
    }

    fn in_full(filter: &Filter, sliding: Sliding) -> Self {
        let tiled = filter.inputs().min(filter.outputs()) >= winograd::FEWEST_CHANNELS && !filter.keeps_ties();
        match (sliding.size, sliding.stride) {
            _ if filter.is_depthwise() => Self::Depthwise,
            ([3, 3], [1, 1]) if tiled => Self::Winograd { stride: 1, reduced: None },
            _ if filter.reads_many_zeros() && filter.outputs() >= sparse::FEWEST_OUTPUTS => Self::Sparse,
            ([3, 3], [2, 2]) if tiled && filter.inputs() >= winograd::FEWEST_STRIDED => {
                Self::Winograd { stride: 2, reduced: None }
            }
            ([1, 1], _) if [filter.inputs(), filter.outputs()] == [3, 3] => Self::Colours,
            _ => Self::Gemm,
        }
    }
}

/// A filter in the layout that its algorithm reads.
pub(super) enum Packed {
    Gemm(Weights),
    Sparse(SparseWeights),
    Direct(Direct),
    Winograd(Winograd),
    Depthwise(Vec<f32>),
    Colours([[f32; 3]; 3]),
}

impl Packed {
    pub fn new(filter: &Filter, algorithm: Algorithm) -> Self {
        let (matrix, outputs) = (filter.matrix(), filter.outputs());
        match algorithm {
            Algorithm::Gemm => Self::Gemm(Weights::new(&matrix, outputs)),
            Algorithm::Sparse => Self::Sparse(SparseWeights::new(&matrix, outputs)),
            Algorithm::Direct { kernels, sparse } => {
                Self::Direct(Direct::new(kernels, sparse, filter.size()[0], &matrix, outputs))
            }
            Algorithm::Winograd { stride, reduced } => Self::Winograd(Winograd::new(&matrix, outputs, stride, reduced)),
            Algorithm::Depthwise => Self::Depthwise(matrix),
            Algorithm::Colours => Self::Colours(std::array::from_fn(|input| matrix.as_chunks().0[input])),
        }
    }

    /// The input is the channels of all `parts`. Only a linear layer has several.
    pub fn convolve(&self, parts: &[Patch], sliding: Sliding, output: Output) -> Patch {
        let parts: Vec<_> = parts.iter().map(Patch::pixels).collect();
        let depth = sliding.taps() * parts.iter().map(|part| part.channels).sum::<usize>();
        let fitting = BLOCK / (depth + output.channels);
        let by_rows = |pixels, multiply: &Multiply| by_rows(&parts, depth, sliding, pixels, &output, multiply);
        match self {
            Self::Gemm(weights) => by_rows(fitting.max(FEWEST_PIXELS), &|rows, product| {
                weights.multiply(rows, depth, product);
                rows.len()
            }),
            Self::Sparse(weights) => {
                by_rows(fitting.max(sparse::BLOCK_ROWS), &|rows, product| weights.multiply(rows, product, output.pool))
            }
            Self::Colours([red, green, blue]) => by_rows(fitting, &|rows, product| {
                for (&[r, g, b], mixed) in rows.as_chunks().0.iter().zip(product.as_chunks_mut().0) {
                    let mix = |output: usize| r * red[output] + g * green[output] + b * blue[output];
                    *mixed = [mix(0), mix(1), mix(2)];
                }
                rows.len()
            }),
            Self::Direct(weights) => weights.convolve(&parts, sliding, output),
            Self::Winograd(weights) => weights.convolve(parts[0], sliding, output),
            Self::Depthwise(weights) => depthwise::convolve(parts[0], weights, sliding, output),
        }
    }
}

/// Fills a block of outputs from a row of entries for each, and returns how many entries it multiplied.
type Multiply<'a> = dyn Fn(&[f32], &mut [f32]) -> usize + Sync + 'a;

/// Multiplies blocks of about `pixels` outputs, each of which reads `depth` entries.
fn by_rows(
    parts: &[Pixels],
    depth: usize,
    sliding: Sliding,
    pixels: usize,
    output: &Output,
    multiply: &Multiply,
) -> Patch {
    let window = output.window;
    let pixels = window.area().div_ceil(window.area().div_ceil(pixels)).next_multiple_of(TILE_ROWS);
    output.by_blocks(pixels, |first, block| {
        let (length, (row, column)) = (block.len() / output.channels * depth, window.pixel(first));
        let multiplied = match parts {
            [x] if sliding == Sliding::POINT && x.region.columns() == window.columns() => {
                multiply(&x.values[x.region.index(row, column) * depth..][..length], block)
            }
            _ => {
                let mut rows = output.pool.take(length);
                vectorized(
                    #[inline(always)]
                    || {
                        for (row, column, run) in runs(window, depth, first, &mut rows, usize::MAX) {
                            match parts {
                                &[x] if sliding != Sliding::POINT => unfold(x, sliding, row, column, run),
                                _ => super::layout::interleave(parts, row, column, run),
                            }
                        }
                    },
                );
                multiply(&rows, block)
            }
        };
        output.count(multiplied * output.channels);
    })
}

/// Writes, for a run of outputs, the `(tap, channel)` entries that each reads.
#[inline(always)]
fn unfold(x: Pixels, sliding: Sliding, row: usize, mut column: usize, mut run: &mut [f32]) {
    let (depth, kernel_row) = (sliding.taps() * x.channels, sliding.size[1] * x.channels);
    let (tap_rows, top) = sliding.taps_on(0, row, x.region.rows());
    while !run.is_empty() {
        // All outputs that read whole rows of the kernel go together, and each at an edge alone.
        let (taps, left) = sliding.taps_on(1, column, x.region.columns());
        let whole = taps.len() == sliding.size[1];
        let count = if whole { (x.region.columns().end - left - taps.len()) / sliding.stride[1] + 1 } else { 1 };
        let count = count.min(run.len() / depth).min(UNFOLDED.div_ceil(depth));
        let entries = run.split_off_mut(..count * depth).unwrap_or_default();
        if tap_rows.len() * taps.len() < sliding.taps() {
            entries.fill(0.0);
        }
        for (tap_row, source_row) in tap_rows.clone().zip(top..).filter(|_| !taps.is_empty()) {
            let source = &x.values[x.region.index(source_row, left) * x.channels..];
            let target = &mut entries[tap_row * kernel_row + taps.start * x.channels..];
            copy_pieces((source, sliding.stride[1] * x.channels), (target, depth), taps.len() * x.channels, count);
        }
        column += count;
    }
}
