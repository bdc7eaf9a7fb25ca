use camouflage_metrics::{Detection, LabelledImage, Target, coco_ap, voc_ap50};
use rand::seq::SliceRandom;

use crate::{assert_close, detection, random_box, random_detections, seeded, span};

/// COCO AP, COCO AP@0.5 and VOC AP@0.5 of one image.
fn scores(targets: &[Target], detections: &[Detection]) -> [f64; 3] {
    let images = [LabelledImage { targets, detections }];
    let coco = coco_ap(&images).unwrap();
    [coco.ap, coco.ap50, voc_ap50(&images).unwrap()]
}

#[test]
fn voc_takes_the_area_and_coco_samples_101_recalls() {
    let places = [span(0.0, 10.0), span(20.0, 30.0), span(40.0, 50.0)];
    let stray = span(80.0, 90.0);
    let ranked = [(0.9, places[0]), (0.8, stray), (0.7, places[1])];
    let [_, coco, voc] =
        scores(&places.map(|at| Target::new(0, at)), &ranked.map(|(score, at)| detection(0, score, at)));
    // Precision is 1 up to a recall of 1/3, then 2/3 up to a recall of 2/3.
    assert_close(voc, 1.0 / 3.0 + 2.0 / 9.0);
    assert_close(coco, (34.0 + 33.0 * 2.0 / 3.0) / 101.0);
}

#[test]
fn an_iou_on_a_threshold_passes_it() {
    let targets = [Target::new(0, span(0.0, 100.0))];
    for passed in 1..=10_u8 {
        let fit = span(0.0, 45.0 + 5.0 * f32::from(passed));
        assert_close(scores(&targets, &[detection(0, 0.9, fit)])[0], f64::from(passed) / 10.0);
    }
    assert_eq!(scores(&targets, &[detection(0, 0.9, span(0.0, 49.9))]), [0.0; 3]);
}

#[test]
fn coco_falls_back_on_a_free_target_and_voc_does_not() {
    let targets = [span(0.0, 10.0), span(2.0, 12.0)].map(|at| Target::new(0, at));
    let [_, coco, voc] = scores(&targets, &[0.9, 0.8].map(|score| detection(0, score, span(0.0, 10.0))));
    assert_eq!((coco, voc), (1.0, 0.5));
}

#[test]
fn a_crowd_excuses_any_number_of_detections_inside_it() {
    let object = Target::new(0, span(0.0, 10.0));
    let crowd = Target { crowd: true, ..Target::new(0, span(20.0, 200.0)) };
    let detections =
        [detection(0, 0.9, span(30.0, 40.0)), detection(0, 0.8, span(50.0, 60.0)), detection(0, 0.7, object.bounds)];
    assert_eq!(scores(&[object, crowd], &detections), [1.0; 3]);
    assert_close(scores(&[object], &detections)[1], 1.0 / 3.0);
}

#[test]
fn coco_counts_100_detections_of_each_class() {
    let object = Target::new(0, span(0.0, 10.0));
    let behind = |class, strays| {
        let mut detections = vec![detection(class, 0.9, span(50.0, 60.0)); strays];
        detections.push(detection(0, 0.1, object.bounds));
        scores(&[object], &detections)
    };
    assert_close(behind(0, 99)[1], 0.01);
    assert_close(behind(0, 100)[1], 0.0);
    assert_close(behind(0, 100)[2], 1.0 / 101.0);
    assert_close(behind(1, 100)[1], 1.0);
}

#[test]
fn the_mean_is_over_classes_that_have_an_object() {
    let at = span(0.0, 10.0);
    let detections = [detection(0, 0.9, at), detection(2, 0.9, at)];
    assert_eq!(scores(&[Target::new(0, at), Target::new(1, at)], &detections), [0.5; 3]);

    let unlabelled = [LabelledImage { targets: &[], detections: &detections }];
    assert_eq!((coco_ap(&unlabelled), voc_ap50(&unlabelled), coco_ap(&[])), (None, None, None));
}

#[test]
fn only_the_ranking_matters_and_a_stray_never_helps() {
    let mut random = seeded(3);
    for _ in 0..200 {
        let targets = [0, 0, 0, 1].map(|class| Target::new(class, random_box(&mut random)));
        let mut detections = random_detections(&mut random, 30);
        let before = scores(&targets, &detections);
        assert!(before[0] <= before[1] + 1e-12);

        detections.shuffle(&mut random);
        detections.iter_mut().for_each(|detection| detection.score /= 2.0);
        assert_eq!(scores(&targets, &detections), before);

        detections.push(detection(0, 0.25, span(500.0, 510.0)));
        assert!(scores(&targets, &detections).iter().zip(before).all(|(&after, before)| after <= before));
    }
}
