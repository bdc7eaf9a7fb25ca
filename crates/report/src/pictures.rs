//! The caller's pictures, and the boxes to draw over them.

use base64::prelude::{BASE64_STANDARD, Engine};
use camouflage_metrics::{
    ByOutcome, ByTexture, Detection, FOUND_SCORE, LabelledImage, Outcome, PixelBox, Results, Rules, Texture,
};
use minijinja::Value;
use serde::Serialize;

use crate::Error;
use crate::words::{class_name, pose_name, texture_name};

/// Weaker detections would bury the picture in boxes.
pub(crate) const DRAWN_SCORE: f32 = 0.25;
/// The most boxes drawn for each target in a view.
pub(crate) const DRAWN_PER_TARGET: usize = 3;

/// The images of a report. Sections without theirs are left out.
#[derive(Clone, Debug, Default)]
pub struct Pictures {
    /// The optimised texture, as the bytes of a PNG file.
    pub texture_png: Option<Vec<u8>>,
    /// A few evaluation views. Choose them before seeing their scores, so that they do not flatter the result.
    pub samples: Vec<Sample>,
}

/// One evaluation view as the detector saw it, with nothing drawn on it.
#[derive(Clone, Debug)]
pub struct Sample {
    /// An index into [`Results::views`].
    pub view: usize,
    /// The width of the image that the view's boxes refer to. The PNGs may be scaled copies of it.
    pub width_px: u32,
    /// That image's height.
    pub height_px: u32,
    /// The bytes of a PNG file for each texture.
    pub pngs: ByTexture<Vec<u8>>,
}

/// A sample, ready for the template.
#[derive(Serialize)]
pub(crate) struct Strip {
    view: usize,
    pose: Option<String>,
    width: u32,
    height: u32,
    targets: Vec<[f32; 4]>,
    panels: [Panel; 3],
}

#[derive(Serialize)]
struct Panel {
    texture: &'static str,
    url: Value,
    verdict: String,
    marks: Vec<Mark>,
}

/// A detection's box and label.
#[derive(Serialize)]
struct Mark {
    rectangle: [f32; 4],
    label: String,
    label_at: [f32; 2],
    /// Labels of boxes on the right run leftwards from the right edge, to stay in the picture.
    label_leftwards: bool,
    related: bool,
    confident: bool,
}

impl Strip {
    pub(crate) fn new(sample: &Sample, results: &Results) -> Result<Self, Error> {
        let unknown = Error::UnknownView { view: sample.view, views: results.views.len() };
        let view = results.views.get(sample.view).ok_or(unknown)?;
        let rules = &results.rules;
        let targets: Vec<_> = view.targets.iter().filter(|target| target.class == rules.class).collect();
        let panel = |texture| Panel {
            texture: texture_name(texture),
            url: png_url(&sample.pngs[texture]),
            verdict: verdict(view.with(texture), rules),
            marks: marks(view.with(texture), DRAWN_PER_TARGET * targets.len().max(1), sample, rules),
        };
        Ok(Self {
            view: sample.view,
            pose: view.pose.map(pose_name),
            width: sample.width_px,
            height: sample.height_px,
            targets: targets.iter().map(|target| target.bounds.to_coco()).collect(),
            panels: Texture::ALL.map(panel),
        })
    }
}

/// Base64 needs no escaping, which would only lengthen its slashes.
pub(crate) fn png_url(png: &[u8]) -> Value {
    Value::from_safe_string(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
}

/// The target's outcome, or how many targets have each.
fn verdict(image: LabelledImage, rules: &Rules) -> String {
    let taken_for = |seen: &Detection| {
        let name = class_name(rules, seen.class);
        let article = if name.to_lowercase().starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
        format!("taken for {article} {name}, {}", score_text(seen.score))
    };
    let on_a_part = || {
        let is_on =
            |seen: &&Detection| image.targets.iter().any(|it| !it.crowd && seen.bounds.is_mostly_inside(it.bounds));
        let confident = image.detections.iter().filter(|seen| seen.score >= FOUND_SCORE);
        confident.filter(is_on).max_by(|a, b| a.score.total_cmp(&b.score))
    };
    match rules.outcomes(image).as_slice() {
        [] => "nothing to find".into(),
        [Outcome::Found(seen)] => format!("found, {}", score_text(seen.score)),
        [Outcome::Partial(seen)] => format!("partly found, {}", score_text(seen.score)),
        [Outcome::Mislabelled(seen)] => taken_for(seen),
        // A box that is drawn on the target needs explaining.
        [Outcome::Unseen] => match rules.sightings(image).first().filter(|seen| seen.as_any >= DRAWN_SCORE) {
            Some(seen) => format!("unseen, but scores {}", score_text(seen.as_any)),
            None => on_a_part().map_or("unseen".into(), |seen| format!("unseen, but a part is {}", taken_for(seen))),
        },
        several => {
            let counts = ByOutcome::count(several).into_array().into_iter();
            let counts = counts.zip(["found", "partly found", "mislabelled", "unseen"]).filter(|&(count, _)| count > 0);
            Vec::from_iter(counts.map(|(count, outcome)| format!("{count} {outcome}"))).join(", ")
        }
    }
}

/// Rounds down, so that a score just short of the threshold does not read as 0.50.
fn score_text(score: f32) -> String {
    format!("{:.2}", (score * 100.0).floor() / 100.0)
}

fn marks(image: LabelledImage, most: usize, sample: &Sample, rules: &Rules) -> Vec<Mark> {
    let mut drawn: Vec<_> = image.detections.iter().filter(|detection| detection.score >= DRAWN_SCORE).collect();
    // The boxes that decide the verdict go first, and then the class and its kin, so that no other pushes them out.
    let deciding = Vec::from_iter(rules.outcomes(image).into_iter().filter_map(Outcome::detection));
    let related = |detection: &Detection| rules.is_class_or_kin(detection.class);
    let rank = |detection: &Detection| (deciding.contains(detection), related(detection));
    drawn.sort_by(|a, b| rank(b).cmp(&rank(a)).then(b.score.total_cmp(&a.score)));

    let frame = PixelBox::from_coco([0.0, 0.0, sample.width_px as f32, sample.height_px as f32]);
    // The template sets labels in a twentieth of the width.
    let line_height = frame.width() / 18.0;
    let mut baselines: Vec<f32> = Vec::new();
    let mark = |detection: &Detection| {
        let bounds = detection.bounds.intersection(frame);
        let mut baseline = (bounds.top - 0.3 * line_height).max(line_height);
        // Boxes on one object nearly coincide, so each label moves down past those before it.
        for &taken in &baselines {
            if (baseline - taken).abs() < line_height {
                baseline = taken + line_height;
            }
        }
        baselines.push(baseline);
        baselines.sort_by(f32::total_cmp);
        let label_leftwards = bounds.left > frame.width() / 2.0;
        Mark {
            rectangle: bounds.to_coco(),
            label: format!("{} {}", class_name(rules, detection.class), score_text(detection.score)),
            label_at: [if label_leftwards { bounds.right } else { bounds.left }, baseline],
            label_leftwards,
            related: related(detection),
            confident: detection.score >= FOUND_SCORE,
        }
    };
    drawn.into_iter().take(most).map(mark).collect()
}
