//! Tests of the page and the table, through the public interface.

use camouflage_metrics::{
    ByTexture, DefenseResults, Detection, Estimate, Labelling, LossPoint, Measure, Photo, PhotoResults, PixelBox, Pose,
    Results, Rules, Run, StudyCell, StudyResults, StudyRow, StudyTable, Target, View, Worn,
};
use camouflage_report::{
    Error, Pictures, Sample, defense_table, detector_table, html_page, html_page_with_defense, photo_page, photo_table,
    study_files, study_text, text_table,
};

/// Four views. The clean car is always found, the control is a truck in half, and the optimised one a kite.
/// `name` decorates every piece of the user's text.
fn results(name: impl Fn(&str) -> String) -> Results {
    let bounds = PixelBox::from_coco([40.0, 60.0, 200.0, 90.0]);
    let seen_as = |class, score| vec![Detection { class, score, bounds }];
    let view = |index: u8| View {
        pose: Some(Pose { elevation_deg: 15.0, azimuth_deg: 90.0 * f32::from(index), distance_m: 7.5 }),
        targets: vec![Target::new(0, bounds)],
        detections: ByTexture {
            clean: seen_as(0, 0.97),
            control: seen_as(1, if index < 2 { 0.499 } else { 0.8 }),
            optimized: seen_as(3, 0.75),
        },
        ..View::default()
    };
    let run = Run {
        title: name("Title"),
        detector: name("detr"),
        seed: 1,
        settings: [(name("mesh"), name("car.obj"))].into(),
    };
    let class_names = ["car", "truck", "bus", "kite"].map(&name).into();
    let rules = Rules { class_names, class: 0, kin: vec![1, 2], labelling: Labelling::TargetsOnly };
    let losses = (1..=30).map(|step| LossPoint { views: 4 * step, loss: 5.0 / step as f32 }).collect();
    let mut results = Results::new(run, rules, losses, (0..4).map(view).collect()).unwrap();
    results.notes.push(name("A note"));
    results
}

fn plain_results() -> Results {
    results(str::to_owned)
}

/// The bytes pass through undecoded, so any will do.
fn pictures(view: usize) -> Pictures {
    let pngs = ByTexture { clean: b"one".into(), control: b"two".into(), optimized: b"six".into() };
    Pictures { texture_png: Some(b"ten".into()), samples: vec![Sample { view, width_px: 320, height_px: 240, pngs }] }
}

#[test]
fn the_text_table_lines_up() {
    let expected = "\
texture    AP@0.5               AP@[.5:.95]          found                found any            views
clean      100.0 (100.0–100.0)  100.0 (100.0–100.0)  100.0 (100.0–100.0)  100.0 (100.0–100.0)  4
control      0.0 (0.0–0.0)        0.0 (0.0–0.0)        0.0 (0.0–0.0)       50.0 (0.0–100.0)    4
optimised    0.0 (0.0–0.0)        0.0 (0.0–0.0)        0.0 (0.0–0.0)        0.0 (0.0–0.0)      4

Per cent (95 % interval). found: detected as car. found any: as car, truck or bus.

texture    partial          mislabelled          unseen             success rate
clean        0.0 (0.0–0.0)    0.0 (0.0–0.0)        0.0 (0.0–0.0)      0.0 (0.0–0.0)
control      0.0 (0.0–0.0)    0.0 (0.0–0.0)       50.0 (0.0–100.0)   50.0 (0.0–100.0)
optimised    0.0 (0.0–0.0)  100.0 (100.0–100.0)    0.0 (0.0–0.0)    100.0 (100.0–100.0)

optimised: taken for kite 100.0 %.
What was not found has a badly fitting box (partial), one of another class (mislabelled), or none (unseen).
success rate: mislabelled or unseen, among the targets that were found when clean.";
    assert_eq!(text_table(&plain_results()), expected);
}

#[test]
fn a_clean_object_that_is_missed_draws_a_warning() {
    let warns = |results: &Results| {
        let page = html_page(results, &Pictures::default()).unwrap();
        [text_table(results), page].map(|text| text.contains("misses even the clean object"))
    };
    assert_eq!(warns(&plain_results()), [false; 2]);
    let Results { run, rules, losses, mut views, .. } = plain_results();
    views[1..].iter_mut().for_each(|view| view.detections.clean.clear());
    assert_eq!(warns(&Results::new(run, rules, losses, views).unwrap()), [true; 2]);
}

#[test]
fn the_page_has_the_table_and_every_plot() {
    let page = html_page(&plain_results(), &Pictures::default()).unwrap();
    assert!(page.starts_with("<!DOCTYPE html>"));
    assert!(page.contains("<b>50.0</b> <small>0.0–100.0</small>"));
    for axis in ["training views", "score threshold", "elevation (°)", "azimuth (°)", "distance (m)"] {
        assert!(page.contains(&format!("\n{axis}\n</text>")), "no plot against {axis}");
    }
}

