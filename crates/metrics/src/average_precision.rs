//! Average precision by the COCO and VOC protocols.

use std::collections::BTreeMap;

use crate::matching::Claim;
use crate::ranking::{ClassInImage, Matching, Ranking, Step};
use crate::{Detection, Target};

pub(crate) const COCO: Matching = Matching {
    claim: Claim::BestFree,
    // NumPy's `linspace(0.5, 0.95, 10)`, whose ninth value falls just short of 0.9.
    min_ious: &[0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9_f64.next_down(), 0.95],
    max_detections: 100,
};

pub(crate) const VOC: Matching = Matching { claim: Claim::BestOnly, min_ious: &[0.5], max_detections: usize::MAX };

/// One image's labels, and what a detector reported for it.
#[derive(Clone, Copy, Debug)]
pub struct LabelledImage<'a> {
    /// The labelled objects and crowd regions.
    pub targets: &'a [Target],
    /// The detections, in any order.
    pub detections: &'a [Detection],
}

impl LabelledImage<'_> {
    /// The contents by class, marked as those of image number `image`.
    pub(crate) fn by_class(self, image: usize) -> BTreeMap<usize, ClassInImage> {
        let mut classes = BTreeMap::new();
        let empty = || ClassInImage { image, ..ClassInImage::default() };
        for &target in self.targets {
            classes.entry(target.class).or_insert_with(empty).targets.push(target);
        }
        for &detection in self.detections {
            classes.entry(detection.class).or_insert_with(empty).detections.push(detection);
        }
        classes
    }
}

/// COCO's two headline figures, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CocoAp {
    /// AP@\[.5:.95\]: the mean over ten IoU thresholds.
    pub ap: f64,
    /// AP@0.5.
    pub ap50: f64,
}

/// COCO box AP as pycocotools computes it: objects of all sizes, the 100 best detections of each class
/// in each image, 101 recall levels, and the mean over the classes that have an object.
///
/// Equal scores rank in the order of `images`; pycocotools orders images by id.
/// Returns `None` if no image holds an object.
pub fn coco_ap(images: &[LabelledImage]) -> Option<CocoAp> {
    let once = vec![1; images.len()];
    let classes: Vec<_> = rank_classes(images, &COCO).filter_map(|class| class_coco_ap(&class, &once)).collect();
    Some(CocoAp {
        ap: mean(classes.iter().map(|class| class.ap))?,
        ap50: mean(classes.iter().map(|class| class.ap50))?,
    })
}

/// PASCAL VOC AP@0.5 in its form since 2010, the whole area under the interpolated curve, as the mean
/// over the classes that have an object.
///
/// Boxes are continuous, without the VOC kit's extra pixel, and crowd regions excuse detections as in COCO.
/// Returns `None` if no image holds an object.
pub fn voc_ap50(images: &[LabelledImage]) -> Option<f64> {
    let once = vec![1; images.len()];
    mean(rank_classes(images, &VOC).filter_map(|class| class_voc_ap50(&class, &once)))
}

fn rank_classes(images: &[LabelledImage], matching: &Matching) -> impl Iterator<Item = Ranking> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for (index, image) in images.iter().enumerate() {
        for (class, contents) in image.by_class(index) {
            classes.entry(class).or_default().push(contents);
        }
    }
    classes.into_values().map(|images| Ranking::new(images, matching))
}

/// `ranking` must follow [`COCO`].
pub(crate) fn class_coco_ap(ranking: &Ranking, repeats: &[usize]) -> Option<CocoAp> {
    let by_iou: Vec<f64> = ranking.curves(repeats)?.iter().map(|curve| mean_at_101_recalls(curve)).collect();
    Some(CocoAp { ap50: by_iou[0], ap: mean(by_iou.into_iter())? })
}

/// `ranking` must follow [`VOC`].
pub(crate) fn class_voc_ap50(ranking: &Ranking, repeats: &[usize]) -> Option<f64> {
    let (mut area, mut recall) = (0.0, 0.0);
    for step in &ranking.curves(repeats)?[0] {
        area += (step.recall - recall) * step.precision;
        recall = step.recall;
    }
    Some(area)
}

fn mean_at_101_recalls(curve: &[Step]) -> f64 {
    let precision_at = |level: u8| {
        // A product, as in NumPy's `linspace`: dividing by 100 rounds ten of the levels differently.
        let recall = f64::from(level) * 0.01;
        curve.get(curve.partition_point(|step| step.recall < recall)).map_or(0.0, |step| step.precision)
    };
    (0..=100).map(precision_at).sum::<f64>() / 101.0
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
