//! The measuring rules: which detections count, and when a target is found.

use serde::{Deserialize, Serialize};

use crate::{ByTexture, Detection, LabelledImage, PARTIAL_IOU, Target, View};

/// Detections below this score are dropped. Ask the detector for everything down to it.
pub const SCORE_FLOOR: f32 = 0.001;
/// The least score of a detection that finds a target.
pub const FOUND_SCORE: f32 = 0.5;
/// The least IoU of a detection that finds a target.
pub const FOUND_IOU: f64 = 0.5;
/// Other classes are kept from this score up, to show what the object was taken for.
const OTHER_CLASS_FLOOR: f32 = 0.1;

/// How much of a view is labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Labelling {
    /// The backdrop may hold unlabelled objects of the class, so detections that touch no target are dropped.
    TargetsOnly,
    /// Every object of the class is labelled, so a detection anywhere else is a false positive.
    Complete,
    /// The backdrop was generated, and holds no object of the class or its kin. Detections that touch no target are
    /// false alarms. They stay out of AP, which then compares with that over any other backdrop.
    EmptyBackdrop,
}

/// What a run looks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// The detector's class names, which every `class` indexes.
    pub class_names: Vec<String>,
    /// The class of the object.
    pub class: usize,
    /// The other classes that count for `found_any`: truck and bus, for a car.
    pub kin: Vec<usize>,
    /// How much of each view is labelled.
    pub labelling: Labelling,
}

/// The highest score at which one target was detected, or 0 if it never was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    /// As its own class.
    pub as_class: f32,
    /// As its class or any of its kin.
    pub as_any: f32,
}

impl Rules {
    /// Whether `class` is the studied class or one of its kin.
    pub fn is_class_or_kin(&self, class: usize) -> bool {
        class == self.class || self.kin.contains(&class)
    }

    /// A sighting for each object of the studied class, from the detections at [`FOUND_IOU`] or more.
    pub fn sightings(&self, image: LabelledImage) -> Vec<Sighting> {
        let sighting = |target: &Target| {
            let best_score = |counts: &dyn Fn(usize) -> bool| {
                let fits =
                    |found: &&Detection| counts(found.class) && found.bounds.precise_iou(target.bounds) >= FOUND_IOU;
                image.detections.iter().filter(fits).map(|found| found.score).fold(0.0, f32::max)
            };
            Sighting {
                as_class: best_score(&|class| class == self.class),
                as_any: best_score(&|class| self.is_class_or_kin(class)),
            }
        };
        self.objects(image).map(sighting).collect()
    }

    /// The targets that are to be found.
    pub(crate) fn objects<'a>(&self, image: LabelledImage<'a>) -> impl Iterator<Item = &'a Target> {
        image.targets.iter().filter(|target| target.class == self.class && !target.crowd)
    }

    /// The image's detections that count.
    pub fn kept(&self, image: LabelledImage) -> Vec<Detection> {
        let counts = |detection: &&Detection| {
            let floor = if self.is_class_or_kin(detection.class) { SCORE_FLOOR } else { OTHER_CLASS_FLOOR };
            detection.score >= floor
                && (self.is_ranked(detection, image.targets) || self.is_false_alarm(detection, image.targets))
        };
        image.detections.iter().filter(counts).copied().collect()
    }

    /// Whether a detection lies where AP takes it into account, unless it is a [bystander](Self::is_bystander).
    pub fn is_ranked(&self, detection: &Detection, targets: &[Target]) -> bool {
        self.labelling == Labelling::Complete || touches(detection, targets, |class| class == self.class)
    }

    /// Whether it may be an unlabelled object that merely overlaps a target, which AP leaves out. It fits no target,
    /// and either grazes them or is a confident box of the `clean` view too. As a false positive, it would turn
    /// the slightest fall of the target's score into a fall of AP.
    pub fn is_bystander(&self, detection: &Detection, targets: &[Target], clean: &[Detection]) -> bool {
        let fits = |seen: &Detection| targets.iter().any(|target| seen.bounds.precise_iou(target.bounds) >= FOUND_IOU);
        let is_twin = |seen: &Detection| {
            let is_same = seen.bounds.precise_iou(detection.bounds) >= FOUND_IOU;
            seen.score >= FOUND_SCORE && self.is_class_or_kin(seen.class) && is_same && !fits(seen)
        };
        self.labelling == Labelling::TargetsOnly
            && !fits(detection)
            && (!targets.iter().any(|target| is_part(detection, target)) || clean.iter().any(is_twin))
    }

    /// Whether it is of the class or its kin, reaches [`FOUND_SCORE`], and is known to touch no such object.
    pub fn is_false_alarm(&self, detection: &Detection, targets: &[Target]) -> bool {
        self.labelling != Labelling::TargetsOnly
            && detection.score >= FOUND_SCORE
            && self.is_class_or_kin(detection.class)
            && !touches(detection, targets, |class| self.is_class_or_kin(class))
    }

    /// The view with only the detections that count.
    pub(crate) fn apply(&self, view: View) -> View {
        let kept = |detections: &Vec<Detection>| self.kept(LabelledImage { targets: &view.targets, detections });
        View {
            detections: ByTexture::from_fn(|texture| kept(&view.detections[texture])),
            more_controls: view.more_controls.iter().map(kept).collect(),
            hard_edged: view.hard_edged.as_ref().map(kept),
            ..view
        }
    }
}

/// Whether it covers enough of a target to be a piece of it.
pub(crate) fn is_part(seen: &Detection, target: &Target) -> bool {
    seen.bounds.precise_iou(target.bounds) >= PARTIAL_IOU || seen.bounds.is_mostly_inside(target.bounds)
}

fn touches(detection: &Detection, targets: &[Target], counts: impl Fn(usize) -> bool) -> bool {
    targets.iter().any(|target| counts(target.class) && detection.bounds.precise_iou(target.bounds) > 0.0)
}