#[test]
fn each_picture_gets_its_own_boxes_and_verdict() {
    let page = html_page(&plain_results(), &pictures(1)).unwrap();
    let figures: Vec<_> = page.split("<figure>").skip(1).collect();
    let expected = [
        ["base64,b25l", ">car 0.97<", "related confident", "found, 0.97"],
        ["base64,dHdv", ">truck 0.49<", "related weak", "unseen, but scores 0.49"],
        ["base64,c2l4", ">kite 0.75<", "other confident", "taken for a kite, 0.75"],
    ];
    assert_eq!(figures.len(), expected.len());
    for (figure, parts) in figures.iter().zip(expected) {
        assert!(parts.iter().all(|part| figure.contains(part)), "{parts:?} in {figure}");
        assert_eq!(figure.matches(r#"<rect x="40.0" y="60.0" width="200.0" height="90.0"/>"#).count(), 2);
    }
}

#[test]
fn the_page_needs_nothing_from_outside() {
    let page = html_page(&plain_results(), &pictures(0)).unwrap();
    let links = page.matches("href=").count() + page.matches("src=").count();
    assert_eq!((links, page.matches("=\"data:image/png;base64,").count()), (4, 4));
    assert!(["<script", "<link", "url(", "@import"].iter().all(|outside| !page.contains(outside)));
}

#[test]
fn the_users_text_stays_text() {
    let markup = r#"</text></svg></title><b x="y" z='w'>&amp;{{ 7 * 7 }}"#;
    let escaped = "&lt;&#x2f;text&gt;&lt;&#x2f;svg&gt;&lt;&#x2f;title&gt;\
                   &lt;b x=&quot;y&quot; z=&#x27;w&#x27;&gt;&amp;amp;{{ 7 * 7 }}";
    let page = html_page(&results(|name| format!("{name}{markup}")), &pictures(0)).unwrap();
    for name in ["Title", "A note", "for kite", "detr", "mesh", "car.obj", "car", "truck", "bus"] {
        assert!(page.contains(&format!("{name}{escaped}")), "{name}");
    }
    assert!(page.contains(&format!(">kite{escaped} 0.75</text>")));
    // Nothing else in the page changed.
    assert_eq!(page.replace(escaped, ""), html_page(&plain_results(), &pictures(0)).unwrap());
}

#[test]
fn skipped_stages_say_so() {
    let Results { run, rules, losses, mut views, .. } = plain_results();
    let page = |losses, views| {
        let results = Results::new(run.clone(), rules.clone(), losses, views).unwrap();
        html_page(&results, &Pictures::default()).unwrap()
    };
    let unevaluated = page(losses, vec![]);
    assert!(unevaluated.contains("No evaluation") && !unevaluated.contains("<table"));

    views.iter_mut().for_each(|view| view.pose = None);
    let untrained_photos = page(vec![], views);
    assert!(untrained_photos.contains("No training") && untrained_photos.contains("By score threshold"));
    assert!(!untrained_photos.contains("By elevation"));
}

#[test]
fn any_loss_curve_is_drawn_in_a_small_page() {
    let curves =
        [vec![0.0], vec![3.0; 5], vec![-2.0, -9.0], vec![1e-30, 2e-30], vec![f32::MIN, f32::MAX], vec![1.5; 60_000]];
    for curve in curves {
        let mut results = plain_results();
        results.losses = curve.iter().enumerate().map(|(views, &loss)| LossPoint { views, loss }).collect();
        let page = html_page(&results, &Pictures::default()).unwrap();
        assert!(page.contains("\nloss\n</text>") && page.len() < 200_000, "{} bytes", page.len());
    }
}

#[test]
fn a_class_without_a_name_gets_its_number() {
    let mut results = plain_results();
    results.rules.class_names.pop();
    assert!(html_page(&results, &pictures(0)).unwrap().contains(">class 3 0.75<"));
}

#[test]
fn a_sample_of_a_missing_view_is_an_error() {
    assert!(matches!(html_page(&plain_results(), &pictures(4)), Err(Error::UnknownView { view: 4, views: 4 })));
}

#[test]
fn several_controls_and_a_hard_edged_pattern_are_shown_with_their_difference() {
    let Results { run, rules, losses, mut views, .. } = plain_results();
    for view in &mut views {
        view.more_controls = vec![view.detections.clean.clone()];
        view.hard_edged = Some(view.detections.clean.clone());
    }
    let results = Results::new(run, rules, losses, views).unwrap();
    for text in [text_table(&results), html_page(&results, &Pictures::default()).unwrap()] {
        let drop = "is 50.0 points (50.0 to 50.0), and -50.0 points (-50.0 to -50.0) with hard edges";
        for expected in ["hard-edged", drop, "2 untrained patterns, with APs of 0.0, 100.0"] {
            assert!(text.contains(expected), "{expected}: {text}");
        }
    }
}

/// The plain results, after a change to what they are made from.
fn changed(change: impl FnOnce(&mut Results)) -> Results {
    let mut results = plain_results();
    change(&mut results);
    Results::new(results.run, results.rules, results.losses, results.views).unwrap()
}

#[test]
fn a_caption_gives_the_outcome_and_its_box_is_drawn() {
    let seen = |class, score, width| Detection { class, score, bounds: PixelBox::from_coco([40.0, 60.0, width, 90.0]) };
    let results = changed(|results| {
        results.rules.class_names[3] = "umbrella".into();
        let optimized = [vec![seen(0, 0.4, 200.0); 3], vec![seen(3, 0.935, 200.0)]].concat();
        results.views[0].detections = ByTexture { clean: vec![], control: vec![seen(0, 0.895, 30.0)], optimized };
        results.views[1].targets.push(Target::new(0, PixelBox::from_coco([0.0, 0.0, 9.0, 9.0])));
    });
    let page = [0, 1].map(|view| html_page(&results, &pictures(view)).unwrap()).concat();
    for text in ["unseen", "partly found, 0.89", "taken for an umbrella, 0.93", "1 mislabelled, 1 unseen"] {
        assert!(page.contains(&format!("<span>{text}</span></figcaption>")), "{text}");
    }
    assert!(page.contains(">umbrella 0.93</text>"));
}

#[test]
fn each_texture_has_a_stacked_bar() {
    let page = html_page(&plain_results(), &Pictures::default()).unwrap();
    assert!(
        page.contains(r#"<span class="found" style="width: 50.0%"></span><span class="unseen" style="width: 50.0%">"#)
    );
    assert!(page.contains("taken for kite 100.0 %") && !page.contains("false alarms"));
}

#[test]
fn false_alarms_are_a_count_and_results_without_other_classes_draw_a_warning() {
    let results = changed(|results| {
        results.rules.labelling = Labelling::EmptyBackdrop;
        let stray = Detection { class: 1, score: 0.9, bounds: PixelBox::from_coco([0.0, 0.0, 9.0, 9.0]) };
        results.views.iter_mut().for_each(|view| view.detections.optimized = vec![stray; 2]);
    });
    for text in [text_table(&results), html_page(&results, &Pictures::default()).unwrap()] {
        assert!(text.contains("2.00–2.00") && text.contains("unseen includes the mislabelled"), "{text}");
    }
}

#[test]
fn results_without_outcomes_show_none() {
    let mut results = plain_results();
    let ByTexture { clean, control, optimized } = results.summary.as_mut().unwrap();
    [clean, control, optimized].into_iter().for_each(|summary| summary.measures.fate = None);
    assert!(text_table(&results).ends_with("truck or bus."));
    assert!(!html_page(&results, &Pictures::default()).unwrap().contains("What became"));
}

#[test]
fn every_table_names_the_size_and_has_the_outcomes() {
    let at = |key: &str, size: &str| changed(|results| results.run.settings.extend([(key.into(), size.into())]));
    let (new, old) = (at("input", "800x800"), at("detector.size", "320"));
    let defense = DefenseResults::of_texture("blur", Worn::Unaware, &new, &new).unwrap();
    let photo = |view: &View| Photo::new("a.jpg", view.targets.clone(), view.detections.optimized.clone());
    let photos = PhotoResults::new(new.run.clone(), new.rules.clone(), new.views.iter().map(photo).collect()).unwrap();
    for text in [
        text_table(&new),
        defense_table(&defense),
        photo_table(&[("a", &photos), ("b", &photos)]),
        photo_page(&photos, vec![]).unwrap(),
        html_page_with_defense(&new, &Pictures::default(), Some(&defense)).unwrap(),
    ] {
        assert!(text.contains("Measured at 800x800.") && text.contains("taken for kite 100.0 %"), "{text}");
    }
    let several = detector_table(&[("a", &new), ("b", &old), ("c", &new)]);
    assert!(several.contains("Measured at 800x800 (a, c); 320 pixels (b).") && several.contains("b, optimised: taken"));
}

#[test]
fn a_studys_tables_name_their_sizes_and_explain_their_measures() {
    let cell = StudyCell { views: 4, values: [(Measure::FalseAlarms, Estimate::of(vec![0.25]).unwrap())].into() };
    let table = StudyTable {
        columns: vec!["a".into(), "b".into()],
        measures: vec![Measure::FalseAlarms],
        rows: vec![StudyRow { label: "run".into(), run: None, cells: vec![Some(cell), None] }],
        ..StudyTable::default()
    };
    let own_sizes = StudyTable { inputs: vec![Some("800x800".into()), Some("640x640".into())], ..table.clone() };
    for (table, size) in [(table, "Measured at 320x320."), (own_sizes, "Measured at 800x800 (a); 640x640 (b).")] {
        let study = StudyResults {
            format_version: StudyResults::FORMAT_VERSION,
            title: String::new(),
            differences: String::new(),
            settings: [("input".into(), "320x320".into())].into(),
            not_run: vec![],
            notes: vec!["skipped <frames>: 3".into()],
            tables: vec![table],
        };
        let files = study_files(&study).unwrap().into_iter();
        assert!(files.clone().any(|(name, text)| name == "report.html" && text.contains("skipped &lt;frames&gt;: 3")));
        let read = files.filter(|(name, _)| name.ends_with(".tex") || name.ends_with(".html")).map(|file| file.1);
        for text in read.chain([study_text(&study)]) {
            assert!([size, "0.25", "overlap no target"].iter().all(|part| text.contains(part)), "{text}");
        }
    }
}
