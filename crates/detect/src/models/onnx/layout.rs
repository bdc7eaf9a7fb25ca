//! Where a file's outputs hold boxes and scores, and how those become log-odds and corners.

use camouflage_graph::{Graph, Value};
use serde::{Deserialize, Serialize};

use super::coding::{Background, Boxes, Coding, Scores, Units};
use super::tensor::Tensor;
use super::translate::Translator;
use super::writer::Writer;
use super::{Outcome, ensure};
use crate::decode;
use crate::models::one_stage::Heads;
use crate::models::yolo::{self, Level};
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
    General,
}

/// A value of the file, with its name.
pub(super) type Output<'a> = (&'a str, Tensor);

/// The outputs that hold a row for each prediction.
pub(super) struct Tables<'a, 'b> {
    /// Its first four columns.
    boxes: &'b Output<'a>,
    /// One after the other, or none if the scores follow the boxes in their rows.
    scores: &'b [Output<'a>],
    rows: usize,
}

impl Layout {
    pub const ALL: [Self; 8] = [
        Self::Yolox,
        Self::Yolov5,
        Self::YoloxDecoded,
        Self::Yolov8,
        Self::Yolov10,
        Self::Detr,
        Self::DetrSigmoid,
        Self::General,
    ];

    /// As a description writes it, with its quotes.
    pub fn name(self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Nothing unless `outputs` have the shapes of this layout, for an input of this many rows and columns.
    pub fn tables<'a, 'b>(self, outputs: &'b [Output<'a>], frame: [usize; 2]) -> Option<Tables<'a, 'b>> {
        let shapes = Vec::from_iter(outputs.iter().map(|output| &output.1.dims[..]));
        let joined = |rows| Some(Tables { boxes: &outputs[0], scores: &[], rows });
        let apart = |boxes: usize, scores: usize| Tables::apart(&outputs[boxes], &outputs[scores..=scores]);
        match (self, &shapes[..]) {
            (Self::Yolox, &[&[1, rows, (6..)]]) if strides(rows, frame).is_some() => joined(rows),
            (Self::Yolov5 | Self::YoloxDecoded, &[&[1, rows, (6..)]]) => joined(rows),
            (Self::Yolov8 | Self::Yolov10, &[&[1, (5..), rows]]) => joined(rows),
            (Self::Detr, [[1, _, (2..)], [1, _, 4], ..]) | (Self::DetrSigmoid, [[1, _, _], [1, _, 4], ..]) => {
                apart(1, 0)
            }
            // Predictions outnumber classes.
            (Self::General, &[&[1, a @ (5..), b @ (5..)]]) => joined(a.max(b)),
            // With four classes, only the names tell the two apart.
            (Self::General, [_, _, ..]) if outputs[1].0.to_lowercase().contains("box") => apart(1, 0),
            (Self::General, [_, _, ..]) => apart(0, 1).or_else(|| apart(1, 0)),
            _ => None,
        }
    }

    /// Whether its first output holds both boxes and scores.
    pub fn is_yolo(self) -> bool {
        !matches!(self, Self::Detr | Self::DetrSigmoid | Self::General)
    }

