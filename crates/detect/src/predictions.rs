use camouflage_metrics::PixelBox;
use candle_core::Tensor;

use crate::selection::{Rule, Selection, pixel_boxes};
use crate::{Error, Result};

/// A detector's outputs before any threshold or suppression.
///
/// They also carry the rule by which [`Detector::detections`](crate::Detector::detections) selects among them.
/// To keep it, a wrapper edits the fields of its detector's predictions rather than making new ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// `(predictions, classes)`: `ln(p / (1 - p))` of each score `p`. Unlike a score, it does not
    /// saturate, so a confident detection still has a gradient. Column `i` is always class `i`. After a
    /// [`Request`](crate::Request) for some classes, the columns may end with the last of those.
    pub log_odds: Tensor,
    /// `(predictions, 4)`: left, top, right and bottom, in the image's pixels.
    pub boxes: Tensor,
    /// `(predictions, classes, 4)`, where a model fits a box for each class. `boxes` then holds that of
    /// each prediction's best class.
    pub class_boxes: Option<Tensor>,
    /// `(predictions, 1)`, where a model has it: the log-odds that there is any object. That is YOLO's
    /// objectness, which is already a factor of the scores, or the score of an R-CNN's proposal.
    pub objectness: Option<Tensor>,
    /// How many of the first predictions can become detections, if not all. The rest are from the
    /// [head](crate::Head) that does not report.
    pub reported: Option<usize>,
    /// Whether the classes compete in one softmax, so that each prediction's scores sum to at most 1.
    pub exclusive: bool,
    pub(crate) rule: Rule,
}

impl Predictions {
    /// Predictions that have only scores and boxes. Each is reported with its best class, without suppression.
    pub fn new(log_odds: Tensor, boxes: Tensor) -> Self {
        let rule = Rule { selection: Selection::PLAIN, shortlist: None, image_size: None };
        Self { log_odds, boxes, class_boxes: None, objectness: None, reported: None, exclusive: false, rule }
    }

    /// Asks for non-maximum suppression: a detection is dropped if it overlaps a better one of its class by more
    /// than this IoU.
    #[must_use]
    pub fn with_nms(mut self, max_iou: f32) -> Self {
        self.rule.selection.max_iou = Some(max_iou);
        self
    }

    /// `(predictions, classes.len())`: the log-odds of these classes.
    pub fn log_odds_of(&self, classes: &[usize]) -> Result<Tensor> {
        let held = self.log_odds.dim(1)?;
        if let Some(&missing) = classes.iter().find(|&&class| class >= held) {
            return Err(Error::NotRequested(missing));
        }
        let columns = Tensor::from_iter(classes.iter().map(|&class| class as u32), self.log_odds.device())?;
        Ok(self.log_odds.contiguous()?.index_select(&columns, 1)?)
    }

    /// The boxes as plain values.
    pub fn pixel_boxes(&self) -> Result<Vec<PixelBox>> {
        pixel_boxes(&self.boxes)
    }
}
