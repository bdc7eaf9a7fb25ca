//! A detector that costs nothing, with which a view's time is that of everything else.

use camouflage_detect::{Detector, Predictions, Region};
use candle_core::{CpuStorage, CustomOp1, Layout, Shape, Tensor};

/// Gives every image the predictions and the gradient that a real detector gave one.
pub struct StandIn {
    classes: Vec<String>,
    predictions: Predictions,
    replay: Replay,
}

impl StandIn {
    pub fn record(detector: &dyn Detector, image: &Tensor) -> anyhow::Result<Self> {
        let predictions = detector.predict(image, None)?;
        // For the whole image, so that no view's paint falls on zeros, which later steps could skip.
        let gradient = camouflage_detect::saliency(detector, image, "car")?.gradient;
        let replay = Replay { log_odds: predictions.log_odds.clone(), gradient };
        Ok(Self { classes: detector.classes().to_vec(), predictions, replay })
    }
}

impl Detector for StandIn {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn predict(&self, image: &Tensor, _: Option<Region>) -> camouflage_detect::Result<Predictions> {
        let mut predictions = self.predictions.clone();
        predictions.log_odds = image.apply_op1(self.replay.clone())?;
        Ok(predictions)
    }
}

#[derive(Clone)]
struct Replay {
    log_odds: Tensor,
    gradient: Tensor,
}

impl CustomOp1 for Replay {
    fn name(&self) -> &'static str {
        "replay"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        Ok((CpuStorage::F32(self.log_odds.flatten_all()?.to_vec1()?), self.log_odds.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor) -> candle_core::Result<Option<Tensor>> {
        Ok(Some(self.gradient.clone()))
    }
}
