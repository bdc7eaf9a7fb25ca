//! A run's complete settings, with the scene and the detectors that they name.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camouflage_data::{PeopleScene, VehicleScene};
use camouflage_detect::{Download, Executor};
use camouflage_metrics::Rules;
use camouflage_render::to_rgb8;
use image::RgbImage;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use toml::{Table, Value};
use walkdir::WalkDir;

use super::file::{StudyOptions, as_text, lookup, merge, nested};
use crate::exhibit::hash_files;
use crate::settings::to_toml;
use crate::{
    AnyScene, Config, DetectorConfig, Detectors, Error, EvaluationConfig, Kind, OnProgress, Result, RunFolder, Trainer,
    VehicleStudy, VoronoiConfig, VoronoiStudy,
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
        short_hash(format!("{settings}{}", self.files))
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
            AnyScene::Car(car) => self.vehicle(car).and_then(|study| study.trainer(study.recipe()?)),
            AnyScene::People(people) => self.voronoi(people).and_then(|study| study.trainer(study.recipe()?)),
        }
    }

    /// Fills a run folder, as the run's own command would.
    pub fn run(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<()> {
        let outcome = match &*self.scene {
            AnyScene::Car(car) => self.vehicle(car).and_then(|it| it.run(it.recipe()?, folder, on_progress)),
            AnyScene::People(people) => self.voronoi(people).and_then(|it| it.run(it.recipe()?, folder, on_progress)),
        };
        outcome.map(drop)
    }

    /// The untrained pattern that stands beside this run's when both are shown in `scene`.
    pub fn control(&self, scene: &AnyScene) -> Result<RgbImage> {
        match &*self.scene {
            AnyScene::Car(car) if self.has_palette() => Ok(to_rgb8(&self.vehicle(car)?.recipe()?.pattern.control()?)?),
            AnyScene::Car(_) => Ok(scene.textures(&scene.blank(), self.seed())?.controls.remove(0)),
            AnyScene::People(people) => Ok(to_rgb8(&self.voronoi(people)?.recipe()?.pattern.control()?)?),
        }
    }

    /// What names that pattern. On a car, all methods whose colours are free have the same random blocks.
    pub fn control_hash(&self) -> String {
        let keys = ["pattern", "training.method", "scene.placement", "scene.tile_m", "training.palette"];
        let kind =
            (self.has_palette() || matches!(*self.scene, AnyScene::People(_))).then(|| keys.map(|key| self.text(key)));
        short_hash(format!("{} {}", self.seed(), kind.unwrap_or_default().join(" ")))
    }

    /// Whether it paints a car with Voronoi cells.
    fn has_palette(&self) -> bool {
        self.text("training.method") == "voronoi"
    }

    fn vehicle<'a>(&'a self, car: &'a VehicleScene) -> Result<VehicleStudy<'a>> {
        VehicleStudy::new(&parse(self.settings.clone())?, car, self.detectors.first())?
            .with_executor(self.detectors.executor())
            .also_against(&self.detectors.others())
    }

    fn voronoi<'a>(&'a self, people: &'a PeopleScene) -> Result<VoronoiStudy<'a>> {
        VoronoiStudy::new(&parse(self.settings.clone())?, people, self.detectors.first())?
            .also_against(&self.detectors.others())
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
                Ok(Setup { settings: as_table(&config)?, scene, detectors, scales, files })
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
                Ok(Setup { settings: as_table(&config)?, scene, detectors, scales, files })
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

/// The hash of a file's contents, or of the names and sizes of a folder's files, which may be too many to read.
pub(super) fn fingerprint(path: &Path) -> Result<String> {
    if path.is_file() {
        return Ok(short_hash(String::from_iter(hash_files(&[path.to_owned()])?.into_values())));
    }
    let mut listing = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::input(path, error))?;
        if entry.file_type().is_file() {
            let size = entry.metadata().map_err(|error| Error::input(path, error))?.len();
            listing.extend([entry.path().as_os_str().as_encoded_bytes(), &size.to_le_bytes()].concat());
        }
    }
    Ok(short_hash(listing))
}

pub(super) fn short_hash(contents: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(contents))
}

fn parse<T: DeserializeOwned>(settings: impl Into<Value>) -> Result<T> {
    let unfit = |error: toml::de::Error| format!("not: {}", error.to_string().trim_end().replace('\n', " "));
    settings.into().try_into().map_err(|error| Error::setting("settings", "those of a config.toml", unfit(error)))
}

pub(super) fn as_table(config: &impl serde::Serialize) -> Result<Table> {
    to_toml(config)?.parse().map_err(|error| Error::setting("config", "TOML", error))
}
