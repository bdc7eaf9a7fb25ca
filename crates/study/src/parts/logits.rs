//! The losses of the Voronoi paper, and of the free-pixel patch that it is compared with.

use candle_core::Tensor;
use candle_nn::ops::sigmoid;

use super::penalties::{colour_distance, total_variation};
use crate::Result;
use crate::parts::{Objective, Observation};

const UNPRINTABLE_WEIGHT: f64 = 0.01;
const VARIATION_WEIGHT: f64 = 2.5;
/// Below this, a patch is smooth enough.
const VARIATION_FLOOR: f64 = 0.1;
/// The printable colours are those whose channels each take one of these values.
const PRINTABLE_LEVELS: [f32; 3] = [0.1, 0.5, 0.9];

/// The highest logit of some classes anywhere in the image (section 4.1), over both heads of a YOLOv10.
#[derive(Clone, Debug)]
pub struct TopLogit {
    /// The object's class and its kin.
    pub classes: Vec<usize>,
}

impl Objective for TopLogit {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let logits = observation.predictions.log_odds_of(&self.classes)?.t()?.flatten_all()?;
        if logits.elem_count() == 0 {
            return Ok(Tensor::new(0f32, logits.device())?);
        }
        // Not `max`, which gives every tied element the whole gradient.
        Ok(logits.get(logits.argmax(0)?.to_scalar::<u32>()? as usize)?)
    }

    fn classes(&self) -> Option<&[usize]> {
        Some(&self.classes)
    }
}

/// The loss of Thys et al. (2019) for a patch whose parameters are its pixels:
/// `top score + 0.01 · non-printability + max(2.5 · total variation, 0.1)`.
#[derive(Clone, Debug)]
pub struct PrintablePatch(pub TopLogit);

impl Objective for PrintablePatch {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let patch = observation.parameters;
        let variation = (total_variation(patch)? * VARIATION_WEIGHT)?.maximum(VARIATION_FLOOR)?;
        let penalty = (variation + non_printability(patch)? * UNPRINTABLE_WEIGHT)?;
        Ok((sigmoid(&self.0.loss(observation)?)? + penalty)?)
    }

    fn classes(&self) -> Option<&[usize]> {
        self.0.classes()
    }
}

/// Each pixel's distance to the nearest printable colour, summed, over the number of values.
fn non_printability(patch: &Tensor) -> candle_core::Result<Tensor> {
    let [low, middle, high] = PRINTABLE_LEVELS;
    let nearest = |value: f32| {
        if value < (low + middle) / 2.0 {
            low
        } else if value < (middle + high) / 2.0 {
            middle
        } else {
            high
        }
    };
    colour_distance(patch, |colour| colour.map(nearest))
}

#[cfg(test)]
mod tests {
    use camouflage_detect::Predictions;
    use candle_core::{Device::Cpu, Var};

    use super::*;

    /// The loss, and its gradient for the log-odds and then the patch.
    fn differentiate(objective: &dyn Objective, values: &[f32; 18]) -> (f32, Vec<f32>) {
        let all = Var::new(values, &Cpu).unwrap();
        let log_odds = all.narrow(0, 0, 6).unwrap().reshape((2, 3)).unwrap();
        let patch = all.narrow(0, 6, 12).unwrap().reshape((2, 2, 3)).unwrap();
        let mut predictions = Predictions::new(log_odds, Tensor::new(&[[0f32; 4]; 2], &Cpu).unwrap());
        // The second prediction is from a head that reports nothing.
        predictions.reported = Some(1);
        let loss = objective.loss(&Observation::new(&predictions, &[], &patch, &patch)).unwrap();
        (loss.to_scalar().unwrap(), loss.backward().unwrap().remove(&all).unwrap().to_vec1().unwrap())
    }

    const VALUES: [f32; 18] =
        [-1.0, 9.0, -3.0, 0.5, 9.0, -2.0, 0.15, 0.4, 0.95, 0.25, 0.6, 0.8, 0.05, 0.55, 0.75, 0.45, 0.35, 0.6];

    #[test]
    fn the_top_logit_is_of_the_classes_in_either_head() {
        let (loss, gradient) = differentiate(&TopLogit { classes: vec![0, 2] }, &VALUES);
        assert_eq!((loss, &gradient[..6]), (0.5, &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0][..]));
        let (_, tied) = differentiate(&TopLogit { classes: vec![1] }, &VALUES);
        assert_eq!(tied.iter().sum::<f32>(), 1.0);
    }

    #[test]
    fn a_grey_patch_pays_only_the_floor_and_stays_grey() {
        let (loss, gradient) = differentiate(&PrintablePatch(TopLogit { classes: vec![0] }), &[0.5; 18]);
        assert!((loss - (0.62246 + 0.1)).abs() < 1e-4 && gradient[6..] == [0.0; 12], "{loss} {gradient:?}");
    }

    #[test]
    fn the_patch_loss_matches_finite_differences() {
        let objective = PrintablePatch(TopLogit { classes: vec![0] });
        for (entry, gradient) in differentiate(&objective, &VALUES).1.into_iter().enumerate() {
            let moved = |step| {
                let mut values = VALUES;
                values[entry] += step;
                differentiate(&objective, &values).0
            };
            assert!((gradient - (moved(0.01) - moved(-0.01)) / 0.02).abs() < 5e-5, "{entry}");
        }
    }
}
