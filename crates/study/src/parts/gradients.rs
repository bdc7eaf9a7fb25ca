//! One view's gradient, and its calibration.

use camouflage_data::{Pose, View};
use camouflage_gradient::calibrate_texels;
use camouflage_render::Mask;
use candle_core::{Device, Storage, Tensor};

use crate::Result;
use crate::parts::Colouring;

/// What one view asks of the parameters.
#[derive(Clone, Debug)]
pub struct ViewGradient {
    /// The loss's gradient, shaped like the parameters.
    pub gradient: Tensor,
    /// The view's loss.
    pub loss: f32,
    /// Its [`Objective::weight`](crate::Objective::weight).
    pub weight: f64,
    /// Where the camera stood, unless the view is a photo.
    pub pose: Option<Pose>,
}

/// Changes each view's gradient on its own. Several views are calibrated at once, on different threads.
pub trait Calibration: Send + Sync {
    /// The gradient to use in place of `raw`'s, of the same shape.
    fn calibrate(&self, raw: &ViewGradient, view: &View, colouring: &Colouring) -> Result<Tensor>;
}

/// Leaves each gradient as it is.
pub struct Uncalibrated;

impl Calibration for Uncalibrated {
    fn calibrate(&self, raw: &ViewGradient, _: &View, _: &Colouring) -> Result<Tensor> {
        Ok(raw.gradient.clone())
    }
}

/// Nearest gradient calibration (algorithm 1), from the texels that the view read.
pub struct Ngc {
    trainable: Tensor,
    radius_texels: f32,
}

impl Ngc {
    /// Spreads gradients over the paper's mask K, as far as its search radius τ.
    pub fn new(trainable: &Mask, radius_texels: f32) -> Result<Self> {
        Ok(Self { trainable: trainable.to_tensor()?, radius_texels })
    }
}

impl Calibration for Ngc {
    fn calibrate(&self, raw: &ViewGradient, _: &View, colouring: &Colouring) -> Result<Tensor> {
        let sampled = Tensor::new(colouring.sampled_texels()?, &Device::Cpu)?;
        Ok(calibrate_texels(&raw.gradient, &self.trainable, &sampled, self.radius_texels)?)
    }
}

/// The gradient scaled to this length, unless it is zero.
pub(crate) fn with_length(gradient: &Tensor, wanted: f64) -> Result<Tensor> {
    let scaled = read(gradient, |values| {
        let square = |value: f32| f64::from(value).powi(2);
        // Separate sums do not wait for each other, and vectorise.
        let (mut sums, (chunks, rest)) = ([0.0; 8], values.as_chunks::<8>());
        for chunk in chunks {
            sums.iter_mut().zip(chunk).for_each(|(sum, &value)| *sum += square(value));
        }
        let length = sums.into_iter().chain(rest.iter().copied().map(square)).sum::<f64>().sqrt();
        let factor = if length > 1e-30 { (wanted / length) as f32 } else { 0.0 };
        values.iter().map(|value| value * factor).collect()
    })?;
    Ok(Tensor::from_vec(scaled, gradient.shape(), gradient.device())?)
}

pub(crate) fn is_nonzero(gradient: &Tensor) -> candle_core::Result<bool> {
    // Without a branch for each value, the test vectorises.
    read(gradient, |values| values.chunks(1024).any(|chunk| chunk.iter().fold(false, |any, &it| any | (it != 0.0))))
}

/// Reads in place: a large texture's gradient takes as long to copy as to scale.
fn read<T>(gradient: &Tensor, reader: impl FnOnce(&[f32]) -> T) -> candle_core::Result<T> {
    let on_host = gradient.to_device(&Device::Cpu)?.contiguous()?;
    let (storage, layout) = on_host.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { unreachable!("it has just been moved there") };
    Ok(reader(&storage.as_slice::<f32>()?[layout.start_offset()..][..on_host.elem_count()]))
}
