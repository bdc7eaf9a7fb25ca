//! Making sure that every timed view pays for its backward pass.

use anyhow::{Result, ensure};
use camouflage_detect::Detector;
use camouflage_metrics::Labelling;
use camouflage_study::{Config, Hide, Objective, Observation};
use candle_core::{Storage, Tensor};

/// In log-odds, so wide that no view counts as won.
const MARGIN: f32 = 50.0;

/// The default loss as it is for a car that was detected. [`Hide`] alone has no gradient once a view is won or no
/// prediction is on the car, which with random weights would be most of the time.
pub struct NeverWon(Hide);

impl NeverWon {
    pub fn new(detector: &dyn Detector) -> Result<Self> {
        let Config { detector: settings, training, .. } = Config::default();
        let rules = settings.rules(detector, Labelling::TargetsOnly)?;
        let classes = [vec![rules.class], rules.kin].concat();
        Ok(Self(Hide { classes, min_iou: training.min_iou, margin: MARGIN, loss: training.loss }))
    }
}

impl Objective for NeverWon {
    fn loss(&self, observation: &Observation) -> camouflage_study::Result<Tensor> {
        let boxes = observation.predictions.pixel_boxes()?;
        let best_iou = |&target| boxes.iter().map(|bounds| bounds.iou(target)).fold(0.0, f32::max);
        let min_iou = observation.targets.iter().map(best_iou).fold(self.0.min_iou, f32::min);
        Hide { min_iou, ..self.0.clone() }.loss(observation)
    }

    fn classes(&self) -> Option<&[usize]> {
        self.0.classes()
    }
}

/// Fails if a gradient is all zero. It is read in place, since a copy would show in the time.
pub fn check_nonzero(gradient: &Tensor) -> Result<()> {
    let nonzero = match &*gradient.storage_and_layout().0 {
        Storage::Cpu(storage) => storage.as_slice::<f32>()?.iter().any(|&value| value != 0.0),
        _ => false,
    };
    ensure!(nonzero, "a view has no gradient, so its time would leave out the backward pass");
    Ok(())
}
