//! The tables of `config.toml` that every kind of run has.

use std::path::Path;

use camouflage_data::{Scene, Split};
use camouflage_detect::{Companion, DEFAULT_DETECTOR, Detector, Loaded};
use camouflage_metrics::{Labelling, Rules};
use serde::{Deserialize, Serialize};

use crate::settings::within;
use crate::{Defense, Error, Evaluation, Result};

/// The `[detector]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DetectorConfig {
    /// A built-in name, a path, or `hf:owner/repo/file`.
    pub name: String,
    /// The SHA-256 that its weights must have. See [`DetectorConfig::pin`].
    pub sha256: Option<String>,
    /// The same for the model's other files, such as a Darknet cfg or a description.
    pub companions_sha256: Option<Vec<String>>,
    /// The side of each view and of the network's input, in pixels.
    pub size: usize,
    /// The detector's name for the object.
    pub class: String,
    /// Other classes as which the object still counts as found.
    pub kin: Vec<String>,
    /// What is done to each image before any detector sees it.
    pub defense: Option<Defense>,
    /// Further detectors to train against. Only the first is evaluated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<OtherDetector>,
}

/// A `[[detector.also]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OtherDetector {
    /// As [`DetectorConfig::name`].
    pub name: String,
    /// As [`DetectorConfig::sha256`].
    pub sha256: Option<String>,
    /// As [`DetectorConfig::companions_sha256`].
    pub companions_sha256: Option<Vec<String>>,
}

impl OtherDetector {
    /// One whose files are not pinned yet.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), sha256: None, companions_sha256: None }
    }

    pub(crate) fn pin(&mut self, loaded: &Loaded) -> Result<()> {
        pin_weights("detector.also.sha256", &mut self.sha256, &self.name, &loaded.sha256)?;
        pin_companions("detector.also.companions_sha256", &mut self.companions_sha256, &loaded.companions)
    }
}

/// The `[evaluation]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationConfig {
    /// Evaluation views. 0 skips evaluation.
    pub views: usize,
    /// [`Split::Validation`] for choosing settings, [`Split::Test`] for reporting.
    pub split: Split,
}

impl Default for DetectorConfig {
    fn default() -> Self {
        let kin = vec!["truck".into(), "bus".into()];
        Self {
            name: DEFAULT_DETECTOR.into(),
            sha256: None,
            companions_sha256: None,
            size: 320,
            class: "car".into(),
            kin,
            defense: None,
            also: Vec::new(),
        }
    }
}

impl Default for EvaluationConfig {
    fn default() -> Self {
        Self { views: 200, split: Split::Test }
    }
}

impl DetectorConfig {
    /// Records the hash of the weights that were loaded, or fails if others were recorded before.
    pub fn pin(&mut self, sha256: &str) -> Result<()> {
        pin_weights("detector.sha256", &mut self.sha256, &self.name, sha256)
    }

    /// Like [`Self::pin`], for the model's other files.
    pub fn pin_companions(&mut self, companions: &[Companion]) -> Result<()> {
        pin_companions("detector.companions_sha256", &mut self.companions_sha256, companions)
    }

    /// What to look for, by the detector's own classes.
    pub fn rules(&self, detector: &dyn Detector, labelling: Labelling) -> Result<Rules> {
        let class = detector.class_index(&self.class)?;
        let mut kin = Vec::new();
        for name in &self.kin {
            let index = detector.class_index(name)?;
            if index != class && !kin.contains(&index) {
                kin.push(index);
            }
        }
        Ok(Rules { class_names: detector.classes().to_vec(), class, kin, labelling })
    }

    pub(crate) fn anchor_path(&mut self, folder: &Path) {
        for name in self.also.iter_mut().map(|other| &mut other.name).chain([&mut self.name]) {
            let weights = folder.join(&name);
            if name != DEFAULT_DETECTOR && weights.exists() {
                *name = weights.display().to_string();
            }
        }
    }
}

fn pin_weights(key: &'static str, pin: &mut Option<String>, name: &str, sha256: &str) -> Result<()> {
    match pin.get_or_insert_with(|| sha256.to_owned()) {
        pinned if pinned.eq_ignore_ascii_case(sha256) => Ok(()),
        pinned => Err(Error::setting(key, format!("that of the weights of {name}, {sha256}"), pinned)),
    }
}

fn pin_companions(key: &'static str, pin: &mut Option<Vec<String>>, companions: &[Companion]) -> Result<()> {
    let found: Vec<_> = companions.iter().map(|file| file.sha256.clone()).collect();
    match pin.get_or_insert_with(|| found.clone()) {
        pinned if *pinned == found => Ok(()),
        pinned => {
            let files: Vec<_> = companions.iter().map(|file| &file.path).collect();
            Err(Error::setting(key, format!("those of {files:?}, {found:?}"), format!("{pinned:?}")))
        }
    }
}

impl EvaluationConfig {
    /// The evaluation that these settings choose.
    pub fn of<'a>(&self, scene: &'a dyn Scene, detector: &'a dyn Detector, rules: &Rules, seed: u64) -> Evaluation<'a> {
        Evaluation { scene, detector, class: rules.class, seed, split: self.split, views: self.views }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.split == Split::Train {
            return Err(Error::setting("evaluation.split", "validation or test, whose views are unseen", self.split));
        }
        Ok(())
    }

    /// Refuses a stage that has nothing to show, which would otherwise turn up only after training.
    pub(crate) fn check_scene(&self, scene: &dyn Scene, training_views: usize) -> Result<()> {
        let stages = [("training.views", Split::Train, training_views), ("evaluation.views", self.split, self.views)];
        for (name, split, views) in stages {
            if views > 0 && scene.distinct_views(split) == Some(0) {
                return Err(Error::setting(name, format!("0, since the data set's {split} split is empty"), views));
            }
        }
        Ok(())
    }
}

/// Checks the settings that every training has.
pub(crate) fn check_steps(seed: u64, batch: usize, learning_rate: f64) -> Result<()> {
    // TOML has no larger integers.
    within("seed", seed, 0..=i64::MAX as u64)?;
    within("training.batch", batch, 1..=256)?;
    if !(learning_rate > 0.0 && learning_rate <= 1.0) {
        return Err(Error::setting("training.learning_rate", "above 0 and at most 1", learning_rate));
    }
    Ok(())
}
