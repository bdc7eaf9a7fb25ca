use camouflage_metrics::{
    ByOutcome, ByTexture, ClassShare, Detection, Fate, LabelledImage, Labelling, Measures, Outcome, OverSeeds,
    PixelBox, Results, Run, Summary, Target, Texture, View,
};
use rand::Rng;
use serde_json::{Value, json};

use crate::results::{CAR, KITE, ON_CAR, TRUCK, rules, view};
use crate::{assert_close, detection, seeded, span};

const LABELLINGS: [Labelling; 3] = [Labelling::TargetsOnly, Labelling::Complete, Labelling::EmptyBackdrop];

fn score(views: Vec<View>, labelling: Labelling) -> Results {
    Results::new(Run::default(), rules(labelling), vec![], views).unwrap()
}

fn fate(summary: Summary) -> Fate<f64> {
    summary.measures.fate.unwrap()
}

/// Boxes of all sizes, of which many touch no target.
fn scattered_views(seed: u64) -> Vec<View> {
    let mut random = seeded(seed);
    let mut boxes = |most: usize| {
        let count = random.random_range(0..=most);
        let one = |_| {
            let left = 10.0 * f32::from(random.random_range(0..5_u8));
            detection(random.random_range(0..3), random.random(), span(left, left + random.random_range(1.0..25.0)))
        };
        Vec::from_iter((0..count).map(one))
    };
    let view = |_| View {
        targets: boxes(3)
            .into_iter()
            .map(|it| Target { crowd: it.score < 0.1, ..Target::new(CAR, it.bounds) })
            .collect(),
        detections: ByTexture::from_fn(|_| boxes(16)),
        more_controls: vec![boxes(16)],
        ..View::default()
    };
    (0..12).map(view).collect()
}

#[test]
fn a_target_has_the_first_outcome_that_fits() {
    let (kite, half) = (detection(KITE, 0.9, ON_CAR), span(9.5, 10.5));
    type Expected = fn(Detection) -> Outcome;
    let cases: [(_, Expected); 9] = [
        (detection(TRUCK, 0.5, span(0.0, 5.0)), Outcome::Found),
        (detection(CAR, 0.5, span(0.0, 4.99)), Outcome::Partial),
        (detection(TRUCK, 0.6, span(0.0, 100.0)), Outcome::Partial),
        (detection(CAR, 0.6, half), Outcome::Partial),
        (detection(KITE, 0.5, span(0.0, 5.0)), Outcome::Mislabelled),
        (detection(CAR, 0.6, span(0.0, 101.0)), |_| Outcome::Unseen),
        (detection(CAR, 0.6, span(9.5, 10.6)), |_| Outcome::Unseen),
        (detection(CAR, 0.499, ON_CAR), |_| Outcome::Unseen),
        (detection(KITE, 0.9, span(0.0, 4.99)), |_| Outcome::Unseen),
    ];
    let outcomes = |seen: &[Detection]| rules(Labelling::Complete).outcomes(view(seen).with(Texture::Clean));
    for (seen, outcome) in cases {
        assert_eq!(outcomes(&[seen]), [outcome(seen)]);
        let is_related = matches!(outcome(seen), Outcome::Found(_) | Outcome::Partial(_));
        assert_eq!(outcomes(&[seen, kite]), [if is_related { outcome(seen) } else { Outcome::Mislabelled(kite) }]);
    }
}

#[test]
fn a_box_that_finds_one_target_is_no_part_of_its_neighbour() {
    let targets = [ON_CAR, span(6.0, 16.0)].map(|bounds| Target::new(CAR, bounds));
    let outcomes = |seen| rules(Labelling::Complete).outcomes(LabelledImage { targets: &targets, detections: &[seen] });
    let [first, both] = [ON_CAR, span(0.0, 22.0)].map(|bounds| detection(CAR, 0.9, bounds));
    assert_eq!(outcomes(first), [Outcome::Found(first), Outcome::Unseen]);
    assert_eq!(outcomes(both), [Outcome::Partial(both); 2]);
}

