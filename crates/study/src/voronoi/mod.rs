//! What is particular to a Voronoi run.

mod cells;
mod config;
mod objectives;
mod textures;

use camouflage_data::PeopleScene;
use camouflage_detect::Executor;
use camouflage_metrics::Rules;
use camouflage_render::{Filter, Size, encode_png, to_rgb8};
use camouflage_voronoi::{Edges, Pattern as Diagram};

pub use self::cells::VoronoiCells;
pub use self::config::{PatternConfig, VoronoiConfig, VoronoiMethod, VoronoiTraining};
pub use self::objectives::{PrintablePatch, TopLogit};
use crate::{
    DetectorConfig, EvaluationConfig, FreeTexels, Hide, Loss, Mean, Normalized, Pattern, Recipe, Result, RunConfig,
    RunFolder, Schedule, Start, Study, Textures, Uncalibrated,
};

/// A run that trains a pattern on people, and exports it.
pub type VoronoiStudy<'a> = Study<'a, VoronoiConfig>;

impl RunConfig for VoronoiConfig {
    type Scene = PeopleScene;
    const TITLE: &str = "Voronoi camouflage";

    fn completed(&self, scene: &PeopleScene) -> Result<Self> {
        self.check()?;
        Ok(self.complete(scene.placement()))
    }

    fn detector(&self) -> &DetectorConfig {
        &self.detector
    }

    fn evaluation(&self) -> &EvaluationConfig {
        &self.evaluation
    }

    fn schedule(&self) -> Schedule {
        let training = &self.training;
        Schedule {
            seed: self.seed,
            views: training.views,
            batch: training.batch,
            learning_rate: training.learning_rate.unwrap_or_default(),
            halving_views: training.halving_views.unwrap_or_default(),
            tenth_views: training.tenth_views.unwrap_or_default(),
            weight_decay: training.weight_decay.unwrap_or_default(),
            ..Schedule::default()
        }
    }

    fn recipe(&self, scene: &PeopleScene, rules: &Rules, _: &Executor) -> Result<Recipe> {
        let classes = [&[rules.class], &rules.kin[..]].concat();
        let method = self.training.method;
        Ok(Recipe {
            pattern: self.untrained(scene)?,
            objective: match method {
                VoronoiMethod::Recolour => Box::new(Hide { classes, min_iou: 0.3, margin: 2.0, loss: Loss::All }),
                VoronoiMethod::Paper => Box::new(TopLogit { classes }),
                VoronoiMethod::Pixels => Box::new(PrintablePatch(TopLogit { classes })),
            },
            calibration: Box::new(Uncalibrated),
            combination: if self.normalizes() { Box::new(Normalized(Box::new(Mean))) } else { Box::new(Mean) },
        })
    }

    fn normalizes(&self) -> bool {
        self.training.method == VoronoiMethod::Recolour
    }

    fn export(&self, scene: &PeopleScene, pattern: &dyn Pattern, folder: &RunFolder) -> Result<Textures> {
        let diagram = pattern.diagram()?;
        let textures = Textures::on_people(scene, to_rgb8(&pattern.bake()?)?, diagram.as_ref(), self.seed)?;
        folder.write(RunFolder::TEXTURE, encode_png(&textures.optimized)?)?;
        if let Some((diagram, hard_edged)) = diagram.zip(textures.hard_edged.as_ref()) {
            folder.write_diagram(&diagram, scene.pattern_side_m())?;
            folder.write(RunFolder::PATTERN_PNG, encode_png(hard_edged)?)?;
        }
        Ok(textures)
    }
}

impl VoronoiConfig {
    fn untrained(&self, scene: &PeopleScene) -> Result<Box<dyn Pattern>> {
        let PatternConfig { palette, seeds, temperature, texture_size, edges } = self.pattern.clone();
        let (size, seed) = (Size::square(texture_size), textures::pattern_seed(self.seed, 0));
        let start =
            || Diagram::random(seeds.unwrap_or_default(), palette, temperature, edges.unwrap_or(Edges::Open), seed);
        Ok(match self.training.method {
            VoronoiMethod::Recolour => Box::new(VoronoiCells::recolouring(start()?, size)?),
            VoronoiMethod::Paper => Box::new(VoronoiCells::moving(start()?, size)?),
            VoronoiMethod::Pixels => Box::new(FreeTexels::new(scene, size, Filter::Area, Start::Grey, seed)?),
        })
    }
}
