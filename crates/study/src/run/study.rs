//! A whole run: from its parts to a filled [`RunFolder`].

use std::sync::Arc;

use camouflage_data::{Epochs, Scene, Weathers};
use camouflage_detect::{Detector, Executor};
use camouflage_metrics::{DefenseResults, LabelledImage, Labelling, Results, Rules, Summary, Texture};
use camouflage_render::from_rgb8;
use image::RgbImage;

use super::inputs::Inputs;
use super::own::missing;
use crate::export::{Outcome, PaintFiles, RunFolder, write_pattern};
use crate::methods::{Kind, Method, Variant};
use crate::parts::{Pattern, Recipe};
use crate::progress::OnProgress;
use crate::run::{Config, Detectors, PROGRAM_VERSION};
use crate::score::{Evaluation, Shown};
use crate::train::Trainer;
use crate::{Error, Result};

/// Settings, a scene and detectors that were found to fit together: one run.
///
/// [`Loader::study`](crate::Loader::study) makes one from names, and [`Study::new`] from parts that are at hand.
#[derive(Clone)]
pub struct Study<'a> {
    pub(crate) config: Config,
    pub(crate) scene: Arc<dyn Scene + 'a>,
    /// Each behind the defence. Only the first is evaluated.
    pub(crate) detectors: Vec<Arc<dyn Detector + 'a>>,
    /// The same without the defence, unless they were handed over behind it.
    bare: Vec<Arc<dyn Detector + 'a>>,
    pub(crate) rules: Rules,
    pub(crate) inputs: Arc<Inputs>,
    /// One hash of those.
    pub(crate) digest: String,
    executor: Executor,
    pub(crate) variant: Option<Variant>,
}

/// A run that paints a car.
pub type VehicleStudy<'a> = Study<'a>;

impl<'a> Study<'a> {
    /// Checks the settings and the class names. The run records what `scene` and `detector` really are: where no
    /// settings would open them again, they count as the program's own, and no other program scores the run with others.
    pub fn new(config: &Config, scene: &'a dyn Scene, detector: &'a dyn Detector) -> Result<Self> {
        let mut config = Config { program_version: PROGRAM_VERSION.into(), ..config.clone() };
        config.check()?;
        config.adopt_detector(0, detector)?;
        config.adopt_scene(scene);
        config.forget_unused_parts();
        config.anchor_paths("".as_ref());
        let inputs = Inputs::of(scene.sources(), &config.splits(scene)?, &mut <_>::default())?;
        Self::assemble(config, Arc::new(scene), [vec![Arc::new(detector)], Vec::new()], inputs, Executor::cpu())
    }

    pub(super) fn of_parts(
        config: Config,
        scene: Arc<dyn Scene>,
        detectors: Detectors,
        inputs: Inputs,
        executor: Executor,
    ) -> Result<Self> {
        Study::assemble(config, scene, [detectors.defended, detectors.bare], inputs, executor)
    }

    fn assemble(
        config: Config,
        scene: Arc<dyn Scene + 'a>,
        [detectors, bare]: [Vec<Arc<dyn Detector + 'a>>; 2],
        inputs: Inputs,
        executor: Executor,
    ) -> Result<Self> {
        if config.only_scores() {
            return Err(Error::Settings("these settings score what exists already, and train nothing".into()));
        }
        inputs.check_unseen(&inputs)?;
        let (rules, digest) = (config.detector.rules(&detectors[0], scene.labelling())?, inputs.digest());
        Ok(Self { config, scene, detectors, bare, rules, inputs: inputs.into(), digest, executor, variant: None })
    }

    /// Trains against these detectors too: see [`Trainer::also_against`]. Only the first is evaluated.
    pub fn also_against(mut self, others: &[&'a dyn Detector]) -> Result<Self> {
        self.detectors.truncate(1);
        self.bare.clear();
        for (number, &other) in (1..).zip(others) {
            self.config.detector.rules(other, Labelling::TargetsOnly)?;
            self.config.adopt_detector(number, other)?;
            self.detectors.push(Arc::new(other));
        }
        self.config.anchor_paths("".as_ref());
        Ok(self)
    }

    /// Chooses what runs a recipe's own network, such as the classifier of DAS. By default, the CPU executor.
    pub fn with_executor(self, executor: &Executor) -> Self {
        Self { executor: executor.clone(), ..self }
    }

    /// Puts parts of your own into [`Self::recipe`]. The run's folder names them, so nothing else continues it.
    pub fn with_variant(mut self, variant: Variant) -> Result<Self> {
        self.config.variant = Some(self.variant.insert(variant.pinned()?).record());
        Ok(self)
    }

    /// Every setting, as the run records it.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The parts that the settings and any variant choose, untrained, if they [fit in memory](Self::check_memory).
    pub fn recipe(&self) -> Result<Recipe> {
        self.check_memory()?;
        let choice = self.config.choice(&self.scene);
        match (&self.variant, &self.config.variant) {
            (Some(variant), _) => variant.recipe(&choice, &self.rules, &self.executor),
            (None, Some(recorded)) => Err(missing("variant", &recorded.name)),
            (None, None) => choice.recipe(&self.rules, &self.executor),
        }
    }

    /// That recipe's pattern alone.
    pub(crate) fn pattern(&self) -> Result<Box<dyn Pattern>> {
        let choice = self.config.choice(&self.scene);
        self.variant.as_ref().map_or_else(|| choice.pattern(), |variant| variant.make_pattern(&choice, &self.rules))
    }

    /// The training loop alone, with no files and no evaluation.
    pub fn trainer(&self, recipe: Recipe) -> Result<Trainer<'a>> {
        let Config { training, seed, .. } = &self.config;
        if self.detectors.len() <= self.config.detector.also.len() {
            return Err(Error::Recipe("the settings name further detectors: give them to `also_against`"));
        }
        let mut scene = self.scene.clone();
        // RAUCA trains in all weathers, unless the settings name some.
        if training.method == Method::Rauca && self.config.scene.weather.is_none() {
            scene = scene.in_weathers(Weathers::all()).map_or(scene, |varied| Arc::new(varied));
        }
        if let Some(views) = training.epoch_views {
            scene = Arc::new(Epochs { scene, views });
        }
        let trainer = Trainer::new(scene, self.detectors[0].clone(), recipe, training.schedule(*seed))?;
        let mut trainer = self.detectors[1..].iter().cloned().fold(trainer, Trainer::also);
        trainer.settings = self.config.bound_settings()?;
        Ok(trainer)
    }

    /// The views that the settings choose for scoring.
    pub fn evaluation(&self) -> Evaluation<'_> {
        self.config.views(&self.scene, Some(&self.detectors[0]), self.rules.class)
    }

