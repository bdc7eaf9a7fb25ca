//! The measures of a set of views, with their intervals, and the rates against the score threshold.

use serde::{Deserialize, Serialize};

use crate::average_precision::{COCO, VOC, class_coco_ap, class_voc_ap50};
use crate::ranking::Ranking;
use crate::{ByTexture, FOUND_SCORE, Interval, LabelledImage, Rules, Sighting, Texture, View, resamples};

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
}

/// How well the detector did on some views with one texture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Fractions from 0 to 1.
    #[serde(flatten)]
    pub measures: Measures<f64>,
    /// 95 % bootstrap intervals over the views.
    pub intervals: Measures<Interval>,
    /// The number of views.
    pub views: usize,
    /// The number of objects to find in them.
    pub targets: usize,
}

impl Summary {
    /// Scores any labelled images, such as photos of a printed object, by the measuring rules.
    /// `None` if they hold nothing to find. The seed fixes the bootstrap.
    pub fn of(images: &[LabelledImage], rules: &Rules, seed: u64) -> Option<Self> {
        let kept: Vec<_> = images.iter().map(|&image| rules.kept(image)).collect();
        let images = images.iter().zip(&kept).map(|(image, detections)| LabelledImage { detections, ..*image });
        Scored::new(&[images.collect()], rules, seed)?.summary()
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
    views: usize,
    targets: usize,
}

impl Scored {
    /// Each trial shows the same views with another pattern. `None` if they hold nothing to find.
    pub fn new(trials: &[Vec<LabelledImage>], rules: &Rules, seed: u64) -> Option<Self> {
        let evidence: Vec<_> = trials.iter().map(|images| Evidence::new(images, rules)).collect();
        let mean = |repeats: &[usize]| {
            let each: Vec<_> = evidence.iter().map(|trial| trial.measures(repeats)).collect::<Option<_>>()?;
            Measures::try_from_fn(|measure| Some(each.iter().map(measure).sum::<f64>() / each.len() as f64))
        };
        let sightings = &evidence.first()?.sightings;
        let views = sightings.len();
        Some(Self {
            whole: mean(&vec![1; views])?,
            resampled: resamples(views, seed).filter_map(|repeats| mean(&repeats)).collect(),
            views,
            targets: sightings.iter().map(Vec::len).sum(),
        })
    }

    pub fn textures(views: &[&View], rules: &Rules, seed: u64) -> Option<ByTexture<Self>> {
        ByTexture::try_from_fn(|texture| Self::new(&trials(views, texture), rules, seed).ok_or(())).ok()
    }

    pub fn summaries(scored: &ByTexture<Self>) -> Option<ByTexture<Summary>> {
        ByTexture::try_from_fn(|texture| scored[texture].summary().ok_or(())).ok()
    }

    pub fn summary(&self) -> Option<Summary> {
        let intervals = Measures::try_from_fn(|measure| Interval::central_95(self.resampled.iter().map(measure)))?;
        Some(Summary { measures: self.whole, intervals, views: self.views, targets: self.targets })
    }

    pub fn drop_from(&self, control: &Self) -> Option<ApDrop> {
        let drops = control.resampled.iter().zip(&self.resampled).map(|(control, own)| control.ap - own.ap);
        Some(ApDrop { value: control.whole.ap - self.whole.ap, interval: Interval::central_95(drops)? })
    }
}

impl<T> Measures<T> {
    /// Calls `value` with the getter of each measure.
    fn try_from_fn(value: impl Fn(fn(&Measures<f64>) -> f64) -> Option<T>) -> Option<Self> {
        Some(Self {
            ap50: value(|all| all.ap50)?,
            ap: value(|all| all.ap)?,
            voc_ap50: value(|all| all.voc_ap50)?,
            found: value(|all| all.found)?,
            found_any: value(|all| all.found_any)?,
        })
    }
}

/// What the measures need from one pattern's views, prepared once for all resamples.
struct Evidence {
    coco: Ranking,
    voc: Ranking,
    sightings: Vec<Vec<Sighting>>,
}

impl Evidence {
    fn new(images: &[LabelledImage], rules: &Rules) -> Self {
        let of_class =
            || images.iter().enumerate().filter_map(|(index, image)| image.by_class(index).remove(&rules.class));
        Self {
            coco: Ranking::new(of_class(), &COCO),
            voc: Ranking::new(of_class(), &VOC),
            sightings: images.iter().map(|&image| rules.sightings(image)).collect(),
        }
    }

    fn measures(&self, repeats: &[usize]) -> Option<Measures<f64>> {
        let coco = class_coco_ap(&self.coco, repeats)?;
        let voc_ap50 = class_voc_ap50(&self.voc, repeats)?;
        let RatesAtThreshold { found, found_any, .. } = rates(&self.sightings, repeats, FOUND_SCORE)?;
        Some(Measures { ap50: coco.ap50, ap: coco.ap, voc_ap50, found, found_any })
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
