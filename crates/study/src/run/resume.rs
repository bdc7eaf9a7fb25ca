//! Taking a folder over from an earlier sitting, and saving on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::inputs::Inputs;
use super::paths::without_folders;
use super::stored::{as_text, defaults_of_0_1};
use crate::Result;
use crate::export::RunFolder;
use crate::progress::{OnProgress, Progress, Stage};
use crate::run::{Config, PROGRAM_VERSION, Study};
use crate::train::{Schedule, Trainer};

/// The most work that a crash can lose, beyond the step in progress.
const INTERVAL: Duration = Duration::from_secs(30);
/// Settings that a resumed run may change, since no step so far depended on them.
const FREE: [&str; 7] = [
    "format_version",
    "detector.name",
    "scene.assets",
    "training.views",
    "training.kept_mib",
    "evaluation.views",
    "evaluation.split",
];
/// How the keys begin that version 0.1.0 may have left out of a checkpoint although they had a value.
const UNRECORDED: [&str; 4] = ["custom.", "scene.name", "detector.sha256", "detector.companions_sha256"];

impl Study<'_> {
    /// Brings `trainer` to the folder's checkpoint, and makes the folder this run's. A refused one stays as it is.
    pub(super) fn take_over(&self, folder: &RunFolder, trainer: &mut Trainer) -> Result<()> {
        let recorded = Inputs::read(folder.path())?.without_paints();
        recorded.check_same(&self.inputs, &BTreeSet::new())?;
        let checkpoint = folder.path().join(RunFolder::CHECKPOINT);
        if checkpoint.exists() {
            let (config, bound, mut implied) = (&self.config, trainer.settings.clone(), self.config.implied().keys()?);
            implied.extend(defaults_of_0_1(config.kind()));
            trainer.resume_from(&checkpoint, |saved| {
                if saved.insert("program_version".into(), PROGRAM_VERSION.into()).is_some() {
                    return;
                }
                // Version 0.1.0 wrote whole paths and settings without an effect, and lacked some others.
                saved.retain(|key, _| config.reads(key));
                saved.iter_mut().for_each(|(key, value)| *value = portable(key, value));
                let is_new = |(key, value): &(String, String)| {
                    implied.get(key).map(as_text).as_ref() == Some(value)
                        || UNRECORDED.iter().any(|start| key.starts_with(start))
                };
                *saved = bound.into_iter().filter(is_new).chain(std::mem::take(saved)).collect();
            })?;
            trainer.check_gradient()?;
        }

        let former = Config::read(&folder.path().join(RunFolder::CONFIG));
        if let Some(earlier) = folder.clear_results()? {
            former?.record(&recorded, &earlier)?;
        }
        self.config.record(&self.inputs, folder)
    }
}

impl Config {
    /// What a checkpoint depends on.
    pub(super) fn bound_settings(&self) -> Result<BTreeMap<String, String>> {
        let bound = self.shown()?.into_iter().filter(|(key, _)| !FREE.contains(&key.as_str()));
        Ok(bound.map(|(key, value)| (key.clone(), portable(&key, &value))).collect())
    }
}

/// A setting's value without the places of its files.
fn portable(key: &str, value: &str) -> String {
    match key {
        "detector.also" => {
            Vec::from_iter(BTreeSet::from_iter(value.split('"').filter(|text| is_sha256(text)))).join(" ")
        }
        _ => without_folders(value),
    }
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Trains to the end of the schedule, saving on the way.
pub(super) fn train(trainer: &mut Trainer, folder: &RunFolder, on_progress: OnProgress) -> Result<()> {
    let Schedule { views: total, batch, .. } = trainer.schedule();
    let progress = |done, loss| Progress { stage: Stage::Training, done, total, loss };
    progress(trainer.views_done(), None).report(on_progress)?;

    let mut saved_at = Instant::now();
    while let Some(point) = trainer.step()? {
        let go_on = progress(point.views, Some(point.loss)).report(on_progress);
        // A short last batch is never saved: a longer run would have taken a whole one.
        let whole = point.views % batch == 0;
        let last_whole = total - point.views < batch;
        if whole && (last_whole || go_on.is_err() || saved_at.elapsed() >= INTERVAL) {
            trainer.save(&folder.path().join(RunFolder::CHECKPOINT))?;
            saved_at = Instant::now();
        }
        go_on?;
    }
    Ok(())
}
