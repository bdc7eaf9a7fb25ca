//! What is shown in a set of views, and the trainings behind it.

use std::path::PathBuf;

use camouflage_voronoi::Palette;
use image::RgbImage;

use super::setup::{RATE, Setup, VIEWS};
use super::store::Store;
use crate::hashes::short_hash;
use crate::{AnyScene, PaintFiles, Result, RunFolder};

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
        format!("{}-{}{untuned}", self.setup.method(), self.setup.hash_without(&[VIEWS, "evaluation"]))
    }

    pub fn views(&self) -> usize {
        self.setup.count(VIEWS)
    }

    /// That of its folder.
    pub fn name(&self) -> String {
        format!("{}-{}", self.lineage(), self.views())
    }

    /// The same with the rate that its tuning chose, if that is known by now.
    pub fn tuned(&self, rates: &Rates) -> Self {
        let rate = self.tuning.and_then(|tuning| rates[tuning]);
        rate.map_or_else(|| self.clone(), |rate| Self { setup: self.setup.with(RATE, rate), tuning: None })
    }
}

#[derive(Clone)]
pub(super) enum Paint {
    Clean,
    /// The untrained pattern of these settings.
    Control(Setup),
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
            Self::Control(setup) => format!("control-{}", setup.control_hash()),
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
    pub fn texture(&self, scene: &AnyScene, store: &Store) -> Result<Option<RgbImage>> {
        let files = match self {
            Self::Clean => return Ok(None),
            Self::Control(setup) => return setup.control(scene).map(Some),
            Self::File(path, _) => PaintFiles::of(path.clone()),
            Self::Trained(training, palette) => {
                let folder = store.run_folder(training);
                let pattern = palette.as_ref().map(|_| folder.join(RunFolder::PATTERN));
                PaintFiles { texture: Some(folder.join(RunFolder::TEXTURE)), pattern, palette: palette.clone() }
            }
        };
        Ok(Some(scene.read(&files)?.texture))
    }
}
