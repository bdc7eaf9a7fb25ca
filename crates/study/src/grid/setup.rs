//! A run's complete settings, with the scene and the detectors that they name.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use camouflage_data::{PeopleScene, VehicleScene};
use camouflage_detect::{Download, Executor};
use camouflage_metrics::Rules;
use camouflage_render::to_rgb8;
use image::RgbImage;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::file::{StudyOptions, as_text, lookup, merge, nested};
use crate::hashes::{fingerprint, short_hash};
use crate::settings::to_toml;
use crate::{
    AnyScene, Config, DetectorConfig, Detectors, Error, EvaluationConfig, Kind, OnProgress, Result, RunConfig,
    RunFolder, Study, Trainer, Variant, VoronoiConfig,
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
    files: String,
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
        short_hash(format!("{} {}", self.seed(), kind.unwrap_or_default().join(" ")))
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

/// Makes [`Setup`]s, and loads each scene and each detector once.
pub(super) struct Loader<'a> {
    kind: Kind,
    /// Where relative paths start.
    folder: PathBuf,
    transfer: &'a [String],
    executor: &'a Executor,
    on_download: &'a mut dyn FnMut(Download),
    scenes: HashMap<String, (Arc<AnyScene>, String)>,
    detectors: HashMap<String, ((Detectors, bool), DetectorConfig)>,
    pub notes: BTreeSet<String>,
}

impl<'a> Loader<'a> {
    pub fn new(
        kind: Kind,
        folder: PathBuf,
        options: &'a StudyOptions,
        on_download: &'a mut dyn FnMut(Download),
    ) -> Self {
        let (scenes, detectors, notes) = Default::default();
        let StudyOptions { transfer, executor, .. } = options;
        Self { kind, folder, transfer, executor, on_download, scenes, detectors, notes }
    }

    pub fn load(&mut self, settings: Table) -> Result<Setup> {
        match self.kind {
            Kind::Vehicle => {
                let mut config: Config = parse(settings)?;
                config.anchor_paths(&self.folder);
                config.check()?;
                let (options, size) = (config.scene.clone(), config.detector.size);
                let (scene, files) = self.scene(format!("{options:?} {size}"), config.scene.paths_mut(), || {
                    let car = VehicleScene::new(&options, size)?;
                    Ok((car.notes(), AnyScene::Car(car.into())))
                })?;
                config.evaluation.check_scene(scene.views(), config.training.views)?;
                let (detectors, scales) = self.detectors(&mut config.detector, config.training.views > 0)?;
                Ok(Setup { settings: as_table(&config)?, scene, detectors, scales, variant: None, files })
            }
            Kind::Voronoi => {
                let mut config: VoronoiConfig = parse(settings)?;
                config.anchor_paths(&self.folder);
                config.check()?;
                let (options, class, size) =
                    (config.scene.clone(), config.detector.class.clone(), config.detector.size);
                let (scene, files) =
                    self.scene(format!("{options:?} {class} {size}"), config.scene.paths_mut(), || {
                        let people = PeopleScene::new(&options, &class, size)?;
                        Ok((people.notes(), AnyScene::People(people.into())))
                    })?;
                config.evaluation.check_scene(scene.views(), config.training.views)?;
                let (detectors, scales) = self.detectors(&mut config.detector, config.training.views > 0)?;
                if let AnyScene::People(people) = &*scene {
                    config = config.complete(people.placement());
                }
                Ok(Setup { settings: as_table(&config)?, scene, detectors, scales, variant: None, files })
            }
        }
    }

    fn scene<'p>(
        &mut self,
        key: String,
        paths: impl Iterator<Item = &'p mut PathBuf>,
        open: impl FnOnce() -> Result<(Vec<String>, AnyScene)>,
    ) -> Result<(Arc<AnyScene>, String)> {
        Ok(match self.scenes.entry(key) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let (notes, scene) = open()?;
                self.notes.extend(notes);
                place.insert((scene.into(), paths.map(|path| fingerprint(path)).collect::<Result<_>>()?)).clone()
            }
        })
    }

    /// Also records the weights' hashes in `config`. A detector that is only transferred to may have been
    /// exported for another size, to which it then scales the same views. The flag says so.
    fn detectors(&mut self, config: &mut DetectorConfig, trains: bool) -> Result<(Detectors, bool)> {
        let may_scale = !trains && self.transfer.contains(&config.name);
        let key = format!("{config:?} {may_scale}");
        if !self.detectors.contains_key(&key) {
            let loaded = match Detectors::load_on(self.executor, config, self.on_download) {
                Err(_) if may_scale => (Detectors::load_with(config, None, self.executor, self.on_download)?, true),
                detectors => (detectors?, false),
            };
            self.detectors.insert(key.clone(), (loaded, config.clone()));
        }
        let (loaded, pinned) = self.detectors[&key].clone();
        *config = pinned;
        Ok(loaded)
    }
}

fn parse<T: DeserializeOwned>(settings: impl Into<Value>) -> Result<T> {
    let unfit = |error: toml::de::Error| format!("not: {}", error.to_string().trim_end().replace('\n', " "));
    settings.into().try_into().map_err(|error| Error::setting("settings", "those of a config.toml", unfit(error)))
}

pub(super) fn as_table(config: &impl serde::Serialize) -> Result<Table> {
    to_toml(config)?.parse().map_err(|error| Error::setting("config", "TOML", error))
}
