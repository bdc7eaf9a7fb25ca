//! Every setting of a Voronoi run: the contents of its `config.toml`.

use std::path::Path;

use camouflage_data::{PeopleOptions, Placement};
use camouflage_render::MAX_SIDE;
use camouflage_voronoi::{Edges, MAX_SEEDS, Palette};
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::check_steps;
use crate::settings::{self, FORMAT_VERSION, within};
use crate::{DetectorConfig, EvaluationConfig, Kind, PROGRAM_VERSION, Result};

const CLASS: &str = "person";

/// Every setting of a Voronoi run. A file may leave out any of them.
///
/// Those that are `None` take their value from the method and the placement, and a run records them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VoronoiConfig {
    /// The version of this format.
    pub format_version: u64,
    /// The version of the program that wrote the file.
    pub program_version: String,
    /// Always [`Kind::Voronoi`].
    pub command: Kind,
    /// Fixes the views, the start, the controls and the bootstrap.
    pub seed: u64,
    /// What is to be defeated.
    #[serde(deserialize_with = "person_detector")]
    pub detector: DetectorConfig,
    /// The people, and how they show the pattern.
    pub scene: PeopleOptions,
    /// The kind of pattern.
    pub pattern: PatternConfig,
    /// How it is optimised.
    pub training: VoronoiTraining,
    /// How it is scored.
    pub evaluation: EvaluationConfig,
}

/// The `[pattern]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PatternConfig {
    /// The colours that the cells may have.
    pub palette: Palette,
    /// The number of cells.
    pub seeds: Option<usize>,
    /// The softmin's τ, as a share of the pattern's side.
    pub temperature: f32,
    /// The side of the texture, in texels.
    pub texture_size: usize,
    /// By default seamless on a garment, and open in a patch.
    pub edges: Option<Edges>,
}

/// The `[training]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VoronoiTraining {
    /// What is optimised, and for which loss.
    pub method: VoronoiMethod,
    /// Training views in all. 0 skips training.
    pub views: usize,
    /// Views in a step.
    pub batch: usize,
    /// The optimiser's first step size.
    pub learning_rate: Option<f64>,
    /// See [`Schedule::halving_views`](crate::Schedule::halving_views).
    pub halving_views: Option<usize>,
    /// See [`Schedule::tenth_views`](crate::Schedule::tenth_views).
    pub tenth_views: Option<usize>,
    /// See [`Schedule::weight_decay`](crate::Schedule::weight_decay).
    pub weight_decay: Option<f64>,
}

/// The ways to train a pattern on people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VoronoiMethod {
    /// Seeds move, and cells choose their colours from the palette, against [`Hide`](crate::Hide).
    Recolour,
    /// Only the seeds move, against [`TopLogit`](crate::TopLogit), with AdamW and the paper's schedules.
    Paper,
    /// No cells and no palette: every pixel is free, against [`PrintablePatch`](crate::PrintablePatch).
    Pixels,
}

impl Default for VoronoiConfig {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            program_version: PROGRAM_VERSION.into(),
            command: Kind::Voronoi,
            seed: 0,
            detector: DetectorConfig { class: CLASS.into(), kin: Vec::new(), ..DetectorConfig::default() },
            scene: PeopleOptions::default(),
            pattern: PatternConfig::default(),
            training: VoronoiTraining::default(),
            evaluation: EvaluationConfig::default(),
        }
    }
}

impl Default for PatternConfig {
    fn default() -> Self {
        Self { palette: Palette::default(), seeds: None, temperature: 0.001, texture_size: 256, edges: None }
    }
}

impl Default for VoronoiTraining {
    fn default() -> Self {
        Self {
            method: VoronoiMethod::Recolour,
            views: 800,
            batch: 4,
            learning_rate: None,
            halving_views: None,
            tenth_views: None,
            weight_decay: None,
        }
    }
}

