//! Every setting of a vehicle run: the contents of `config.toml`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, absolute};

use camouflage_data::{Split, VehicleOptions};
use camouflage_detect::{Companion, DEFAULT_DETECTOR};
use camouflage_render::{Filter, MAX_SAMPLES_PER_AXIS, MAX_SIDE};
use serde::{Deserialize, Serialize};

use crate::{Error, Loss, Result, Start};

const FORMAT_VERSION: u64 = 1;

/// This program's version, which each run records.
pub const PROGRAM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Every setting of a vehicle run. A file may leave out any of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The version of this format.
    pub format_version: u64,
    /// The version of the program that wrote the file.
    pub program_version: String,
    /// Fixes the views, the start, the control and the bootstrap.
    pub seed: u64,
    /// What is to be defeated.
    pub detector: DetectorConfig,
    /// The car and its surroundings.
    pub scene: VehicleOptions,
    /// How the texture is optimised.
    pub training: TrainingConfig,
    /// How it is scored.
    pub evaluation: EvaluationConfig,
}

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
}

/// The `[training]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingConfig {
    /// What is done to the views' gradients.
    pub method: Method,
    /// Training views in all. 0 skips training.
    pub views: usize,
    /// Views in a step: the paper's k.
    pub batch: usize,
    /// Adam's first step size.
    pub learning_rate: f64,
    /// See [`Schedule::halving_views`](crate::Schedule::halving_views).
    pub halving_views: usize,
    /// Whether the views' gradients are [`Normalized`](crate::Normalized).
    pub normalize: bool,
    /// The side of the texture, in texels.
    pub texture_size: usize,
    /// NGC's search radius τ, in texels.
    pub radius: f32,
    /// The texture before the first step.
    pub start: Start,
    /// See [`Hide::loss`](crate::Hide::loss).
    pub loss: Loss,
    /// See [`Hide::margin`](crate::Hide::margin).
    pub margin: f32,
    /// See [`Hide::min_iou`](crate::Hide::min_iou).
    pub min_iou: f32,
    /// How training views read the texture. The paper reads the nearest texel.
    pub filter: Filter,
    /// Samples along each side of a training view's pixel. With 1, a texture learns to rely on aliasing.
    pub samples_per_axis: usize,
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

/// The vehicle paper's method, and the other rows of its ablation (table 6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// NGC, then LPGD.
    Paper,
    /// The mean, without calibration.
    Adam,
    /// NGC, then the mean.
    Ngc,
    /// LPGD, without calibration.
    Lpgd,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            program_version: PROGRAM_VERSION.into(),
            seed: 0,
            detector: DetectorConfig::default(),
            scene: VehicleOptions::default(),
            training: TrainingConfig::default(),
            evaluation: EvaluationConfig::default(),
        }
    }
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
        }
    }
}

impl Default for TrainingConfig {
    fn default() -> Self {
        Self {
            method: Method::Paper,
            views: 1200,
            batch: 4,
            learning_rate: 0.1,
            halving_views: 1200,
            normalize: true,
            texture_size: 512,
            radius: 3.0,
            start: Start::Grey,
            loss: Loss::All,
            margin: 2.0,
            min_iou: 0.3,
            filter: Filter::Nearest,
            samples_per_axis: 2,
        }
    }
}

impl Default for EvaluationConfig {
    fn default() -> Self {
        Self { views: 200, split: Split::Test }
    }
}

impl Config {
    /// Reads a file, whose relative paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: Option<u64>,
        }
        let unusable = |problem: &dyn Display| Error::Config { path: path.to_owned(), problem: problem.to_string() };
        let text = std::fs::read_to_string(path).map_err(|error| unusable(&error))?;
        // The version comes first, since another version's keys would fail with a misleading message.
        let header: Header = toml::from_str(&text).map_err(|error| unusable(&error))?;
        if let Some(found) = header.format_version.filter(|&found| found != FORMAT_VERSION) {
            return Err(unusable(&format!("its `format_version` is {found}, and this program reads {FORMAT_VERSION}")));
        }
        let mut config: Self = toml::from_str(&text).map_err(|error| unusable(&error))?;
        let mut folder = absolute(path).map_err(|error| unusable(&error))?;
        folder.pop();
        config.anchor_paths(&folder);
        Ok(config)
    }

    /// Puts `folder` in front of every relative path.
    pub fn anchor_paths(&mut self, folder: &Path) {
        for path in self.scene.paths_mut() {
            *path = folder.join(&path);
        }
        let weights = folder.join(&self.detector.name);
        if self.detector.name != DEFAULT_DETECTOR && weights.exists() {
            self.detector.name = weights.display().to_string();
        }
    }

    /// Names the first impossible value. Those of the scene and the detector show when they are loaded.
    pub fn check(&self) -> Result<()> {
        let training = &self.training;
        // TOML has no larger integers.
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        within("training.batch", training.batch, 1..=256)?;
        within("training.texture_size", training.texture_size, 1..=MAX_SIDE)?;
        within("training.radius", training.radius, 0.0..=MAX_SIDE as f32)?;
        within("training.margin", training.margin, -50.0..=50.0)?;
        within("training.min_iou", training.min_iou, 0.0..=1.0)?;
        within("training.samples_per_axis", training.samples_per_axis, 1..=MAX_SAMPLES_PER_AXIS)?;
        if !(training.learning_rate > 0.0 && training.learning_rate <= 1.0) {
            return Err(Error::setting("training.learning_rate", "above 0 and at most 1", training.learning_rate));
        }
        if self.evaluation.split == Split::Train {
            return Err(Error::setting("evaluation.split", "validation or test, whose views are unseen", "train"));
        }
        self.to_toml().map(drop)
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(|error| Error::setting("config", "fit for a TOML file", format!("not: {error}")))
    }

    /// The settings in the tables, as `table.key` and the value's text.
    pub(crate) fn by_key(&self) -> Result<BTreeMap<String, String>> {
        let text = self.to_toml()?;
        let root: toml::Table = text.parse().map_err(|error| Error::setting("config", "TOML", error))?;
        let tables = root.iter().filter_map(|(name, value)| Some((name, value.as_table()?)));
        let entries = tables.flat_map(|(name, table)| table.iter().map(move |(key, value)| (name, key, value)));
        let text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(entries.map(|(table, key, value)| (format!("{table}.{key}"), text(value))).collect())
    }
}

impl DetectorConfig {
    /// Records the hash of the weights that were loaded, or fails if others were recorded before.
    pub fn pin(&mut self, sha256: &str) -> Result<()> {
        match self.sha256.get_or_insert_with(|| sha256.to_owned()) {
            pinned if pinned.eq_ignore_ascii_case(sha256) => Ok(()),
            pinned => {
                let expected = format!("that of the weights of {}, {sha256}", self.name);
                Err(Error::setting("detector.sha256", expected, pinned))
            }
        }
    }

    /// Like [`Self::pin`], for the model's other files.
    pub fn pin_companions(&mut self, companions: &[Companion]) -> Result<()> {
        let found: Vec<_> = companions.iter().map(|file| file.sha256.clone()).collect();
        match self.companions_sha256.get_or_insert_with(|| found.clone()) {
            pinned if *pinned == found => Ok(()),
            pinned => {
                let files: Vec<_> = companions.iter().map(|file| &file.path).collect();
                Err(Error::setting(
                    "detector.companions_sha256",
                    format!("those of {files:?}, {found:?}"),
                    format!("{pinned:?}"),
                ))
            }
        }
    }
}

fn within<T: PartialOrd + Display>(name: &'static str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(Error::setting(name, format!("from {} to {}", range.start(), range.end()), value))
    }
}
