//! Convolution in bfloat16. The product reads a rounded copy of the input in place, so nothing is unfolded.

use std::ops::Range;

use super::rows::Rounded;
use super::{Format, Halves, Kernels, LANES, Panels, SparsePanels};
use crate::cpu::ahead::Ahead;
use crate::cpu::buffer::Pool;
use crate::cpu::gemm::TILE_ROWS;
use crate::cpu::output::Output;
use crate::cpu::patch::{Patch, Pixels};
use crate::{Region, Sliding};

/// Floats of input and output in one block.
const BLOCK: usize = 48 << 10;
/// With fewer pixels in a block, streaming the weights would cost more than the arithmetic.
const FEWEST_PIXELS: usize = 17 * TILE_ROWS;

pub(in crate::cpu) struct Direct {
    kernels: Kernels,
    weights: Weights,
}

enum Weights {
    Dense(Panels),
    Sparse(SparsePanels),
}

impl Direct {
    /// `matrix` has a row for each `(tap, input)` of a kernel with this many `rows`.
    pub fn new(kernels: Kernels, sparse: bool, rows: usize, matrix: &[f32], outputs: usize) -> Self {
        if sparse {
            return Self { kernels, weights: Weights::Sparse(SparsePanels::new(kernels, rows, matrix, outputs)) };
        }
        let dims = [rows, matrix.len() / (rows * outputs)];
        let mut panels = Panels::new(kernels, Format::Bfloat, 1, dims, outputs, &Pool::default());
        panels.set(0, matrix, &Pool::default());
        Self { kernels, weights: Weights::Dense(panels) }
    }

    /// The input is the channels of all `parts`. Only a linear layer has several.
    pub fn convolve(&self, parts: &[Pixels], sliding: Sliding, output: Output) -> Patch {
        let (window, channels) = (output.window, parts.iter().map(|part| part.channels).sum::<usize>());
        let read = channels * sliding.stride[0] * sliding.stride[1];
        let fitting = (BLOCK / (read + output.channels)).max(FEWEST_PIXELS);
        let pixels = window.area().div_ceil(window.area().div_ceil(fitting));
        let pixels = pixels.next_multiple_of(if sliding == Sliding::POINT { TILE_ROWS } else { window.width() });
        output.by_unfinished_blocks(pixels, |block| {
            let (first, count) = (block.first, block.values.len() / output.channels);
            let (mut ahead, is_last) = (output.steps.ahead(&block), first + count == window.area());
            ahead.extend((!is_last).then(|| Ahead::of(block.values).next()));
            let rounded = match parts {
                &[x] if sliding != Sliding::POINT => {
                    let (top, rows) = (window.pixel(first).0, count / window.width());
                    let [own, below] = [top, top + rows].map(|top| Region::new(top..top + rows, window.columns()));
                    ahead.push(x.ahead(sliding.footprint(below.intersect(window))));
                    self.band(x, sliding, own, output.pool)
                }
                _ => {
                    let next = parts.iter().filter(|_| !is_last);
                    ahead.extend(next.map(|part| part.ahead_of_run(window, first + count, count)));
                    self.joined(parts, window, first..first + count, output.pool)
                }
            };
            let rows = rounded.rows();
            let multiplied = match &self.weights {
                Weights::Dense(panels) => {
                    panels.multiply(0, rows, block.values, ahead.into_iter());
                    count * sliding.taps() * channels
                }
                Weights::Sparse(panels) => panels.multiply(rows, block.values, ahead.into_iter(), output.pool),
            };
            output.count(multiplied * output.channels);
            output.steps.apply(block);
        })
    }

    /// The pixels that the `outputs` read, padding included. Each row of a kernel is a segment.
    fn band(&self, x: Pixels, sliding: Sliding, outputs: Region, pool: &Pool) -> Rounded {
        let counts = [outputs.rows().len(), outputs.width()];
        let size = [0, 1].map(|axis| (counts[axis] - 1) * sliding.stride[axis] + sliding.size[axis]);
        let (rows, top) = Sliding { size, ..sliding }.taps_on(0, outputs.rows().start, x.region.rows());
        let (columns, left) = Sliding { size, ..sliding }.taps_on(1, outputs.columns().start, x.region.columns());
        // One more, since a segment of odd length reads an entry past its end.
        let stride = (size[1] * x.channels + 1).next_multiple_of(2 * LANES);
        let mut values = Halves::take(size[0] * stride, pool);
        let is_read = |&(row, _): &(usize, _)| row % sliding.stride[0] < sliding.size[0];
        for (row, values) in values.chunks_exact_mut(stride).enumerate().filter(is_read) {
            if !rows.contains(&row) || columns.is_empty() {
                values.fill(0);
                continue;
            }
            let (start, end) = (columns.start * x.channels, columns.end * x.channels);
            values[..start].fill(0);
            self.kernels.round(x.run(top + row - rows.start, left, columns.len()), &mut values[start..end]);
            values[end..].fill(0);
        }
        let (down, across) = (sliding.stride[0] * stride, sliding.stride[1] * x.channels);
        let mut starts = Vec::with_capacity(outputs.area());
        (0..counts[0]).for_each(|row| starts.extend((0..counts[1]).map(|column| row * down + column * across)));
        Rounded { values, starts, segment_stride: stride }
    }

    /// A row for each of these `pixels` of the window, with the channels of all `parts`.
    fn joined(&self, parts: &[Pixels], window: Region, pixels: Range<usize>, pool: &Pool) -> Rounded {
        let mut rounded = Rounded::matrix(pixels.len(), parts.iter().map(|part| part.channels).sum(), pool);
        let mut done = 0;
        while done < pixels.len() {
            let (row, column) = window.pixel(pixels.start + done);
            let (count, mut start) = ((window.columns().end - column).min(pixels.len() - done), rounded.starts[done]);
            for part in parts {
                let target = &mut rounded.values[start..];
                self.kernels.round_rows(part.run(row, column, count), part.channels, target, rounded.segment_stride);
                start += part.channels;
            }
            done += count;
        }
        rounded
    }
}
