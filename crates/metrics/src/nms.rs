//! Non-maximum suppression.

use crate::{Detection, PixelBox};

/// Greedy suppression within each class, as torchvision's `batched_nms` does it.
///
/// A detection is dropped when a kept one of its class with a higher score overlaps it by more than
/// `max_iou`. The rest come back by falling score; equal scores keep their order.
pub fn non_maximum_suppression(detections: Vec<Detection>, max_iou: f32) -> Vec<Detection> {
    suppress_by(detections, |bounds, better| bounds.iou(better) > max_iou)
}

/// [`non_maximum_suppression`] with another test of whether a box `repeats` a better one.
pub fn suppress_by(mut detections: Vec<Detection>, repeats: impl Fn(PixelBox, PixelBox) -> bool) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept_by_class = std::collections::HashMap::<_, Vec<_>>::new();
    detections.retain(|detection| {
        let kept = kept_by_class.entry(detection.class).or_default();
        let suppressed = kept.iter().any(|&better| repeats(detection.bounds, better));
        if !suppressed {
            kept.push(detection.bounds);
        }
        !suppressed
    });
    detections
}