    /// Trains, from the folder's checkpoint if it has one. Then it exports the pattern and its controls, scores
    /// them, and writes the results and the report.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the callback asks to stop. Another call then continues.
    pub fn run(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let outcome = self.measure(recipe, folder, on_progress)?;
        outcome.write(folder).map(|()| outcome)
    }

    /// The whole run, as the command makes it: [`Self::run`] with its own recipe. A texture that was trained without
    /// a defence flatters it, so behind one it also makes that run, in `undefended`, and compares the two.
    pub fn complete(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let Some(defense) = &self.config.detector.defense else { return self.run(self.recipe()?, folder, on_progress) };
        if self.bare.is_empty() {
            return Err(Error::Recipe(
                "to judge a defence, the run needs the detector without it: make it with a `Loader`",
            ));
        }
        let mut outcome = self.measure(self.recipe()?, folder, on_progress)?;

        let mut undefended = Self { detectors: self.bare.clone(), ..self.clone() };
        undefended.config.detector.defense = None;
        undefended.config.forget_unused_parts();
        let unaware =
            undefended.complete(&RunFolder::open(&folder.path().join(RunFolder::UNDEFENDED))?, on_progress)?;
        let behind = unaware
            .texture
            .as_ref()
            .map(|texture| self.summary_of(texture, &outcome.results, on_progress))
            .transpose()?;
        outcome.defense =
            behind.flatten().and_then(|it| DefenseResults::of_runs(defense, &unaware.results, &outcome.results, it));
        outcome.write(folder).map(|()| outcome)
    }

    /// All of a run but the writing of its results.
    fn measure(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let mut trainer = self.trainer(recipe)?;
        self.take_over(folder, &mut trainer)?;
        super::resume::train(&mut trainer, folder, on_progress)?;

        let textures = write_pattern(trainer.pattern(), &self.config.choice(&self.scene), folder)?;
        Inputs::clone(&self.inputs).with_files(&PaintFiles::in_folder(folder.path()))?.write(folder)?;
        let evaluated = self.evaluation().compare(&textures, on_progress)?;
        let title = if self.config.kind() == Kind::Vehicle { "Vehicle camouflage" } else { "Voronoi camouflage" };
        let run = self.config.described(title, Some(&self.detectors[0]))?;
        let mut results = Results::new(run, self.rules.clone(), trainer.losses().to_vec(), evaluated.views)?;
        results.notes = [self.scene.notes(), self.training_notes()?].concat();
        results.gradient_views = trainer.gradient_views().filter(|_| trainer.views_done() > 0);
        Ok(Outcome { results, images: evaluated.images, texture: Some(textures.optimized), defense: None })
    }

    /// The measures of one more texture on the views of its `results`.
    fn summary_of(&self, texture: &RgbImage, results: &Results, on_progress: OnProgress) -> Result<Option<Summary>> {
        let (texture, evaluation) = (from_rgb8(texture)?, self.evaluation());
        let keep = |view: Shown| Ok((view.targets, view.detections.concat()));
        let views = evaluation.score(evaluation.indices(), |_| [Some(&texture)], on_progress, keep)?;
        let images = Vec::from_iter(views.iter().map(|(targets, detections)| LabelledImage { targets, detections }));
        let clean = Vec::from_iter(results.views.iter().map(|view| view.with(Texture::Clean)));
        Ok(Summary::beside(&images, &clean, &self.rules, self.config.seed))
    }
}
