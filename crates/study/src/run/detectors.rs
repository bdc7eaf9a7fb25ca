//! The detectors that a run's settings name.

use std::sync::Arc;

use camouflage_data::DatasetOptions;
use camouflage_detect::{DEFAULT_DETECTOR, Detector, Download, Executor, Files, Head, Options, Resizing};
use camouflage_metrics::{Labelling, Rules};
use serde::{Deserialize, Serialize};

use crate::run::{Config, Loader, Parts, Settings};
use crate::{Error, Result};

/// Classes that detectors mix up. Each has the others as its kin by default.
const VEHICLES: [&str; 3] = ["car", "truck", "bus"];

/// The `[detector]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DetectorConfig {
    /// A built-in name, a path, `hf:owner/repo/file`, or the name of one of the user's [`Parts`].
    pub name: String,
    /// The SHA-256 that its weights must have. A run records it.
    pub sha256: Option<String>,
    /// The same for the model's other files, such as a Darknet cfg or a description.
    pub companions_sha256: Option<Vec<String>>,
    /// The longer side of the network's input, in pixels, and of each view unless there is a [`Config::camera`].
    pub size: usize,
    /// Whether each detector follows its own rule in place of `size`. Settings and files that give no size mean that.
    #[serde(skip)]
    pub own_size: bool,
    /// The head that reports, in each detector that has both. By default, that of the framework that saved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<Head>,
    /// Whether detectors run [as in version 0.1.0](Options::legacy). The runs of that version have it set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub legacy: bool,
    /// The detector's name for the object.
    pub class: String,
    /// The names that a data set of photos has for it. Empty means the class's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// Other classes as which the object still counts as found. Settings that give none take the
    /// [usual ones](Self::usual_kin) that their detectors have.
    pub kin: Vec<String>,
    /// What is done to each image before any detector sees it: the name of a
    /// [`BuiltInDefense`](crate::BuiltInDefense), or of one of the user's [`Parts`].
    pub defense: Option<String>,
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

    /// Records the hashes of the files that were loaded, or fails if others were recorded before.
    /// `number` is its place among a run's detectors.
    pub(super) fn pin(&mut self, number: usize, files: &Files) -> Result<()> {
        let keys = [
            ["detector.sha256", "detector.companions_sha256"],
            ["detector.also.sha256", "detector.also.companions_sha256"],
        ];
        let ([weights, companions], name) = (keys[number.min(1)], &self.name);
        let pinned = self.sha256.get_or_insert_with(|| files.sha256.clone());
        if !pinned.eq_ignore_ascii_case(&files.sha256) {
            return Err(Error::setting(weights, format!("that of the weights of {name}, {}", files.sha256), pinned));
        }
        match self.companions_sha256.get_or_insert_with(|| files.companions_sha256.clone()) {
            pinned if *pinned == files.companions_sha256 => Ok(()),
            pinned => {
                let expected = format!("those of the other files of {name}, {:?}", files.companions_sha256);
                Err(Error::setting(companions, expected, format!("{pinned:?}")))
            }
        }
    }
}

impl Default for DetectorConfig {
    fn default() -> Self {
        Self {
            name: DEFAULT_DETECTOR.into(),
            sha256: None,
            companions_sha256: None,
            size: Resizing::default().usual()[0],
            own_size: false,
            head: None,
            legacy: false,
            class: "car".into(),
            labels: Vec::new(),
            kin: Self::usual_kin("car"),
            defense: None,
            also: Vec::new(),
        }
    }
}

impl DetectorConfig {
    /// The others among car, truck and bus for one of those, and none for any other class.
    pub fn usual_kin(class: &str) -> Vec<String> {
        let (own, others): (Vec<_>, Vec<_>) = VEHICLES.into_iter().partition(|name| name.eq_ignore_ascii_case(class));
        others.into_iter().filter(|_| !own.is_empty()).map(String::from).collect()
    }

    /// Drops those of the usual kin that are not known, unless the `settings` ask for them by name.
    pub(super) fn keep_known_kin(&mut self, settings: &Settings, is_known: impl Fn(&str) -> bool) {
        // A stored run does not tell whether its kin were asked for.
        let key = "detector.kin";
        if !settings.chosen.contains(key) && (settings.paint.is_some() || !settings.given.contains_key(key)) {
            let usual = Self::usual_kin(&self.class);
            self.kin.retain(|name| is_known(name) || !usual.contains(name));
        }
    }

    /// Which labels of a data set are those of the class.
    pub(super) fn wanted(&self) -> DatasetOptions {
        DatasetOptions { class: self.class.clone(), labels: self.labels.clone(), ..DatasetOptions::default() }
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

    /// The size that detectors are loaded at.
    pub(super) fn given_size(&self) -> Option<usize> {
        (!self.own_size).then_some(self.size)
    }

    /// All that decides how a detector's files are loaded.
    pub(super) fn loading(&self) -> Loading {
        Loading { size: self.given_size(), head: self.head, legacy: self.legacy }
    }

    /// The first detector, and then the others.
    pub(super) fn all(&self) -> Vec<OtherDetector> {
        let Self { name, sha256, companions_sha256, also, .. } = self.clone();
        [OtherDetector { name, sha256, companions_sha256 }].into_iter().chain(also).collect()
    }

    pub(super) fn set_all(&mut self, mut all: Vec<OtherDetector>) {
        OtherDetector { name: self.name, sha256: self.sha256, companions_sha256: self.companions_sha256 } =
            all.remove(0);
        self.also = all;
    }
}

/// The [`Options`] that settings give, in a form that can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Loading {
    size: Option<usize>,
    head: Option<Head>,
    legacy: bool,
}

impl Loading {
    pub fn of(&Files { size, head, legacy, .. }: &Files) -> Self {
        Self { size, head, legacy }
    }

    pub fn on(self, executor: &Executor) -> Options {
        let mut options = Options::on(executor, self.size);
        (options.head, options.legacy) = (self.head, self.legacy);
        options
    }
}

/// All the detectors that a [`DetectorConfig`] names, each behind its defence. Clones share their weights.
#[derive(Clone)]
pub struct Detectors {
    pub(super) bare: Vec<Arc<dyn Detector>>,
    pub(super) defended: Vec<Arc<dyn Detector>>,
}

impl Detectors {
    /// Loads them, records their files' hashes in `config`, and checks that each knows the class and its kin.
    ///
    /// # Errors
    /// Also if `config` holds the hashes of other files.
    pub fn load(config: &mut DetectorConfig, on_download: &mut dyn FnMut(Download)) -> Result<Self> {
        Self::load_on(&Executor::cpu(), config, on_download)
    }

    /// Like [`Self::load`], for detectors that `executor` runs.
    pub fn load_on(
        executor: &Executor,
        config: &mut DetectorConfig,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Self> {
        let mut run = Config { detector: config.clone(), ..Config::default() };
        let detectors = Loader::new(Parts::default(), executor, on_download).detectors(&mut run)?;
        *config = run.detector;
        Ok(detectors)
    }

    /// The one that is trained against and evaluated.
    pub fn first(&self) -> &dyn Detector {
        &*self.defended[0]
    }

    /// Those that are only trained against.
    pub fn others(&self) -> Vec<&dyn Detector> {
        self.defended[1..].iter().map(|detector| &**detector).collect()
    }
}
