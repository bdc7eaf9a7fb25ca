//! A whole vehicle run: from a [`Config`] to a filled [`RunFolder`].

use camouflage_data::{Scene, VehicleScene};
use camouflage_detect::Detector;
use camouflage_metrics::{ByTexture, Labelling, Results, Rules, Run};
use camouflage_render::{Size, read_rgb8, to_rgb8};
use image::RgbImage;

use crate::checkpoint::Checkpoint;
use crate::{
    Combination, Config, Evaluated, Evaluation, FreeTexels, Hide, Lpgd, Mean, Method, Ngc, Normalized, OnProgress,
    PROGRAM_VERSION, Pattern, Recipe, Result, RunFolder, Schedule, Trainer, TrainingConfig, Uncalibrated,
};

/// Settings that a resumed run may change, since no step so far depended on them.
const FREE_ON_RESUME: [&str; 4] = ["detector.name", "training.views", "evaluation.views", "evaluation.split"];

/// A car, a detector and settings that were found to fit together.
pub struct VehicleStudy<'a> {
    config: Config,
    scene: &'a VehicleScene,
    detector: &'a dyn Detector,
    rules: Rules,
}

/// What a run found.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The contents of `results.json`.
    pub results: Results,
    /// The first few evaluation views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
}

impl<'a> VehicleStudy<'a> {
    /// Checks the settings and the class names. `scene` and `detector` are those that `config` names.
    pub fn new(config: &Config, scene: &'a VehicleScene, detector: &'a dyn Detector) -> Result<Self> {
        config.check()?;
        let class = detector.class_index(&config.detector.class)?;
        let mut kin = Vec::new();
        for name in &config.detector.kin {
            let index = detector.class_index(name)?;
            if index != class && !kin.contains(&index) {
                kin.push(index);
            }
        }
        let rules = Rules { class_names: detector.classes().to_vec(), class, kin, labelling: Labelling::TargetsOnly };
        let config = Config { program_version: PROGRAM_VERSION.into(), ..config.clone() };
        Ok(Self { config, scene, detector, rules })
    }

    /// The parts that the settings choose, untrained. Replace any of them to try an idea of your own.
    pub fn recipe(&self) -> Result<Recipe> {
        let TrainingConfig { method, texture_size, radius, start, filter, loss, margin, min_iou, normalize, .. } =
            self.config.training;
        let size = Size::square(texture_size);
        let classes = [&[self.rules.class], &self.rules.kin[..]].concat();
        let combination: Box<dyn Combination> = match method {
            Method::Paper | Method::Lpgd => Box::new(Lpgd),
            Method::Adam | Method::Ngc => Box::new(Mean),
        };
        Ok(Recipe {
            pattern: Box::new(FreeTexels::new(self.scene, size, filter, start, self.config.seed)?),
            objective: Box::new(Hide { classes, min_iou, margin, loss }),
            calibration: match method {
                Method::Paper | Method::Ngc => Box::new(Ngc::new(&self.scene.paint_mask(size)?, radius)?),
                Method::Adam | Method::Lpgd => Box::new(Uncalibrated),
            },
            combination: if normalize { Box::new(Normalized(combination)) } else { combination },
        })
    }

    /// The training loop alone, with no files and no evaluation.
    pub fn trainer(&self, recipe: Recipe) -> Result<Trainer<'a>> {
        let TrainingConfig { views, batch, learning_rate, halving_views, samples_per_axis, .. } = self.config.training;
        let schedule =
            Schedule { seed: self.config.seed, views, batch, learning_rate, halving_views, samples_per_axis };
        Trainer::new(self.scene, self.detector, recipe, schedule)
    }

    /// Trains, from the folder's checkpoint if it has one, then exports the model and scores it.
    pub fn run(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let Config { seed, detector, .. } = &self.config;
        let mut settings = self.config.by_key()?;
        let bound = settings.iter().filter(|(key, _)| !FREE_ON_RESUME.contains(&key.as_str()));
        let bound: String = bound.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let checkpoint = Checkpoint { folder, settings: format!("seed = {seed}\n{bound}") };

        let mut trainer = self.trainer(recipe)?;
        checkpoint.restore(&mut trainer)?;
        folder.keep_finished_run()?;
        folder.write(RunFolder::CONFIG, self.config.to_toml()?)?;
        checkpoint.train(&mut trainer, on_progress)?;

        self.scene.model().export(folder.path(), &trainer.pattern().bake()?)?;
        let Evaluated { views, images } = self.evaluate(trainer.pattern(), folder, on_progress)?;

        settings.retain(|key, _| key != "detector.name");
        let run = Run { title: "Vehicle camouflage".into(), detector: detector.name.clone(), seed: *seed, settings };
        let results = Results::new(run, self.rules.clone(), trainer.losses().to_vec(), views)?;
        folder.write(RunFolder::RESULTS, results.to_json()?)?;
        Ok(Outcome { results, images })
    }

    /// Scores the exported file itself, beside a control that was baked the same way.
    fn evaluate(&self, pattern: &dyn Pattern, folder: &RunFolder, on_progress: OnProgress) -> Result<Evaluated> {
        let optimized = read_rgb8(&folder.path().join(RunFolder::TEXTURE))?;
        let control = to_rgb8(&self.scene.model().bake(&pattern.control()?)?)?;
        let evaluation = Evaluation {
            scene: self.scene,
            detector: self.detector,
            class: self.rules.class,
            seed: self.config.seed,
            split: self.config.evaluation.split,
            views: self.config.evaluation.views,
        };
        evaluation.run(&control, &optimized, on_progress)
    }
}
