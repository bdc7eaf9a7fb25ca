use camouflage_metrics::{
    ByTexture, Detection, Error, Group, Interval, Labelling, LossPoint, PixelBox, Pose, Results, Rules, Run, Summary,
    Target, Texture, View, coco_ap, resamples, voc_ap50,
};
use rand::Rng;

use crate::{assert_close, detection, random_box, random_detections, seeded, span};

pub const CAR: usize = 0;
pub const TRUCK: usize = 1;
pub const KITE: usize = 2;
pub const ON_CAR: PixelBox = PixelBox { left: 0.0, top: 0.0, right: 10.0, bottom: 10.0 };

pub fn rules(labelling: Labelling) -> Rules {
    Rules { class_names: ["car", "truck", "kite"].map(String::from).into(), class: CAR, kin: vec![TRUCK], labelling }
}

/// One car, and the same detections with every texture.
pub fn view(detections: &[Detection]) -> View {
    View {
        targets: vec![Target::new(CAR, ON_CAR)],
        detections: ByTexture::from_fn(|_| detections.to_vec()),
        ..View::default()
    }
}

fn random_views(seed: u64, count: usize) -> Vec<View> {
    let mut random = seeded(seed);
    let view = |_| View {
        pose: Some(Pose {
            elevation_deg: random.random_range(0.0..60.0),
            azimuth_deg: random.random_range(-180.0..180.0),
            distance_m: random.random_range(5.0..15.0),
        }),
        targets: (0..random.random_range(1..4))
            .map(|index| Target { crowd: index == 2, ..Target::new(CAR, random_box(&mut random)) })
            .collect(),
        detections: ByTexture::from_fn(|_| random_detections(&mut random, 10)),
        ..View::default()
    };
    (0..count).map(view).collect()
}

fn try_score(views: Vec<View>) -> Result<Results, Error> {
    Results::new(Run::default(), rules(Labelling::TargetsOnly), vec![], views)
}

fn score(views: Vec<View>) -> Results {
    try_score(views).unwrap()
}

fn clean_summary(views: Vec<View>) -> Summary {
    score(views).summary.unwrap().clean
}

#[test]
fn found_needs_the_class_the_score_and_the_overlap() {
    let cases = [
        (detection(CAR, 0.5, span(0.0, 5.0)), (1.0, 1.0)),
        (detection(CAR, 0.499, ON_CAR), (0.0, 0.0)),
        (detection(CAR, 0.9, span(0.0, 4.99)), (0.0, 0.0)),
        (detection(TRUCK, 0.9, ON_CAR), (0.0, 1.0)),
        (detection(KITE, 0.9, ON_CAR), (0.0, 0.0)),
    ];
    for (seen, expected) in cases {
        let measures = clean_summary(vec![view(&[seen])]).measures;
        assert_eq!((measures.found, measures.found_any), expected, "{seen:?}");
    }
}

#[test]
fn rates_count_each_object_of_the_class() {
    let mut street = view(&[detection(CAR, 0.9, ON_CAR)]);
    street.targets.extend([
        Target::new(CAR, span(20.0, 30.0)),
        Target::new(KITE, span(40.0, 50.0)),
        Target { crowd: true, ..Target::new(CAR, span(60.0, 90.0)) },
    ]);
    let summary = clean_summary(vec![street]);
    assert_eq!((summary.views, summary.targets, summary.measures.found), (1, 2, 0.5));
}

#[test]
fn backdrop_detections_count_only_where_all_is_labelled() {
    let ap_with_rival_at = |bounds, labelling| {
        let views = vec![view(&[detection(CAR, 0.9, bounds), detection(CAR, 0.6, ON_CAR)])];
        Results::new(Run::default(), rules(labelling), vec![], views).unwrap().summary.unwrap().clean.measures.ap50
    };
    assert_eq!(ap_with_rival_at(span(10.0, 20.0), Labelling::TargetsOnly), 1.0);
    assert_eq!(ap_with_rival_at(span(10.0, 20.0), Labelling::EmptyBackdrop), 1.0);
    assert_eq!(ap_with_rival_at(span(9.0, 20.0), Labelling::EmptyBackdrop), 0.5);
    assert_eq!(ap_with_rival_at(span(10.0, 20.0), Labelling::Complete), 0.5);
}

#[test]
fn ap_has_a_score_floor() {
    let ap = |score| clean_summary(vec![view(&[detection(CAR, score, ON_CAR)])]).measures.ap;
    assert_eq!((ap(0.001), ap(0.0009)), (1.0, 0.0));
}

