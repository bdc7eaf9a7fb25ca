//! A whole run of either kind: from its settings to a filled [`RunFolder`].

use camouflage_data::Scene;
use camouflage_detect::{Detector, Executor};
use camouflage_metrics::{ByTexture, Results, Rules, Run};
use camouflage_render::remove_drafts;
use image::RgbImage;
use serde::Serialize;

use crate::checkpoint::Checkpoint;
use crate::settings::{by_key, to_toml};
use crate::{
    Basis, DetectorConfig, Evaluation, EvaluationConfig, OnProgress, Pattern, Recipe, Result, RunFolder, Schedule,
    Textures, Trainer, Variant,
};

/// Settings that a resumed run may change, since no step so far depended on them.
const FREE_ON_RESUME: [&str; 5] =
    ["detector.name", "training.views", "training.kept_mib", "evaluation.views", "evaluation.split"];

/// The settings of one kind of run, and all in which that kind differs from others:
/// [`Config`](crate::Config) or [`VoronoiConfig`](crate::VoronoiConfig).
pub trait RunConfig: Serialize + Sized {
    /// What the pattern is shown in.
    type Scene: Scene + 'static;
    /// The heading of a report.
    const TITLE: &str;

    /// The same settings, checked, and with every open one decided.
    fn completed(&self, scene: &Self::Scene) -> Result<Self>;

    /// The `[detector]` table.
    fn detector(&self) -> &DetectorConfig;

    /// The `[evaluation]` table.
    fn evaluation(&self) -> &EvaluationConfig;

    /// The seed, and the views and step sizes of training.
    fn schedule(&self) -> Schedule;

    /// The method's parts, untrained. `executor` runs any network among them.
    fn recipe(&self, scene: &Self::Scene, rules: &Rules, executor: &Executor) -> Result<Recipe>;

    /// Whether the method's gradients are [`Normalized`](crate::Normalized) before they are combined.
    fn normalizes(&self) -> bool;

    /// The scene to train in, if the method has one of its own.
    fn training_scene(&self, _scene: &Self::Scene) -> Option<Box<dyn Scene>> {
        None
    }

    /// Writes the trained pattern's files, and returns it as exported, beside its controls.
    fn export(&self, scene: &Self::Scene, pattern: &dyn Pattern, folder: &RunFolder) -> Result<Textures>;
}

/// What a run found.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The contents of `results.json`.
    pub results: Results,
    /// The first few evaluation views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
}

/// A scene, a detector and settings that were found to fit together: one run.
pub struct Study<'a, C: RunConfig> {
    config: C,
    scene: &'a C::Scene,
    detector: &'a dyn Detector,
    others: Vec<&'a dyn Detector>,
    rules: Rules,
    executor: Executor,
    variant: Option<Variant>,
}

impl<'a, C: RunConfig> Study<'a, C> {
    /// Checks the settings and the class names. `scene` and `detector` are those that `config` names.
    pub fn new(config: &C, scene: &'a C::Scene, detector: &'a dyn Detector) -> Result<Self> {
        let config = config.completed(scene)?;
        config.evaluation().check_scene(scene, config.schedule().views)?;
        let rules = config.detector().rules(detector, scene.labelling())?;
        Ok(Self { config, scene, detector, others: Vec::new(), rules, executor: Executor::cpu(), variant: None })
    }

    /// Trains against these detectors too: see [`Trainer::also_against`]. Only the first is evaluated.
    pub fn also_against(self, others: &[&'a dyn Detector]) -> Result<Self> {
        self.config.detector().check_others(others)?;
        Ok(Self { others: others.to_vec(), ..self })
    }

    /// Chooses what runs a recipe's own network, such as the classifier of DAS. By default, the CPU executor.
    pub fn with_executor(self, executor: &Executor) -> Self {
        Self { executor: executor.clone(), ..self }
    }

    /// Puts parts of your own into [`Self::recipe`]. The run's folder names them, so nothing else continues it.
    pub fn with_variant(self, variant: Variant) -> Result<Self> {
        Ok(Self { variant: Some(variant.pinned()?), ..self })
    }

    /// The parts that the settings and any variant choose, untrained.
    pub fn recipe(&self) -> Result<Recipe> {
        let recipe = self.config.recipe(self.scene, &self.rules, &self.executor)?;
        let Some(variant) = &self.variant else { return Ok(recipe) };
        variant.apply(
            recipe,
            Basis { scene: self.scene, rules: &self.rules, seed: self.seed() },
            self.config.normalizes(),
        )
    }

    /// The training loop alone, with no files and no evaluation.
    pub fn trainer(&self, recipe: Recipe) -> Result<Trainer<'a>> {
        self.config.detector().check_others(&self.others)?;
        let trainer =
            Trainer::new(self.scene, self.detector, recipe, self.config.schedule())?.also_against(&self.others);
        Ok(match self.config.training_scene(self.scene) {
            Some(scene) => trainer.in_scene(scene),
            None => trainer,
        })
    }

    /// The views that the settings choose for scoring.
    pub fn evaluation(&self) -> Evaluation<'a> {
        self.config.evaluation().of(self.scene, self.detector, &self.rules, self.seed())
    }

    /// Trains, from the folder's checkpoint if it has one, then exports the pattern and scores it.
    ///
    /// # Errors
    /// [`Error::Stopped`](crate::Error::Stopped) if the callback asks to stop. Another call then continues.
    pub fn run(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let config = to_toml(&self.config)? + &self.variant.as_ref().map(Variant::to_toml).unwrap_or_default();
        let bound = by_key(&config)?.into_iter().filter(|(key, _)| !FREE_ON_RESUME.contains(&key.as_str()));
        let bound: String = bound.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let checkpoint = Checkpoint { folder, settings: format!("seed = {}\n{bound}", self.seed()) };

        let mut trainer = self.trainer(recipe)?;
        checkpoint.restore(&mut trainer)?;
        remove_drafts(folder.path())?;
        folder.keep_finished_run()?;
        folder.write(RunFolder::CONFIG, &config)?;
        checkpoint.train(&mut trainer, on_progress)?;

        let textures = self.config.export(self.scene, trainer.pattern(), folder)?;
        let evaluated = self.evaluation().compare(&textures, on_progress)?;
        let run = describe(C::TITLE, &config, self.seed())?;
        let results = Results::new(run, self.rules.clone(), trainer.losses().to_vec(), evaluated.views)?;
        folder.write(RunFolder::RESULTS, results.to_json()?)?;
        Ok(Outcome { results, images: evaluated.images })
    }

    fn seed(&self) -> u64 {
        self.config.schedule().seed
    }
}

/// What the text of a `config.toml` says was run.
pub(crate) fn describe(title: &str, config: &str, seed: u64) -> Result<Run> {
    let mut settings = by_key(config)?;
    let detector = settings.remove("detector.name").unwrap_or_default();
    Ok(Run { title: title.into(), detector, seed, settings })
}
