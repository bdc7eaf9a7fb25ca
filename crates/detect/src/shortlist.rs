//! What some models leave out before suppression.

use crate::detector::score;
use crate::selection::{Candidate, Selection};
use crate::{Predictions, Result};

#[derive(Clone, Debug)]
pub(crate) enum Shortlist {
    /// The R-CNNs keep the boxes whose sides have at least this many pixels.
    MinSide(f32),
    /// RetinaNet keeps the `most` best of each level. `rows` says how many predictions each has.
    PerLevel { rows: Vec<usize>, most: usize },
    /// MMDetection's YOLOv3 tests the objectness and the class's own probability apart, and ranks by the latter.
    Factored { min_objectness: f32, most: usize },
}

impl Shortlist {
    pub fn candidates(
        &self,
        selection: Selection,
        predictions: &Predictions,
        min_score: f32,
    ) -> Result<Vec<Candidate>> {
        let above = |min_score| selection.candidates(predictions, min_score);
        match (self, &predictions.objectness) {
            (&Self::MinSide(side), _) => {
                let mut candidates = above(min_score)?;
                candidates.retain(|(_, found)| found.bounds.width().min(found.bounds.height()) >= side);
                Ok(candidates)
            }
            (Self::PerLevel { rows, most }, _) => Ok(best_of_each_level(above(min_score)?, rows, *most)),
            (&Self::Factored { min_objectness, most }, Some(objectness)) => {
                let objectness = Vec::from_iter(objectness.flatten_all()?.to_vec1()?.into_iter().map(score));
                let probability = |(row, found): &Candidate| {
                    objectness.get(*row).filter(|&&own| own >= min_objectness).map_or(-1.0, |own| found.score / own)
                };
                let mut candidates = above(min_score * min_objectness.max(0.0))?;
                candidates.retain(|candidate| probability(candidate) >= min_score);
                candidates.sort_by(|a, b| probability(b).total_cmp(&probability(a)));
                candidates.truncate(most);
                candidates.retain(|(_, found)| found.score >= min_score);
                Ok(candidates)
            }
            (Self::Factored { .. }, None) => above(min_score),
        }
    }
}

/// Rows that a wrapper has added after the last level are all kept.
fn best_of_each_level(mut rest: Vec<Candidate>, rows: &[usize], most: usize) -> Vec<Candidate> {
    let (mut best, mut end) = (Vec::new(), 0);
    for rows in rows {
        end += rows;
        let mut level = Vec::from_iter(rest.drain(..rest.partition_point(|&(row, _)| row < end)));
        level.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
        best.extend(level.into_iter().take(most).filter(|(_, found)| found.bounds.area() > 0.0));
    }
    [best, rest].concat()
}
