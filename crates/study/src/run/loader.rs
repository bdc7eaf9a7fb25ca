//! Opening the scenes, detectors and defences that settings name.

use std::collections::HashMap;
use std::sync::Arc;

use camouflage_data::{ModelLabels, PeopleScene, Scene, SceneOptions, Split, VehicleScene};
use camouflage_detect::{Classifier, Detector, Download, Executor, load};
use camouflage_metrics::Labelling;
use toml::{Table, Value};

use super::detectors::Loading;
use super::inputs::{Inputs, Known};
use super::own::missing;
use crate::methods::Method;
use crate::parts::{BuiltInDefense, Defended};
use crate::run::{Config, DetectorConfig, Detectors, PROGRAM_VERSION, Parts, Settings, Study};
use crate::{Error, Result};

/// Makes parts from their names. It opens each scene and each detector once.
pub struct Loader<'a> {
    parts: Parts,
    executor: Executor,
    on_download: &'a mut dyn FnMut(Download),
    scenes: HashMap<String, Arc<dyn Scene>>,
    detectors: HashMap<(String, Loading), Arc<dyn Detector>>,
    pub(super) model_labels: HashMap<String, Arc<ModelLabels>>,
    pub(super) hashes: Known,
    notes: Vec<String>,
}

impl<'a> Loader<'a> {
    /// `parts` are the user's own, and `executor` runs the detectors that it loads.
    pub fn new(parts: Parts, executor: &Executor, on_download: &'a mut dyn FnMut(Download)) -> Self {
        let (scenes, detectors, model_labels, hashes, notes) = Default::default();
        Self { parts, executor: executor.clone(), on_download, scenes, detectors, model_labels, hashes, notes }
    }

