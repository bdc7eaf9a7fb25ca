use candle_core::Tensor;

use crate::{Region, Surroundings};

/// An image for [`Detector::predict_batch`](crate::Detector::predict_batch), with all that the caller knows
/// that could save work. A detector may ignore everything but the image.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request<'a> {
    /// `(height, width, 3)` RGB from 0 to 1.
    pub image: Tensor,
    /// As for [`Detector::predict`](crate::Detector::predict).
    pub painted: Option<Region>,
    /// The only classes that will be read. [`Predictions::log_odds`](crate::Predictions::log_odds) may then end
    /// with the last of them.
    pub classes: Option<&'a [usize]>,
    /// Whether only the [`reported`](crate::Predictions::reported) predictions will be read, as for detections.
    pub only_reported: bool,
    /// Memory that is shared with other requests whose images differ from this one only where it is painted.
    pub surroundings: Option<&'a Surroundings>,
    /// Whether the factors of products may be rounded to 16 bits, which is good enough to train with but not to score.
    /// It has an effect only where [`Executor::has_reduced_precision`](crate::Executor::has_reduced_precision).
    pub reduced_precision: bool,
}

impl Request<'_> {
    /// A request for all predictions and classes, in full precision and with no memory.
    pub fn new(image: Tensor, painted: Option<Region>) -> Self {
        Self { image, painted, classes: None, only_reported: false, surroundings: None, reduced_precision: false }
    }
}
