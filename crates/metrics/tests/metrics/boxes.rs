use camouflage_metrics::{PixelBox, non_maximum_suppression};

use crate::{detection, random_box, random_detections, seeded, span};

#[test]
fn coco_boxes_are_corner_and_size() {
    let bounds = PixelBox::from_coco([1.0, 2.0, 30.0, 40.0]);
    assert_eq!(bounds, PixelBox { left: 1.0, top: 2.0, right: 31.0, bottom: 42.0 });
    assert_eq!(bounds.to_coco(), [1.0, 2.0, 30.0, 40.0]);
    assert_eq!(bounds.area(), 1200.0);
}

#[test]
fn touching_empty_and_crossed_boxes_do_not_overlap() {
    assert_eq!(span(0.0, 10.0).iou(span(5.0, 20.0)), 0.25);
    assert_eq!(span(0.0, 10.0).iou(span(10.0, 20.0)), 0.0);
    assert_eq!(span(3.0, 3.0).iou(span(3.0, 3.0)), 0.0);
    let crossed = PixelBox { left: 8.0, top: 8.0, right: 2.0, bottom: 2.0 };
    assert_eq!((crossed.area(), crossed.iou(span(0.0, 10.0))), (0.0, 0.0));
}

#[test]
fn iou_is_symmetric_and_bounded_by_the_ratio_of_areas() {
    let mut random = seeded(1);
    for _ in 0..500 {
        let (a, b) = (random_box(&mut random), random_box(&mut random));
        assert_eq!(a.iou(b), b.iou(a));
        assert_eq!(a.iou(a), 1.0);
        assert!(a.iou(b) <= a.area().min(b.area()) / a.area().max(b.area()) + 1e-6);
    }
}

#[test]
fn only_kept_boxes_of_the_same_class_suppress() {
    let best = detection(0, 0.9, span(0.0, 10.0));
    let suppressed = detection(0, 0.8, span(2.0, 12.0));
    let next_to_suppressed = detection(0, 0.7, span(4.0, 14.0));
    let other_class = detection(1, 0.6, span(0.0, 10.0));
    let exactly_at_limit = detection(0, 0.5, span(0.0, 5.0));
    let all = vec![exactly_at_limit, other_class, suppressed, best, next_to_suppressed];
    assert_eq!(non_maximum_suppression(all, 0.5), [best, next_to_suppressed, other_class, exactly_at_limit]);
}

#[test]
fn a_detection_is_kept_exactly_when_no_better_kept_one_overlaps_it() {
    let mut random = seeded(2);
    for _ in 0..100 {
        let all = random_detections(&mut random, 40);
        let kept = non_maximum_suppression(all.clone(), 0.45);
        assert!(kept.is_sorted_by(|a, b| a.score >= b.score));
        for one in &all {
            let mut better = kept.iter().filter(|other| other.class == one.class && other.score > one.score);
            assert_eq!(kept.contains(one), !better.any(|other| other.bounds.iou(one.bounds) > 0.45));
        }
    }
}
