//! From the settings of a study's rows and columns to trainings, views and paints.

use std::path::Path;

use toml::{Table, Value};

use super::{Planner, setting};
use crate::compare::file::RunSpec;
use crate::compare::identity::Setup;
use crate::compare::paint::Paint;
use crate::export::PaintFiles;
use crate::hashes::{hash_file, short_hash};
use crate::run::{Inputs, Settings};
use crate::{Error, Result};

impl Planner<'_> {
    /// A run's training under a column's settings. It is scored elsewhere.
    pub(super) fn training(&mut self, run: &RunSpec, mut column: Table) -> Result<Option<Setup>> {
        column.extend(setting("evaluation.views", 0));
        // Across methods, each takes those of the row's settings that it has.
        let (own, shared) = match column.contains_key("training.method") {
            true => (Table::new(), run.settings.clone().into_iter().chain(column).collect()),
            false => (run.settings.clone(), column),
        };
        let Some(settings) = self.settings(&[&own], shared)? else { return Ok(None) };
        let setup = self.open(&settings)?;
        run.variant.iter().cloned().try_fold(setup, Setup::with_variant).map(Some)
    }

    /// The views that `layers` make of the base's.
    pub(super) fn test(&mut self, layers: &[&Table]) -> Result<Option<Setup>> {
        let Some(settings) = self.settings(layers, setting("training.views", 0))? else { return Ok(None) };
        let name = layers.iter().rev().find_map(|layer| layer.get("detector.name")?.as_str());
        match (self.open(&settings), name.filter(|name| self.options.transfer.iter().any(|it| it == name))) {
            (Err(Error::Detect(_)), Some(name)) => {
                self.at_own_size.insert(name.into());
                self.open(&settings.at_own_size()?)
            }
            (setup, _) => setup,
        }
        .map(Some)
    }

    /// It is named by its pixels, so rows share its scores exactly where they have the same control.
    pub(super) fn control(&mut self, setup: Setup) -> Result<Paint> {
        let hash = self.hash_once(setup.kin_hash(), || {
            let control = setup.control()?;
            Ok(short_hash([&control.width().to_le_bytes(), &control.as_raw()[..]].concat()))
        })?;
        Ok(Paint::Control(setup, hash))
    }

    pub(super) fn texture_file(&mut self, path: &Path, test: &Setup) -> Result<Paint> {
        let path = self.file.folder()?.join(path);
        let hash = self.hash_once(format!("{path:?} {}", test.digest), || {
            // Read once now, so that a file that does not fit is not found out after all the training.
            let files = PaintFiles::of(path.clone());
            files.read(&test.config.choice(&test.scene))?;
            Inputs::trained_on(&files)?.check_unseen(&test.inputs)?;
            hash_file(&path).map(short_hash)
        })?;
        Ok(Paint::File(path, hash))
    }

    fn hash_once(&mut self, key: String, hash: impl FnOnce() -> Result<String>) -> Result<String> {
        let hash = self.hashes.remove(&key).map_or_else(hash, Ok)?;
        Ok(self.hashes.entry(key).or_insert(hash).clone())
    }

    /// The base, under each of `layers` and then under what several rows share. `None` if they name an input that
    /// was not given.
    fn settings(&mut self, layers: &[&Table], shared: Table) -> Result<Option<Settings>> {
        let mut all = self.file.base.clone();
        all.extend(layers.iter().flat_map(|&layer| layer.clone()).chain(shared.clone()));
        let mut folders = Table::new();
        for (key, value) in all.iter().filter(|(key, _)| key.starts_with("scene.")) {
            let Some(input) = value.as_str().and_then(|text| text.strip_prefix('$')) else { continue };
            let Some(folder) = self.options.inputs.get(input) else {
                self.plan.not_run.insert(format!("{}: the input `{input}` was not given", self.table));
                return Ok(None);
            };
            folders.extend(setting(key, folder.display().to_string()));
        }
        let mut base = Settings::new(self.file.command).share(self.file.base.clone());
        base.folder = self.file.folder()?;
        // A row is trained on the cloth that it is tested on, whatever its method would take by itself.
        if let Some(people) = base.config().ok().and_then(|config| config.people) {
            base = base.share(Table::from_iter(Value::try_from(people.cloth).map(|it| ("scene.cloth".into(), it))));
        }
        let own = layers.iter().fold(base.labelled_by(None), |settings, &layer| settings.change(layer.clone()));
        Ok(Some(own.share(shared).share(folders)))
    }

    fn open(&mut self, settings: &Settings) -> Result<Setup> {
        match self.loader.open(settings) {
            Err(error @ (Error::Setting { .. } | Error::Settings(_))) => Err(self.fault(error)),
            setup => setup,
        }
    }
}
