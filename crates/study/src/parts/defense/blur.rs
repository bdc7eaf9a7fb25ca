//! A Gaussian blur, as an operation of candle's autograd.

use candle_core::{Context, CpuStorage, CustomOp1, Layout, Result, Shape, Tensor};

/// Blurs a (height, width, channels) image, which is mirrored about its edges.
///
/// With that edge the blur is a symmetric matrix, and so its own adjoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Blur {
    pub sigma_px: f32,
}

impl Blur {
    /// How far a pixel spreads.
    pub fn radius_px(self) -> usize {
        (3.0 * self.sigma_px).ceil() as usize
    }

    /// Blurs along an axis of `length` steps, each of which holds `stride` values.
    fn along(self, values: &[f32], length: usize, stride: usize) -> Vec<f32> {
        let radius = self.radius_px() as isize;
        let bell = |offset: isize| (-0.5 * (offset as f32 / self.sigma_px).powi(2)).exp();
        let total: f32 = (-radius..=radius).map(bell).sum();
        let taps = Vec::from_iter((-radius..=radius).map(|offset| (offset, bell(offset) / total)));
        let mirrored = |step: isize| {
            let folded = step.rem_euclid(2 * length as isize) as usize;
            folded.min(2 * length - 1 - folded)
        };

        let (mut blurred, mut padded) = (vec![0.0; values.len()], Vec::new());
        for (line, sums) in values.chunks(length * stride).zip(blurred.chunks_mut(length * stride)) {
            padded.clear();
            for step in -radius..length as isize + radius {
                padded.extend_from_slice(&line[mirrored(step) * stride..][..stride]);
            }
            for &(offset, weight) in &taps {
                let shifted = &padded[(offset + radius) as usize * stride..];
                sums.iter_mut().zip(shifted).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        blurred
    }
}

impl CustomOp1 for Blur {
    fn name(&self) -> &'static str {
        "gaussian-blur"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (height, width, channels) = layout.shape().dims3()?;
        let (start, end) = layout.contiguous_offsets().context("the image must be contiguous")?;
        let across = self.along(&storage.as_slice()?[start..end], width, channels);
        Ok((CpuStorage::F32(self.along(&across, height, width * channels)), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        gradient.contiguous()?.apply_op1_no_bwd(self).map(Some)
    }
}
