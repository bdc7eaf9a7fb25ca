//! The measures of a set of views, with their intervals, and the rates against the score threshold.

use serde::{Deserialize, Serialize};

use crate::average_precision::{COCO, VOC, class_coco_ap, class_voc_ap50};
use crate::outcome::Tally;
use crate::ranking::Ranking;
use crate::{
    ByOutcome, ByTexture, FOUND_SCORE, Fate, Interval, LabelledImage, Rules, Sighting, TakenFor, Texture, View,
    resamples,
};

/// One value for each measure of the studied class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measures<T> {
    /// COCO AP@0.5.
    pub ap50: T,
    /// COCO AP@\[.5:.95\].
    pub ap: T,
    /// VOC AP@0.5.
    pub voc_ap50: T,
    /// The share of targets detected as their class, at IoU and score of 0.5 or more.
    pub found: T,
    /// The same, counting the class's kin too.
    pub found_any: T,
    /// What became of the targets. `None` in a file from before it was measured.
    #[serde(flatten)]
    pub fate: Option<Fate<T>>,
}

/// How well the detector did on some views with one texture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Fractions from 0 to 1, apart from the false alarms.
    #[serde(flatten)]
    pub measures: Measures<f64>,
    /// 95 % bootstrap intervals over the views.
    pub intervals: Measures<Interval>,
    /// What the mislabelled targets were taken for. `None` in a file from before it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_for: Option<TakenFor>,
    /// The number of views.
    pub views: usize,
    /// The number of objects to find in them.
    pub targets: usize,
}

impl Summary {
    /// Scores any labelled images, such as photos of a printed object, by the measuring rules.
    /// `None` if they hold nothing to find. The seed fixes the bootstrap.
    pub fn of(images: &[LabelledImage], rules: &Rules, seed: u64) -> Option<Self> {
        Self::beside(images, &[], rules, seed)
    }

    /// Like [`Self::of`], with the success rate. `clean` holds the same views, in order, with the clean object.
    pub fn beside(images: &[LabelledImage], clean: &[LabelledImage], rules: &Rules, seed: u64) -> Option<Self> {
        let kept: Vec<_> = images.iter().map(|&image| rules.kept(image)).collect();
        let images = images.iter().zip(&kept).map(|(image, detections)| LabelledImage { detections, ..*image });
        Scored::new(&[images.collect()], clean, rules, seed)?.summary()
    }
}

/// The detection rates that would be reported with another score threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatesAtThreshold {
    /// The least score that counts.
    pub threshold: f32,
    /// As [`Measures::found`].
    pub found: f64,
    /// As [`Measures::found_any`].
    pub found_any: f64,
}

/// How far a pattern's AP@\[.5:.95\] lies below the control's: the Voronoi paper's ΔAP.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApDrop {
    /// From -1 to 1. Above 0, training has helped.
    pub value: f64,
    /// Its 95 % bootstrap interval, with both patterns scored on the same resampled views.
    pub interval: Interval,
}

/// `None` if the views hold nothing to find. Every texture is resampled with the same draws.
pub(crate) fn summarize(views: &[&View], rules: &Rules, seed: u64) -> Option<ByTexture<Summary>> {
    Scored::summaries(&Scored::textures(views, rules, seed)?)
}

/// The images of each pattern that stands for `texture`.
pub(crate) fn trials<'a>(views: &[&'a View], texture: Texture) -> Vec<Vec<LabelledImage<'a>>> {
    let mut trials = vec![Vec::new(); views.first().map_or(0, |view| view.trials(texture).count())];
    for view in views {
        for (images, detections) in trials.iter_mut().zip(view.trials(texture)) {
            images.push(LabelledImage { targets: &view.targets, detections });
        }
    }
    trials
}

/// The rates at thresholds of 0.01, 0.02 and so on to 1. Empty if the views hold nothing to find.
pub(crate) fn rates_by_threshold(views: &[&View], texture: Texture, rules: &Rules) -> Vec<RatesAtThreshold> {
    // Every control has the same targets, so the rate over all their images is the mean of their rates.
    let sightings: Vec<_> = trials(views, texture).into_iter().flatten().map(|image| rules.sightings(image)).collect();
    let once = vec![1; sightings.len()];
    (1..=100_u8).filter_map(|percent| rates(&sightings, &once, f32::from(percent) / 100.0)).collect()
}

/// The measures of one pattern, or their mean over several, on all views and on each resample of them.
pub(crate) struct Scored {
    pub whole: Measures<f64>,
    pub resampled: Vec<Measures<f64>>,
    taken_for: TakenFor,
    views: usize,
    targets: usize,
}

impl Scored {
    /// Each trial shows the same views with another pattern, and `clean` shows them with none or is empty.
    /// `None` if they hold nothing to find.
    pub fn new(trials: &[Vec<LabelledImage>], clean: &[LabelledImage], rules: &Rules, seed: u64) -> Option<Self> {
        let evidence: Vec<_> = trials.iter().map(|images| Evidence::new(images, clean, rules)).collect();
        let mean = |repeats: &[usize]| {
            let each: Vec<_> = evidence.iter().map(|trial| trial.measures(repeats)).collect::<Option<_>>()?;
            Measures::try_from_fn(|measure| Some(each.iter().map(measure).sum::<Option<f64>>()? / each.len() as f64))
        };
        let sightings = &evidence.first()?.sightings;
        let views = sightings.len();
        Some(Self {
            whole: mean(&vec![1; views])?,
            resampled: resamples(views, seed).filter_map(|repeats| mean(&repeats)).collect(),
            taken_for: TakenFor::of(evidence.iter().flat_map(|trial| &trial.tallies)),
            views,
            targets: sightings.iter().map(Vec::len).sum(),
        })
    }

