//! Each view's own gradient, from a pass of the detector that several views share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use camouflage_detect::{Detector, Predictions, Request};
use candle_core::backprop::GradStore;
use candle_core::{Context, CpuStorage, CustomOp1, Device, Layout, Shape, Tensor, Var};
use rayon::prelude::*;

use crate::Result;
use crate::parallel::map_all;
use crate::parts::is_nonzero;

/// The value and the gradients of `loss(an image's place, its predictions)`, for each image.
///
/// One backward pass over the losses' sum would mix the views wherever they share a tensor, as they do the
/// parameters. So each view's graph is cut before and after the detector, and only the middle is shared.
pub(crate) fn through_detector(
    detector: &dyn Detector,
    requests: &[Request],
    loss: impl Fn(usize, &Predictions) -> Result<Tensor> + Sync,
) -> Result<Vec<(f32, GradStore)>> {
    if requests.len() == 1 {
        return detector.predict_batch(requests)?.iter().map(|alone| differentiate(&loss(0, alone)?)).collect();
    }
    let mut seen = requests.to_vec();
    seen.par_iter_mut().try_for_each(|request| leaf(&request.image).map(|image| request.image = image))?;

    let to_predictions = |(place, mut predictions): (usize, Predictions)| -> Result<_> {
        let Predictions { log_odds, boxes, class_boxes, objectness, .. } = &mut predictions;
        let mut cuts = Vec::new();
        for output in [log_odds, boxes].into_iter().chain(class_boxes).chain(objectness) {
            let leaf = leaf(output)?;
            cuts.push((std::mem::replace(output, leaf.clone()), leaf));
        }
        let (loss, mut gradients) = differentiate(&loss(place, &predictions)?)?;
        let seeds = cuts.into_iter().filter_map(|(output, leaf)| Some((output, gradients.remove(&leaf)?)));
        Ok((seeds.collect(), (loss, gradients)))
    };
    let views = map_all(detector.predict_batch(&seen)?.into_par_iter().enumerate(), to_predictions)?;
    let (seeds, mut views): (Vec<Vec<_>>, Vec<_>) = views.into_iter().unzip();

    let of_images = backward_from(seeds.concat())?;
    views.par_iter_mut().zip(requests).zip(&seen).try_for_each(|(((_, gradients), given), seen)| {
        let seed = of_images.get(&seen.image).map(|gradient| (given.image.clone(), gradient.clone()));
        gradients.extend(backward_from(seed)?)
    })?;
    Ok(views)
}

pub(crate) fn differentiate(loss: &Tensor) -> Result<(f32, GradStore)> {
    Ok((loss.to_scalar()?, loss.backward()?))
}

/// The same values, at which autograd stops.
fn leaf(tensor: &Tensor) -> candle_core::Result<Tensor> {
    Ok(Var::from_tensor(&tensor.detach())?.into_inner())
}

/// Continues a backward pass from tensors whose gradients are known.
fn backward_from(seeds: impl IntoIterator<Item = (Tensor, Tensor)>) -> candle_core::Result<GradStore> {
    let mut root = Tensor::new(0f32, &Device::Cpu)?;
    for (tensor, gradient) in seeds {
        root = (root + tensor.to_device(&Device::Cpu)?.apply_op1(Seed(gradient.to_device(&Device::Cpu)?))?)?;
    }
    root.backward()
}

/// Passes an image on as it is, and notices whether a gradient comes back.
#[derive(Clone, Default)]
pub(super) struct Probe(Arc<AtomicBool>);

impl Probe {
    pub fn on(&self, image: &Tensor) -> candle_core::Result<Tensor> {
        image.contiguous()?.apply_op1(self.clone())
    }

    pub fn has_gradient(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl CustomOp1 for Probe {
    fn name(&self) -> &'static str {
        "probe"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let (start, end) = layout.contiguous_offsets().context("the image must be contiguous")?;
        Ok((CpuStorage::F32(storage.as_slice()?[start..end].to_vec()), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> candle_core::Result<Option<Tensor>> {
        self.0.store(is_nonzero(gradient)?, Ordering::Relaxed);
        Ok(Some(gradient.clone()))
    }
}

/// A scalar that gives its argument this gradient. A dot product would take several passes over both.
struct Seed(Tensor);

impl CustomOp1 for Seed {
    fn name(&self) -> &'static str {
        "seed"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        Ok((CpuStorage::F32(vec![0.0]), Shape::from(())))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor) -> candle_core::Result<Option<Tensor>> {
        Ok(Some(self.0.clone()))
    }
}
