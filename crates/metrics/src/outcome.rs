//! What became of each target: found, partly found, taken for something else, or unseen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rules::is_part;
use crate::{Detection, FOUND_IOU, FOUND_SCORE, LabelledImage, Labelling, Rules, Target};

/// The least IoU of a partial box, unless it lies inside the target.
pub const PARTIAL_IOU: f64 = 0.1;
/// The most classes that [`TakenFor`] lists.
const LISTED: usize = 8;

/// The first of these that fits a target, with the best detection that fits. All count from [`FOUND_SCORE`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// Detected as its class or kin, at [`FOUND_IOU`].
    Found(Detection),
    /// Detected as its class or kin, at [`PARTIAL_IOU`] or with half of the box inside it: a head, or a split box.
    Partial(Detection),
    /// Detected as any other class, at [`FOUND_IOU`].
    Mislabelled(Detection),
    /// None of these.
    Unseen,
}

impl Outcome {
    /// The detection that decided it.
    pub fn detection(self) -> Option<Detection> {
        match self {
            Self::Found(detection) | Self::Partial(detection) | Self::Mislabelled(detection) => Some(detection),
            Self::Unseen => None,
        }
    }
}

impl Rules {
    /// An outcome for each object of the studied class. It is the same with or without what [`Self::kept`] drops.
    pub fn outcomes(&self, image: LabelledImage) -> Vec<Outcome> {
        let fits = |seen: &Detection, target: &Target| seen.bounds.precise_iou(target.bounds) >= FOUND_IOU;
        let confident = image.detections.iter().filter(|seen| seen.score >= FOUND_SCORE);
        let (related, others): (Vec<_>, Vec<_>) = confident.partition(|seen| self.is_class_or_kin(seen.class));
        // A box that finds one object is no part of its neighbours.
        let mut loose = related.clone();
        loose.retain(|seen| !self.objects(image).any(|object| fits(seen, object)));

        let outcome = |target: &Target| {
            let best = |among: &[Detection], counts: &dyn Fn(&Detection, &Target) -> bool| {
                among.iter().filter(|seen| counts(seen, target)).max_by(|a, b| a.score.total_cmp(&b.score)).copied()
            };
            (best(&related, &fits).map(Outcome::Found))
                .or_else(|| best(&loose, &is_part).map(Outcome::Partial))
                .or_else(|| best(&others, &fits).map(Outcome::Mislabelled))
                .unwrap_or(Outcome::Unseen)
        };
        self.objects(image).map(outcome).collect()
    }
}

/// One value for each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByOutcome<T> {
    /// For [`Outcome::Found`].
    pub found: T,
    /// For [`Outcome::Partial`].
    pub partial: T,
    /// For [`Outcome::Mislabelled`].
    pub mislabelled: T,
    /// For [`Outcome::Unseen`].
    pub unseen: T,
}

impl<T> ByOutcome<T> {
    /// The four, in order.
    pub fn into_array(self) -> [T; 4] {
        [self.found, self.partial, self.mislabelled, self.unseen]
    }
}

impl ByOutcome<usize> {
    /// How often each one occurs.
    pub fn count(outcomes: &[Outcome]) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            match outcome {
                Outcome::Found(_) => counts.found += 1,
                Outcome::Partial(_) => counts.partial += 1,
                Outcome::Mislabelled(_) => counts.mislabelled += 1,
                Outcome::Unseen => counts.unseen += 1,
            }
        }
        counts
    }
}

/// The measures of what became of the targets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fate<T> {
    /// The share of the targets with each outcome. They sum to 1, and `found` is `found_any`.
    pub outcomes: ByOutcome<T>,
    /// The share that is mislabelled or unseen, among the targets that were found when clean.
    /// `None` if none was, or the clean object was not shown.
    pub success_rate: Option<T>,
    /// The mean number of [false alarms](Rules::is_false_alarm) in a view.
    /// `None` where the backdrop may hold unlabelled objects.
    pub false_alarms: Option<T>,
}

