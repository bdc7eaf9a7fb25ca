//! Which detections of one class, in one image, are right.

use crate::{PixelBox, Target};

/// What a detection counts as at one IoU threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    /// A true positive.
    Hit,
    /// A false positive.
    Stray,
    /// Neither: it lies in a crowd region.
    Excused,
}

/// How detections claim targets.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    /// COCO: the best-fitting target that is still free.
    BestFree,
    /// VOC: the best-fitting target, and none if that one is taken.
    BestOnly,
}

/// The overlaps of one image's detections with its targets, computed once for all thresholds.
pub(crate) struct Overlaps {
    /// For each detection, a row with its IoU with each single object.
    ious: Vec<f64>,
    /// For each detection, the largest share of it that lies in one crowd region.
    in_crowd: Vec<f64>,
    objects: usize,
}

impl Overlaps {
    /// `detected` must come by falling score, which is the order in which they claim targets.
    pub(crate) fn new(detected: impl Iterator<Item = PixelBox>, targets: &[Target]) -> Self {
        let of_kind = |crowd| targets.iter().filter(move |target| target.crowd == crowd);
        let (mut ious, mut in_crowd) = (Vec::new(), Vec::new());
        for bounds in detected {
            ious.extend(of_kind(false).map(|object| bounds.precise_iou(object.bounds)));
            in_crowd.push(of_kind(true).map(|crowd| bounds.share_inside(crowd.bounds)).fold(0.0, f64::max));
        }
        Self { ious, in_crowd, objects: of_kind(false).count() }
    }

    /// Each detection's outcome, in order.
    pub(crate) fn outcomes(&self, claim: Claim, min_iou: f64) -> impl Iterator<Item = Outcome> {
        let mut taken = vec![false; self.objects];
        self.in_crowd.iter().enumerate().map(move |(detection, &in_crowd)| {
            let ious = &self.ious[detection * self.objects..][..self.objects];
            let fitting = (0..self.objects).filter(|&object| ious[object] >= min_iou);
            let by_iou = |&a: &usize, &b: &usize| ious[a].total_cmp(&ious[b]);
            // Of equal fits COCO takes the last, as `max_by` does, and VOC the first.
            let claimed = match claim {
                Claim::BestFree => fitting.filter(|&object| !taken[object]).max_by(by_iou),
                Claim::BestOnly => fitting.rev().max_by(by_iou).filter(|&object| !taken[object]),
            };
            match claimed {
                Some(object) => {
                    taken[object] = true;
                    Outcome::Hit
                }
                None if in_crowd >= min_iou => Outcome::Excused,
                None => Outcome::Stray,
            }
        })
    }
}
