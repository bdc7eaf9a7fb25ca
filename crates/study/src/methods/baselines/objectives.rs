//! The losses of FCA, RAUCA and ACTIVE.

use camouflage_detect::Predictions;
use camouflage_render::Rgb;
use candle_core::Tensor;
use candle_nn::ops::sigmoid;

use super::overlap::ciou;
use crate::Result;
use crate::parts::penalties::{colour_distance, roughness, total_variation};
use crate::parts::{Objective, Observation};

/// Of S, in DAS, FCA and RAUCA.
const ROUGHNESS_WEIGHT: f64 = 1e-4;
/// FCA's weights beside that of objectness.
const OVERLAP_WEIGHT: f64 = 0.05;
const LOGIT_WEIGHT: f64 = 0.5;
/// The most predictions that FCA matches with a target: as many as YOLOv3 has anchors.
const MATCHES: usize = 9;
/// ACTIVE's weights. Its own are not known.
const VARIATION_WEIGHT: f64 = 0.25;
const PALETTE_WEIGHT: f64 = 0.25;

/// Adds the roughness of the car's pixels to a loss.
pub(super) struct Smooth<Inner>(pub Inner);

impl<Inner: Objective> Objective for Smooth<Inner> {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let loss = self.0.loss(observation)?;
        let Some(frame) = observation.frame else { return Ok(loss) };
        Ok((loss + roughness(observation.image, frame)? * ROUGHNESS_WEIGHT)?)
    }

    fn reads_predictions(&self) -> bool {
        self.0.reads_predictions()
    }

    fn classes(&self) -> Option<&[usize]> {
        self.0.classes()
    }
}

/// FCA: the mean of `0.05 CIoU + objectness + 0.5 logit` over the most confident predictions on a target.
pub(super) struct MatchedBoxes {
    pub classes: Vec<usize>,
    pub min_iou: f32,
}

impl Objective for MatchedBoxes {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let predictions = observation.predictions;
        observation.mean_over_targets(self.min_iou, |rows, target| {
            let ranks = top_log_odds(predictions, rows, Some(&self.classes))?.detach().arg_sort_last_dim(false)?;
            let rows = &rows.index_select(&ranks.narrow(0, 0, MATCHES.min(ranks.elem_count()))?, 0)?;
            let objectness = match &predictions.objectness {
                Some(objectness) => pick(objectness, rows)?.squeeze(1)?,
                // How sure the detector is that there is anything.
                None => top_log_odds(predictions, rows, None)?,
            };
            let overlap = (ciou(&pick(&predictions.boxes, rows)?, target)? * OVERLAP_WEIGHT)?;
            let logit = (top_log_odds(predictions, rows, Some(&self.classes))? * LOGIT_WEIGHT)?;
            ((overlap + sigmoid(&objectness)?)? + logit)?.mean_all()
        })
    }
}

/// RAUCA: `-ln(1 - max(score · CIoU))`. Where a detector has objectness, it is a factor of the score already.
pub(super) struct OverlappingScore {
    pub classes: Vec<usize>,
}

impl Objective for OverlappingScore {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let predictions = observation.predictions;
        // A box that misses the target has no positive CIoU.
        observation.mean_over_targets(f32::MIN_POSITIVE, |rows, target| {
            let product = |rows: &Tensor| {
                let scores = sigmoid(&top_log_odds(predictions, rows, Some(&self.classes))?)?;
                scores * ciou(&pick(&predictions.boxes, rows)?, target)?
            };
            let best = rows.index_select(&product(rows)?.argmax_keepdim(0)?, 0)?;
            ((1.0 + 1e-6) - product(&best)?)?.log()?.neg()?.squeeze(0)
        })
    }
}

/// ACTIVE: `-ln(1 - top score)` over all classes on a target, plus the tile's variation and its distance to a palette.
pub(super) struct Stealth {
    pub min_iou: f32,
    pub palette: Vec<Rgb>,
}

impl Objective for Stealth {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let seen = observation.mean_over_targets(self.min_iou, |rows, _| {
            let log_odds = top_log_odds(observation.predictions, rows, None)?;
            let top = log_odds.index_select(&log_odds.argmax_keepdim(0)?, 0)?.squeeze(0)?;
            // The softplus, which from 80 up would overflow.
            let capped = top.minimum(80f32)?;
            (capped.exp()? + 1.0)?.log()? + (top - capped)?
        })?;
        let nearest = |colour: [f32; 3]| {
            let distance = |other: &&Rgb| (*other - Rgb::from(colour)).norm_squared();
            self.palette.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).map_or(colour, |&best| best.into())
        };
        let tile = observation.parameters;
        Ok(((seen + total_variation(tile)? * VARIATION_WEIGHT)? + colour_distance(tile, nearest)? * PALETTE_WEIGHT)?)
    }
}

/// For each of these predictions, the highest log-odds among `classes`, or among all.
fn top_log_odds(predictions: &Predictions, rows: &Tensor, classes: Option<&[usize]>) -> candle_core::Result<Tensor> {
    let mut log_odds = pick(&predictions.log_odds, rows)?;
    if let Some(classes) = classes {
        log_odds =
            log_odds.index_select(&Tensor::from_iter(classes.iter().map(|&class| class as u32), rows.device())?, 1)?;
    }
    // Not `max`, which gives every tied element the whole gradient.
    log_odds.gather(&log_odds.argmax_keepdim(1)?, 1)?.squeeze(1)
}

fn pick(predictions: &Tensor, rows: &Tensor) -> candle_core::Result<Tensor> {
    predictions.contiguous()?.index_select(rows, 0)
}
