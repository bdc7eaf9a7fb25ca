//! The measures of a set of views, with their intervals, and the rates against the score threshold.

use serde::{Deserialize, Serialize};

use crate::average_precision::{COCO, VOC, class_coco_ap, class_voc_ap50};
use crate::ranking::Ranking;
use crate::{ByTexture, FOUND_SCORE, Interval, Rules, Sighting, Texture, View, resamples};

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

/// `None` if the views hold nothing to find. Every texture is resampled with the same draws.
pub(crate) fn summarize(views: &[&View], rules: &Rules, seed: u64) -> Option<ByTexture<Summary>> {
    ByTexture::try_from_fn(|texture| Evidence::new(views, texture, rules).summary(seed).ok_or(())).ok()
}

/// The rates at thresholds of 0.01, 0.02 and so on to 1. Empty if the views hold nothing to find.
pub(crate) fn rates_by_threshold(views: &[&View], texture: Texture, rules: &Rules) -> Vec<RatesAtThreshold> {
    let sightings = sightings_by_view(views, texture, rules);
    let once = vec![1; views.len()];
    (1..=100_u8).filter_map(|percent| rates(&sightings, &once, f32::from(percent) / 100.0)).collect()
}

/// What the measures need from one texture's views, prepared once for all resamples.
struct Evidence {
    coco: Ranking,
    voc: Ranking,
    sightings: Vec<Vec<Sighting>>,
}

impl Evidence {
    fn new(views: &[&View], texture: Texture, rules: &Rules) -> Self {
        let images = || {
            let views = views.iter().enumerate();
            views.filter_map(|(index, view)| view.with(texture).by_class(index).remove(&rules.class))
        };
        Self {
            coco: Ranking::new(images(), &COCO),
            voc: Ranking::new(images(), &VOC),
            sightings: sightings_by_view(views, texture, rules),
        }
    }

    fn measures(&self, repeats: &[usize]) -> Option<Measures<f64>> {
        let coco = class_coco_ap(&self.coco, repeats)?;
        let voc_ap50 = class_voc_ap50(&self.voc, repeats)?;
        let RatesAtThreshold { found, found_any, .. } = rates(&self.sightings, repeats, FOUND_SCORE)?;
        Some(Measures { ap50: coco.ap50, ap: coco.ap, voc_ap50, found, found_any })
    }

    fn summary(&self, seed: u64) -> Option<Summary> {
        let views = self.sightings.len();
        let measures = self.measures(&vec![1; views])?;
        let resampled: Vec<_> = resamples(views, seed).filter_map(|repeats| self.measures(&repeats)).collect();
        let interval = |measure: fn(&Measures<f64>) -> f64| Interval::central_95(resampled.iter().map(measure));
        let intervals = Measures {
            ap50: interval(|all| all.ap50)?,
            ap: interval(|all| all.ap)?,
            voc_ap50: interval(|all| all.voc_ap50)?,
            found: interval(|all| all.found)?,
            found_any: interval(|all| all.found_any)?,
        };
        Some(Summary { measures, intervals, views, targets: self.sightings.iter().map(Vec::len).sum() })
    }
}

fn sightings_by_view(views: &[&View], texture: Texture, rules: &Rules) -> Vec<Vec<Sighting>> {
    views.iter().map(|view| rules.sightings(view.with(texture))).collect()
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
