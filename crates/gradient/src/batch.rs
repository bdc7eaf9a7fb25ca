//! The two passes over a batch of gradients: all their dot products, and a weighted sum.

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use crate::host::with_slices;
use crate::simd::vectorised;
use crate::{Error, Result};

/// Elements of each gradient that are worked on together, so that a whole batch stays in cache.
pub(crate) const BLOCK: usize = 128;
/// Elements in a thread's task. It is fixed so that sums round alike on any number of threads.
const TASK: usize = 512 * BLOCK;
/// Separate running sums in a dot product, which let the compiler use SIMD without reordering any addition.
const LANES: usize = 8;

/// A gradient, as both passes read it.
pub(crate) trait Blocks: Sync {
    /// The [`BLOCK`] elements from `start` on, or fewer at the end. Zeros may be given as no elements.
    fn block(&self, start: usize) -> &[f32];
}

impl Blocks for &[f32] {
    #[inline(always)]
    fn block(&self, start: usize) -> &[f32] {
        &self[start..self.len().min(start + BLOCK)]
    }
}

#[inline(always)]
pub(crate) fn is_zero(block: &[f32]) -> bool {
    block.iter().fold(0, |bits, value| bits | value.to_bits()) == 0
}

/// The plain average of `gradients`, which are `f32` and share any one shape.
pub fn mean(gradients: &[Tensor]) -> Result<Tensor> {
    let (first, weights) = (first_of(gradients)?, vec![1.0 / gradients.len() as f64; gradients.len()]);
    let sum = with_slices(gradients, |slices| Ok(weighted_sum(slices, &weights, first.elem_count())))?;
    Ok(Tensor::from_vec(sum, first.shape(), first.device())?)
}

/// The first of one or more `f32` gradients of one shape.
pub(crate) fn first_of(gradients: &[Tensor]) -> Result<&Tensor> {
    let first = gradients.first().ok_or_else(Error::no_gradients)?;
    check_all(gradients, first.dims()).map(|()| first)
}

pub(crate) fn check_all(gradients: &[Tensor], dims: &[usize]) -> Result<()> {
    match gradients.iter().find(|other| other.dtype() != DType::F32 || other.dims() != dims) {
        Some(odd) => Err(Error::tensor("gradients", format!("all f32 {dims:?}"), odd)),
        None => Ok(()),
    }
}

/// The symmetric matrix of the dot products of gradients with `length` elements.
pub(crate) fn gram_matrix(gradients: &[impl Blocks], length: usize) -> Vec<Vec<f64>> {
    let part = |start| {
        vectorised(
            #[inline(always)]
            || lower_gram(gradients, start, length.min(start + TASK)),
        )
    };
    let parts: Vec<Vec<f64>> = (0..length).into_par_iter().step_by(TASK).map(part).collect();
    let count = gradients.len();
    let entry = |i: usize, j: usize| parts.iter().map(|part| part[i * count + j]).sum();
    (0..count).map(|i| (0..count).map(|j| entry(i.max(j), i.min(j))).collect()).collect()
}

/// Sums in `f64`, since nearly parallel gradients get large weights that cancel.
pub(crate) fn weighted_sum(gradients: &[impl Blocks], weights: &[f64], length: usize) -> Vec<f32> {
    let mut sum = vec![0f32; length];
    for_each_block(
        &mut sum,
        #[inline(always)]
        |start, sum| {
            let mut wide = [0f64; BLOCK];
            add_weighted(gradients, weights, start, &mut wide);
            for (sum, &wide) in sum.iter_mut().zip(&wide) {
                *sum = wide as f32;
            }
        },
    );
    sum
}

/// Calls `work` with each block of `values` and the place of its first element, on all threads.
pub(crate) fn for_each_block<T: Send>(values: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    values.par_chunks_mut(TASK).enumerate().for_each(|(task, values)| {
        vectorised(
            #[inline(always)]
            || {
                for (start, block) in (task * TASK..).step_by(BLOCK).zip(values.chunks_mut(BLOCK)) {
                    work(start, block);
                }
            },
        );
    });
}

/// Adds each gradient's block at `start` to `sum`, in their order.
#[inline(always)]
pub(crate) fn add_weighted(gradients: &[impl Blocks], weights: &[f64], start: usize, sum: &mut [f64]) {
    for (gradient, weight) in gradients.iter().zip(weights) {
        for (sum, &value) in sum.iter_mut().zip(gradient.block(start)) {
            *sum += weight * f64::from(value);
        }
    }
}

/// The row-major Gram matrix of the elements `start..end`. Only its lower triangle is complete.
#[inline(always)]
fn lower_gram(gradients: &[impl Blocks], start: usize, end: usize) -> Vec<f64> {
    let count = gradients.len();
    let mut gram = vec![[0.0; LANES]; count * count];
    let mut wide = vec![[Block([0.0; BLOCK]); 2]; count.div_ceil(2)];
    let mut nonzero = Vec::with_capacity(count);
    for block_start in (start..end).step_by(BLOCK) {
        nonzero.clear();
        for (i, gradient) in gradients.iter().enumerate() {
            let block = gradient.block(block_start);
            // A view sees a small part of a texture, so most blocks are empty.
            if is_zero(block) {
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
