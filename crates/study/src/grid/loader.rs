//! Opening the scenes and the detectors that a study's settings name.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use camouflage_data::{PeopleScene, VehicleScene};
use camouflage_detect::{Download, Executor};
use toml::Table;

use super::StudyOptions;
use super::keys::{as_table, parse};
use super::setup::Setup;
use crate::hashes::fingerprint;
use crate::{AnyScene, Config, DetectorConfig, Detectors, Kind, Result, VoronoiConfig};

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
