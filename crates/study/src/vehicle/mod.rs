//! A whole vehicle run: from a [`Config`] to a filled [`RunFolder`].

mod config;
mod method;
mod wrap;

use camouflage_data::{Scene, VehicleScene};
use camouflage_detect::{Detector, Executor};
use camouflage_metrics::Rules;
use camouflage_render::{read_rgb8, to_rgb8};

pub use self::config::{Config, TrainingConfig};
pub use self::method::Method;
use crate::run::Record;
use crate::{Evaluation, OnProgress, Outcome, PROGRAM_VERSION, Recipe, Result, RunFolder, Schedule, Trainer};

/// A car, a detector and settings that were found to fit together.
pub struct VehicleStudy<'a> {
    config: Config,
    scene: &'a VehicleScene,
    detector: &'a dyn Detector,
    others: Vec<&'a dyn Detector>,
    rules: Rules,
    executor: Executor,
}

impl<'a> VehicleStudy<'a> {
    /// Checks the settings and the class names. `scene` and `detector` are those that `config` names.
    pub fn new(config: &Config, scene: &'a VehicleScene, detector: &'a dyn Detector) -> Result<Self> {
        config.check()?;
        config.evaluation.check_scene(scene, config.training.views)?;
        let rules = config.detector.rules(detector, scene.labelling())?;
        let config = Config { program_version: PROGRAM_VERSION.into(), ..config.clone() };
        Ok(Self { config, scene, detector, others: Vec::new(), rules, executor: Executor::cpu() })
    }

    /// Chooses what runs a recipe's own network, such as the classifier of DAS. By default, the CPU executor.
    pub fn with_executor(self, executor: &Executor) -> Self {
        Self { executor: executor.clone(), ..self }
    }

    /// Trains against these detectors too: see [`Trainer::also_against`]. Only the first is evaluated.
    pub fn also_against(self, others: &[&'a dyn Detector]) -> Result<Self> {
        self.config.detector.check_others(others)?;
        Ok(Self { others: others.to_vec(), ..self })
    }

    /// The training loop alone, with no files and no evaluation.
    pub fn trainer(&self, recipe: Recipe) -> Result<Trainer<'a>> {
        let TrainingConfig { views, batch, learning_rate, halving_views, samples_per_axis, .. } = self.config.training;
        let schedule = Schedule {
            seed: self.config.seed,
            views,
            batch,
            learning_rate,
            halving_views,
            samples_per_axis,
            ..Schedule::default()
        };
        self.config.detector.check_others(&self.others)?;
        let trainer = Trainer::new(self.scene, self.detector, recipe, schedule)?.also_against(&self.others);
        Ok(match self.training_weather() {
            Some(weather) => trainer.in_scene(self.scene.with_weather(Some(weather))),
            None => trainer,
        })
    }

    /// Trains, from the folder's checkpoint if it has one, then exports the model and scores it.
    pub fn run(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let record = Record { folder, config: self.config.to_toml()?, seed: self.config.seed };
        let mut trainer = self.trainer(recipe)?;
        record.train(&mut trainer, on_progress)?;
        self.scene.model().export(folder.path(), &trainer.pattern().bake()?)?;
        if let Some(diagram) = trainer.pattern().diagram()? {
            record.export(&diagram, wrap::TILE_M)?;
        }

        // The exported file itself is scored, beside a control that was baked the same way.
        let optimized = read_rgb8(&folder.path().join(RunFolder::TEXTURE))?;
        let control = to_rgb8(&self.scene.model().bake(&trainer.pattern().control()?)?)?;
        let evaluated = self.evaluation().run(&control, &optimized, on_progress)?;
        record.finish("Vehicle camouflage", &self.rules, &trainer, evaluated)
    }

    /// The views that the settings choose for scoring.
    pub fn evaluation(&self) -> Evaluation<'a> {
        self.config.evaluation.of(self.scene, self.detector, &self.rules, self.config.seed)
    }
}
