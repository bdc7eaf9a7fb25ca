//! One class's detections over many images, ranked by score, and the precision along that ranking.
//!
//! Matching and sorting happen once. A bootstrap resample then only changes how often each image counts.

use crate::matching::{Claim, Outcome, Overlaps};
use crate::{Detection, Target};

/// A protocol's rules for building a [`Ranking`].
pub(crate) struct Matching<'a> {
    pub claim: Claim,
    pub min_ious: &'a [f64],
    /// Only this many of an image's highest scores count.
    pub max_detections: usize,
}

/// What one image holds of one class.
#[derive(Default)]
pub(crate) struct ClassInImage {
    pub image: usize,
    pub targets: Vec<Target>,
    pub detections: Vec<Detection>,
}

pub(crate) struct Ranking {
    /// The image of each detection, by falling score.
    image_by_rank: Vec<usize>,
    /// For each IoU threshold, the ranks that are not strays, in order. Strays are most, and need only be counted.
    matched: Vec<Vec<(usize, Outcome)>>,
    /// The image of each object that should be found.
    image_by_object: Vec<usize>,
}

/// A step of the precision-recall curve.
pub(crate) struct Step {
    pub recall: f64,
    /// The best precision at this recall or any higher one.
    pub precision: f64,
}

impl Ranking {
    pub(crate) fn new(images: impl IntoIterator<Item = ClassInImage>, matching: &Matching) -> Self {
        let mut scored = Vec::new();
        let mut outcomes = vec![Vec::new(); matching.min_ious.len()];
        let mut image_by_object = Vec::new();
        for ClassInImage { image, targets, mut detections } in images {
            detections.sort_by(|a, b| b.score.total_cmp(&a.score));
            detections.truncate(matching.max_detections);
            let overlaps = Overlaps::new(detections.iter().map(|detection| detection.bounds), &targets);
            for (outcomes, &min_iou) in outcomes.iter_mut().zip(matching.min_ious) {
                outcomes.extend(overlaps.outcomes(matching.claim, min_iou));
            }
            scored.extend(detections.iter().map(|detection| (detection.score, image)));
            image_by_object.extend(targets.iter().filter(|target| !target.crowd).map(|_| image));
        }

        // The sort is stable: equal scores stay in image order, as in pycocotools.
        let mut order: Vec<usize> = (0..scored.len()).collect();
        order.sort_by(|&a, &b| scored[b].0.total_cmp(&scored[a].0));
        let matched = |outcomes: &Vec<Outcome>| {
            let ranked = order.iter().map(|&index| outcomes[index]).enumerate();
            ranked.filter(|&(_, outcome)| outcome != Outcome::Stray).collect()
        };
        Self {
            image_by_rank: order.iter().map(|&index| scored[index].1).collect(),
            matched: outcomes.iter().map(matched).collect(),
            image_by_object,
        }
    }

    /// The curve at each IoU threshold, where image `i` counts `repeats[i]` times.
    /// `None` if there is nothing to find.
    pub(crate) fn curves(&self, repeats: &[usize]) -> Option<Vec<Vec<Step>>> {
        let objects: usize = self.image_by_object.iter().map(|&image| repeats[image]).sum();
        if objects == 0 {
            return None;
        }
        let mut total = 0;
        let mut count = |&image: &usize| {
            total += repeats[image];
            total
        };
        let detections_through_rank: Vec<usize> = self.image_by_rank.iter().map(&mut count).collect();

        let curve = |matched: &Vec<(usize, Outcome)>| {
            let (mut hits, mut excused) = (0, 0);
            let mut steps = Vec::new();
            for &(rank, outcome) in matched {
                let repeats = repeats[self.image_by_rank[rank]];
                if outcome == Outcome::Excused {
                    excused += repeats;
                } else if repeats > 0 {
                    hits += repeats;
                    steps.push(Step {
                        recall: hits as f64 / objects as f64,
                        precision: hits as f64 / (detections_through_rank[rank] - excused) as f64,
                    });
                }
            }
            let mut best = 0.0;
            for step in steps.iter_mut().rev() {
                best = step.precision.max(best);
                step.precision = best;
            }
            steps
        };
        Some(self.matched.iter().map(curve).collect())
    }
}
