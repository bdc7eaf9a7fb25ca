//! The mean of a pattern's late parameters, in which the noise of single steps cancels.

use candle_core::Tensor;

/// A running mean that leans on the last steps (Shamir and Zhang 2013). It does not depend on the length of the
/// training, so that a run can be extended.
#[derive(Default)]
pub(super) struct Average {
    pub mean: Option<Tensor>,
}

impl Average {
    /// Adds the parameters after this step, counted from 1. `share` is roughly the part of all steps that counts.
    pub fn add(&mut self, parameters: &Tensor, step: usize, share: f64) -> candle_core::Result<()> {
        let weight = 1.0 / (1.0 + share * (step - 1) as f64);
        self.mean = Some(match &self.mean {
            Some(mean) => (mean + ((parameters.detach() - mean)? * weight)?)?,
            None => parameters.detach().copy()?,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_lags_by_about_its_share_of_the_steps() {
        for (share, expected) in [(1.0, 500.5), (0.1, 909.2)] {
            let mut average = Average::default();
            for step in 1..=1000 {
                average.add(&Tensor::new(step as f64, &candle_core::Device::Cpu).unwrap(), step, share).unwrap();
            }
            assert!((average.mean.unwrap().to_scalar::<f64>().unwrap() - expected).abs() < 0.1);
        }
    }
}
