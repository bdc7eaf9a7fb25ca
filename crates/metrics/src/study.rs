//! A study's results: tables of estimates over seeds, and the contents of its `study.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::results::input_in;
use crate::summary::Scored;
use crate::{Error, Interval, LabelledImage, Measures, Rules, stored};

/// What a number in a study's table is. All but the last three are fractions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// See [`Measures::ap50`].
    Ap50,
    /// See [`Measures::ap`].
    Ap,
    /// See [`Measures::found`].
    Found,
    /// See [`Measures::found_any`].
    FoundAny,
    /// The share of the targets that are [partly found](crate::Outcome::Partial).
    Partial,
    /// The share that are [taken for another class](crate::Outcome::Mislabelled).
    Mislabelled,
    /// The share that are [unseen](crate::Outcome::Unseen).
    Unseen,
    /// See [`Fate::success_rate`](crate::Fate::success_rate).
    SuccessRate,
    /// How far AP@\[.5:.95\] lies below the control's.
    ApDrop,
    /// How far it lies above that of the same pattern in its own colours.
    ApRise,
    /// The mean over the targets of [`Sighting::as_any`](crate::Sighting::as_any).
    Score,
    /// See [`Fate::false_alarms`](crate::Fate::false_alarms).
    FalseAlarms,
    /// The seconds that a training view took.
    Seconds,
    /// A learning rate.
    Rate,
}

/// A number, measured once for each seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The mean over the seeds.
    pub mean: f64,
    /// Their sample standard deviation, if there are several.
    pub deviation: Option<f64>,
    /// The mean's 95 % bootstrap interval over the views, which all seeds share.
    pub interval: Option<Interval>,
    /// Each seed's value.
    pub seeds: Vec<f64>,
}

impl Estimate {
    /// The mean and deviation, with no interval. `None` if there are no values.
    pub fn of(seeds: Vec<f64>) -> Option<Self> {
        let count = seeds.len() as f64;
        let mean = seeds.iter().sum::<f64>() / count;
        let squares: f64 = seeds.iter().map(|value| (value - mean).powi(2)).sum();
        let deviation = (seeds.len() > 1).then(|| (squares / (count - 1.0)).sqrt());
        (!seeds.is_empty()).then_some(Self { mean, deviation, interval: None, seeds })
    }
}

/// The same views, scored with the pattern of each seed.
pub struct OverSeeds(Vec<Scored>);

impl OverSeeds {
    /// Takes each seed's images, with the detections that [`Rules::kept`] keeps. `None` if they hold
    /// nothing to find. `seed` fixes the bootstrap.
    pub fn new(seeds: Vec<Vec<LabelledImage>>, rules: &Rules, seed: u64) -> Option<Self> {
        Self::beside(seeds, &[], rules, seed)
    }

    /// Like [`Self::new`], with the success rate. `clean` holds the same views, in order, with the clean object.
    pub fn beside(seeds: Vec<Vec<LabelledImage>>, clean: &[LabelledImage], rules: &Rules, seed: u64) -> Option<Self> {
        seeds.into_iter().map(|images| Scored::new(&[images], clean, rules, seed)).collect::<Option<_>>().map(Self)
    }

    /// One of the measures, or `None` if it has no value on these views.
    pub fn estimate<V: Into<Option<f64>>>(&self, measure: fn(&Measures<f64>) -> V) -> Option<Estimate> {
        let value = |measures: &Measures<f64>| measure(measures).into();
        let values = |it: &Scored| Some((value(&it.whole)?, it.resampled.iter().filter_map(value).collect()));
        over_seeds(self.0.iter().map(values).collect::<Option<_>>()?)
    }

    /// How far AP@\[.5:.95\] lies above that of `other`, seed by seed and on the same resampled views.
    pub fn ap_above(&self, other: &Self) -> Option<Estimate> {
        let values = |(own, other): (&Scored, &Scored)| {
            let resampled = own.resampled.iter().zip(&other.resampled).map(|(own, other)| own.ap - other.ap);
            (own.whole.ap - other.whole.ap, resampled.collect())
        };
        over_seeds(self.0.iter().zip(&other.0).map(values).collect())
    }
}

/// From each seed's value on all views, and on each resample of them.
fn over_seeds(seeds: Vec<(f64, Vec<f64>)>) -> Option<Estimate> {
    let (whole, resampled): (Vec<_>, Vec<_>) = seeds.into_iter().unzip();
    let mean = |draw: usize| resampled.iter().map(|values| values[draw]).sum::<f64>() / resampled.len() as f64;
    let interval = Interval::central_95((0..resampled.iter().map(Vec::len).min()?).map(mean));
    Some(Estimate { interval, ..Estimate::of(whole)? })
}

/// Everything that a study measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyResults {
    /// The version of this format: [`Self::FORMAT_VERSION`].
    pub format_version: u64,
    /// The report's heading.
    pub title: String,
    /// How the set-up differs from that of the reported figures.
    pub differences: String,
    /// The settings that all runs start from, by key.
    pub settings: BTreeMap<String, String>,
    /// What is missing from the tables, and why.
    pub not_run: Vec<String>,
    /// What its scenes inferred, assumed or left out.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The tables, some of which are also plotted.
    pub tables: Vec<StudyTable>,
}

/// Patterns, each measured in several ways.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StudyTable {
    /// The stem of its files' names.
    pub name: String,
    /// Its caption.
    pub title: String,
    /// What the columns differ in.
    pub across: String,
    /// The columns' headings.
    pub columns: Vec<String>,
    /// The [size](crate::Run::input) at which each column was scored, where that is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Option<String>>,
    /// What each cell holds. The first is plotted, and orders the rows.
    pub measures: Vec<Measure>,
    /// The rows.
    pub rows: Vec<StudyRow>,
    /// Whether it is also a figure, with a line for each row.
    pub plot: bool,
    /// What a reader should know about it.
    pub notes: Vec<String>,
    /// A paper's figures for the same question. They were not measured here.
    pub reported: Option<Reported>,
}

/// One pattern of a [`StudyTable`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyRow {
    /// Its heading.
    pub label: String,
    /// The name of its run in the study. `None` for the clean object and the controls.
    pub run: Option<String>,
    /// One for each column. `None` where it was not run.
    pub cells: Vec<Option<StudyCell>>,
}

/// One pattern on one set of views.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyCell {
    /// The number of views.
    pub views: usize,
    /// Those of the table's measures that apply to it.
    pub values: BTreeMap<Measure, Estimate>,
}

/// Figures as a paper prints them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reported {
    /// Where they stand, and what they measure.
    pub source: String,
    /// The columns' headings.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<ReportedRow>,
}

/// One row of a paper's table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportedRow {
    /// Its heading.
    pub label: String,
    /// The study's run that stands for it. The order of such rows is compared, with low values first.
    pub run: Option<String>,
    /// One for each column, in the paper's units.
    pub values: Vec<f64>,
}

impl StudyResults {
    /// The version of `study.json` that this crate writes.
    pub const FORMAT_VERSION: u64 = stored::FORMAT_VERSION;

    /// The size that all runs start from: see [`Run::input`](crate::Run::input).
    pub fn input(&self) -> Option<String> {
        input_in(&self.settings)
    }

    /// The text of `study.json`.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(serde_json::to_string_pretty(self)?)
    }

    /// Reads the text of a `study.json`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        stored::from_json(text)
    }
}
