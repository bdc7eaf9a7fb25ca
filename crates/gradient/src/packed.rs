//! Keeping many gradients in little memory.

use candle_core::{DType, Device, Shape, Tensor};

use crate::batch::{BLOCK, Blocks, is_zero};
use crate::host::with_slice;
use crate::{Error, Result};

/// A gradient without its long runs of zeros. A view reaches only the painted texels that it shows.
#[derive(Clone, Debug)]
pub struct Packed {
    pub(crate) shape: Shape,
    pub(crate) device: Device,
    /// Block `i` is `values[starts[i]..starts[i + 1]]`, which is empty for zeros.
    starts: Vec<usize>,
    values: Vec<f32>,
}

impl Packed {
    /// Copies an `f32` gradient of any shape.
    pub fn new(gradient: &Tensor) -> Result<Self> {
        if gradient.dtype() != DType::F32 {
            return Err(Error::tensor("gradient", "f32", gradient));
        }
        let (starts, values) = with_slice(gradient, |all: &[f32]| {
            let kept = Vec::from_iter(all.chunks(BLOCK).map(|block| if is_zero(block) { &[] } else { block }));
            let ends = kept.iter().scan(0, |end, block| {
                *end += block.len();
                Some(*end)
            });
            Ok(([0].into_iter().chain(ends).collect(), kept.concat()))
        })?;
        Ok(Self { shape: gradient.shape().clone(), device: gradient.device().clone(), starts, values })
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.values[..])
    }
}

impl Blocks for Packed {
    #[inline(always)]
    fn block(&self, start: usize) -> &[f32] {
        &self.values[self.starts[start / BLOCK]..self.starts[start / BLOCK + 1]]
    }
}
