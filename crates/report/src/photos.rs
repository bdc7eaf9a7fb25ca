//! The scores of labelled photos, with a row for each group: as text, and as a page.

use camouflage_metrics::{
    ByTexture, FOUND_IOU, FOUND_SCORE, LabelledImage, Labelling, Results, Rules, Run, SCORE_FLOOR, Summary, View,
};
use minijinja::context;
use minijinja::value::Serde;

use crate::page::fill;
use crate::pictures::{DRAWN_SCORE, Strip};
use crate::table::{HEADINGS, aligned, cell_text, cells};
use crate::words::{class_and_kin, class_name, key};
use crate::{Error, Sample};

/// One detector's scores on groups of photos.
#[derive(Clone, Debug)]
pub struct PhotoScores<'a> {
    /// What was run.
    pub run: &'a Run,
    /// What was looked for.
    pub rules: &'a Rules,
    /// Each group's name and measures, which are `None` if it holds nothing to find.
    pub groups: Vec<(&'a str, Option<Summary>)>,
    /// The measures of all photos.
    pub all: Summary,
}

/// A photo to show, with nothing drawn on it.
#[derive(Clone, Debug)]
pub struct PhotoSample<'a> {
    /// Its caption.
    pub path: &'a str,
    /// Its labels and detections.
    pub boxes: LabelledImage<'a>,
    /// The width and the height of the image that the boxes refer to.
    pub size_px: [u32; 2],
    /// The bytes of a PNG file, which may be a scaled copy.
    pub png: Vec<u8>,
}

impl PhotoScores<'_> {
    /// A single group is the same as all photos.
    fn rows(&self) -> impl Iterator<Item = (&str, Option<Summary>)> {
        let groups = self.groups.iter().filter(|_| self.groups.len() > 1);
        let named = groups.map(|&(name, summary)| (if name.is_empty() { "." } else { name }, summary));
        named.chain([("all", Some(self.all))])
    }

    fn labelling(&self) -> &'static str {
        match self.rules.labelling {
            Labelling::TargetsOnly => "Detections that touch no labelled object are left out.",
            Labelling::Complete => "Every detection away from the labelled objects counts as false.",
        }
    }
}

/// The groups' rows for each named detector, as aligned plain text with a key below and no final newline.
pub fn photo_table(detectors: &[(&str, PhotoScores)]) -> String {
    let Some((_, first)) = detectors.first() else { return String::new() };
    let mut rows = Vec::new();
    for (detector, scores) in detectors {
        rows.extend(scores.rows().map(|(group, summary)| {
            let figures = summary.map_or(vec!["no labels".into()], |summary| {
                let counts = [summary.views, summary.targets].map(|count| count.to_string());
                cells(&summary).map(cell_text).into_iter().chain(counts).collect()
            });
            [vec![detector.to_string(), group.into()], figures].concat()
        }));
    }
    format!(
        "{}\n\n{}\n{}",
        aligned(&["detector", "group"], &["photos", "objects"], rows),
        key(first.rules),
        first.labelling(),
    )
}

/// The scores and some photos as one self-contained HTML page. Names and settings stay plain text.
pub fn photo_page(scores: &PhotoScores, samples: Vec<PhotoSample>) -> Result<String, Error> {
    let PhotoScores { run, rules, .. } = *scores;
    let row = |(name, summary): (&str, Option<Summary>)| {
        let counts = summary.map(|summary| [summary.views, summary.targets]);
        context! { name, cells => Serde(summary.as_ref().map(cells)), counts => Serde(counts) }
    };
    let figure = |PhotoSample { path, boxes, size_px: [width_px, height_px], png }| {
        // A photo is drawn as the first panel of a view.
        let detections = ByTexture { clean: boxes.detections.to_vec(), ..ByTexture::default() };
        let mut results = Results::new(Run::default(), rules.clone(), Vec::new(), Vec::new())?;
        results.views.push(View { targets: boxes.targets.to_vec(), detections, ..View::default() });
        let sample = Sample { view: 0, width_px, height_px, pngs: ByTexture { clean: png, ..ByTexture::default() } };
        Ok(context! { path, strip => Serde(Strip::new(&sample, &results)?) })
    };
    let contents = context! {
        run => Serde(run),
        class => class_name(rules, rules.class),
        class_and_kin => class_and_kin(rules),
        headings => Serde(HEADINGS),
        rows => Vec::from_iter(scores.rows().map(row)),
        labelling => scores.labelling(),
        figures => samples.into_iter().map(figure).collect::<Result<Vec<_>, Error>>()?,
        drawn_score => DRAWN_SCORE.to_string(),
        found_score => FOUND_SCORE.to_string(),
        found_iou => FOUND_IOU.to_string(),
        score_floor => SCORE_FLOOR.to_string(),
    };
    fill(include_str!("../templates/photos.html"), contents)
}
