//! The detectors of an evaluation, and what they make of it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use camouflage_detect::Detector;
use camouflage_metrics::{PhotoResults, Worn};
use camouflage_report::{defense_note, detector_table, photo_table};

use crate::Result;
use crate::export::{Outcome, RunFolder};
use crate::run::{Config, DetectorConfig, Loader, Settings};

/// A detector, and the settings that name it.
#[derive(Clone)]
pub(super) struct Judge {
    pub config: Config,
    pub detector: Arc<dyn Detector>,
}

impl Loader<'_> {
    /// Loads them all now, so that none fails after the others' work. With no names, that of the settings.
    /// With a defence, each comes twice: without it, and then with it. `config` has all the other settings.
    pub(super) fn judges(&mut self, settings: &Settings, config: &Config, names: &[String]) -> Result<Vec<Judge>> {
        let named = names.iter().map(|name| settings.clone().set("detector.name", name.as_str()));
        let mut judges = Vec::new();
        for settings in named.chain(names.is_empty().then(|| settings.clone())) {
            let Config { mut detector, custom, .. } = self.config(&settings)?;
            let DetectorConfig { kin, labels, .. } = config.detector.clone();
            (detector.kin, detector.labels, detector.also) = (kin, labels, Vec::new());
            let own_weights = &config.detector.sha256;
            let mut config = Config { detector, custom, ..config.clone() };
            // Only its own detector has figures of version 0.1.0 to repeat. Others run as their users run them.
            if config.detector.legacy && !names.is_empty() {
                config.detector.legacy = false;
                let files = self.detector(&config, &config.detector.name)?.origin().files;
                config.detector.legacy = files.map(|it| it.sha256) == *own_weights;
            }
            let detectors = self.detectors_for(&settings, &mut config)?;
            let mut bare = config.clone();
            if bare.detector.defense.take().is_some() {
                bare.forget_unused_parts();
                judges.push(Judge { config: bare, detector: detectors.bare[0].clone() });
            }
            judges.push(Judge { config, detector: detectors.defended[0].clone() });
        }
        Ok(judges)
    }
}

impl Config {
    /// Makes a folder in `out` for the results of its detector, and returns its name too.
    pub(super) fn detector_folder(&self, out: &RunFolder) -> Result<(String, RunFolder)> {
        let stem = Path::new(&self.detector.name).file_stem().unwrap_or("detector".as_ref()).to_string_lossy();
        let defense = self.detector.defense.as_ref().map(|name| format!("+{}", name.replace([':', '/', '\\'], "-")));
        let folder = out.subfolder(&(stem.into_owned() + &defense.unwrap_or_default()))?;
        Ok((super::shown(folder.path()).display().to_string(), folder))
    }
}

/// The results of an evaluation, each by the name of its folder. It shows as their table.
#[derive(Clone, Debug)]
pub enum Scores {
    /// Of a paint in a scene.
    Views(Vec<(String, Outcome)>),
    /// Of labelled photos.
    Photos(Vec<(String, PhotoResults)>),
    /// Of a paint under many conditions, as each detector's table.
    Conditions(Vec<(String, String)>),
}

impl Scores {
    /// The names of the folders.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Views(all) => all.iter().map(|(name, _)| name.as_str()).collect(),
            Self::Photos(all) => all.iter().map(|(name, _)| name.as_str()).collect(),
            Self::Conditions(all) => all.iter().map(|(name, _)| name.as_str()).collect(),
        }
    }

    /// The defence that was scored, and whether the paint is known to have been trained against it.
    pub fn defense(&self) -> Option<(&str, bool)> {
        match self {
            Self::Views(all) => all.last()?.1.defense.as_ref().map(|it| (it.defense.as_str(), it.has(Worn::Aware))),
            Self::Photos(all) => Some((all.last()?.1.run.settings.get("detector.defense")?, false)),
            Self::Conditions(_) => None,
        }
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Views(all) => {
                detector_table(&Vec::from_iter(all.iter().map(|(name, it)| (name.as_str(), &it.results))))
            }
            Self::Photos(all) => photo_table(&Vec::from_iter(all.iter().map(|(name, it)| (name.as_str(), it)))),
            Self::Conditions(all) => {
                Vec::from_iter(all.iter().map(|(name, table)| format!("{name}\n{table}"))).join("\n\n")
            }
        })?;
        self.defense().map_or(Ok(()), |(_, is_aware)| write!(formatter, "\n{}", defense_note(!is_aware, is_aware)))
    }
}