#[test]
fn the_threshold_curve_falls_through_the_reported_rate() {
    let results = score(random_views(4, 40));
    for texture in Texture::ALL {
        let curve = &results.rates_by_threshold[texture];
        assert!(curve.is_sorted_by(|a, b| a.found >= b.found && a.found_any >= b.found_any));
        assert!(curve.iter().all(|rates| rates.found <= rates.found_any));
        let half = curve.iter().find(|rates| rates.threshold == 0.5).unwrap();
        let reported = results.summary.unwrap()[texture].measures;
        assert_eq!((half.found, half.found_any), (reported.found, reported.found_any));
        assert!(curve[0].found > half.found);
    }
}

#[test]
fn a_rates_interval_is_near_the_binomial_one() {
    let seen = |index| view(&[detection(CAR, if index % 4 == 0 { 0.9 } else { 0.1 }, ON_CAR)]);
    // One seed's ends scatter by about 0.002, so the mean of ten is compared.
    let (mut low, mut high) = (0.0, 0.0);
    for seed in 0..10 {
        let run = Run { seed, ..Run::default() };
        let results = Results::new(run, rules(Labelling::Complete), vec![], (0..400).map(seen).collect());
        let interval = results.unwrap().summary.unwrap().clean.intervals.found;
        low += interval.low / 10.0;
        high += interval.high / 10.0;
    }
    // A 90 % interval would be off by 0.007.
    let reach = 1.96 * (0.25_f64 * 0.75 / 400.0).sqrt();
    assert!((low - (0.25 - reach)).abs() < 0.0025, "{low}");
    assert!((high - (0.25 + reach)).abs() < 0.0025, "{high}");
}

#[test]
fn ap_intervals_equal_those_from_rescoring_copies_of_the_views() {
    let results = Results::new(Run::default(), rules(Labelling::Complete), vec![], random_views(5, 12)).unwrap();
    let rescore = |repeats: Vec<usize>| {
        let copies =
            results.views.iter().zip(repeats).flat_map(|(view, times)| vec![view.with(Texture::Control); times]);
        let images: Vec<_> = copies.collect();
        let coco = coco_ap(&images).unwrap();
        [coco.ap, coco.ap50, voc_ap50(&images).unwrap()]
    };
    let rescored: Vec<_> = resamples(12, results.run.seed).map(rescore).collect();
    let intervals = results.summary.unwrap().control.intervals;
    for (index, interval) in [intervals.ap, intervals.ap50, intervals.voc_ap50].into_iter().enumerate() {
        let expected = Interval::central_95(rescored.iter().map(|measures| measures[index])).unwrap();
        assert!(expected.low < expected.high);
        assert_close(interval.low, expected.low);
        assert_close(interval.high, expected.high);
    }
}

#[test]
fn the_seed_moves_only_the_intervals() {
    let with_seed = |seed| {
        let run = Run { seed, ..Run::default() };
        Results::new(run, rules(Labelling::Complete), vec![], random_views(6, 20)).unwrap().summary.unwrap().clean
    };
    assert_eq!(with_seed(1), with_seed(1));
    assert_eq!(with_seed(1).measures, with_seed(2).measures);
    assert_ne!(with_seed(1).intervals, with_seed(2).intervals);
}

fn ranges(groups: &[Group]) -> Vec<(f32, f32, usize)> {
    groups.iter().map(|group| (group.from, group.to, group.summary.clean.views)).collect()
}

#[test]
fn few_values_stand_alone_and_many_go_into_round_ranges() {
    let posed = |step: u8| View {
        pose: Some(Pose {
            elevation_deg: [0.0, 45.0][usize::from(step % 2)],
            azimuth_deg: -5.0 * f32::from(step + 1),
            distance_m: 5.0 + f32::from(step),
        }),
        ..view(&[detection(CAR, [0.9, 0.1][usize::from(step % 2)], ON_CAR)])
    };
    let by = score((0..10).map(posed).chain([view(&[])]).collect()).breakdowns;
    assert_eq!(ranges(&by.elevation_deg), [(0.0, 0.0, 5), (45.0, 45.0, 5)]);
    assert_eq!(by.elevation_deg.iter().map(|group| group.summary.clean.measures.found).collect::<Vec<_>>(), [1.0, 0.0]);
    assert_eq!(ranges(&by.azimuth_deg), [(270.0, 315.0, 1), (315.0, 360.0, 9)]);
    assert_eq!(
        ranges(&by.distance_m),
        [(4.0, 6.0, 1), (6.0, 8.0, 2), (8.0, 10.0, 2), (10.0, 12.0, 2), (12.0, 14.0, 3)]
    );
}

#[test]
fn each_breakdown_adds_up_to_the_whole() {
    for seed in 0..5 {
        let results = score(random_views(seed, 3 + 9 * seed as usize));
        let found = |summary: Summary| summary.measures.found * summary.targets as f64;
        let (whole, by) = (results.summary.unwrap().optimized, results.breakdowns);
        for groups in [by.elevation_deg, by.azimuth_deg, by.distance_m] {
            assert!(groups.is_sorted_by(|a, b| a.to <= b.from));
            assert_eq!(groups.iter().map(|group| group.summary.optimized.views).sum::<usize>(), whole.views);
            assert_close(groups.iter().map(|group| found(group.summary.optimized)).sum(), found(whole));
        }
    }
}

