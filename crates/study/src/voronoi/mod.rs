//! A whole Voronoi run: from a [`VoronoiConfig`] to a filled [`RunFolder`].

mod cells;
mod config;
mod objectives;
mod textures;

use camouflage_data::{PeopleScene, Scene};
use camouflage_detect::Detector;
use camouflage_metrics::Rules;
use camouflage_render::{Filter, Size, encode_png, to_rgb8};
use camouflage_voronoi::{Edges, Pattern as Diagram};

pub use self::cells::VoronoiCells;

pub use self::config::{PatternConfig, VoronoiConfig, VoronoiMethod, VoronoiTraining};
pub use self::objectives::{PrintablePatch, TopLogit};
use crate::run::Record;
use crate::{
    Evaluation, FreeTexels, Hide, Loss, Mean, Normalized, OnProgress, Outcome, Pattern, Recipe, Result, RunFolder,
    Schedule, Start, Textures, Trainer, Uncalibrated,
};

/// People, a detector and settings that were found to fit together.
pub struct VoronoiStudy<'a> {
    config: VoronoiConfig,
    scene: &'a PeopleScene,
    detector: &'a dyn Detector,
    others: Vec<&'a dyn Detector>,
    rules: Rules,
}

impl<'a> VoronoiStudy<'a> {
    /// Checks the settings and the class names. `scene` and `detector` are those that `config` names.
    pub fn new(config: &VoronoiConfig, scene: &'a PeopleScene, detector: &'a dyn Detector) -> Result<Self> {
        config.check()?;
        config.evaluation.check_scene(scene, config.training.views)?;
        let rules = config.detector.rules(detector, scene.labelling())?;
        Ok(Self { config: config.complete(scene.placement()), scene, detector, others: Vec::new(), rules })
    }

    /// Trains against these detectors too: see [`Trainer::also_against`]. Only the first is evaluated.
    pub fn also_against(self, others: &[&'a dyn Detector]) -> Result<Self> {
        self.config.detector.check_others(others)?;
        Ok(Self { others: others.to_vec(), ..self })
    }

    /// The parts that the settings choose, untrained. Replace any of them to try an idea of your own.
    pub fn recipe(&self) -> Result<Recipe> {
        let classes = [&[self.rules.class], &self.rules.kin[..]].concat();
        let method = self.config.training.method;
        Ok(Recipe {
            pattern: self.pattern()?,
            objective: match method {
                VoronoiMethod::Recolour => Box::new(Hide { classes, min_iou: 0.3, margin: 2.0, loss: Loss::All }),
                VoronoiMethod::Paper => Box::new(TopLogit { classes }),
                VoronoiMethod::Pixels => Box::new(PrintablePatch(TopLogit { classes })),
            },
            calibration: Box::new(Uncalibrated),
            combination: match method {
                VoronoiMethod::Recolour => Box::new(Normalized(Box::new(Mean))),
                _ => Box::new(Mean),
            },
        })
    }

    /// The training loop alone, with no files and no evaluation.
    pub fn trainer(&self, recipe: Recipe) -> Result<Trainer<'a>> {
        let training = &self.config.training;
        let schedule = Schedule {
            seed: self.config.seed,
            views: training.views,
            batch: training.batch,
            learning_rate: training.learning_rate.unwrap_or_default(),
            halving_views: training.halving_views.unwrap_or_default(),
            tenth_views: training.tenth_views.unwrap_or_default(),
            weight_decay: training.weight_decay.unwrap_or_default(),
            samples_per_axis: 1,
        };
        self.config.detector.check_others(&self.others)?;
        Ok(Trainer::new(self.scene, self.detector, recipe, schedule)?.also_against(&self.others))
    }

    /// Trains, from the folder's checkpoint if it has one, then exports the pattern and scores it.
    pub fn run(&self, recipe: Recipe, folder: &RunFolder, on_progress: OnProgress) -> Result<Outcome> {
        let record = Record { folder, config: self.config.to_toml()?, seed: self.config.seed };
        let mut trainer = self.trainer(recipe)?;
        record.train(&mut trainer, on_progress)?;

        let diagram = trainer.pattern().diagram()?;
        let optimized = to_rgb8(&trainer.pattern().bake()?)?;
        let textures = Textures::on_people(self.scene, optimized, diagram.as_ref(), self.config.seed)?;
        folder.write(RunFolder::TEXTURE, encode_png(&textures.optimized)?)?;
        if let Some((diagram, hard_edged)) = diagram.zip(textures.hard_edged.as_ref()) {
            record.export(&diagram, self.scene.pattern_side_m())?;
            folder.write(RunFolder::PATTERN_PNG, encode_png(hard_edged)?)?;
        }
        let evaluated = self.evaluation().compare(&textures, on_progress)?;
        record.finish("Voronoi camouflage", &self.rules, &trainer, evaluated)
    }

    /// The views that the settings choose for scoring.
    pub fn evaluation(&self) -> Evaluation<'a> {
        self.config.evaluation.of(self.scene, self.detector, &self.rules, self.config.seed)
    }

    fn pattern(&self) -> Result<Box<dyn Pattern>> {
        let PatternConfig { palette, seeds, temperature, texture_size, edges } = self.config.pattern.clone();
        let (size, seed) = (Size::square(texture_size), textures::pattern_seed(self.config.seed, 0));
        let start =
            || Diagram::random(seeds.unwrap_or_default(), palette, temperature, edges.unwrap_or(Edges::Open), seed);
        Ok(match self.config.training.method {
            VoronoiMethod::Recolour => Box::new(VoronoiCells::recolouring(start()?, size)?),
            VoronoiMethod::Paper => Box::new(VoronoiCells::moving(start()?, size)?),
            VoronoiMethod::Pixels => Box::new(FreeTexels::new(self.scene, size, Filter::Area, Start::Grey, seed)?),
        })
    }
}
