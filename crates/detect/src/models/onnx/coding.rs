//! What the numbers of a prediction mean.

use std::ops::RangeInclusive;

use camouflage_graph::{Graph, Value};
use camouflage_metrics::PixelBox;
use candle_core::{DType, Device, Tensor};
use serde::{Deserialize, Serialize};

use super::{Outcome, ensure};
use crate::{Detector, decode};

const CURE: &str = "in the [onnx] table of its description";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Coding {
    pub boxes: Boxes,
    pub units: Units,
    /// Without it, they must come straight from a Sigmoid or a Softmax.
    pub scores: Option<Scores>,
    pub background: Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Boxes {
    Xyxy,
    Yxyx,
    Cxcywh,
    Xywh,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Units {
    Pixels,
    Fractions,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scores {
    Probabilities,
    /// Each goes through a sigmoid.
    Logits,
    SoftmaxLogits,
}

/// The column of scores that stands for no object.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Background {
    None,
    First,
    Last,
}

impl Coding {
    /// The columns of `log_odds` that are classes.
    pub fn classes(self, graph: &mut Graph, log_odds: Value) -> crate::Result<Value> {
        Ok(match self.background {
            Background::None => log_odds,
            Background::First => graph.slice(log_odds, 1, 1..log_odds.channels())?,
            Background::Last => graph.slice(log_odds, 1, 0..log_odds.channels() - 1)?,
        })
    }

    /// Left, top, right and bottom, in the pixels of an input of this many rows and columns.
    pub fn corners(self, graph: &mut Graph, mut boxes: Value, frame: [usize; 2]) -> crate::Result<Value> {
        if self.boxes == Boxes::Yxyx {
            boxes = graph.pick_channels(boxes, &[1, 0, 3, 2])?;
        }
        if self.units == Units::Fractions {
            boxes = graph.mul_channels(boxes, [1, 0, 1, 0].map(|axis| frame[axis] as f32))?;
        }
        let from_size = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]];
        Ok(match self.boxes {
            Boxes::Xyxy | Boxes::Yxyx => boxes,
            Boxes::Cxcywh => decode::corners(graph, boxes)?,
            Boxes::Xywh => graph.mix_channels(boxes, from_size.concat())?,
        })
    }

    /// Refuses a coding that the `detector`'s predictions for a grey image contradict. With wrong boxes it would find nothing,
    /// which passes for a well-hidden object.
    pub fn check(self, detector: &dyn Detector, [rows, columns]: [usize; 2]) -> Outcome<()> {
        let grey = (Tensor::ones((rows, columns, 3), DType::F32, &Device::Cpu)? * 0.5)?;
        let predictions = detector.predict(&grey, None)?;
        self.check_scores(&predictions.log_odds.flatten_all()?.to_vec1()?)?;
        self.check_boxes(&predictions.pixel_boxes()?, [rows, columns])
    }

    fn check_scores(self, log_odds: &[f32]) -> Outcome<()> {
        let share = |range: RangeInclusive<f32>| {
            log_odds.iter().filter(|it| range.contains(it)).count() as f32 / log_odds.len() as f32
        };
        match self.scores {
            // The bounds are those at which a probability is held.
            Some(Scores::Probabilities) => ensure!(
                share(-69.0..=17.0) > 0.95,
                "many of its scores are not between 0 and 1: give scores = \"logits\" or \"softmax-logits\" {CURE}"
            ),
            Some(Scores::Logits) => ensure!(
                share(0.0..=1.0) < 1.0,
                "its scores are all between 0 and 1: give scores = \"probabilities\" {CURE}"
            ),
            _ => {}
        }
        Ok(())
    }

    fn check_boxes(self, boxes: &[PixelBox], [rows, columns]: [usize; 2]) -> Outcome<()> {
        let side = rows.max(columns) as f32;
        let share =
            |test: &dyn Fn(&PixelBox) -> bool| boxes.iter().filter(|it| test(it)).count() as f32 / boxes.len() as f32;
        let is_within = |it: &PixelBox, limit: f32| it.right.abs().max(it.bottom.abs()) < limit;
        match self.units {
            Units::Pixels => ensure!(
                share(&|it| is_within(it, 2.0)) < 1.0,
                "its boxes are fractions: give units = \"fractions\" {CURE}"
            ),
            Units::Fractions => ensure!(
                share(&|it| is_within(it, 4.0 * side)) > 0.5,
                "its boxes are in pixels: give units = \"pixels\" {CURE}"
            ),
        }
        let inverted = share(&|it| it.right < it.left || it.bottom < it.top);
        ensure!(
            inverted < 0.25,
            "many of its boxes end before they begin: give another layout, or another format as boxes = ... {CURE}"
        );
        // As sizes, far corners would make every box reach from its centre back past the image's corner.
        let reaches_back = |it: &PixelBox| it.right >= 3.0 * it.left && it.bottom >= 3.0 * it.top;
        let lies_far = share(&|it| it.left + it.right > 1.5 * columns as f32) > 0.05;
        ensure!(
            self.boxes != Boxes::Cxcywh || !lies_far || share(&reaches_back) < 1.0,
            "its boxes are corners: give boxes = \"xyxy\" {CURE}"
        );
        Ok(())
    }
}
