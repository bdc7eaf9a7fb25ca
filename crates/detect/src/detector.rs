use camouflage_metrics::{Detection, PixelBox};
use candle_core::{DType, Tensor};

use crate::selection::{Selection, pixel_boxes};
use crate::{Error, Region, Request, Result};

/// An object detector. Images are `f32` RGB from 0 to 1, shaped `(height, width, 3)`, of any size.
pub trait Detector: Send + Sync {
    /// The names of its classes, in the order of [`Predictions::log_odds`].
    fn classes(&self) -> &[String];

    /// Every raw prediction, differentiable back to the image.
    ///
    /// With `painted`, the image's gradient is needed only in that region. It is exact there, and
    /// unspecified elsewhere.
    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions>;

    /// What [`Self::predict`] gives for each request. The images may differ in size. Where they share a
    /// pass, one backward pass should serve them all too.
    fn predict_batch(&self, requests: &[Request]) -> Result<Vec<Predictions>> {
        requests.iter().map(|request| self.predict(&request.image, request.painted)).collect()
    }

    /// For a detector on a device such as a GPU: how many images [`Self::predict_batch`] should get at once.
    /// By default there is no such number, and each thread calls [`Self::predict`] on an image of its own.
    fn batch_size(&self) -> Option<usize> {
        None
    }

    /// What the detector reports for these predictions, the highest score first. By default that is
    /// each prediction's best class, without suppression.
    fn detections(&self, predictions: &Predictions, min_score: f32) -> Result<Vec<Detection>> {
        Selection::PLAIN.apply(predictions, min_score)
    }

    /// The detections in an image that score at least `min_score`.
    fn detect(&self, image: &Tensor, min_score: f32) -> Result<Vec<Detection>> {
        let request = Request { only_reported: true, ..Request::new(image.detach(), None) };
        self.predict_batch(&[request])?.first().map_or(Ok(Vec::new()), |found| self.detections(found, min_score))
    }

    /// The place of a class among [`Self::classes`], whatever its letter case.
    fn class_index(&self, name: &str) -> Result<usize> {
        let known = self.classes();
        let exact = known.iter().position(|class| class == name);
        exact
            .or_else(|| known.iter().position(|class| class.eq_ignore_ascii_case(name)))
            .ok_or_else(|| Error::UnknownClass { name: name.to_owned(), known: known.to_vec() })
    }
}

/// A detector's outputs before any threshold or suppression.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// `(predictions, classes)`: `ln(p / (1 - p))` of each score `p`. Unlike a score, it does not
    /// saturate, so a confident detection still has a gradient. After a [`Request`] for some classes,
    /// it may hold only those.
    pub log_odds: Tensor,
    /// `(predictions, 4)`: left, top, right and bottom, in the image's pixels.
    pub boxes: Tensor,
    /// `(predictions, classes, 4)`, where a model fits a box for each class. `boxes` then holds that of
    /// each prediction's best class.
    pub class_boxes: Option<Tensor>,
    /// `(predictions, 1)`, where a model has it: the log-odds that there is any object. That is YOLO's
    /// objectness, which is already a factor of the scores, or the score of an R-CNN's proposal.
    pub objectness: Option<Tensor>,
    /// How many of the first predictions can become detections, if not all. The rest are from a head
    /// that only training uses, such as YOLOv10's one-to-many head.
    pub reported: Option<usize>,
    /// Whether the classes compete in one softmax, so that each prediction's scores sum to at most 1.
    pub exclusive: bool,
    pub(crate) image_size: Option<[usize; 2]>,
    /// The class of each column of `log_odds`, if it does not hold all.
    pub(crate) columns: Option<Vec<usize>>,
}

impl Predictions {
    /// Predictions that have only scores and boxes.
    pub fn new(log_odds: Tensor, boxes: Tensor) -> Self {
        Self {
            log_odds,
            boxes,
            class_boxes: None,
            objectness: None,
            reported: None,
            exclusive: false,
            image_size: None,
            columns: None,
        }
    }

    /// `(predictions, classes.len())`: the log-odds of these classes.
    pub fn log_odds_of(&self, classes: &[usize]) -> Result<Tensor> {
        let column = |class: &usize| match &self.columns {
            Some(columns) => columns.iter().position(|held| held == class).ok_or(Error::NotRequested(*class)),
            None => Ok(*class),
        };
        let columns = classes.iter().map(|class| Ok(column(class)? as u32)).collect::<Result<Vec<_>>>()?;
        Ok(self.log_odds.contiguous()?.index_select(&Tensor::new(columns, self.log_odds.device())?, 1)?)
    }

    /// The boxes as plain values.
    pub fn pixel_boxes(&self) -> Result<Vec<PixelBox>> {
        pixel_boxes(&self.boxes)
    }
}

pub(crate) fn score(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The rows and columns of an image.
pub(crate) fn image_size(image: &Tensor) -> Result<[usize; 2]> {
    match (image.dtype(), image.dims()) {
        (DType::F32, &[rows @ (1..), columns @ (1..), 3]) => Ok([rows, columns]),
        (dtype, dims) => Err(Error::Image(format!("{} {dims:?}", dtype.as_str()))),
    }
}
