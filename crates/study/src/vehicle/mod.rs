//! What is particular to a vehicle run.

mod config;
mod method;
mod wrap;

use camouflage_data::{Epochs, Scene, VehicleScene};
use camouflage_detect::Executor;
use camouflage_metrics::Rules;
use camouflage_render::{Weathers, read_rgb8, to_rgb8};

pub use self::config::{Config, TrainingConfig};
pub use self::method::Method;
use self::method::Methods;
use crate::{
    DetectorConfig, EvaluationConfig, PROGRAM_VERSION, Pattern, Recipe, Result, RunConfig, RunFolder, Schedule, Study,
    Textures,
};

/// A run that trains a car's texture, and exports the painted model.
pub type VehicleStudy<'a> = Study<'a, Config>;

impl RunConfig for Config {
    type Scene = VehicleScene;
    const TITLE: &str = "Vehicle camouflage";

    fn completed(&self, _: &VehicleScene) -> Result<Self> {
        self.check()?;
        Ok(Self { program_version: PROGRAM_VERSION.into(), ..self.clone() })
    }

    fn detector(&self) -> &DetectorConfig {
        &self.detector
    }

    fn evaluation(&self) -> &EvaluationConfig {
        &self.evaluation
    }

    fn schedule(&self) -> Schedule {
        let TrainingConfig { views, batch, learning_rate, halving_views, samples_per_axis, .. } = self.training;
        let usual = Schedule::default();
        Schedule {
            seed: self.seed,
            views,
            batch,
            learning_rate,
            halving_views,
            samples_per_axis,
            kept_bytes: self.training.kept_mib.map_or(usual.kept_bytes, |mib| (mib as usize).saturating_mul(1 << 20)),
            ..usual
        }
    }

    fn recipe(&self, scene: &VehicleScene, rules: &Rules, executor: &Executor) -> Result<Recipe> {
        Methods { config: self, scene, rules }.recipe(executor)
    }

    fn normalizes(&self) -> bool {
        self.training.normalize && !self.training.method.is_baseline()
    }

    /// RAUCA trains in all weathers, unless the settings name some.
    fn training_scene(&self, scene: &VehicleScene) -> Option<Box<dyn Scene>> {
        let scene = match (self.training.method, &self.scene.weather) {
            (Method::Rauca, None) => scene.with_weather(Some(Weathers::all())),
            _ => scene.clone(),
        };
        Some(match self.training.epoch_views {
            Some(views) => Box::new(Epochs { scene, views }),
            None => Box::new(scene),
        })
    }

    fn export(&self, scene: &VehicleScene, pattern: &dyn Pattern, folder: &RunFolder) -> Result<Textures> {
        scene.model().export(folder.path(), &pattern.bake()?)?;
        if let Some(diagram) = pattern.diagram()? {
            folder.write_diagram(&diagram, wrap::TILE_M)?;
        }
        // The exported file itself is scored, beside a control that was baked the same way.
        let optimized = read_rgb8(&folder.path().join(RunFolder::TEXTURE))?;
        let control = to_rgb8(&scene.model().bake(&pattern.control()?)?)?;
        Ok(Textures { controls: vec![control], optimized, hard_edged: None })
    }
}
