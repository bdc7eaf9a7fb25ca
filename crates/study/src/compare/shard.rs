//! Dealing a study's work to shards. The deal follows from the plan alone, so shards need not talk.

use std::collections::{BTreeMap, BTreeSet};

use super::identity::Setup;
use super::paint::{Paint, Training};
use super::plan::Plan;
use crate::{Error, Result};

/// One of the two stages of a study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StudyStage {
    /// The short trainings that choose the learning rates.
    Tuning,
    /// The trainings and scores of the tables.
    Training,
}

/// The part of a study that one call works on.
#[derive(Clone, Debug)]
pub struct Share {
    /// Counted from 1.
    pub shard: usize,
    /// The number of shards.
    pub shards: usize,
    /// Only this stage. With both in one call, all that one tuning leads to falls to one shard.
    pub stage: Option<StudyStage>,
    /// This machine's name, by which a table of times tells that shards shared one.
    pub machine: String,
}

impl Default for Share {
    /// All of it.
    fn default() -> Self {
        Self { shard: 1, shards: 1, stage: None, machine: String::new() }
    }
}

impl Share {
    pub(super) fn name(&self) -> String {
        format!("shard-{}-of-{}", self.shard, self.shards)
    }
}

/// A paint that is needed, and the views to score it on, unless only its training is.
#[derive(Clone, Copy)]
pub(super) struct Need<'a> {
    pub stage: StudyStage,
    pub paint: &'a Paint,
    pub test: Option<&'a Setup>,
}

impl Need<'_> {
    /// Needs that could write the same file have the same subject.
    fn subject(&self) -> String {
        self.paint.training().map(kin).or(self.test.map(Setup::views_hash)).unwrap_or_default()
    }
}

fn kin(training: &Training) -> String {
    training.setup.kin_hash()
}

impl Plan {
    fn needs(&self) -> Vec<Need<'_>> {
        let mut needs = Vec::new();
        for tuning in &self.tunings {
            let need = |paint| Need { stage: StudyStage::Tuning, paint, test: Some(&tuning.test) };
            needs.extend(tuning.candidates.iter().map(need));
        }
        for sheet in &self.sheets {
            for cell in sheet.rows.iter().flat_map(|row| row.cells.iter().flatten()) {
                let test = (sheet.spec.across != super::plan::TIME).then_some(&cell.test);
                let need = |paint| Need { stage: StudyStage::Training, paint, test };
                needs.extend(cell.paints.iter().chain(&cell.originals).map(need));
            }
        }
        needs
    }

    /// The needs that fall to `share`. Each unit goes to the shard with the least work so far, largest first.
    pub fn needs_of(&self, share: &Share) -> Result<Vec<Need<'_>>> {
        if !(1..=share.shards).contains(&share.shard) {
            return Err(Error::setting("shard", format!("from 1 to {}", share.shards), share.shard));
        }
        let mut needs = self.needs();
        needs.retain(|need| share.stage.is_none_or(|stage| stage == need.stage));
        let subjects: Vec<_> = needs.iter().map(Need::subject).collect();

        let mut views = BTreeMap::new();
        let mut units: Vec<BTreeSet<String>> = Vec::new();
        for (need, subject) in needs.iter().zip(&subjects) {
            let training = need.paint.training();
            let most = views.entry(subject).or_insert(1);
            *most = training.map_or(0, Training::views).max(*most);

            let tuning = training.and_then(|training| training.tuning).filter(|_| share.stage.is_none());
            let candidates = tuning.into_iter().flat_map(|tuning| &self.tunings[tuning].candidates[..1]);
            let mut unit: BTreeSet<_> =
                candidates.filter_map(Paint::training).map(kin).chain([subject.clone()]).collect();
            let linked: Vec<_> = units.extract_if(.., |other| !other.is_disjoint(&unit)).collect();
            unit.extend(linked.into_iter().flatten());
            units.push(unit);
        }

        let weight = |unit: &BTreeSet<String>| unit.iter().filter_map(|subject| views.get(subject)).sum::<usize>();
        units.sort_by_key(|unit| std::cmp::Reverse(weight(unit)));
        let mut loads = vec![0; share.shards.min(units.len())];
        let mut own = BTreeSet::new();
        for unit in units {
            let lightest = (0..loads.len()).min_by_key(|&shard| loads[shard]).unwrap_or(0);
            loads[lightest] += weight(&unit);
            own.extend(unit.into_iter().filter(|_| lightest + 1 == share.shard));
        }
        Ok(needs
            .into_iter()
            .zip(&subjects)
            .filter(|(_, subject)| own.contains(*subject))
            .map(|(need, _)| need)
            .collect())
    }
}
