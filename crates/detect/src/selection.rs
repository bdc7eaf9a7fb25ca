//! From raw predictions to the detections that a model reports.

use camouflage_metrics::{Detection, PixelBox, suppress_by};
use candle_core::{Device, Storage, Tensor};

use crate::detector::score;
use crate::shortlist::Shortlist;
use crate::{Predictions, Result};

/// Suppression takes time by the square of its candidates, so the weakest beyond these are dropped.
const MOST_CANDIDATES: usize = 30_000;

/// What may become a detection, and the prediction that it is from.
pub(crate) type Candidate = (usize, Detection);

/// How one image's predictions become detections.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub selection: Selection,
    pub shortlist: Option<Shortlist>,
    /// The rows and columns.
    pub image_size: Option<[usize; 2]>,
}

impl Rule {
    /// The highest score comes first.
    pub fn apply(&self, predictions: &Predictions, min_score: f32) -> Result<Vec<Detection>> {
        let candidates = match &self.shortlist {
            Some(shortlist) => shortlist.candidates(self.selection, predictions, min_score)?,
            None => self.selection.candidates(predictions, min_score)?,
        };
        Ok(self.selection.suppress(candidates, self.image_size))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Selection {
    /// Whether a prediction may be reported for several classes, or only for its best.
    pub every_class: bool,
    /// Suppresses, within each class, what overlaps a better detection by more than this IoU.
    pub max_iou: Option<f32>,
    /// With it, that IoU is first lowered by this power of the boxes' [`separation`] (Zheng et al. 2020).
    pub distance_power: Option<f32>,
    pub most: usize,
    /// Whether boxes are cut to the image, after suppression.
    pub clipped: bool,
}

impl Selection {
    /// Each prediction's best class, as it is.
    pub const PLAIN: Self =
        Self { every_class: false, max_iou: None, distance_power: None, most: usize::MAX, clipped: false };

    /// What scores at least `min_score`, in the order of the predictions.
    pub fn candidates(self, predictions: &Predictions, min_score: f32) -> Result<Vec<Candidate>> {
        let (rows, classes) = predictions.log_odds.dims2()?;
        let log_odds = predictions.log_odds.detach().to_device(&Device::Cpu)?.contiguous()?;
        let (storage, layout) = log_odds.storage_and_layout();
        let Storage::Cpu(storage) = &*storage else { unreachable!("it has just been moved there") };
        // Read in place: a YOLO has millions, and a copy would take as long as this search.
        let log_odds = &storage.as_slice::<f32>()?[layout.start_offset()..][..rows * classes];
        let boxes = predictions.pixel_boxes()?;
        let class_boxes = predictions.class_boxes.as_ref().map(pixel_boxes).transpose()?;
        // A little low, so that the exact test on the score decides.
        let floor = (min_score / (1.0 - min_score)).ln().min(16.0) - 0.01;

        let mut candidates = Vec::new();
        let reported = log_odds.chunks_exact(classes.max(1)).zip(boxes).take(predictions.reported.unwrap_or(rows));
        // Without a branch for each class, the test vectorises.
        let has_any = |log_odds: &[f32]| log_odds.iter().fold(false, |any, &value| any | (value >= floor));
        for (row, (log_odds, bounds)) in reported.enumerate().filter(|(_, (log_odds, _))| has_any(log_odds)) {
            let above = log_odds.iter().enumerate().filter(|&(_, &value)| value >= floor);
            let found = above.map(|(class, &value)| {
                let own = class_boxes.as_ref().and_then(|boxes| boxes.get(row * classes + class));
                Detection { class, score: score(value), bounds: own.copied().unwrap_or(bounds) }
            });
            let found = found.filter(|detection| detection.score >= min_score).map(|detection| (row, detection));
            match self.every_class {
                true => candidates.extend(found),
                false => candidates.extend(found.min_by(|(_, a), (_, b)| b.score.total_cmp(&a.score))),
            }
        }
        Ok(candidates)
    }

    fn suppress(self, candidates: Vec<Candidate>, image_size: Option<[usize; 2]>) -> Vec<Detection> {
        let mut detections: Vec<_> = candidates.into_iter().map(|(_, detection)| detection).collect();
        detections.sort_by(|a, b| b.score.total_cmp(&a.score));
        if let Some(max_iou) = self.max_iou {
            detections.truncate(MOST_CANDIDATES);
            let penalty = |a, b| self.distance_power.map_or(0.0, |power| separation(a, b).powf(power));
            detections = suppress_by(detections, |a, b| {
                let iou = a.iou(b);
                iou > max_iou && iou - penalty(a, b) > max_iou
            });
        }
        detections.truncate(self.most);
        if let (true, Some([rows, columns])) = (self.clipped, image_size) {
            let (x, y) = (|x: f32| x.clamp(0.0, columns as f32), |y: f32| y.clamp(0.0, rows as f32));
            for Detection { bounds, .. } in &mut detections {
                *bounds = PixelBox {
                    left: x(bounds.left),
                    top: y(bounds.top),
                    right: x(bounds.right),
                    bottom: y(bounds.bottom),
                };
            }
        }
        detections
    }
}

/// The squared distance between two boxes' centres, over the squared diagonal of the box around both.
fn separation(a: PixelBox, b: PixelBox) -> f32 {
    let distance = (a.left + a.right - b.left - b.right).hypot(a.top + a.bottom - b.top - b.bottom) / 2.0;
    let diagonal = (a.right.max(b.right) - a.left.min(b.left)).hypot(a.bottom.max(b.bottom) - a.top.min(b.top));
    (distance / diagonal).powi(2)
}

/// The boxes of a tensor whose last axis holds their corners.
pub(crate) fn pixel_boxes(corners: &Tensor) -> Result<Vec<PixelBox>> {
    let corners = corners.detach().flatten_all()?.to_vec1::<f32>()?;
    let (boxes, _) = corners.as_chunks();
    Ok(boxes.iter().map(|&[left, top, right, bottom]| PixelBox { left, top, right, bottom }).collect())
}
