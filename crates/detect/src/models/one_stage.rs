//! The detector for any architecture that is one graph from the image to its predictions.

use std::sync::Arc;

use camouflage_graph::{Network, Value};
use candle_core::Tensor;

use super::Recognised;
use crate::batch::{Batch, Kind};
use crate::framing::{Framing, Placement};
use crate::layers::Layers;
use crate::networks::Networks;
use crate::selection::{Rule, Selection};
use crate::shortlist::Shortlist;
use crate::weights::Weights;
use crate::{Detector, Options, Predictions, Region, Request, Result};

/// A data set's photos have many sizes, and building a graph again empties their [`Surroundings`](crate::Surroundings).
const KEPT: usize = 64;

pub(super) trait Architecture: Send + Sync + 'static {
    /// Writes the network for the framed `image`.
    fn build(&self, layers: &mut Layers, image: Value, placement: Placement) -> Result<Heads>;

    /// See [`Predictions::exclusive`].
    fn exclusive(&self) -> bool {
        false
    }

    /// What it leaves out before suppression.
    fn shortlist(&self, _: Placement) -> Option<Shortlist> {
        None
    }
}

pub(super) struct Heads {
    /// `[predictions, classes]`.
    pub log_odds: Value,
    /// `[predictions, 4]`: corners, in the pixels of the network's input.
    pub boxes: Value,
    /// `[predictions, 1]`, as log-odds.
    pub objectness: Option<Value>,
    /// The log-odds and boxes of a further head, which reports nothing.
    pub auxiliary: Option<[Value; 2]>,
}

/// All that is known of a model besides its layers.
pub(super) struct Conventions {
    /// Such as "DETR" or "YOLOv8n".
    pub family: String,
    pub classes: Vec<String>,
    pub framing: Framing,
    pub selection: Selection,
}

struct OneStage<A> {
    architecture: A,
    conventions: Conventions,
    networks: Networks<Kind, Built>,
}

struct Built {
    network: Network,
    reported: usize,
}

/// Builds the graph once, so that a weight that is missing or left over shows now.
pub(super) fn load(
    architecture: impl Architecture,
    weights: Weights,
    conventions: Conventions,
    options: &Options,
) -> Result<Recognised> {
    let (family, framing, parameters) = (conventions.family.clone(), conventions.framing.clone(), weights.parameters());
    let detector = OneStage { architecture, conventions, networks: Networks::new(weights, &options.executor, KEPT) };
    detector.built(&Kind {
        shape: framing.frame.into(),
        classes: None,
        only_reported: false,
        reduced_precision: false,
    })?;
    detector.networks.check_all_used()?;
    Ok(Recognised { detector: Box::new(detector), family, framing, parameters, head: None })
}

impl<A: Architecture> OneStage<A> {
    fn built(&self, kind: &Kind) -> Result<Arc<Built>> {
        let Conventions { framing, classes, .. } = &self.conventions;
        self.networks.get(Kind { reduced_precision: false, ..*kind }, kind.reduced_precision, |layers| {
            let placement = framing.place(kind.shape);
            let image = framing.input(&mut layers.graph, placement)?;
            let Heads { mut log_odds, mut boxes, objectness, auxiliary } =
                self.architecture.build(layers, image, placement)?;
            let reported = log_odds.dims()[0];
            if log_odds.dims() != [reported, classes.len()] || boxes.dims() != [reported, 4] {
                let (named, scores, boxes) = (classes.len(), log_odds.dims(), boxes.dims());
                return Err(layers
                    .weights
                    .error(format!("it has {named} class names, but gives scores {scores:?} and boxes {boxes:?}")));
            }
            if let Some([more_log_odds, more_boxes]) = auxiliary.filter(|_| !kind.only_reported) {
                log_odds = layers.graph.concat(&[log_odds, more_log_odds], 0)?;
                boxes = layers.graph.concat(&[boxes, more_boxes], 0)?;
            }
            if let Some(count) = kind.classes {
                log_odds = layers.graph.pick_channels(log_odds, &Vec::from_iter(0..count))?;
            }
            let (shift, scale) = placement.to_source();
            let boxes = layers.graph.add_channels(boxes, shift)?;
            let boxes = layers.graph.mul_channels(boxes, scale)?;
            let outputs: Vec<_> = [log_odds, boxes].into_iter().chain(objectness).collect();
            Ok(Built { network: layers.finish(&outputs)?, reported })
        })
    }
}

impl<A: Architecture> Detector for OneStage<A> {
    fn classes(&self) -> &[String] {
        &self.conventions.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        Ok(self.predict_batch(&[Request::new(image.clone(), painted)])?.remove(0))
    }

    fn predict_batch(&self, requests: &[Request]) -> Result<Vec<Predictions>> {
        Batch::by_kind(requests, |batch| {
            let kind = Kind { classes: batch.kind.classes.filter(|&count| count < self.classes().len()), ..batch.kind };
            let built = self.built(&kind)?;
            let outputs = batch.forward(&built.network)?;
            let predictions = |outputs: &[Tensor]| Predictions {
                objectness: outputs.get(2).cloned(),
                reported: Some(built.reported),
                exclusive: self.architecture.exclusive(),
                rule: Rule {
                    selection: self.conventions.selection,
                    shortlist: self.architecture.shortlist(self.conventions.framing.place(kind.shape)),
                    image_size: Some(kind.shape.source),
                },
                ..Predictions::new(outputs[0].clone(), outputs[1].clone())
            };
            Ok(outputs.chunks(outputs.len() / batch.images.len()).map(predictions).collect())
        })
    }

    fn batch_size(&self) -> Option<usize> {
        self.networks.batch_size(self.conventions.framing.frame)
    }
}
