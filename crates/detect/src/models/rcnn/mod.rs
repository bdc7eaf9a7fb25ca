//! Faster R-CNN (Ren et al. 2015) on a ResNet with a feature pyramid, which is also Mask R-CNN less its masks.
//!
//! One network proposes regions, and a second one scores each. There is a prediction for every
//! proposal, so their number varies with the image.

mod networks;
mod pass;
mod proposals;
mod roi_align;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use camouflage_graph::Pass;
use candle_core::Tensor;
use rayon::prelude::*;

pub(super) use self::networks::{LEVELS, stride};
use self::networks::{Stages, TRUNK_OUTPUTS};
use self::pass::{OUTPUTS, Proposed};
pub(super) use self::proposals::Proposing;
use self::roi_align::BINS;
pub(super) use self::roi_align::RoiAlign;
use super::anchors::BoxCoder;
use super::one_stage::Conventions;
use super::resnet::ResNet;
use super::{Recognised, fpn};
use crate::batch::Batch;
use crate::checkpoint::Arrays;
use crate::framing::Shape;
use crate::networks::Networks;
use crate::selection::Rule;
use crate::shortlist::Shortlist;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Detector, Options, Predictions, Region, Request, Result};

/// The sizes of image whose graphs are kept. Each holds megabytes of anchors.
const KEPT: usize = 8;

/// The names and options in which frameworks differ.
pub(super) struct Design {
    pub backbone: ResNet,
    pub pyramid: fpn::Names,
    /// The first stage's hidden layer, and its layers of scores and of boxes.
    pub proposer: [&'static str; 3],
    /// Each level's widths and heights.
    pub anchors: [Vec<[f32; 2]>; LEVELS],
    /// Whether anchors are spread over the input, even where a level's cells overhang it.
    pub anchors_span_input: bool,
    pub proposal_coder: BoxCoder,
    pub proposing: Proposing,
    pub roi_align: RoiAlign,
    /// The second stage's two hidden layers, and its layers of scores and of boxes.
    pub classifier: [&'static str; 4],
    /// Whether the background is the first class and has a box, rather than the last and has none.
    pub background_first: bool,
    pub box_coder: BoxCoder,
    /// A detection with a shorter side, in the image's pixels, is dropped.
    pub min_side: f32,
}

struct Rcnn {
    design: Design,
    conventions: Conventions,
    networks: Networks<Shape, Stages>,
}

/// Builds the graphs once, so that a weight that is missing or left over shows now.
pub(super) fn load(
    design: Design,
    source: &Source,
    mut arrays: Arrays,
    conventions: Conventions,
    options: &Options,
) -> Result<Recognised> {
    if let Some(first) = arrays.get_mut(&format!("{}.weight", design.classifier[0])) {
        channels_last(&mut first.values, first.dims.last().map_or(0, |width| width / (BINS * BINS)));
    }
    let weights = Weights::new(source.path(), arrays);
    let (family, framing, parameters) = (conventions.family.clone(), conventions.framing.clone(), weights.parameters());
    let detector = Rcnn { design, conventions, networks: Networks::new(weights, &options.executor, KEPT) };
    detector.stages(framing.frame.into(), false)?;
    detector.networks.check_all_used()?;
    Ok(Recognised { detector: Box::new(detector), family, framing, parameters, head: None })
}

/// Reorders each row of weights from `[channels, bins]` to `[bins, channels]`.
fn channels_last(weights: &mut [f32], channels: usize) {
    for row in weights.chunks_exact_mut(channels.max(1) * BINS * BINS) {
        let stored = row.to_vec();
        for (bin, weights) in row.chunks_exact_mut(channels.max(1)).enumerate() {
            weights.iter_mut().zip(stored[bin..].iter().step_by(BINS * BINS)).for_each(|(new, old)| *new = *old);
        }
    }
}

/// The box of each proposal's best class.
fn best_boxes(log_odds: &Tensor, class_boxes: &Tensor) -> Result<Tensor> {
    if log_odds.elem_count() == 0 {
        return Ok(Tensor::zeros((0, 4), log_odds.dtype(), log_odds.device())?);
    }
    let best = log_odds.detach().argmax_keepdim(1)?.unsqueeze(2)?.repeat((1, 1, 4))?;
    Ok(class_boxes.gather(&best.contiguous()?, 1)?.squeeze(1)?)
}

impl Rcnn {
    fn stages(&self, source: Shape, reduced_precision: bool) -> Result<Arc<Stages>> {
        self.networks.get(source, reduced_precision, |layers| {
            Stages::build(layers, &self.design, &self.conventions.framing, source)
        })
    }

    /// The [`OUTPUTS`] of each image, tracked if any image is. The images share the first stage's pass.
    fn run(&self, batch: &Batch) -> Result<Vec<Tensor>> {
        let stages = self.stages(batch.kind.shape, batch.kind.reduced_precision)?;
        let classify = |of_trunk: Vec<Tensor>| {
            let of_image = |outputs: &[Tensor]| {
                let proposed = Proposed::new(&self.design, stages.clone(), outputs, self.classes().len())?;
                Ok((proposed.classify(batch.images[0].device())?, proposed))
            };
            of_trunk.par_chunks(TRUNK_OUTPUTS).map(of_image).collect::<Result<(Vec<_>, Vec<_>)>>()
        };
        if !batch.is_tracked() {
            return Ok(classify(batch.forward(&stages.trunk)?)?.0.concat());
        }
        let mut trunk = batch.record(&stages.trunk)?;
        let (outputs, proposed) = classify(std::mem::take(&mut trunk.outputs))?;
        let pass = Pass::new(outputs.concat(), move |gradients| {
            let sent = proposed.par_iter().zip(gradients.par_chunks(OUTPUTS)).map(|(image, own)| image.backward(own));
            trunk.backward(&sent.collect::<Result<Vec<_>>>().map_err(candle_core::Error::wrap)?.concat())
        });
        Ok(pass.attach(&batch.images)?)
    }
}

impl Detector for Rcnn {
    fn classes(&self) -> &[String] {
        &self.conventions.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        Ok(self.predict_batch(&[Request::new(image.clone(), painted)])?.remove(0))
    }

    fn predict_batch(&self, requests: &[Request]) -> Result<Vec<Predictions>> {
        Batch::by_kind(requests, |batch| {
            let predictions = |outputs: &[Tensor]| {
                let (log_odds, class_boxes) = (&outputs[0], &outputs[1]);
                Ok(Predictions {
                    class_boxes: Some(class_boxes.clone()),
                    objectness: Some(outputs[2].clone()),
                    exclusive: true,
                    rule: Rule {
                        selection: self.conventions.selection,
                        shortlist: Some(Shortlist::MinSide(self.design.min_side)),
                        image_size: Some(batch.kind.shape.source),
                    },
                    ..Predictions::new(log_odds.clone(), best_boxes(log_odds, class_boxes)?)
                })
            };
            self.run(batch)?.chunks(OUTPUTS).map(predictions).collect()
        })
    }

    fn batch_size(&self) -> Option<usize> {
        self.networks.batch_size(self.conventions.framing.frame)
    }
}
