//! The loss of one view (equation 4).

use camouflage_detect::Predictions;
use camouflage_metrics::PixelBox;
use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use crate::Result;

/// What an [`Objective`] sees of one view. Every tensor can be differentiated back to the parameters.
#[non_exhaustive]
pub struct Observation<'a> {
    /// The detector's raw outputs.
    pub predictions: &'a Predictions,
    /// The boxes of the objects to hide.
    pub targets: &'a [PixelBox],
    /// What the detector saw, (height, width, 3).
    pub image: &'a Tensor,
    /// The pattern's parameters.
    pub parameters: &'a Tensor,
}

impl<'a> Observation<'a> {
    /// For trying an objective outside the loop.
    pub fn new(predictions: &'a Predictions, targets: &'a [PixelBox], image: &'a Tensor, parameters: &'a Tensor) -> Self {
        Self { predictions, targets, image, parameters }
    }
}

/// What training makes small.
pub trait Objective: Send + Sync {
    /// The view's loss, an `f32` scalar. A constant is fine, and means that there is nothing to learn.
    fn loss(&self, observation: &Observation) -> Result<Tensor>;
}

/// Which of the scores on a target [`Hide`] pushes down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// The highest: `z` is the largest log-odds.
    Top,
    /// All, each by its odds: `z` is the logarithm of the odds' sum.
    All,
}

/// `softplus(z + margin)`, averaged over the targets, where `z` pools the log-odds of some classes
/// among the predictions on a target. A target with no prediction on it has a loss of zero.
#[derive(Clone, Debug)]
pub struct Hide {
    /// The object's class and its kin, so that turning a car into a truck gains nothing.
    pub classes: Vec<usize>,
    /// A prediction is on a target from this IoU up.
    pub min_iou: f32,
    /// How far below a score of 0.5, in log-odds, the loss begins to flatten.
    pub margin: f32,
    /// How the log-odds are pooled.
    pub loss: Loss,
}

impl Objective for Hide {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let Observation { predictions, targets, .. } = observation;
        let (_, class_count) = predictions.log_odds.dims2()?;
        let log_odds = predictions.log_odds.flatten_all()?;
        let boxes = predictions.pixel_boxes()?;

        let mut total = Tensor::new(0f32, log_odds.device())?;
        for target in *targets {
            let rows = (0..boxes.len()).filter(|&row| boxes[row].iou(*target) >= self.min_iou);
            let entries: Vec<u32> =
                rows.flat_map(|row| self.classes.iter().map(move |class| (row * class_count + class) as u32)).collect();
            if !entries.is_empty() {
                let on_target = log_odds.index_select(&Tensor::new(entries, log_odds.device())?, 0)?;
                total = (total + (self.pooled_softplus(&on_target)? / targets.len() as f64)?)?;
            }
        }
        Ok(total)
    }
}

impl Hide {
    fn pooled_softplus(&self, log_odds: &Tensor) -> candle_core::Result<Tensor> {
        // Not `max`, which gives every tied element the whole gradient.
        let top = log_odds.get(log_odds.argmax(0)?.to_scalar::<u32>()? as usize)?;
        let pooled = match self.loss {
            Loss::Top => &top,
            Loss::All => log_odds,
        };
        // ln(1 + Σ exp(z + margin)), shifted so that no term overflows.
        let shift = f64::from(top.to_scalar::<f32>()? + self.margin).max(0.0);
        let odds = (pooled + (f64::from(self.margin) - shift))?.exp()?.sum_all()?;
        (odds + (-shift).exp())?.log()? + shift
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device::Cpu, Var};

    use super::*;

    const TARGET: PixelBox = PixelBox { left: 0.0, top: 0.0, right: 10.0, bottom: 10.0 };
    const APART: PixelBox = PixelBox { left: 50.0, top: 50.0, right: 60.0, bottom: 60.0 };

    /// The loss and its gradient, for predictions at IoU 1, 0.4 and 0.2 with [`TARGET`]. Class 1 is no kin.
    fn hide(loss: Loss, log_odds: [[f32; 3]; 3], targets: &[PixelBox]) -> (f32, Vec<f32>) {
        let variable = Var::new(&log_odds, &Cpu).unwrap();
        let boxes = Tensor::new(&[10f32, 4.0, 2.0].map(|right| [0.0, 0.0, right, 10.0]), &Cpu).unwrap();
        let predictions = &Predictions::new(variable.as_tensor().clone(), boxes);
        let observation = Observation { predictions, targets, image: &variable, parameters: &variable };
        let objective = Hide { classes: vec![0, 2], min_iou: 0.3, margin: 2.0, loss };
        let loss = objective.loss(&observation).unwrap();
        let gradient = loss.backward().unwrap().remove(&variable).unwrap_or(variable.zeros_like().unwrap());
        (loss.to_scalar().unwrap(), gradient.flatten_all().unwrap().to_vec1().unwrap())
    }

    const LOG_ODDS: [[f32; 3]; 3] = [[-1.0, 9.0, -3.0], [-2.0, 9.0, 0.5], [9.0, 9.0, 9.0]];

    #[test]
    fn only_the_class_and_its_kin_on_the_target_count() {
        let softplus = |odds: &[f32]| odds.iter().map(|z| (z + 2.0).exp()).sum::<f32>().ln_1p();
        for (loss, expected) in [(Loss::Top, softplus(&[0.5])), (Loss::All, softplus(&[-1.0, -3.0, -2.0, 0.5]))] {
            assert!((hide(loss, LOG_ODDS, &[TARGET]).0 - expected).abs() < 1e-5);
            assert!((hide(loss, LOG_ODDS, &[TARGET, APART]).0 - expected / 2.0).abs() < 1e-5);
            assert_eq!(hide(loss, LOG_ODDS, &[APART]), (0.0, vec![0.0; 9]));
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        for loss in [Loss::Top, Loss::All] {
            for (entry, gradient) in hide(loss, LOG_ODDS, &[TARGET]).1.into_iter().enumerate() {
                let moved = |step| {
                    let mut log_odds = LOG_ODDS;
                    log_odds.as_flattened_mut()[entry] += step;
                    hide(loss, log_odds, &[TARGET]).0
                };
                assert!((gradient - (moved(0.01) - moved(-0.01)) / 0.02).abs() < 1e-3);
            }
        }
    }

    #[test]
    fn huge_tied_log_odds_share_one_gradient() {
        for loss in [Loss::Top, Loss::All] {
            let (value, gradient) = hide(loss, [[500.0; 3]; 3], &[TARGET]);
            assert!((502.0..504.0).contains(&value));
            assert!((gradient.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        }
    }
}