#[test]
fn success_counts_only_the_targets_that_were_found_when_clean() {
    let seen = |class, bounds: PixelBox| vec![detection(class, 0.9, bounds)];
    let pair = |(clean, optimized)| View { detections: ByTexture { clean, control: vec![], optimized }, ..view(&[]) };
    let (car, head) = (|| seen(CAR, ON_CAR), || seen(CAR, span(0.0, 2.0)));
    let views = [(car(), car()), (car(), head()), (car(), seen(KITE, ON_CAR)), (car(), vec![]), (head(), vec![])];
    let views = views.map(pair);

    let summary = score(views.to_vec(), Labelling::TargetsOnly).summary.unwrap();
    assert_eq!(Texture::ALL.map(|texture| fate(summary[texture]).success_rate), [0.0, 1.0, 0.5].map(Some));
    assert_eq!(fate(summary.optimized).outcomes, ByOutcome { found: 0.2, partial: 0.2, mislabelled: 0.2, unseen: 0.4 });
    assert_eq!(Vec::from(summary.optimized.taken_for.unwrap()), [ClassShare { class: KITE, share: 0.2 }]);

    let never_found = score(views[4..].to_vec(), Labelling::TargetsOnly).summary.unwrap().optimized;
    assert_eq!((fate(never_found).success_rate, never_found.intervals.fate.unwrap().success_rate), (None, None));
    let photos = Summary::of(&[views[0].with(Texture::Optimized)], &rules(Labelling::Complete), 0);
    assert_eq!(fate(photos.unwrap()).success_rate, None);
}

#[test]
fn false_alarms_need_a_backdrop_without_unlabelled_objects() {
    let (away, crowd, truck) = (span(20.0, 30.0), span(40.0, 50.0), span(60.0, 70.0));
    let alarms = [detection(CAR, 0.5, away), detection(TRUCK, 0.9, away), detection(CAR, 0.9, span(10.0, 11.0))];
    let others =
        [(CAR, 0.499, away), (KITE, 0.9, away), (CAR, 0.9, span(9.9, 30.0)), (CAR, 0.9, crowd), (TRUCK, 0.9, truck)];
    let mut busy = view(&[&alarms[..], &others.map(|(class, score, bounds)| detection(class, score, bounds))].concat());
    busy.targets.extend([Target { crowd: true, ..Target::new(CAR, crowd) }, Target::new(TRUCK, truck)]);
    let mean =
        |labelling| fate(score(vec![busy.clone(), View::default()], labelling).summary.unwrap().clean).false_alarms;
    assert_eq!(LABELLINGS.map(mean), [None, Some(1.5), Some(1.5)]);
}

#[test]
fn the_outcomes_add_up_and_need_no_dropped_detection() {
    let mut shares = Vec::new();
    for (seed, labelling) in (0..).zip(LABELLINGS) {
        let views = scattered_views(seed);
        let results = score(views.clone(), labelling);
        for texture in Texture::ALL {
            let summary = results.summary.unwrap()[texture];
            let outcomes = fate(summary).outcomes;
            shares.push(outcomes.into_array());
            assert_close(outcomes.into_array().iter().sum(), 1.0);
            assert_close(summary.taken_for.unwrap().iter().map(|it| it.share).sum(), outcomes.mislabelled);
            assert_eq!(outcomes.found, summary.measures.found_any);
            assert_eq!(summary.intervals.fate.unwrap().outcomes.found, summary.intervals.found_any);
            for (whole, kept) in views.iter().zip(&results.views) {
                assert_eq!(results.rules.outcomes(whole.with(texture)), results.rules.outcomes(kept.with(texture)));
            }
        }
    }
    assert!((0..4).all(|outcome| shares.iter().any(|shares| shares[outcome] > 0.0)));
}

