//! The loss of one view (equation 4).

use camouflage_detect::Predictions;
use camouflage_metrics::PixelBox;
use camouflage_render::Frame;
use candle_core::{DType, Tensor};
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
    /// What the image was made from, which knows the painted pixels. The loop always gives it.
    pub frame: Option<&'a Frame>,
    /// The view's place among the training views.
    pub index: usize,
    /// Whether [`Hide`] may drop the gradient of a view that is won.
    pub(crate) skips_won: bool,
}

impl<'a> Observation<'a> {
    /// For trying an objective outside the loop.
    pub fn new(
        predictions: &'a Predictions,
        targets: &'a [PixelBox],
        image: &'a Tensor,
        parameters: &'a Tensor,
    ) -> Self {
        Self { predictions, targets, image, parameters, frame: None, index: 0, skips_won: true }
    }

    /// The mean of `loss(the rows of the predictions on a target, that target)`. A target with none counts as zero.
    pub(crate) fn mean_over_targets(
        &self,
        min_iou: f32,
        loss: impl Fn(&Tensor, PixelBox) -> candle_core::Result<Tensor>,
    ) -> Result<Tensor> {
        self.mean_over_matches(|bounds, target| bounds.iou(target) >= min_iou, loss)
    }

    /// The same for any test of whether a predicted box is on a target.
    fn mean_over_matches(
        &self,
        is_on: impl Fn(PixelBox, PixelBox) -> bool,
        loss: impl Fn(&Tensor, PixelBox) -> candle_core::Result<Tensor>,
    ) -> Result<Tensor> {
        let (device, boxes) = (self.predictions.log_odds.device(), self.predictions.pixel_boxes()?);
        let mut total = Tensor::new(0f32, device)?;
        for &target in self.targets {
            let on_target = (0..boxes.len()).filter(|&row| is_on(boxes[row], target));
            let rows = Tensor::from_iter(on_target.map(|row| row as u32), device)?;
            if rows.elem_count() > 0 {
                total = (total + (loss(&rows, target)? / self.targets.len() as f64)?)?;
            }
        }
        Ok(total)
    }
}

/// What training makes small.
pub trait Objective: Send + Sync {
    /// The view's loss, an `f32` scalar. A constant is fine, and means that there is nothing to learn.
    fn loss(&self, observation: &Observation) -> Result<Tensor>;

    /// How much a view with this loss counts, where gradients are [`Normalized`](crate::Normalized): above 0 while
    /// there is anything to learn. By default all count alike, so a constant added to the loss changes nothing.
    fn weight(&self, _loss: f32) -> f64 {
        1.0
    }

    /// If not, the detector is not run in training, and the observation holds no predictions.
    fn reads_predictions(&self) -> bool {
        true
    }

    /// If it reads only some classes, and through [`Predictions::log_odds_of`], the detector may skip the rest.
    fn classes(&self) -> Option<&[usize]> {
        None
    }
}

/// Below this loss a view is won. Its gradient is dropped, which saves the backward pass.
const WON: f32 = 0.03;

/// Which of the predictions on a target [`Hide`] pushes down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// The one with the highest odds.
    Top,
    /// All, each by its odds.
    All,
    /// Those, and every box that has half of its own area inside the target, such as one around a head.
    Parts,
}

/// `softplus(z + margin)`, averaged over the targets, where `z` is the log-odds that a prediction on
/// the target is of any of some classes. A target with no prediction on it has a loss of zero.
#[derive(Clone, Debug)]
pub struct Hide {
    /// The object's class and its kin, so that turning a car into a truck gains nothing.
    pub classes: Vec<usize>,
    /// A prediction is on a target from this IoU up.
    pub min_iou: f32,
    /// How far below a score of 0.5, in log-odds, the loss begins to flatten.
    pub margin: f32,
    /// How the predictions are pooled.
    pub loss: Loss,
}

impl Objective for Hide {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let (log_odds, exclusive) =
            (observation.predictions.log_odds_of(&self.classes)?, observation.predictions.exclusive);
        let is_on = |bounds: PixelBox, target| {
            bounds.iou(target) >= self.min_iou || self.loss == Loss::Parts && bounds.is_mostly_inside(target)
        };
        observation.mean_over_matches(is_on, |rows, _| {
            let loss = self.pooled_softplus(&Self::odds(&log_odds.index_select(rows, 0)?, exclusive)?)?;
            Ok(if observation.skips_won && loss.to_scalar::<f32>()? < WON { loss.detach() } else { loss })
        })
    }

    /// The slope of the softplus, so a view counts less as it is won.
    fn weight(&self, loss: f32) -> f64 {
        -(-f64::from(loss)).exp_m1()
    }

    fn classes(&self) -> Option<&[usize]> {
        Some(&self.classes)
    }
}