    /// Checks the settings of a run, and opens all that they name. It writes nothing.
    pub fn study(&mut self, settings: &Settings) -> Result<Study<'static>> {
        let study = self.open(settings)?;
        if let Some(variant) = &study.config.variant {
            return Err(missing("variant", &variant.name));
        }
        self.note(study.training_notes()?);
        if study.config.training.method == Method::Das {
            // The recipe would download it in silence.
            Classifier::resnet_50(&self.executor, self.on_download)?;
        }
        Ok(study)
    }

    /// Lines for the user on what was inferred, assumed or left out so far.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn open(&mut self, settings: &Settings) -> Result<Study<'static>> {
        // The quick checks come before any download.
        let (mut config, scene, inputs) = self.scene(settings)?;
        let detectors = self.detectors_for(settings, &mut config)?;
        Study::of_parts(config, scene, detectors, inputs, self.executor.clone())
    }

    pub(super) fn note(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }

    /// The settings as this program runs them.
    pub(super) fn config(&mut self, settings: &Settings) -> Result<Config> {
        let mut config = settings.config()?;
        self.parts.mark(&mut config)?;
        config.anchor_paths(&settings.folder);
        Ok(config)
    }

    /// The same with all that the scene decides, that scene, and its files.
    pub(super) fn scene(&mut self, settings: &Settings) -> Result<(Config, Arc<dyn Scene>, Inputs)> {
        let settings = &self.sized(settings, None)?;
        let mut config = self.config(settings)?;
        self.label(settings, &mut config).map_err(|error| settings.missing_file(&config).unwrap_or(error))?;
        let scene = match &config.own_scene {
            Some(name) => self.parts.scenes.get(name).cloned().ok_or_else(|| missing("scene", name))?,
            None => self.built_in_scene(&config).map_err(|error| settings.missing_file(&config).unwrap_or(error))?,
        };
        let mut decided = Table::new();
        if let (None, Some(SceneOptions::People(people))) = (&config.own_scene, scene.origin().map(|it| it.options)) {
            decided.extend(Value::try_from(people.placement).map(|it| ("scene.placement".to_owned(), it)));
        }
        if let Some(epochs) = config.training.epochs {
            let pass = config.training.epoch_views.map(usize::from).or(scene.distinct_views(Split::Train));
            let endless =
                || Error::setting("training.epochs", "left out, since this scene's views are endless", epochs);
            let views = pass.ok_or_else(endless)?.saturating_mul(epochs as usize).min(i64::MAX as usize);
            decided.insert("training.views".into(), (views as i64).into());
        }
        let model_labels = config.people.and_then(|people| people.model_labels);
        config = self.config(&settings.clone().share(decided))?;
        config.people.iter_mut().for_each(|people| people.model_labels = model_labels.clone());
        let inputs =
            Inputs::of(scene.sources(), &config.splits(&*scene)?, &mut self.hashes)?.with_model_labels(&config)?;

        let version = std::mem::replace(&mut config.program_version, PROGRAM_VERSION.into());
        let unchecked = " It kept no hashes of the scene's files, so a change to those would go unnoticed.";
        let unchecked = if version == "0.1.0" && !inputs.is_empty() { unchecked } else { "" };
        let other = format!("These settings come from version {version}, so results may differ.{unchecked}");
        self.note(
            settings.notes.iter().cloned().chain(scene.notes()).chain((version != PROGRAM_VERSION).then_some(other)),
        );
        Ok((config, scene, inputs))
    }

    pub(super) fn built_in_scene(&mut self, config: &Config) -> Result<Arc<dyn Scene>> {
        let (DetectorConfig { class, labels, .. }, size) = (&config.detector, config.picture());
        let key = format!("{:?}", (&config.scene, &config.people, class, labels, size));
        if !self.scenes.contains_key(&key) {
            let scene: Arc<dyn Scene> = match &config.people {
                Some(people) => Arc::new(PeopleScene::with_labels(people, class, labels, size)?),
                None => Arc::new(VehicleScene::with_camera(&config.scene, size)?),
            };
            self.scenes.insert(key.clone(), scene);
        }
        Ok(self.scenes[&key].clone())
    }

    /// Like [`Self::detectors`]. Of the kin that `settings` take by default, those stay that all the detectors have.
    pub(super) fn detectors_for(&mut self, settings: &Settings, config: &mut Config) -> Result<Detectors> {
        let (kin, head) = (std::mem::take(&mut config.detector.kin), config.detector.head);
        let detectors = self.detectors(config)?;
        if settings.chosen.contains("detector.head") && detectors.bare.iter().all(|it| it.origin().head != head) {
            let name = super::shown(config.detector.name.as_ref());
            self.note([format!("`detector.head` has no effect on {}, which has one head.", name.display())]);
        }
        config.detector.kin = kin;
        config.detector.keep_known_kin(settings, |name| detectors.bare.iter().all(|it| it.class_index(name).is_ok()));
        detectors.bare.iter().try_for_each(|it| config.detector.rules(it, Labelling::TargetsOnly).map(drop))?;
        Ok(detectors)
    }

    /// Also records their files' hashes in `config`, or refuses files other than those that it records.
    pub(super) fn detectors(&mut self, config: &mut Config) -> Result<Detectors> {
        let defend = self.defense(config)?;
        let (mut all, mut bare) = (config.detector.all(), Vec::new());
        for (number, named) in all.iter_mut().enumerate() {
            let detector = self.detector(config, &named.name)?;
            if !self.parts.detectors.contains_key(&named.name) {
                detector.origin().files.map_or(Ok(()), |files| named.pin(number, &files))?;
            }
            config.detector.rules(&detector, Labelling::TargetsOnly)?;
            bare.push(detector);
        }
        config.detector.set_all(all);
        // A run records no head that none of its detectors has.
        config.detector.head.take_if(|&mut head| bare.iter().all(|it| it.origin().head != Some(head)));
        Ok(Detectors { defended: bare.iter().cloned().map(defend).collect(), bare })
    }

    /// What puts a detector behind the defence of `config`, whose name it completes.
    fn defense(&self, config: &mut Config) -> Result<Box<Defend>> {
        let Some(name) = &mut config.detector.defense else { return Ok(Box::new(|bare| bare)) };
        Ok(match self.parts.defenses.get(name).cloned() {
            Some(own) => Box::new(move |bare| Arc::new(Defended::with(bare, own.clone()))),
            None if config.custom.contains_key(name) => return Err(missing("defence", name)),
            None => {
                let built_in: BuiltInDefense = name.parse()?;
                *name = built_in.to_string();
                Box::new(move |bare| Arc::new(Defended::new(bare, built_in)))
            }
        })
    }

    /// The user's own detector of this name, or else the one that it loads with the settings of `config`.
    pub(super) fn detector(&mut self, config: &Config, name: &str) -> Result<Arc<dyn Detector>> {
        match self.parts.detectors.get(name) {
            Some(own) => return Ok(own.clone()),
            None if config.custom.contains_key(name) => return Err(missing("detector", name)),
            None => (),
        }
        let loading = config.detector.loading();
        let key = (name.to_owned(), loading);
        if !self.detectors.contains_key(&key) {
            let loaded = load(name, &loading.on(&self.executor), self.on_download).map_err(Error::from)?;
            self.detectors.insert(key.clone(), loaded.detector.into());
        }
        Ok(self.detectors[&key].clone())
    }
}

type Defend = dyn Fn(Arc<dyn Detector>) -> Arc<dyn Detector>;