#[test]
fn an_empty_backdrop_adds_the_false_alarms_and_changes_nothing_else() {
    let mut views = scattered_views(7);
    for View { targets, detections: ByTexture { clean, control, .. }, more_controls, .. } in &mut views {
        // An empty backdrop has no bystanders, but it may have false alarms.
        let (rules, all) = (rules(Labelling::TargetsOnly), &*targets);
        for found in more_controls.iter_mut().chain([control]) {
            found.retain(|it| !rules.is_ranked(it, all) || !rules.is_bystander(it, all, clean));
        }
    }
    let [targets_only, complete, empty] = LABELLINGS.map(|it| score(views.clone(), it).summary.unwrap().control);
    assert_eq!(fate(empty), fate(complete));
    assert!(fate(empty).false_alarms > Some(0.0) && complete.measures.ap < empty.measures.ap);
    let without = Some(Fate { false_alarms: None, ..fate(empty) });
    assert_eq!(Measures { fate: without, ..empty.measures }, targets_only.measures);
    assert_eq!(empty.intervals.ap, targets_only.intervals.ap);
}

#[test]
fn a_study_has_the_success_rate_of_a_run() {
    let results = score(scattered_views(8), Labelling::EmptyBackdrop);
    let images = |texture| Vec::from_iter(results.views.iter().map(|view| view.with(texture)));
    let success = |clean: &[LabelledImage]| {
        let seeds = OverSeeds::beside(vec![images(Texture::Optimized); 2], clean, &results.rules, 0).unwrap();
        seeds.estimate(|all| all.fate?.success_rate).map(|it| (it.mean, it.interval.unwrap()))
    };
    let run = results.summary.unwrap().optimized;
    assert_eq!(success(&images(Texture::Clean)), fate(run).success_rate.zip(run.intervals.fate.unwrap().success_rate));
    assert_eq!(success(&[]), None);
}

#[test]
fn the_file_has_null_for_no_value_and_an_older_one_gains_no_measure() {
    let results = score(vec![view(&[detection(KITE, 0.9, ON_CAR)])], Labelling::TargetsOnly);
    let mut file: Value = serde_json::from_str(&results.to_json().unwrap()).unwrap();
    assert_eq!(file["notes"], json!([]));
    let summary = file["summary"]["optimized"].as_object_mut().unwrap();
    let outcomes = json!({"found": 0.0, "partial": 0.0, "mislabelled": 1.0, "unseen": 0.0});
    let taken_for = json!([{"class": KITE, "share": 1.0}]);
    let added = [
        ("outcomes", outcomes),
        ("success_rate", json!(null)),
        ("false_alarms", json!(null)),
        ("taken_for", taken_for),
    ];
    for (key, value) in added {
        assert_eq!(summary.remove(key), Some(value));
        summary["intervals"].as_object_mut().unwrap().remove(key);
    }
    let older = Results::from_json(&file.to_string()).unwrap();
    assert_eq!(older.summary.unwrap().optimized.measures.fate, None);
    assert_eq!(serde_json::from_str::<Value>(&older.to_json().unwrap()).unwrap(), file);
}

#[test]
fn a_bystander_does_not_turn_a_slightly_lower_score_into_a_fall_of_ap() {
    let ap = |other: PixelBox, is_there_when_clean: bool, labelling| {
        let seen = |score| vec![detection(CAR, score, span(0.0, 10.0)), detection(CAR, 0.98, other)];
        let clean = seen(0.99)[..1 + usize::from(is_there_when_clean)].to_vec();
        let detections = ByTexture { control: clean.clone(), clean, optimized: seen(0.97) };
        let view = View { targets: vec![Target::new(CAR, span(0.0, 10.0))], detections, ..View::default() };
        score(vec![view], labelling).summary.unwrap().optimized.measures.ap
    };
    let (grazing, overlapping) = (span(9.5, 20.0), span(6.0, 18.0));
    assert_eq!([ap(grazing, false, Labelling::TargetsOnly), ap(overlapping, true, Labelling::TargetsOnly)], [1.0; 2]);
    // A box that the paint brought about still counts, and so does any where all objects are known.
    assert_eq!(ap(overlapping, false, Labelling::TargetsOnly), 0.5);
    assert_eq!([Labelling::Complete, Labelling::EmptyBackdrop].map(|it| ap(grazing, true, it)), [0.5; 2]);
}
