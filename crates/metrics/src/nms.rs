//! Non-maximum suppression.

use crate::Detection;

/// Greedy suppression within each class, as torchvision's `batched_nms` does it.
///
/// A detection is dropped when a kept one of its class with a higher score overlaps it by more than
/// `max_iou`. The rest come back by falling score; equal scores keep their order.
pub fn non_maximum_suppression(mut detections: Vec<Detection>, max_iou: f32) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept_by_class = std::collections::HashMap::<_, Vec<_>>::new();
    detections.retain(|detection| {
        let kept = kept_by_class.entry(detection.class).or_default();
        let suppressed = kept.iter().any(|&better| detection.bounds.iou(better) > max_iou);
        if !suppressed {
            kept.push(detection.bounds);
        }
        !suppressed
    });
    detections
}
