//! The meanings that a file's outputs can have, and how each becomes log-odds and boxes.

use camouflage_graph::{Graph, Value};
use serde::{Deserialize, Serialize};

use super::tensor::Tensor;
use super::translate::Translator;
use super::{Outcome, ensure};
use crate::decode;
use crate::models::one_stage::Heads;
use crate::models::yolo::{self, Coding, Level};
use crate::selection::Selection;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Layout {
    Yolox,
    YoloxDecoded,
    Yolov5,
    Yolov8,
    Yolov10,
    Detr,
    DetrSigmoid,
}

/// What the scores in a YOLO's output are.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scores {
    Probabilities,
    Logits,
}

impl Layout {
    pub const ALL: [Self; 7] =
        [Self::Yolox, Self::Yolov5, Self::YoloxDecoded, Self::Yolov8, Self::Yolov10, Self::Detr, Self::DetrSigmoid];

    /// As a description writes it, with its quotes.
    pub fn name(self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Whether `outputs` have the shapes of this layout, for an input of this many rows and columns.
    pub fn fits(self, outputs: &[Tensor], frame: [usize; 2]) -> bool {
        let shapes = Vec::from_iter(outputs.iter().map(|output| &output.dims[..]));
        match (self, &shapes[..]) {
            (Self::Yolox, [[1, count, (6..)]]) => strides(*count, frame).is_some(),
            (Self::Yolov5 | Self::YoloxDecoded, [[1, _, (6..)]]) | (Self::Yolov8 | Self::Yolov10, [[1, (5..), _]]) => {
                true
            }
            (Self::Detr, [[1, count, (2..)], [1, boxes, 4], ..]) => count == boxes,
            (Self::DetrSigmoid, [[1, count, _], [1, boxes, 4], ..]) => count == boxes,
            _ => false,
        }
    }

    /// The shapes that fit, in words.
    pub fn shapes(self) -> &'static str {
        match self {
            Self::Yolox => "one output [1, cells, 5 + classes], with the cells of the strides 8, 16, 32 and maybe 64",
            Self::Yolov5 | Self::YoloxDecoded => "one output [1, predictions, 5 + classes]",
            Self::Yolov8 | Self::Yolov10 => "one output [1, 4 + classes, predictions]",
            Self::Detr => "logits [1, queries, classes + 1] and then boxes [1, queries, 4]",
            Self::DetrSigmoid => "logits [1, queries, classes] and then boxes [1, queries, 4]",
        }
    }

    pub fn selection(self) -> Selection {
        let yolo = Selection { max_iou: Some(0.45), most: 300, clipped: true, ..Selection::PLAIN };
        match self {
            Self::Yolox | Self::YoloxDecoded => Selection { max_iou: Some(0.45), ..Selection::PLAIN },
            Self::Yolov5 => Selection { most: 1000, ..yolo },
            Self::Yolov8 => Selection { max_iou: Some(0.7), ..yolo },
            Self::Yolov10 => Selection { every_class: true, max_iou: None, ..yolo },
            Self::Detr => Selection::PLAIN,
            Self::DetrSigmoid => Selection { every_class: true, most: 100, ..Selection::PLAIN },
        }
    }

