//! The mean of more gradients than fit in memory.

use candle_core::{Device, Shape, Tensor};

use crate::batch::{add_weighted, check_all, first_of, for_each_block};
use crate::host::with_slices;
use crate::{Error, Result};

/// [`mean`](crate::mean) for gradients that come a few at a time. It takes the memory of two of them, and the result
/// is the same to the last bit.
#[derive(Debug)]
pub struct RunningMean {
    count: usize,
    added: usize,
    /// Those of the first gradient.
    form: Option<(Shape, Device)>,
    sum: Vec<f64>,
}

impl RunningMean {
    /// Prepares for `count` gradients in all.
    pub fn new(count: usize) -> Self {
        Self { count, added: 0, form: None, sum: Vec::new() }
    }

    /// Takes the next one or more gradients. All are `f32` and share any one shape.
    pub fn add(&mut self, gradients: &[Tensor]) -> Result<()> {
        let first = first_of(gradients)?;
        let (shape, _) = self.form.get_or_insert_with(|| (first.shape().clone(), first.device().clone()));
        check_all(gradients, shape.dims())?;
        self.sum.resize(first.elem_count(), 0.0);
        self.added += gradients.len();
        let weights = vec![1.0 / self.count as f64; gradients.len()];
        Ok(with_slices(gradients, |slices| {
            for_each_block(
                &mut self.sum,
                #[inline(always)]
                |start, sum| add_weighted(slices, &weights, start, sum),
            );
            Ok(())
        })?)
    }

    /// The mean, once all gradients have been added.
    pub fn finish(self) -> Result<Tensor> {
        let Some((shape, device)) = self.form.filter(|_| self.added == self.count) else {
            return Err(Error::argument("gradients", format!("{} tensors", self.count.max(1)), self.added));
        };
        Ok(Tensor::from_vec(self.sum.iter().map(|&sum| sum as f32).collect(), shape, &device)?)
    }
}
