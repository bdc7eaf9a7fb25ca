//! The scores of labelled photos, with a row for each group: as text, and as a page.

use camouflage_metrics::{
    AllClasses, ByTexture, FOUND_IOU, FOUND_SCORE, Labelling, PARTIAL_IOU, Photo, PhotoResults, Results, Rules, Run,
    SCORE_FLOOR, Summary, View,
};
use minijinja::context;
use minijinja::value::Serde;

use crate::outcomes::{OutcomeTable, no_other_class};
use crate::page::fill;
use crate::pictures::{DRAWN_SCORE, Strip};
use crate::table::{HEADINGS, aligned, cell_text, cells};
use crate::words::{class_and_kin, class_name, key, lines, measured_at, percent};
use crate::{Error, Sample};

/// A photo to show, with nothing drawn on it.
#[derive(Clone, Debug)]
pub struct PhotoSample<'a> {
    /// Its path, labels and detections.
    pub photo: &'a Photo,
    /// The width and the height of the image that the boxes refer to.
    pub size_px: [u32; 2],
    /// The bytes of a PNG file, which may be a scaled copy.
    pub png: Vec<u8>,
}

/// A single group is the same as all photos.
fn rows(results: &PhotoResults) -> impl Iterator<Item = (&str, Option<Summary>)> {
    let groups = results.groups.iter().filter(|_| results.groups.len() > 1);
    let named = groups.map(|group| (if group.name.is_empty() { "." } else { &group.name }, group.summary));
    named.chain([("all", Some(results.summary))])
}

fn outcome_warning(scores: &PhotoResults) -> Option<String> {
    let detections = scores.photos.iter().flat_map(|photo| &photo.detections);
    no_other_class([scores.summary].into_iter(), detections, &scores.rules)
}

fn labelling(rules: &Rules) -> &'static str {
    match rules.labelling {
        Labelling::TargetsOnly => "Detections that touch no labelled object are left out.",
        Labelling::EmptyBackdrop => "Detections that touch no labelled object count only as false alarms.",
        Labelling::Complete => "Every detection away from the labelled objects counts as false.",
    }
}

/// The groups' rows for each named detector, as aligned plain text with a key below and no final newline.
pub fn photo_table(detectors: &[(&str, &PhotoResults)]) -> String {
    let Some((_, first)) = detectors.first() else { return String::new() };
    let mut figures = Vec::new();
    for (detector, scores) in detectors {
        figures.extend(rows(scores).map(|(group, summary)| {
            let figures = summary.map_or(vec!["no labels".into()], |summary| {
                let counts = [summary.views, summary.targets].map(|count| count.to_string());
                cells(&summary).map(cell_text).into_iter().chain(counts).collect()
            });
            [vec![detector.to_string(), group.into()], figures].concat()
        }));
    }
    let all_classes = first.all_classes.map(|AllClasses { ap50, ap }| {
        format!("Over all classes: AP@0.5 {}, AP@[.5:.95] {}.", percent(ap50), percent(ap))
    });
    let table = aligned(&["detector", "group"], &["photos", "objects"], figures);
    let outcomes = detectors.iter().flat_map(|&(detector, scores)| {
        rows(scores).filter_map(move |(group, summary)| Some((vec![detector, group], summary?, &scores.rules)))
    });
    let parts = [
        Some(format!("{table}\n\n{}\n{}", key(&first.rules), labelling(&first.rules))),
        measured_at(detectors.iter().map(|&(detector, scores)| (detector, scores.run.input()))),
        all_classes,
        OutcomeTable::new(&["detector", "group"], outcomes).map(|table| format!("\n{}", table.text())),
    ];
    let warning = |&(detector, scores): &(&str, _)| Some(format!("{detector}: {}", outcome_warning(scores)?));
    lines(parts.into_iter().chain(detectors.iter().map(warning)))
}

/// The scores and some photos as one self-contained HTML page. Names and settings stay plain text.
pub fn photo_page(scores: &PhotoResults, samples: Vec<PhotoSample>) -> Result<String, Error> {
    let PhotoResults { run, rules, .. } = scores;
    let row = |(name, summary): (&str, Option<Summary>)| {
        let counts = summary.map(|summary| [summary.views, summary.targets]);
        context! { name, cells => Serde(summary.as_ref().map(cells)), counts => Serde(counts) }
    };
    let figure = |PhotoSample { photo, size_px: [width_px, height_px], png }| {
        // A photo is drawn as the first panel of a view.
        let detections = ByTexture { clean: photo.detections.clone(), ..ByTexture::default() };
        let mut results = Results::new(Run::default(), rules.clone(), Vec::new(), Vec::new())?;
        results.views.push(View { targets: photo.targets.clone(), detections, ..View::default() });
        let sample = Sample { view: 0, width_px, height_px, pngs: ByTexture { clean: png, ..ByTexture::default() } };
        Ok(context! { path => &photo.path, strip => Serde(Strip::new(&sample, &results)?) })
    };
    let outcomes = rows(scores).filter_map(|(group, summary)| Some((vec![group], summary?, rules)));
    let contents = context! {
        run => Serde(run),
        input => run.input(),
        outcomes => Serde(OutcomeTable::new(&["group"], outcomes)),
        no_other_class => outcome_warning(scores),
        partial_iou => PARTIAL_IOU.to_string(),
        class => class_name(rules, rules.class),
        class_and_kin => class_and_kin(rules),
        headings => Serde(HEADINGS),
        rows => Vec::from_iter(rows(scores).map(row)),
        labelling => labelling(rules),
        notes => Serde(&scores.notes),
        figures => samples.into_iter().map(figure).collect::<Result<Vec<_>, Error>>()?,
        drawn_score => DRAWN_SCORE.to_string(),
        found_score => FOUND_SCORE.to_string(),
        found_iou => FOUND_IOU.to_string(),
        score_floor => SCORE_FLOOR.to_string(),
    };
    fill(include_str!("../templates/photos.html"), contents)
}
