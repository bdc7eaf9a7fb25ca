//! A run's complete settings, with the scene and the detectors that they name.

use std::sync::Arc;

use camouflage_metrics::Rules;
use camouflage_render::to_rgb8;
use image::RgbImage;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::keys::{lookup, merge, nested, parse};
use crate::hashes::short_hash;
use crate::settings::as_text;
use crate::{
    AnyScene, Config, DetectorConfig, Detectors, EvaluationConfig, OnProgress, Result, RunConfig, RunFolder, Study,
    Trainer, Variant, VoronoiConfig,
};

pub(super) const VIEWS: &str = "training.views";
pub(super) const RATE: &str = "training.learning_rate";

/// Checked settings, as in a run's `config.toml`. They describe a training, or a set of views to score on.
#[derive(Clone)]
pub(super) struct Setup {
    pub settings: Table,
    pub scene: Arc<AnyScene>,
    pub detectors: Detectors,
    /// Whether the detector scales the views to a size of its own.
    pub scales: bool,
    /// The user's own parts of the training.
    pub variant: Option<Variant>,
    /// The hash of the scene's files.
    pub files: String,
}

impl Setup {
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        let mut changed = self.clone();
        merge(&mut changed.settings, &nested(key, value));
        changed
    }

    pub fn text(&self, key: &str) -> String {
        lookup(&self.settings, key).map(as_text).unwrap_or_default()
    }

    /// The name of its method, or of its variant.
    pub fn method(&self) -> String {
        self.variant.as_ref().map_or_else(|| self.text("training.method"), |variant| variant.name.clone())
    }

    /// Its variant, if that has a pattern of its own.
    pub fn own_pattern(&self) -> Option<&Variant> {
        self.variant.as_ref().filter(|variant| variant.has_pattern())
    }

    pub fn count(&self, key: &str) -> usize {
        lookup(&self.settings, key).and_then(Value::as_integer).unwrap_or(0) as usize
    }

    pub fn seed(&self) -> u64 {
        self.count("seed") as u64
    }

    /// A hash of the files and of all settings but these, each a table or a key in one.
    /// The detector counts by the hash of its weights, wherever they lie.
    pub fn hash_without(&self, keys: &[&str]) -> String {
        let mut settings = self.settings.clone();
        for key in keys.iter().chain(&["detector.name"]) {
            match key.split_once('.') {
                Some((table, key)) => settings.get_mut(table).and_then(|table| table.as_table_mut()?.remove(key)),
                None => settings.remove(*key),
            };
        }
        short_hash(format!(
            "{settings}{}{}",
            self.files,
            self.variant.as_ref().map(Variant::to_toml).unwrap_or_default()
        ))
    }

    /// What names its evaluation views and their judge. Fewer views are the first of more.
    pub fn views_hash(&self) -> String {
        self.hash_without(&["training", "pattern", "evaluation.views", "detector.also"])
    }

    /// Its evaluation's settings, with no more views than the scene has.
    pub fn evaluation(&self) -> Result<EvaluationConfig> {
        let EvaluationConfig { views, split } = parse(self.settings["evaluation"].clone())?;
        Ok(EvaluationConfig { views: views.min(self.scene.views().distinct_views(split).unwrap_or(views)), split })
    }

    pub fn rules(&self) -> Result<Rules> {
        let detector: DetectorConfig = parse(self.settings["detector"].clone())?;
        detector.rules(self.detectors.first(), self.scene.views().labelling())
    }

    /// The training loop alone.
    pub fn trainer(&self) -> Result<Trainer<'_>> {
        match &*self.scene {
            AnyScene::Car(car) => self.study::<Config>(car).and_then(|study| study.trainer(study.recipe()?)),
            AnyScene::People(people) => {
                self.study::<VoronoiConfig>(people).and_then(|study| study.trainer(study.recipe()?))
            }
        }
    }

    /// Fills a run folder, as the run's own command would.
    pub fn run(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<()> {
        let outcome = match &*self.scene {
            AnyScene::Car(car) => self.study::<Config>(car).and_then(|it| it.run(it.recipe()?, folder, on_progress)),
            AnyScene::People(people) => {
                self.study::<VoronoiConfig>(people).and_then(|it| it.run(it.recipe()?, folder, on_progress))
            }
        };
        outcome.map(drop)
    }

    /// The untrained pattern that stands beside this run's when both are shown in `scene`.
    pub fn control(&self, scene: &AnyScene) -> Result<RgbImage> {
        match &*self.scene {
            AnyScene::Car(car) if self.has_palette() || self.own_pattern().is_some() => {
                Ok(to_rgb8(&car.model().bake(&self.study::<Config>(car)?.recipe()?.pattern.control()?)?)?)
            }
            AnyScene::Car(_) => Ok(scene.textures(&scene.blank(), self.seed())?.controls.remove(0)),
            AnyScene::People(people) => {
                Ok(to_rgb8(&self.study::<VoronoiConfig>(people)?.recipe()?.pattern.control()?)?)
            }
        }
    }

    /// What names that pattern. On a car, all methods whose colours are free have the same random blocks.
    pub fn control_hash(&self) -> String {
        if self.own_pattern().is_some() {
            return self.hash_without(&[RATE, VIEWS, "evaluation"]);
        }
        let keys = ["pattern", "training.method", "scene.placement", "scene.tile_m", "training.palette"];
        let kind =
            (self.has_palette() || matches!(*self.scene, AnyScene::People(_))).then(|| keys.map(|key| self.text(key)));
        // A folder may hold scores of the same cells without the model's margin, under the name without this word.
        let baked = if self.has_palette() { " baked" } else { "" };
        short_hash(format!("{} {}{baked}", self.seed(), kind.unwrap_or_default().join(" ")))
    }

    /// Whether it paints a car with Voronoi cells.
    fn has_palette(&self) -> bool {
        self.text("training.method") == "voronoi"
    }

    fn study<'a, C: RunConfig + DeserializeOwned>(&'a self, scene: &'a C::Scene) -> Result<Study<'a, C>> {
        let study = Study::new(&parse(self.settings.clone())?, scene, self.detectors.first())?
            .with_executor(self.detectors.executor());
        self.variant.iter().cloned().try_fold(study.also_against(&self.detectors.others())?, Study::with_variant)
    }
}
