//! What is shown in a set of views, and the trainings behind it.

use std::path::PathBuf;

use camouflage_voronoi::Palette;
use image::RgbImage;

use super::identity::Setup;
use super::store::Store;
use crate::Result;
use crate::export::{PaintFiles, exported};
use crate::hashes::short_hash;

/// The learning rate that each of a plan's tunings chose, once it is finished.
pub(super) type Rates = [Option<f64>];

/// One run with one seed.
#[derive(Clone)]
pub(super) struct Training {
    pub setup: Setup,
    /// The tuning that has yet to give it its learning rate.
    pub tuning: Option<usize>,
}

impl Training {
    /// The same for trainings that differ only in their length, so that the longer continues the shorter.
    pub fn lineage(&self) -> String {
        let untuned = self.tuning.map(|tuning| format!("-untuned-{tuning}")).unwrap_or_default();
        format!("{}-{}{untuned}", self.setup.method(), self.setup.lineage_hash())
    }

    pub fn views(&self) -> usize {
        self.setup.config.training.views
    }

    /// That of its folder.
    pub fn name(&self) -> String {
        format!("{}-{}", self.lineage(), self.views())
    }

    /// The same with the rate that its tuning chose, if that is known by now.
    pub fn tuned(&self, rates: &Rates) -> Self {
        let rate = self.tuning.and_then(|tuning| rates[tuning]);
        let at = |rate| Self { setup: self.setup.with(|config| config.training.learning_rate = rate), tuning: None };
        rate.map_or_else(|| self.clone(), at)
    }
}

#[derive(Clone)]
pub(super) enum Paint {
    Clean,
    /// The first control of these settings, and the hash of its pixels.
    Control(Setup, String),
    /// A training's result, in its own colours or in others.
    Trained(Training, Option<Palette>),
    /// A file made elsewhere, and its hash.
    File(PathBuf, String),
}

impl Paint {
    /// That of its scores' file.
    pub fn name(&self) -> String {
        match self {
            Self::Clean => "clean".into(),
            Self::Control(_, hash) => format!("control-{hash}"),
            Self::Trained(training, None) => training.name(),
            Self::Trained(training, Some(palette)) => {
                format!("{}-{}", training.name(), short_hash(palette.to_string()))
            }
            Self::File(_, hash) => format!("file-{hash}"),
        }
    }

    pub fn training(&self) -> Option<&Training> {
        if let Self::Trained(training, _) = self { Some(training) } else { None }
    }

    pub fn tuned(&self, rates: &Rates) -> Self {
        match self {
            Self::Trained(training, palette) => Self::Trained(training.tuned(rates), palette.clone()),
            other => other.clone(),
        }
    }

    /// The 8-bit texture, as it was exported. `None` for the clean object.
    pub fn texture(&self, test: &Setup, store: &Store) -> Result<Option<RgbImage>> {
        let files = match self {
            Self::Clean => return Ok(None),
            Self::Control(setup, _) => return setup.control().map(Some),
            Self::File(path, _) => PaintFiles::of(path.clone()),
            Self::Trained(training, palette) => {
                PaintFiles { palette: palette.clone(), ..PaintFiles::in_folder(&store.run_folder(training)) }
            }
        };
        Ok(Some(files.read(&test.config.choice(&test.scene))?.0))
    }
}

impl Setup {
    /// What its run stores as `control.png`.
    pub(super) fn control(&self) -> Result<RgbImage> {
        exported(&self.scene, &self.pattern()?.control()?)
    }
}
