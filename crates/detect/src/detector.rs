use std::sync::Arc;

use camouflage_metrics::Detection;
use candle_core::{DType, Tensor};

use crate::{Error, Origin, Predictions, Region, Request, Resizing, Result};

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

    /// How it scales each image, if that is known. Training shows a detector crops only if it is.
    fn resizing(&self) -> Option<Resizing> {
        None
    }

    /// What the detector reports for these predictions, the highest score first. By default it follows the
    /// rule that they carry, so a wrapper that passes them on keeps its detector's suppression.
    fn detections(&self, predictions: &Predictions, min_score: f32) -> Result<Vec<Detection>> {
        predictions.rule.apply(predictions, min_score)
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

    /// What a run records of it. By default that is the name of its type, so that a wrapper is never taken for
    /// the detector inside it.
    fn origin(&self) -> Origin {
        Origin::named(std::any::type_name::<Self>())
    }
}

/// A pointer to a detector is that detector, with every method that it overrides.
macro_rules! forward_detector {
    ($($pointer:ty),+) => {$(
        impl<D: Detector + ?Sized> Detector for $pointer {
            fn classes(&self) -> &[String] {
                (**self).classes()
            }

            fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
                (**self).predict(image, painted)
            }

            fn predict_batch(&self, requests: &[Request]) -> Result<Vec<Predictions>> {
                (**self).predict_batch(requests)
            }

            fn batch_size(&self) -> Option<usize> {
                (**self).batch_size()
            }

            fn resizing(&self) -> Option<Resizing> {
                (**self).resizing()
            }

            fn detections(&self, predictions: &Predictions, min_score: f32) -> Result<Vec<Detection>> {
                (**self).detections(predictions, min_score)
            }

            fn detect(&self, image: &Tensor, min_score: f32) -> Result<Vec<Detection>> {
                (**self).detect(image, min_score)
            }

            fn class_index(&self, name: &str) -> Result<usize> {
                (**self).class_index(name)
            }

            fn origin(&self) -> Origin {
                (**self).origin()
            }
        }
    )+};
}

forward_detector!(&D, Box<D>, Arc<D>);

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