/// A `[detector]` table whose missing classes are a person's, and not a car's.
fn person_detector<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<DetectorConfig, D::Error> {
    let mut table = toml::Table::deserialize(deserializer)?;
    table.entry("class").or_insert(CLASS.into());
    table.entry("kin").or_insert(toml::Value::Array(Vec::new()));
    table.try_into().map_err(serde::de::Error::custom)
}

impl VoronoiConfig {
    /// Reads a file, whose relative paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut config, folder): (Self, _) = settings::read(path, Kind::Voronoi)?;
        config.anchor_paths(&folder);
        Ok(config)
    }

    /// Puts `folder` in front of every relative path.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.scene.paths_mut().for_each(|path| *path = folder.join(&path));
        self.detector.anchor_path(folder);
    }

    /// Chooses another method, and forgets the settings that came from the last one.
    pub fn set_method(&mut self, method: VoronoiMethod) {
        let VoronoiTraining { views, batch, .. } = self.training;
        if method != self.training.method {
            self.training = VoronoiTraining { method, views, batch, ..VoronoiTraining::default() };
            self.pattern.seeds = None;
        }
    }

    /// Forgets the settings that merely follow from the others, so that they follow again once those change.
    pub fn reopen(&mut self) {
        fn forget<T: PartialEq>(setting: &mut Option<T>, implied: Option<T>) {
            setting.take_if(|value| implied.as_ref() == Some(value));
        }
        let Some(placement) = self.scene.placement else { return };
        let mut open = Self::default();
        (open.training.method, open.training.views) = (self.training.method, self.training.views);
        let Self { pattern, training, .. } = open.complete(placement);
        forget(&mut self.pattern.edges, pattern.edges);
        forget(&mut self.training.learning_rate, training.learning_rate);
        forget(&mut self.training.tenth_views, training.tenth_views);
    }

    /// The same settings, with every open one decided.
    pub(crate) fn complete(&self, placement: Placement) -> Self {
        let mut config = Self { program_version: PROGRAM_VERSION.into(), ..self.clone() };
        let Self { scene, pattern, training, .. } = &mut config;
        // The paper divides its rate by ten after 25 of 100 epochs for patches, and 3 of 10 for garments.
        let share_of_views =
            |percent: usize| (training.views / 100 * percent + training.views % 100 * percent / 100).max(1);
        let (seeds, learning_rate, halving_views, tenth_views, weight_decay) = match (training.method, placement) {
            (VoronoiMethod::Recolour, _) => (1024, 0.1, 0, 0, 0.0),
            (VoronoiMethod::Paper, Placement::Patch) => (256, 0.01, 0, share_of_views(25), 0.01),
            (VoronoiMethod::Paper, Placement::Garment) => (256, 0.001, 0, share_of_views(30), 0.01),
            (VoronoiMethod::Pixels, _) => (256, 0.03, 0, 0, 0.0),
        };
        scene.placement = Some(placement);
        pattern.seeds.get_or_insert(seeds);
        pattern.edges.get_or_insert(if placement == Placement::Garment { Edges::Seamless } else { Edges::Open });
        training.learning_rate.get_or_insert(learning_rate);
        training.halving_views.get_or_insert(halving_views);
        // A run that has not started may yet be resumed to any length.
        if training.views > 0 {
            training.tenth_views.get_or_insert(tenth_views);
        }
        training.weight_decay.get_or_insert(weight_decay);
        config
    }

    /// Names the first impossible value. Those of the scene and the detector show when they are loaded.
    pub fn check(&self) -> Result<()> {
        let Self { pattern, training, .. } = self;
        check_steps(self.seed, training.batch, training.learning_rate.unwrap_or(1.0))?;
        within("training.weight_decay", training.weight_decay.unwrap_or(0.0), 0.0..=1.0)?;
        within("pattern.seeds", pattern.seeds.unwrap_or(2), 2..=MAX_SEEDS)?;
        within("pattern.temperature", pattern.temperature, 1e-4..=1.0)?;
        within("pattern.texture_size", pattern.texture_size, 2..=MAX_SIDE)?;
        self.evaluation.check()?;
        self.to_toml().map(drop)
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        settings::to_toml(self)
    }
}