    /// The shapes that fit, in words.
    pub fn shapes(self) -> &'static str {
        match self {
            Self::Yolox => "one output [1, cells, 5 + classes], with the cells of the strides 8, 16, 32 and maybe 64",
            Self::Yolov5 | Self::YoloxDecoded => "one output [1, predictions, 5 + classes]",
            Self::Yolov8 | Self::Yolov10 => "one output [1, 4 + classes, predictions]",
            Self::Detr => "logits [1, queries, classes + 1] and then boxes [1, queries, 4]",
            Self::DetrSigmoid => "logits [1, queries, classes] and then boxes [1, queries, 4]",
            Self::General => "boxes [1, predictions, 4] and scores [1, predictions, classes], or both in one output",
        }
    }

    /// What its numbers mean, unless a description has to say that.
    pub fn coding(self) -> Option<Coding> {
        let yolo = Coding { boxes: Boxes::Cxcywh, units: Units::Pixels, scores: None, background: Background::None };
        let detr = Coding { units: Units::Fractions, scores: Some(Scores::Logits), ..yolo };
        match self {
            Self::Yolox | Self::YoloxDecoded | Self::Yolov5 | Self::Yolov8 => Some(yolo),
            Self::Yolov10 => Some(Coding { boxes: Boxes::Xyxy, ..yolo }),
            Self::Detr => Some(Coding { scores: Some(Scores::SoftmaxLogits), background: Background::Last, ..detr }),
            Self::DetrSigmoid => Some(detr),
            Self::General => None,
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
            Self::General => Selection { every_class: true, most: 300, ..Selection::PLAIN },
        }
    }

    /// The predictions, and whether their classes share one softmax. Columns beyond `most_classes` are no scores.
    pub fn decode<'a>(
        self,
        translator: &mut Translator<'a>,
        Tables { boxes, scores, rows }: Tables<'a, '_>,
        (coding, most_classes): (Coding, usize),
        frame: [usize; 2],
    ) -> Outcome<(Heads, bool)> {
        let (is_joined, mut exclusive) = (scores.is_empty(), coding.scores == Some(Scores::SoftmaxLogits));
        let sources = if is_joined { std::slice::from_ref(boxes) } else { scores };
        let width = sources.iter().map(|(_, x)| x.elements()).sum::<usize>() / rows;
        let by_columns = matches!(self, Self::Yolov8 | Self::Yolov10) && is_joined;
        let mut levels = Vec::new();
        for (name, given) in sources {
            let (traced, origin) = translator.log_odds(name)?;
            let logits = match (coding.scores, origin) {
                (None, None) => {
                    return Err("its scores do not come straight from a Sigmoid or a Softmax: say what they are, with \
                         scores = \"probabilities\", \"logits\" or \"softmax-logits\" in the [onnx] table of its description"
                        .into());
                }
                (None | Some(Scores::Probabilities), _) => traced,
                // Beside the scores, it may be the boxes that come from a Sigmoid.
                (_, Some(origin)) if !is_joined => {
                    return Err(format!(
                        "{name:?} comes from a {origin}, so it holds no logits: give scores = \"probabilities\""
                    )
                    .into());
                }
                _ => given.clone(),
            };
            exclusive |= origin == Some("Softmax") && !is_joined;
            levels.push(table(&mut translator.writer, &logits, width, by_columns, rows)?);
        }
        let writer = &mut translator.writer;
        writer.spend(&[if coding.scores == Some(Scores::SoftmaxLogits) { width } else { 0 }; 2])?;
        let boxes = table(writer, &boxes.1, if is_joined { width } else { 4 }, by_columns, rows)?;
        let (graph, first) = (&mut writer.graph, if is_joined { 4 } else { 0 });
        let logits = if let [logits] = levels[..] { logits } else { graph.concat(&levels, 0)? };
        let boxes = graph.slice(boxes, 1, 0..4)?;
        if self == Self::Yolox {
            return Ok((undecoded(graph, logits, boxes, frame)?, false));
        }
        let has_objectness = matches!(self, Self::Yolov5 | Self::YoloxDecoded);
        let objectness = has_objectness.then(|| graph.slice(logits, 1, 4..5)).transpose()?;
        let first = first + usize::from(has_objectness);
        let mut log_odds = graph.slice(logits, 1, first..width.min(most_classes.saturating_add(first)))?;
        if coding.scores == Some(Scores::SoftmaxLogits) {
            log_odds = decode::softmax_log_odds(graph, log_odds)?;
        }
        if let Some(objectness) = objectness {
            log_odds = yolo::joint_log_odds(graph, objectness, log_odds)?;
        }
        let (log_odds, boxes) = (coding.classes(graph, log_odds)?, coding.corners(graph, boxes, frame)?);
        Ok((Heads { log_odds, boxes, objectness, auxiliary: None }, exclusive))
    }
}

impl<'a, 'b> Tables<'a, 'b> {
    /// Nothing unless the `scores` together have a row for each of the `boxes`.
    pub fn apart(boxes: &'b Output<'a>, scores: &'b [Output<'a>]) -> Option<Self> {
        let (&[rows, 4] | &[4, rows]) = &long_axes(&boxes.1)[..] else { return None };
        let count = scores.iter().map(|(_, x)| x.elements()).sum::<usize>();
        let fits = match scores {
            [(_, x)] => matches!(long_axes(x)[..], [a, b] if a == rows || b == rows) || long_axes(x).len() == 1,
            _ => count == rows || scores.iter().all(|(_, x)| x.dims.last() == Some(&(count / rows))),
        };
        (fits && !boxes.1.is_known() && count > 0 && count.is_multiple_of(rows)).then_some(Self { boxes, scores, rows })
    }
}

pub(super) fn long_axes(x: &Tensor) -> Vec<usize> {
    x.dims.iter().copied().filter(|&length| length != 1).collect()
}

/// `x` with a row of this `width` for each prediction. The file may have a column for each of its `count` instead.
fn table(writer: &mut Writer, x: &Tensor, width: usize, by_columns: bool, count: usize) -> Outcome<Value> {
    let rows = x.elements() / width;
    ensure!(rows * width == x.elements(), "the scores {:?} have no {width} classes", x.dims);
    let by_columns = by_columns || width != count && long_axes(x) == [width, count];
    let x = writer.reshape(x, &if by_columns { [width, rows] } else { [rows, width] })?;
    writer.value(&x, &if by_columns { [1, 0] } else { [0, 1] })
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
        Ok(Level { map, stride, anchors: vec![[stride; 2]], coding: yolo::Coding::YoloX })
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
