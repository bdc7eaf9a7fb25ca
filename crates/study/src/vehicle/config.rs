//! Every setting of a vehicle run: the contents of its `config.toml`.

use std::num::NonZeroUsize;
use std::path::Path;

use camouflage_data::VehicleOptions;
use camouflage_render::{Filter, MAX_SAMPLES_PER_AXIS, MAX_SIDE};
use camouflage_voronoi::Palette;
use serde::{Deserialize, Serialize};

use crate::config::check_steps;
use crate::settings::{self, FORMAT_VERSION, within};
use crate::{DetectorConfig, Error, EvaluationConfig, Kind, Loss, Method, PROGRAM_VERSION, Result, Start};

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

/// The `[training]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingConfig {
    /// The pattern, the loss, and what is done to the views' gradients.
    pub method: Method,
    /// Training views in all. 0 skips training.
    pub views: usize,
    /// If given, training makes passes over this many views, which is faster than seeing new ones.
    pub epoch_views: Option<NonZeroUsize>,
    /// [`Schedule::kept_bytes`](crate::Schedule::kept_bytes) in MiB, if not the default.
    pub kept_mib: Option<u32>,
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
    /// How training views read the texture. The paper reads the nearest texel. [`Method::Layered`] always takes the area.
    pub filter: Filter,
    /// Samples along each side of a training view's pixel. With 1, a texture learns to rely on aliasing.
    pub samples_per_axis: usize,
    /// The colours of [`Method::Voronoi`], if not the default palette's.
    pub palette: Option<Palette>,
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

impl Default for TrainingConfig {
    fn default() -> Self {
        Self {
            method: Method::Layered,
            views: 1200,
            epoch_views: None,
            kept_mib: None,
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
            palette: None,
        }
    }
}

impl Config {
    /// Reads a file, whose relative paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut config, folder): (Self, _) = settings::read(path, Kind::Vehicle)?;
        config.anchor_paths(&folder);
        Ok(config)
    }

    /// Puts `folder` in front of every relative path.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.scene.paths_mut().for_each(|path| *path = folder.join(&path));
        self.detector.anchor_path(folder);
    }

    /// Names the first impossible value. Those of the scene and the detector show when they are loaded.
    pub fn check(&self) -> Result<()> {
        let training = &self.training;
        check_steps(self.seed, training.batch, training.learning_rate)?;
        within("training.texture_size", training.texture_size, 1..=MAX_SIDE)?;
        within("training.radius", training.radius, 0.0..=MAX_SIDE as f32)?;
        within("training.margin", training.margin, -50.0..=50.0)?;
        within("training.min_iou", training.min_iou, 0.0..=1.0)?;
        within("training.samples_per_axis", training.samples_per_axis, 1..=MAX_SAMPLES_PER_AXIS)?;
        if let Some(palette) = training.palette.as_ref().filter(|_| training.method != Method::Voronoi) {
            return Err(Error::setting("training.palette", "left out, unless the method is voronoi", palette));
        }
        self.evaluation.check()?;
        self.to_toml().map(drop)
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        settings::to_toml(self)
    }
}
