//! Several detectors under one set of class numbers.

use std::sync::Arc;

use camouflage_detect::{Detector, Predictions, Region, Request, Resizing};
use candle_core::Tensor;

/// The log-odds of a class that a detector does not know.
const NEVER: f32 = -50.0;

/// A detector whose classes are renumbered as another's, by name, so that one objective serves both.
/// All else that an objective may ask, such as whether the classes compete, stays the detector's own.
pub(super) struct Renumbered<'a> {
    detector: Arc<dyn Detector + 'a>,
    classes: Vec<String>,
    /// The detector's column for each of `classes`. One past its last stands for a class that it lacks.
    columns: Vec<u32>,
}

impl<'a> Renumbered<'a> {
    pub fn new(detector: Arc<dyn Detector + 'a>, classes: &[String]) -> Self {
        let column = |name: &String| detector.class_index(name).unwrap_or(detector.classes().len()) as u32;
        Self { columns: classes.iter().map(column).collect(), classes: classes.to_vec(), detector }
    }

    /// Picks the columns of a (predictions, classes, ...) tensor, with `missing` as that of an unknown class.
    fn pick(&self, by_class: &Tensor, missing: &Tensor) -> candle_core::Result<Tensor> {
        let columns = Tensor::new(&self.columns[..], by_class.device())?;
        Tensor::cat(&[by_class, missing], 1)?.contiguous()?.index_select(&columns, 1)
    }

    fn renumber(&self, mut predictions: Predictions) -> camouflage_detect::Result<Predictions> {
        let Predictions { log_odds, boxes, class_boxes, .. } = &mut predictions;
        *log_odds = self.pick(log_odds, &Tensor::full(NEVER, (log_odds.dim(0)?, 1), log_odds.device())?)?;
        if let Some(class_boxes) = class_boxes {
            *class_boxes = self.pick(class_boxes, &boxes.unsqueeze(1)?)?;
        }
        Ok(predictions)
    }
}

impl Detector for Renumbered<'_> {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        self.renumber(self.detector.predict(image, painted)?)
    }

    fn predict_batch(&self, requests: &[Request]) -> camouflage_detect::Result<Vec<Predictions>> {
        let mut requests = requests.to_vec();
        requests.iter_mut().for_each(|request| request.classes = None);
        self.detector.predict_batch(&requests)?.into_iter().map(|predictions| self.renumber(predictions)).collect()
    }

    fn resizing(&self) -> Option<Resizing> {
        self.detector.resizing()
    }

    fn batch_size(&self) -> Option<usize> {
        self.detector.batch_size()
    }
}