    /// Decodes `outputs` that fit. The first of them has this `name`.
    pub fn decode<'a>(
        self,
        translator: &mut Translator<'a>,
        (name, outputs): (&'a str, &[Tensor]),
        scores: Option<Scores>,
        frame: [usize; 2],
    ) -> Outcome<Heads> {
        let logits = match (self, scores) {
            (Self::Detr | Self::DetrSigmoid, _) => {
                ensure!(scores.is_none(), "the layout {} reads logits, and takes no key scores", self.name());
                outputs[0].clone()
            }
            (_, Some(Scores::Logits)) => outputs[0].clone(),
            _ => {
                let (logits, traced) = translator.log_odds(name)?;
                ensure!(
                    traced || scores.is_some(),
                    "its scores do not come straight from a Sigmoid: say what they are, with scores = \
                     \"probabilities\" or \"logits\" in the [onnx] table of its description"
                );
                logits
            }
        };
        let writer = &mut translator.writer;
        let [predictions, columns] = if matches!(self, Self::Yolov8 | Self::Yolov10) { [2, 1] } else { [1, 2] };
        let mut tokens = |x: &Tensor| -> Outcome<Value> {
            let value = writer.value(x, &[0, predictions, columns])?;
            Ok(writer.graph.reshape(value, &[x.dims[predictions], x.dims[columns]])?)
        };
        let (logits, boxes) = (tokens(&logits)?, tokens(outputs.get(1).unwrap_or(&outputs[0]))?);
        if self == Self::Detr {
            writer.spend(&[logits.channels(); 2])?;
        }
        let boxes = writer.graph.slice(boxes, 1, 0..4)?;
        Ok(self.heads(&mut writer.graph, logits, boxes, frame)?)
    }

    /// From the first output with its scores as `logits`, and the `boxes` as the file codes them.
    fn heads(self, graph: &mut Graph, logits: Value, boxes: Value, frame: [usize; 2]) -> crate::Result<Heads> {
        let (width, mut objectness) = (logits.channels(), None);
        let log_odds = match self {
            Self::Yolox => return undecoded(graph, logits, boxes, frame),
            Self::Yolov5 | Self::YoloxDecoded => {
                let (any, classes) = (graph.slice(logits, 1, 4..5)?, graph.slice(logits, 1, 5..width)?);
                yolo::joint_log_odds(graph, *objectness.insert(any), classes)?
            }
            Self::Yolov8 | Self::Yolov10 => graph.slice(logits, 1, 4..width)?,
            Self::Detr => {
                let log_odds = decode::softmax_log_odds(graph, logits)?;
                graph.slice(log_odds, 1, 0..width - 1)?
            }
            Self::DetrSigmoid => logits,
        };
        let boxes = match self {
            Self::Yolov10 => boxes,
            Self::Detr | Self::DetrSigmoid => {
                let pixels = graph.mul_channels(boxes, [1, 0, 1, 0].map(|axis| frame[axis] as f32))?;
                decode::corners(graph, pixels)?
            }
            _ => decode::corners(graph, boxes)?,
        };
        Ok(Heads { log_odds, boxes, objectness, auxiliary: None })
    }
}

/// YOLOX's output as it is usually exported: its levels' maps, one after the other.
fn undecoded(graph: &mut Graph, logits: Value, boxes: Value, frame: [usize; 2]) -> crate::Result<Heads> {
    let scores = graph.slice(logits, 1, 4..logits.channels())?;
    let (tokens, mut end) = (graph.concat(&[boxes, scores], 1)?, 0);
    let level = |&stride: &usize| {
        let [rows, columns] = frame.map(|side| side.div_ceil(stride));
        end += rows * columns;
        let cells = graph.slice(tokens, 0, end - rows * columns..end)?;
        let (map, stride) = (graph.reshape(cells, &[rows, columns, tokens.channels()])?, stride as f32);
        Ok(Level { map, stride, anchors: vec![[stride; 2]], coding: Coding::YoloX })
    };
    let strides = strides(tokens.dims()[0], frame).unwrap_or_default();
    let levels = strides.iter().map(level).collect::<crate::Result<Vec<_>>>()?;
    yolo::anchored(graph, &levels)
}

/// The strides of YOLOX's levels, if they have `count` cells in all.
fn strides(count: usize, [rows, columns]: [usize; 2]) -> Option<&'static [usize]> {
    let cells = |&stride: &usize| rows.div_ceil(stride) * columns.div_ceil(stride);
    [&[8, 16, 32][..], &[8, 16, 32, 64]].into_iter().find(|strides| strides.iter().map(cells).sum::<usize>() == count)
}
