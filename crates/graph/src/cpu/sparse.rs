//! Matrix products that skip the zeros of their left factor.
//!
//! After a ReLU, and in the gradient before one, most entries are zero. Each nonzero one adds a row
//! of weights to sums that stay in registers. Per entry that is nearly as fast as the dense GEMM.
#![allow(unsafe_code)]

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::buffer::{Buffer, LINE, Pool};
use super::simd::{lanes, vectorized};

/// Narrower layers would spend more on finding the zeros than they save.
pub(super) const FEWEST_OUTPUTS: usize = 64;
/// Left-hand rows that share one pass over the weights.
pub(super) const BLOCK_ROWS: usize = 160;
/// Entries of a row that one mask describes. Their weights for one panel fit in the first-level cache.
const SPAN: usize = u64::BITS as usize;
/// Vectors across a panel: enough independent sums to hide the latency of a multiply-add.
const VECTORS: usize = 8;

/// A right-hand factor as `[panel][row][column]`, padded with zeros to whole spans and panels.
pub(super) struct SparseWeights {
    values: Buffer,
    rows: usize,
    columns: usize,
}

impl SparseWeights {
    pub fn new(row_major: &[f32], columns: usize) -> Self {
        let (rows, width) = (row_major.len() / columns, VECTORS * lanes());
        let panel = rows.next_multiple_of(SPAN) * width;
        let mut values = Buffer::zeros(columns.div_ceil(width) * panel);
        for (row, weights) in row_major.chunks(columns).enumerate() {
            for (panel, weights) in values.chunks_mut(panel).zip(weights.chunks(width)) {
                panel[row * width..][..weights.len()].copy_from_slice(weights);
            }
        }
        Self { values, rows, columns }
    }

    /// Fills `product` from the row-major `left`, and returns how many of its entries were not zero.
    pub fn multiply(&self, left: &[f32], product: &mut [f32], pool: &Pool) -> usize {
        let (count, spans, width) = (product.len() / self.columns, self.rows.div_ceil(SPAN), VECTORS * lanes());
        // As `[span][row]`, the order in which each panel reads them.
        let (mut entries, mut masks) = (pool.take(spans * count * SPAN), vec![0; spans * count]);
        let by_span = entries.par_chunks_mut(count * SPAN).zip(masks.par_chunks_mut(count)).enumerate();
        by_span.with_min_len(4).for_each(|(span, (entries, masks))| {
            let rows = left.chunks(self.rows).map(|row| &row[span * SPAN..]);
            vectorized(
                #[inline(always)]
                || {
                    for ((row, entries), mask) in rows.zip(entries.as_chunks_mut().0).zip(masks) {
                        *entries = row.first_chunk().copied().unwrap_or_else(|| padded(row));
                        *mask = nonzero(entries);
                    }
                },
            );
        });

        let mut panels: Vec<Vec<_>> = (0..self.columns.div_ceil(width)).map(|_| Vec::with_capacity(count)).collect();
        for row in product.chunks_mut(self.columns) {
            panels.iter_mut().zip(row.chunks_mut(width)).for_each(|(panel, part)| panel.push(part));
        }
        panels.into_par_iter().zip(self.values.par_chunks(spans * SPAN * width)).for_each(|(product, weights)| {
            let (entries, masks) = (entries.as_chunks().0, &masks[..]);
            Panel { entries, masks, weights, sums: &mut pool.take(count * width), product }.dispatch();
        });
        masks.iter().map(|mask| mask.count_ones() as usize).sum()
    }
}

#[cold]
fn padded(rest: &[f32]) -> [f32; SPAN] {
    std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0.0))
}

/// A bit for each entry that is not zero. Made of halves, since 32-bit lanes vectorise with the floats.
#[inline(always)]
fn nonzero(entries: &[f32; SPAN]) -> u64 {
    let mut halves = [0u32; 2];
    for bit in 0..32 {
        halves[0] |= u32::from(entries[bit] != 0.0) << bit;
        halves[1] |= u32::from(entries[32 + bit] != 0.0) << bit;
    }
    u64::from(halves[0]) | u64::from(halves[1]) << 32
}

/// Some columns of the product, for all rows.
struct Panel<'a> {
    entries: &'a [[f32; SPAN]],
    masks: &'a [u64],
    weights: &'a [f32],
    /// Partial sums, side by side: the product's own rows may all fall in the same cache sets.
    sums: &'a mut [f32],
    product: Vec<&'a mut [f32]>,
}

impl SimdOp for Panel<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { entries, masks, weights, sums, mut product } = self;
        let (ops, count) = (isa.f32(), product.len());
        let (width, last) = (VECTORS * ops.len(), masks.len() / count - 1);
        let ahead = (SPAN * width / LINE).div_ceil(count).min(8);
        let spans = entries.chunks(count).zip(masks.chunks(count)).zip(weights.chunks_exact(SPAN * width));
        for (span, ((entries, masks), weights)) in spans.enumerate() {
            let mut upcoming = weights.as_ptr_range().end;
            let rows = entries.iter().zip(masks).zip(sums.chunks_exact_mut(width).zip(&mut product));
            for ((entries, &mask), (sums, product)) in rows {
                // The masks pick rows of weights in an order that no hardware prefetcher follows.
                for _ in 0..ahead {
                    ops.prefetch(upcoming);
                    upcoming = upcoming.wrapping_add(LINE);
                }
                let mut vectors = if span == 0 { [ops.zero(); VECTORS] } else { ops.load_many(sums) };
                let mut rest = mask;
                while rest != 0 {
                    let place = rest.trailing_zeros() as usize;
                    rest &= rest - 1;
                    let entry = ops.splat(entries[place]);
                    for (vector, sum) in vectors.iter_mut().enumerate() {
                        // SAFETY: `weights` has `SPAN` rows of `VECTORS` vectors, and `place` is below `SPAN`.
                        let weight = unsafe { ops.load_ptr(weights.as_ptr().add(place * width + vector * ops.len())) };
                        *sum = ops.mul_add(entry, weight, *sum);
                    }
                }
                let direct = span == last && product.len() == width;
                let target = if direct { &mut product[..width] } else { &mut *sums };
                for (vector, target) in vectors.into_iter().zip(target.chunks_exact_mut(ops.len())) {
                    ops.store(vector, target);
                }
            }
        }
        for (product, sums) in product.iter_mut().zip(sums.chunks(width)).filter(|(row, _)| row.len() < width) {
            product.copy_from_slice(&sums[..product.len()]);
        }
    }
}
