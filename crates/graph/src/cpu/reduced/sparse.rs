//! Products in bfloat16 that skip the zeros of their left factor.
//!
//! A row's nonzero entries are taken two at a time, and their two rows of weights are interleaved in registers.

use super::{Halves, Kernels, LANES, Rows, streams};
use crate::Filter;
use crate::cpu::ahead::Ahead;
use crate::cpu::buffer::Pool;

/// Rows of weights that are used together. In one panel they fit in the first-level cache.
pub(super) const SPAN: usize = 64;
/// The columns of a panel: enough independent sums to hide the latency of a product.
pub(super) const WIDTH: usize = 16 * LANES;

/// Layers with fewer inputs come early in a network, where few activations are zero.
const FEWEST_INPUTS: usize = 256;

/// A right-hand factor as `[panel][row][column]`.
pub(in crate::cpu) struct SparsePanels {
    kernels: Kernels,
    values: Halves,
    segments: usize,
    rows: usize,
}

/// The nonzero entries of a left-hand factor, span by span and within a span row by row.
pub(super) struct Nonzero<'a> {
    pub entries: &'a mut [u16],
    /// Where each entry lies in its span.
    pub places: &'a mut [u8],
    /// For each span of each row, the number of its pairs of entries. An odd entry is paired with a zero.
    pub pairs: &'a mut [u8],
}

impl SparsePanels {
    /// Whether the filter reads many zeros, and fills whole spans and panels.
    pub fn suits(filter: &Filter) -> bool {
        let fills = filter.inputs().is_multiple_of(SPAN) && filter.outputs().is_multiple_of(WIDTH);
        filter.reads_many_zeros() && filter.inputs() >= FEWEST_INPUTS && fills
    }

    pub fn new(kernels: Kernels, segments: usize, row_major: &[f32], columns: usize) -> Self {
        let (rows, mut values) = (row_major.len() / columns, Halves::take(row_major.len(), &Pool::default()));
        for (panel, values) in values.chunks_mut(rows * WIDTH).enumerate() {
            for (row, values) in row_major.chunks(columns).zip(values.chunks_mut(WIDTH)) {
                // Interleaving takes four entries from each half of each quarter of a vector. This order undoes that.
                let mut shuffled = [[0.0; 4]; WIDTH / 4];
                for (four, &weights) in row[panel * WIDTH..][..WIDTH].as_chunks().0.iter().enumerate() {
                    shuffled[four / 8 * 8 + four % 4 * 2 + four / 4 % 2] = weights;
                }
                kernels.round(shuffled.as_flattened(), values);
            }
        }
        Self { kernels, values, segments, rows }
    }

    /// Fills the row-major `product`, and returns how many of the left-hand entries it multiplied.
    pub fn multiply(
        &self,
        rows: Rows,
        product: &mut [f32],
        ahead: impl Iterator<Item = Ahead> + Clone,
        pool: &Pool,
    ) -> usize {
        let (count, spans) = (rows.starts.len(), self.rows / SPAN);
        let room = count * self.rows + SPAN;
        let (mut entries, mut places, mut pairs) =
            (Halves::take(room, pool), pool.take(room / 4), vec![0; spans * count]);
        let mut nonzero =
            Nonzero { entries: &mut entries, places: bytemuck::cast_slice_mut(&mut places), pairs: &mut pairs };
        let in_segment = spans / self.segments;
        let offsets =
            Vec::from_iter((0..spans).map(|span| span / in_segment * rows.segment_stride + span % in_segment * SPAN));
        self.kernels.find_nonzero(rows, &offsets, &mut nonzero);

        let (columns, mut sums) = (product.len() / count, pool.take(count * WIDTH));
        for (panel, weights) in self.values.chunks(self.rows * WIDTH).enumerate() {
            let ahead = streams(weights, ahead.clone(), panel, columns / WIDTH);
            self.kernels.multiply_nonzero(&nonzero, weights, &mut sums, &mut product[panel * WIDTH..], columns, ahead);
        }
        pairs.iter().map(|&pairs| 2 * usize::from(pairs)).sum()
    }
}
