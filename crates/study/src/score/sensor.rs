//! What a camera does to a picture, apart from blurring and compressing it.

use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::parts::Defense;

/// Pictures hold light to the power of one over this.
const GAMMA: f32 = 2.2;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sensor {
    /// Normal noise with this standard deviation. Every paint of a view gets the same.
    Noise(f32),
    /// Factors on the red, green and blue light.
    Gains([f32; 3]),
}

impl Defense for Sensor {
    fn apply(&self, image: &Tensor) -> Result<Tensor> {
        let changed = match *self {
            Self::Noise(deviation) => {
                let mut rng = ChaCha8Rng::seed_from_u64(0);
                let noise =
                    (0..image.elem_count()).map(|_| deviation * rng.sample::<f32, _>(rand_distr::StandardNormal));
                image + Tensor::from_iter(noise, &Device::Cpu)?.reshape(image.shape())?
            }
            Self::Gains(gains) => {
                image.broadcast_mul(&Tensor::new(&gains.map(|it| it.powf(GAMMA.recip())), &Device::Cpu)?)
            }
        };
        Ok(changed?.clamp(0f32, 1f32)?)
    }

    fn gradient_reach_px(&self) -> Option<usize> {
        Some(0)
    }

    fn is_local(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_has_its_deviation_and_gains_act_on_light() {
        let grey = Tensor::full(0.5f32, (64, 64, 3), &Device::Cpu).unwrap();
        let values = |sensor: Sensor| sensor.apply(&grey).unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
        let noisy = values(Sensor::Noise(0.04));
        let variance = noisy.iter().map(|value| (value - 0.5).powi(2)).sum::<f32>() / noisy.len() as f32;
        assert!((variance.sqrt() - 0.04).abs() < 0.001 && noisy == values(Sensor::Noise(0.04)));

        let light =
            Vec::from_iter(values(Sensor::Gains([2.0, 1.0, 9.0])).iter().map(|value| (value / 0.5).powf(GAMMA)));
        assert!((light[0] - 2.0).abs() < 1e-4 && light[1] == 1.0 && light[2] == 2f32.powf(GAMMA));
    }
}
