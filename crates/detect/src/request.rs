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
    /// Whether products may be rounded to bfloat16, which is good enough to train with but not to score.
    /// It has an effect only where [`Executor::has_reduced_precision`](crate::Executor::has_reduced_precision).
    pub reduced_precision: bool,
    /// The rows and columns at which the network is to see the image, in place of the detector's own rule. So a crop
    /// keeps the scale of its whole picture. It is for detectors whose [`Resizing`](crate::Resizing) is flexible.
    pub scaled: Option<[usize; 2]>,
}

impl Request<'_> {
    /// A request for all predictions and classes, in full precision and with no memory.
    pub fn new(image: Tensor, painted: Option<Region>) -> Self {
        let (classes, only_reported, surroundings, reduced_precision, scaled) = Default::default();
        Self { image, painted, classes, only_reported, surroundings, reduced_precision, scaled }
    }
}
