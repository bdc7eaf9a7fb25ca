//! The two passes over a batch of gradients: all their dot products, and a weighted sum.

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use crate::host::with_slices;
use crate::simd::vectorised;
use crate::{Error, Result};

/// Elements of each gradient that are worked on together, so that a whole batch stays in cache.
const BLOCK: usize = 128;
/// Elements in a thread's task. It is fixed so that sums round alike on any number of threads.
const TASK: usize = 512 * BLOCK;
/// Separate running sums in a dot product, which let the compiler use SIMD without reordering any addition.
const LANES: usize = 8;

/// The plain average of `gradients`, which are `f32` and share any one shape.
pub fn mean(gradients: &[Tensor]) -> Result<Tensor> {
    let batch = Batch::new(gradients)?;
    batch.weighted_sum(&vec![1.0 / gradients.len() as f64; gradients.len()])
}

/// One or more `f32` gradients of one shape.
pub(crate) struct Batch<'a>(&'a [Tensor]);

impl<'a> Batch<'a> {
    pub(crate) fn new(gradients: &'a [Tensor]) -> Result<Self> {
        let Some(first) = gradients.first() else {
            return Err(Error::argument("gradients", "one or more tensors", "empty"));
        };
        let differs = |other: &&Tensor| other.dtype() != DType::F32 || other.dims() != first.dims();
        match gradients.iter().find(differs) {
            Some(odd) => Err(Error::tensor("gradients", format!("all f32 {:?}", first.dims()), odd)),
            None => Ok(Self(gradients)),
        }
    }

    /// The symmetric matrix of the gradients' dot products.
    pub(crate) fn gram_matrix(&self) -> Result<Vec<Vec<f64>>> {
        let (count, length) = (self.0.len(), self.0[0].elem_count());
        let parts: Vec<Vec<f64>> = with_slices(self.0, |gradients| {
            let starts = (0..length).into_par_iter().step_by(TASK);
            let part = |start| {
                vectorised(
                    #[inline(always)]
                    || lower_gram(gradients, start, length.min(start + TASK)),
                )
            };
            Ok(starts.map(part).collect())
        })?;
        let entry = |i: usize, j: usize| parts.iter().map(|part| part[i * count + j]).sum();
        Ok((0..count).map(|i| (0..count).map(|j| entry(i.max(j), i.min(j))).collect()).collect())
    }

    /// Sums in `f64`, since nearly parallel gradients get large weights that cancel.
    pub(crate) fn weighted_sum(&self, weights: &[f64]) -> Result<Tensor> {
        let first = &self.0[0];
        let mut sum = vec![0f32; first.elem_count()];
        with_slices(self.0, |gradients| {
            sum.par_chunks_mut(TASK).enumerate().for_each(|(task, sum)| {
                vectorised(
                    #[inline(always)]
                    || sum_blocks(gradients, weights, task * TASK, sum),
                );
            });
            Ok(())
        })?;
        Ok(Tensor::from_vec(sum, first.shape(), first.device())?)
    }
}

/// Fills `sum` with the weighted sum of the elements from `start` on.
#[inline(always)]
fn sum_blocks(gradients: &[&[f32]], weights: &[f64], start: usize, sum: &mut [f32]) {
    for (block_start, sum) in (start..).step_by(BLOCK).zip(sum.chunks_mut(BLOCK)) {
        let mut wide = [0f64; BLOCK];
        for (gradient, weight) in gradients.iter().zip(weights) {
            for (wide, &value) in wide.iter_mut().zip(&gradient[block_start..]) {
                *wide += weight * f64::from(value);
            }
        }
        for (sum, &wide) in sum.iter_mut().zip(&wide) {
            *sum = wide as f32;
        }
    }
}

/// The row-major Gram matrix of the elements `start..end`. Only its lower triangle is complete.
#[inline(always)]
fn lower_gram(gradients: &[&[f32]], start: usize, end: usize) -> Vec<f64> {
    let count = gradients.len();
    let mut gram = vec![[0.0; LANES]; count * count];
    let mut wide = vec![[Block([0.0; BLOCK]); 2]; count.div_ceil(2)];
    let mut nonzero = Vec::with_capacity(count);
    for block_start in (start..end).step_by(BLOCK) {
        nonzero.clear();
        for (i, gradient) in gradients.iter().enumerate() {
            let block = &gradient[block_start..end.min(block_start + BLOCK)];
            // A view sees a small part of a texture, so most blocks are empty.
            if block.iter().fold(0, |bits, value| bits | value.to_bits()) == 0 {
                continue;
            }
            let Block(wide) = &mut wide.as_flattened_mut()[nonzero.len()];
            for (wide, &value) in wide.iter_mut().zip(block) {
                *wide = f64::from(value);
            }
            wide[block.len()..].fill(0.0);
            nonzero.push(i);
        }
        // After an odd number of blocks, the last pair's second is stale, and its products are dropped.
        let pairs = || nonzero.chunks(2).zip(&wide);
        for (done, (rows, left)) in pairs().enumerate() {
            for (columns, right) in pairs().take(done + 1) {
                for (row, dots) in rows.iter().zip(dots(left, right)) {
                    for (column, dot) in columns.iter().zip(dots) {
                        for (sum, dot) in gram[row * count + column].iter_mut().zip(dot) {
                            *sum += dot;
                        }
                    }
                }
            }
        }
    }
    gram.iter().map(|lanes| lanes.iter().sum()).collect()
}

/// Aligned, so that no vector load crosses a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block([f64; BLOCK]);

/// Each left block's dot product with each right one, in lanes. Four at once need half the loads of four single ones.
#[inline(always)]
fn dots(left: &[Block; 2], right: &[Block; 2]) -> [[[f64; LANES]; 2]; 2] {
    let mut sums = [[[0.0; LANES]; 2]; 2];
    for at in (0..BLOCK / LANES).map(|step| step * LANES) {
        for (sums, Block(left)) in sums.iter_mut().zip(left) {
            for (sums, Block(right)) in sums.iter_mut().zip(right) {
                for lane in 0..LANES {
                    sums[lane] += left[at + lane] * right[at + lane];
                }
            }
        }
    }
    sums
}