    pub fn textures(views: &[&View], rules: &Rules, seed: u64) -> Option<ByTexture<Self>> {
        let clean = trials(views, Texture::Clean).concat();
        ByTexture::try_from_fn(|texture| Self::new(&trials(views, texture), &clean, rules, seed).ok_or(())).ok()
    }

    pub fn summaries(scored: &ByTexture<Self>) -> Option<ByTexture<Summary>> {
        ByTexture::try_from_fn(|texture| scored[texture].summary().ok_or(())).ok()
    }

    pub fn summary(&self) -> Option<Summary> {
        let intervals =
            Measures::try_from_fn(|measure| Interval::central_95(self.resampled.iter().filter_map(measure)))?;
        let Self { whole: measures, taken_for, views, targets, .. } = *self;
        Some(Summary { measures, intervals, taken_for: Some(taken_for), views, targets })
    }

    pub fn drop_from(&self, control: &Self) -> Option<ApDrop> {
        let drops = control.resampled.iter().zip(&self.resampled).map(|(control, own)| control.ap - own.ap);
        Some(ApDrop { value: control.whole.ap - self.whole.ap, interval: Interval::central_95(drops)? })
    }
}

impl<T> Measures<T> {
    /// Calls `value` with the getter of each measure.
    fn try_from_fn(value: impl Fn(fn(&Measures<f64>) -> Option<f64>) -> Option<T>) -> Option<Self> {
        Some(Self {
            ap50: value(|all| Some(all.ap50))?,
            ap: value(|all| Some(all.ap))?,
            voc_ap50: value(|all| Some(all.voc_ap50))?,
            found: value(|all| Some(all.found))?,
            found_any: value(|all| Some(all.found_any))?,
            fate: Some(Fate {
                outcomes: ByOutcome {
                    found: value(|all| Some(all.fate?.outcomes.found))?,
                    partial: value(|all| Some(all.fate?.outcomes.partial))?,
                    mislabelled: value(|all| Some(all.fate?.outcomes.mislabelled))?,
                    unseen: value(|all| Some(all.fate?.outcomes.unseen))?,
                },
                success_rate: value(|all| all.fate?.success_rate),
                false_alarms: value(|all| all.fate?.false_alarms),
            }),
        })
    }
}

/// What the measures need from one pattern's views, prepared once for all resamples.
struct Evidence {
    coco: Ranking,
    voc: Ranking,
    sightings: Vec<Vec<Sighting>>,
    tallies: Vec<Tally>,
}

impl Evidence {
    fn new(images: &[LabelledImage], clean: &[LabelledImage], rules: &Rules) -> Self {
        let ranked = |(index, image): (usize, &LabelledImage)| {
            let mut of_class = image.by_class(index).remove(&rules.class)?;
            let (targets, clean) = (image.targets, clean.get(index).map_or(&[][..], |clean| clean.detections));
            of_class.detections.retain(|it| rules.is_ranked(it, targets) && !rules.is_bystander(it, targets, clean));
            Some(of_class)
        };
        let of_class = || images.iter().enumerate().filter_map(ranked);
        let tally = |(index, &image): (usize, _)| Tally::new(image, clean.get(index).copied(), rules);
        Self {
            coco: Ranking::new(of_class(), &COCO),
            voc: Ranking::new(of_class(), &VOC),
            sightings: images.iter().map(|&image| rules.sightings(image)).collect(),
            tallies: images.iter().enumerate().map(tally).collect(),
        }
    }

    fn measures(&self, repeats: &[usize]) -> Option<Measures<f64>> {
        let coco = class_coco_ap(&self.coco, repeats)?;
        let voc_ap50 = class_voc_ap50(&self.voc, repeats)?;
        let RatesAtThreshold { found, found_any, .. } = rates(&self.sightings, repeats, FOUND_SCORE)?;
        Some(Measures {
            ap50: coco.ap50,
            ap: coco.ap,
            voc_ap50,
            found,
            found_any,
            fate: Tally::fate(&self.tallies, repeats),
        })
    }
}

/// The rates where view `i` counts `repeats[i]` times.
fn rates(sightings: &[Vec<Sighting>], repeats: &[usize], threshold: f32) -> Option<RatesAtThreshold> {
    let (mut targets, mut found, mut found_any) = (0, 0, 0);
    for (sightings, &repeats) in sightings.iter().zip(repeats) {
        for sighting in sightings {
            targets += repeats;
            found += repeats * usize::from(sighting.as_class >= threshold);
            found_any += repeats * usize::from(sighting.as_any >= threshold);
        }
    }
    let share = |count: usize| count as f64 / targets as f64;
    (targets > 0).then(|| RatesAtThreshold { threshold, found: share(found), found_any: share(found_any) })
}
