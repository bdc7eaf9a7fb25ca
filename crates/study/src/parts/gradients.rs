//! From the gradients of a batch's views to one update: calibration, then combination.

use camouflage_data::{Pose, View};
use camouflage_gradient::{calibrate_texels, decorrelate, mean};
use camouflage_render::Mask;
use candle_core::{Device, Storage, Tensor};
use rayon::prelude::*;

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

/// Merges the calibrated gradients of a batch.
pub trait Combination: Send + Sync {
    /// The gradient for the optimiser. `batch` is in the order of the views, and never empty. With several
    /// detectors, each view has an entry for each.
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor>;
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

/// The plain average.
pub struct Mean;

impl Combination for Mean {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        Ok(mean(&gradients(batch))?)
    }
}

/// Loss-prioritised gradient decorrelation (algorithm 2).
pub struct Lpgd;

impl Combination for Lpgd {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        let losses: Vec<f32> = batch.iter().map(|view| view.loss).collect();
        Ok(decorrelate(&gradients(batch), &losses)?)
    }
}

/// Scales each gradient to the length of its [weight](ViewGradient::weight), and then hands the batch on.
///
/// The lengths of a detector's gradients differ tenfold and more between views that are equally far
/// from won, and the longest would drown the rest.
pub struct Normalized(pub Box<dyn Combination>);

impl Combination for Normalized {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        let normalize = |view: &ViewGradient| {
            Ok(ViewGradient { gradient: with_length(&view.gradient, view.weight)?, ..view.clone() })
        };
        self.0.combine(&batch.par_iter().map(normalize).collect::<Result<Vec<_>>>()?)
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

fn gradients(batch: &[ViewGradient]) -> Vec<Tensor> {
    batch.iter().map(|view| view.gradient.clone()).collect()
}