impl Hide {
    /// For each row, the odds of its classes together. In `f64`, which holds any.
    fn odds(log_odds: &Tensor, exclusive: bool) -> candle_core::Result<Tensor> {
        let odds = log_odds.to_dtype(DType::F64)?.minimum(600.0)?.exp()?;
        if !exclusive {
            return odds.sum(1);
        }
        // In a softmax, a car's own odds would also fall by raising the truck's.
        let score = (&odds / (&odds + 1.0)?)?.sum(1)?;
        &score / ((1.0 - &score)?.relu()? + 1e-9)?
    }

    fn pooled_softplus(&self, odds: &Tensor) -> candle_core::Result<Tensor> {
        let pooled = match self.loss {
            // Not `max`, which gives every tied element the whole gradient.
            Loss::Top => odds.get(odds.argmax(0)?.to_scalar::<u32>()? as usize)?,
            Loss::All | Loss::Parts => odds.sum_all()?,
        };
        pooled.affine(f64::from(self.margin).exp(), 1.0)?.log()?.to_dtype(DType::F32)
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
        let observation = Observation::new(predictions, targets, &variable, &variable);
        let objective = Hide { classes: vec![0, 2], min_iou: 0.3, margin: 2.0, loss };
        let loss = objective.loss(&observation).unwrap();
        let gradient = loss.backward().unwrap().remove(&variable).unwrap_or(variable.zeros_like().unwrap());
        (loss.to_scalar().unwrap(), gradient.flatten_all().unwrap().to_vec1().unwrap())
    }

    const LOG_ODDS: [[f32; 3]; 3] = [[-1.0, 9.0, -3.0], [-2.0, 9.0, 0.5], [9.0, 9.0, 9.0]];

    #[test]
    fn only_the_class_and_its_kin_on_the_target_count() {
        let softplus = |odds: &[f32]| odds.iter().map(|z| (z + 2.0).exp()).sum::<f32>().ln_1p();
        for (loss, expected) in [(Loss::Top, softplus(&[-2.0, 0.5])), (Loss::All, softplus(&[-1.0, -3.0, -2.0, 0.5]))] {
            assert!((hide(loss, LOG_ODDS, &[TARGET]).0 - expected).abs() < 1e-5);
            assert!((hide(loss, LOG_ODDS, &[TARGET, APART]).0 - expected / 2.0).abs() < 1e-5);
            assert_eq!(hide(loss, LOG_ODDS, &[APART]), (0.0, vec![0.0; 9]));
        }
    }

    #[test]
    fn parts_count_from_inside_the_target() {
        let expected = [-1f32, -3.0, -2.0, 0.5, 9.0, 9.0].iter().map(|z| (z + 2.0).exp()).sum::<f32>().ln_1p();
        assert!((hide(Loss::Parts, LOG_ODDS, &[TARGET]).0 - expected).abs() < 1e-5);
        assert_eq!(hide(Loss::Parts, LOG_ODDS, &[PixelBox { left: 9.0, right: 30.0, ..TARGET }]).0, 0.0);
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        for loss in [Loss::Top, Loss::All, Loss::Parts] {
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
    fn a_view_that_is_won_has_no_gradient() {
        let (loss, gradient) = hide(Loss::All, [[-9.0; 3]; 3], &[TARGET]);
        assert!(loss > 0.0 && loss < WON && gradient == [0.0; 9]);
    }

    #[test]
    fn in_a_softmax_moving_a_score_to_the_kin_gains_nothing() {
        let loss = |scores: [f32; 3]| {
            let log_odds = Tensor::new(&[scores.map(|score| (score / (1.0 - score)).ln())], &Cpu).unwrap();
            let mut predictions =
                Predictions::new(log_odds.clone(), Tensor::new(&[[0f32, 0.0, 10.0, 10.0]], &Cpu).unwrap());
            predictions.exclusive = true;
            let objective = Hide { classes: vec![0, 2], min_iou: 0.3, margin: 0.0, loss: Loss::All };
            objective
                .loss(&Observation::new(&predictions, &[TARGET], &log_odds, &log_odds))
                .unwrap()
                .to_scalar::<f32>()
                .unwrap()
        };
        for scores in [[0.89, 0.1, 0.01], [0.45, 0.1, 0.45]] {
            assert!((loss(scores) + 0.1f32.ln()).abs() < 1e-4);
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
