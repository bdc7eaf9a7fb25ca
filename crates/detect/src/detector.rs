use camouflage_metrics::{Detection, PixelBox};
use candle_core::{DType, Tensor};

use crate::{Error, Region, Result};

/// An object detector. Images are `f32` RGB from 0 to 1, shaped `(height, width, 3)`, of any size.
pub trait Detector: Send + Sync {
    /// The names of its classes, in the order of [`Predictions::log_odds`].
    fn classes(&self) -> &[String];

    /// Every raw prediction, differentiable back to the image.
    ///
    /// With `painted`, the image's gradient is needed only in that region. It is exact there, and
    /// unspecified elsewhere.
    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions>;

    /// What the detector reports for these predictions, the highest score first. By default that is
    /// each prediction's best class, without suppression.
    fn detections(&self, predictions: &Predictions, min_score: f32) -> Result<Vec<Detection>> {
        predictions.best_classes(min_score)
    }

    /// The detections in an image that score at least `min_score`.
    fn detect(&self, image: &Tensor, min_score: f32) -> Result<Vec<Detection>> {
        self.detections(&self.predict(&image.detach(), None)?, min_score)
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
pub struct Predictions {
    /// `(predictions, classes)`: `ln(p / (1 - p))` of each score `p`. Unlike a score, it does not
    /// saturate, so a confident detection still has a gradient.
    pub log_odds: Tensor,
    /// `(predictions, 4)`: left, top, right and bottom, in the image's pixels.
    pub boxes: Tensor,
}

impl Predictions {
    /// The boxes as plain values.
    pub fn pixel_boxes(&self) -> Result<Vec<PixelBox>> {
        let corners = self.boxes.detach().reshape(((), 4))?.flatten_all()?.to_vec1::<f32>()?;
        let (boxes, _) = corners.as_chunks();
        Ok(boxes.iter().map(|&[left, top, right, bottom]| PixelBox { left, top, right, bottom }).collect())
    }

    /// Each prediction as a detection of its best class, the highest score first.
    pub fn best_classes(&self, min_score: f32) -> Result<Vec<Detection>> {
        let best = |(log_odds, bounds): (Vec<f32>, PixelBox)| {
            let (class, log_odds) = log_odds.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some(Detection { class, score: score(log_odds), bounds }).filter(|found| found.score >= min_score)
        };
        let rows = self.log_odds.to_vec2()?.into_iter().zip(self.pixel_boxes()?);
        let mut detections: Vec<_> = rows.filter_map(best).collect();
        detections.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(detections)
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
