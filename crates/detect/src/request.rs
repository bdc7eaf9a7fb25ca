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
    /// If the image is a part of a picture: how the network is to see it, in place of the detector's own rule.
    /// It is for detectors whose [`Resizing`](crate::Resizing) is flexible.
    pub part: Option<Part>,
}

/// Where an image lies in a larger picture. Pairs are (rows, columns), in the network's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// The size to which the image is scaled.
    pub size: [usize; 2],
    /// What lies above it and to its left. A network that encodes places, as DETR does, sees it there.
    pub before: [usize; 2],
    /// The size of the whole picture.
    pub whole: [usize; 2],
}

impl Request<'_> {
    /// A request for all predictions and classes, in full precision and with no memory.
    pub fn new(image: Tensor, painted: Option<Region>) -> Self {
        let (classes, only_reported, surroundings, reduced_precision, part) = Default::default();
        Self { image, painted, classes, only_reported, surroundings, reduced_precision, part }
    }
}