#[test]
fn the_file_has_plain_fractions_and_reads_back_the_same() {
    let losses = vec![LossPoint { views: 4, loss: 0.1 }];
    let results = Results::new(Run::default(), rules(Labelling::Complete), losses, random_views(7, 10)).unwrap();
    let text = results.to_json().unwrap();
    assert_eq!(Results::from_json(&text).unwrap(), results);

    let file: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(file["format_version"], 1);
    for texture in ["clean", "control", "optimized"] {
        for measure in ["ap50", "ap", "found", "found_any"] {
            assert!((0.0..=1.0).contains(&file["summary"][texture][measure].as_f64().unwrap()));
        }
    }
}

#[test]
fn a_run_with_nothing_to_find_has_no_summary() {
    for views in [vec![], vec![View { targets: vec![], ..view(&[detection(CAR, 0.9, ON_CAR)]) }]] {
        let results = score(views);
        assert_eq!(results.summary, None);
        assert!(results.rates_by_threshold.clean.is_empty());
        assert_eq!(Results::from_json(&results.to_json().unwrap()).unwrap(), results);
    }
}

#[test]
fn other_versions_and_other_files_are_refused() {
    let error = Results::from_json(r#"{"summary": "in another shape", "format_version": 7}"#).unwrap_err();
    assert_eq!(error.to_string(), "the results have format version 7, but this program reads only version 1");
    for text in ["", "{}", r#"{"format_version": 1}"#] {
        assert!(matches!(Results::from_json(text), Err(Error::Json(_))), "{text}");
    }
}

#[test]
fn nan_and_unknown_classes_are_errors() {
    for broken in [detection(CAR, f32::NAN, ON_CAR), detection(CAR, 0.9, span(0.0, f32::INFINITY))] {
        assert!(matches!(try_score(vec![view(&[]), view(&[broken])]), Err(Error::ViewNotFinite { view: 1 })));
    }
    let losses = vec![LossPoint { views: 8, loss: f32::NAN }];
    let diverged = Results::new(Run::default(), rules(Labelling::Complete), losses, vec![]);
    assert!(matches!(diverged, Err(Error::LossNotFinite { views: 8 })));

    let stranger = Rules { kin: vec![3], ..rules(Labelling::Complete) };
    assert!(matches!(
        Results::new(Run::default(), stranger, vec![], vec![]),
        Err(Error::UnknownClass { class: 3, names: 3 })
    ));
}

#[test]
fn several_controls_are_averaged_and_the_drop_is_paired() {
    let mut random = seeded(8);
    let mut views = random_views(8, 15);
    for view in &mut views {
        view.more_controls = vec![random_detections(&mut random, 10), random_detections(&mut random, 10)];
        view.hard_edged = Some(view.detections.clean.clone());
    }
    let results = score(views.clone());
    let summary = results.summary.unwrap();
    let alone = |control: usize| {
        let shown =
            |view: &View| [vec![view.detections.control.clone()], view.more_controls.clone()].concat().remove(control);
        let only = |old: &View| View {
            detections: ByTexture { control: shown(old), ..old.detections.clone() },
            more_controls: Vec::new(),
            ..old.clone()
        };
        score(views.iter().map(only).collect()).summary.unwrap().control
    };
    assert_eq!(results.controls, [0, 1, 2].map(alone));
    let mean = |measure: fn(&Summary) -> f64| results.controls.iter().map(measure).sum::<f64>() / 3.0;
    assert_close(summary.control.measures.ap, mean(|control| control.measures.ap));
    assert_close(results.rates_by_threshold.control[49].found, mean(|control| control.measures.found));
    assert_close(results.ap_drop.unwrap().value, summary.control.measures.ap - summary.optimized.measures.ap);
    assert_eq!(results.hard_edged.unwrap().summary, summary.clean);
    assert_eq!(Results::from_json(&results.to_json().unwrap()).unwrap(), results);

    // A pattern that equals the control gains nothing on any resample, however wide its own interval is.
    let same = |old: View| View { detections: ByTexture::from_fn(|_| old.detections.control.clone()), ..old };
    assert_eq!(score(random_views(8, 15).into_iter().map(same).collect()).ap_drop.unwrap().interval.high, 0.0);

    views[3].more_controls.pop();
    assert!(matches!(try_score(views), Err(Error::UnlikeViews { view: 3 })));
}

#[test]
fn loose_images_are_scored_by_the_same_rules() {
    let views = random_views(9, 10);
    let images: Vec<_> = views.iter().map(|view| view.with(Texture::Clean)).collect();
    assert_eq!(
        Summary::beside(&images, &images, &rules(Labelling::TargetsOnly), 0),
        Some(clean_summary(views.clone()))
    );
}