/// A class that targets were taken for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassShare {
    /// An index into the detector's class names.
    pub class: usize,
    /// The share of all targets that is mislabelled as this class.
    pub share: f64,
}

/// The eight commonest classes of the mislabelled targets. The limit keeps a summary `Copy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<ClassShare>", into = "Vec<ClassShare>")]
pub struct TakenFor([Option<ClassShare>; LISTED]);

impl TakenFor {
    /// The classes, commonest first.
    pub fn iter(&self) -> impl Iterator<Item = ClassShare> + use<> {
        self.0.into_iter().flatten()
    }

    pub(crate) fn of<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Self {
        let (mut counts, mut targets) = (BTreeMap::<_, usize>::new(), 0);
        for outcome in tallies.flat_map(|tally| &tally.outcomes) {
            targets += 1;
            if let Outcome::Mislabelled(seen) = outcome {
                *counts.entry(seen.class).or_default() += 1;
            }
        }
        let share = |(class, count)| ClassShare { class, share: count as f64 / f64::from(targets) };
        Vec::from_iter(counts.into_iter().map(share)).into()
    }
}

impl From<Vec<ClassShare>> for TakenFor {
    fn from(mut shares: Vec<ClassShare>) -> Self {
        shares.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self(std::array::from_fn(|place| shares.get(place).copied()))
    }
}

impl From<TakenFor> for Vec<ClassShare> {
    fn from(classes: TakenFor) -> Self {
        classes.iter().collect()
    }
}

/// What one view adds to a [`Fate`], counted once for all resamples.
pub(crate) struct Tally {
    outcomes: Vec<Outcome>,
    counts: [usize; 4],
    found_when_clean: usize,
    /// Those of them that are mislabelled or unseen now.
    hidden: usize,
    false_alarms: Option<usize>,
}

impl Tally {
    pub fn new(image: LabelledImage, clean: Option<LabelledImage>, rules: &Rules) -> Self {
        let outcomes = rules.outcomes(image);
        let pairs = clean.into_iter().flat_map(|clean| rules.outcomes(clean)).zip(&outcomes);
        let of_found = Vec::from_iter(pairs.filter(|(clean, _)| matches!(clean, Outcome::Found(_))).map(|it| *it.1));
        let ByOutcome { mislabelled, unseen, .. } = ByOutcome::count(&of_found);
        let false_alarms = image.detections.iter().filter(|seen| rules.is_false_alarm(seen, image.targets)).count();
        Self {
            counts: ByOutcome::count(&outcomes).into_array(),
            found_when_clean: of_found.len(),
            hidden: mislabelled + unseen,
            false_alarms: (rules.labelling != Labelling::TargetsOnly).then_some(false_alarms),
            outcomes,
        }
    }

    /// The measures where view `i` counts `repeats[i]` times. `None` if there is nothing to find.
    pub fn fate(tallies: &[Self], repeats: &[usize]) -> Option<Fate<f64>> {
        let (mut counts, mut found_when_clean, mut hidden, mut false_alarms) = ([0; 4], 0, 0, Some(0));
        for (tally, &repeats) in tallies.iter().zip(repeats).filter(|&(_, &repeats)| repeats > 0) {
            (0..4).for_each(|outcome| counts[outcome] += repeats * tally.counts[outcome]);
            found_when_clean += repeats * tally.found_when_clean;
            hidden += repeats * tally.hidden;
            false_alarms = false_alarms.zip(tally.false_alarms).map(|(sum, count)| sum + repeats * count);
        }
        let share = |count: usize, of: usize| (of > 0).then(|| count as f64 / of as f64);
        let [found, partial, mislabelled, unseen] = counts.map(|count| share(count, counts.iter().sum()));
        Some(Fate {
            outcomes: ByOutcome { found: found?, partial: partial?, mislabelled: mislabelled?, unseen: unseen? },
            success_rate: share(hidden, found_when_clean),
            false_alarms: false_alarms.and_then(|count| share(count, repeats.iter().sum())),
        })
    }
}
