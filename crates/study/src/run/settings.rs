//! The way from flags, a file or a study's row to a [`Config`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camouflage_data::ModelLabels;
use toml::{Table, Value};

use super::inputs::Inputs;
use super::paths::{anchored, found_again};
use super::stored::Stored;
use crate::export::{PaintFiles, RunFolder};
use crate::methods::Kind;
use crate::run::Config;
use crate::{Error, Result};

/// The settings that describe one data set.
const OF_DATA: [&str; 5] = ["scene.placement", "scene.garments", "scene.model_labelled", "detector.labels", "camera"];

/// Settings by their keys in a `config.toml`, such as `training.views`.
pub type Changes = BTreeMap<String, Value>;

/// What was asked for, as changes to the defaults. Defaults that depend on the method, the placement or the length
/// of training follow those.
#[derive(Clone, Debug)]
pub struct Settings {
    kind: Kind,
    pub(super) given: Table,
    /// Those that were chosen for this very run, and so must have an effect.
    pub(super) chosen: BTreeSet<String>,
    /// Where relative paths start.
    pub(crate) folder: PathBuf,
    pub(super) paint: Option<PaintFiles>,
    /// The run that trained that paint.
    pub(super) trained: Option<Config>,
    /// The files that the run or evaluation was made from.
    pub(super) recorded: Inputs,
    /// The boxes that a model gave to its photos.
    pub(super) model_labels: Option<Arc<ModelLabels>>,
    /// The settings whose detector makes new ones, if not these.
    pub(super) labeller: Option<Box<Settings>>,
    /// The file that they were read from.
    file: Option<PathBuf>,
    /// Lines for the user on where they come from.
    pub(super) notes: Vec<String>,
}

impl Settings {
    /// The defaults of a kind of run.
    pub fn new(kind: Kind) -> Self {
        let (given, chosen, folder, paint, trained, recorded, model_labels, labeller, file, notes) = Default::default();
        Self { kind, given, chosen, folder, paint, trained, recorded, model_labels, labeller, file, notes }
    }

    /// Those of a file, whose relative paths start from its own folder.
    pub fn read(kind: Kind, path: &Path) -> Result<Self> {
        let stored = Self::file_of(kind, path)?;
        // What a run took from its method follows any new one again.
        let settings = Self::of_file(&stored, anchored, stored.version.is_none())?;
        Ok(if stored.version.is_some() { settings.granting(&Inputs::default()) } else { settings })
    }

    /// Those with which the run in this folder goes on.
    pub fn resume(kind: Kind, folder: &Path) -> Result<Self> {
        let stored = Self::file_of(kind, &folder.join(RunFolder::CONFIG))?;
        // A run that has not started may yet take any length, and the schedule that follows from it.
        Ok(Self::of_file(&stored, found_again, stored.config.training.views > 0)?.granting(&Inputs::read(folder)?))
    }

    /// Those that give the figures of a finished run again, or of an earlier evaluation.
    pub fn of_run(folder: &Path) -> Result<Self> {
        let path = folder.join(RunFolder::CONFIG);
        if !path.is_file() {
            return Err(Error::config(&path, "there is no such file; give the folder of a run, which holds it"));
        }
        let stored = Stored::read(&path, Kind::Vehicle)?;
        let recorded = Inputs::read(folder)?.with_paints(stored.sha256.clone());
        let mut settings = Self::of_file(&stored, found_again, true)?.granting(&recorded);
        settings.recorded = recorded;
        if settings.paint.is_some() {
            return Ok(settings);
        }

        RunFolder::finished_file(folder, RunFolder::TEXTURE)?;
        let (trained, cell) = (Some(settings.config()?), folder.join(RunFolder::CELL));
        if stored.config.evaluation.views == 0 && cell.join(RunFolder::CONFIG).is_file() {
            let of_cell = Self::of_run(&cell)?;
            let recorded = of_cell.recorded.clone().with_paints(settings.recorded.paints());
            let (own, shown) = (stored.config.shown()?, of_cell.config()?.shown()?);
            let differing =
                shown.iter().filter(|&(key, value)| !key.starts_with("paint.") && own.get(key) != Some(value));
            let differing = Vec::from_iter(differing.map(|(key, value)| format!("{key} = {value}"))).join(", ");
            let notes = vec![format!("This run belongs to a study, and is scored as in its cell with {differing}.")];
            return Ok(Self { trained, recorded, notes, ..of_cell });
        }
        if stored.config.evaluation.views == 0 && anchored(folder, "".as_ref()).join("../../study.json").exists() {
            let note =
                "This run belongs to a study, but records none of its cells, so these figures need not be the study's.";
            settings.notes.push(note.into());
        }
        // A run may have left its evaluation for later.
        settings.given.retain(|key, value| match key {
            "evaluation.views" => *value != 0.into(),
            _ => key != "detector.also" && !key.starts_with("variant."),
        });
        settings.chosen.clear();
        Ok(Self { trained, paint: Some(PaintFiles::in_folder(&anchored(folder, "".as_ref()))), ..settings })
    }

    /// A run may be someone else's. It keeps its `scene.assets` only if the mesh's files must match `recorded` hashes,
    /// since whoever wrote those had the files already.
    fn granting(mut self, recorded: &Inputs) -> Self {
        if !recorded.has_mesh() {
            self.given.remove("scene.assets");
        }
        self
    }

    /// Whether it paints an object or people.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Changes one setting.
    pub fn set(self, key: &str, value: impl Into<Value>) -> Self {
        self.change([(key.to_owned(), value.into())])
    }

    /// Changes settings, each of which must then have an effect. What only held for the former values is dropped.
    pub fn change(mut self, changes: impl IntoIterator<Item = (String, Value)>) -> Self {
        let changes = Table::from_iter(changes);
        let is = |keys: &Table, placement: &str| keys.get("scene.placement") == Some(&placement.into());
        for (key, value) in &changes {
            let outdated: &[&str] = match key.as_str() {
                "detector.size" => &["camera"],
                "training.views" => &["training.epochs"],
                "scene.mesh" if self.paint.is_some() => &["scene.assets"],
                "detector.name" => &["detector.sha256", "detector.companions_sha256", "detector.also"],
                "detector.class" if self.paint.is_some() && self.given.get(key) != Some(value) => &["detector.kin"],
                // What a run took from its own data set does not carry over to another.
                "scene.data" if self.paint.is_some() && is(&self.given, "patch") => &OF_DATA[1..],
                "scene.data" if self.paint.is_some() => &OF_DATA,
                "scene.placement" if self.paint.is_some() && is(&changes, "patch") => &["scene.shading"],
                _ => &[],
            };
            let renamed = ["detector.name", "detector.defense", "scene.name"].contains(&key.as_str());
            let revision = value.as_str().filter(|_| renamed).map(|name| format!("custom.{name}"));
            self.given.retain(|key, _| !outdated.contains(&key) && Some(key) != revision.as_deref());
        }
        self.chosen.extend(changes.keys().cloned());
        self.given.extend(changes);
        self
    }

    /// Like [`Self::change`], for settings that several methods share. Each takes those that it has.
    pub(crate) fn share(mut self, changes: Table) -> Self {
        self.chosen.retain(|key| !changes.contains_key(key));
        self.given.retain(|key, _| key != "training.epochs" || !changes.contains_key("training.views"));
        self.given.extend(changes);
        self
    }

    /// Scores this paint, in place of a training or of a run's own paint.
    pub fn with_paint(self, paint: PaintFiles) -> Self {
        Self { paint: Some(paint), trained: None, recorded: self.recorded.without_paints(), ..self }
    }

    /// Repaints the pattern that is scored, and its controls.
    pub fn with_palette(self, palette: camouflage_voronoi::Palette) -> Self {
        let paint = PaintFiles { palette: Some(palette), controls: Vec::new(), ..self.paint.unwrap_or_default() };
        Self { paint: Some(paint), trained: None, ..self }
    }

    /// The checked description, whose paths are as they were given.
    pub fn config(&self) -> Result<Config> {
        let parse =
            |given: &Table| Config::from_keys(self.kind, given).map(|it| Config { paint: self.paint.clone(), ..it });
        let (all, mut given) = (parse(&self.given)?, self.given.clone());
        if let Some(key) = self.chosen.iter().find(|key| !all.reads(key) && given.contains_key(*key)) {
            let subject = match (key.starts_with("scene."), &all.own_scene) {
                (true, Some(name)) => format!("the scene `{name}`"),
                (true, None) if key == "scene.patch_size" => {
                    return Err(Error::Settings(format!("`{key}` needs `scene.placement` to be `patch`")));
                }
                (true, None) if key == "scene.model_labelled" => "built-in figures, without `scene.data`".into(),
                _ if key == "detector.labels" => "a scene without labelled photos".into(),
                (true, None) => "a patch, which is flat and sized by the person's box".into(),
                _ if key == "camera" => "a scene of your own, which makes its own pictures".into(),
                _ if all.only_scores() => "a paint that exists already".into(),
                _ => format!("the method {}", all.training.method),
            };
            return Err(Error::Settings(format!("`{key}` has no effect on {subject}: leave it out")));
        }
        given.retain(|key, _| all.reads(key));
        let config = parse(&given)?;
        config.check().map(|()| config)
    }

    /// The error for a scene's file that their own file names, if it is not there.
    pub(super) fn missing_file(&self, config: &Config) -> Option<Error> {
        let file = self.file.as_ref().filter(|_| !self.chosen.iter().any(|key| key.starts_with("scene.")))?;
        let Config { mut scene, mut people, .. } = config.clone();
        let path =
            scene.paths_mut().chain(people.iter_mut().flat_map(|it| it.paths_mut())).find(|path| !path.exists())?;
        let problem =
            format!("it names {}, which is not there; put that back, or correct the path in this file", path.display());
        Some(Error::config(file, problem))
    }

    fn file_of(kind: Kind, path: &Path) -> Result<Stored> {
        match Stored::read(path, kind)? {
            stored if stored.config.command() == kind.name() => Ok(stored),
            stored => {
                Err(Error::config(path, format!("these settings are for `camouflage {}`", stored.config.command())))
            }
        }
    }

    /// `locate` finds its paths. Unless it `keeps_all`, values that merely follow from the others are left open.
    pub(super) fn of_file(stored: &Stored, locate: fn(&Path, &Path) -> PathBuf, keeps_all: bool) -> Result<Self> {
        let mut config = stored.config.clone();
        config.map_paths(|path| locate(path, stored.folder()));
        let (implied, mut settings) = (config.implied().keys()?, Self::new(config.kind()));
        for (key, value) in config.keys()?.into_iter().filter(|(key, _)| stored.keys.contains(key)) {
            let is_chosen = implied.get(&key) != Some(&value);
            let is_kept = match config.reads(&key) {
                true => keeps_all || is_chosen,
                // Version 0.1.0 wrote those without an effect too.
                false => is_chosen && stored.version.as_deref() != Some("0.1.0") && settings.chosen.insert(key.clone()),
            };
            settings.given.extend(is_kept.then_some((key, value)));
        }
        let model_labels = config.people.and_then(|people| people.model_labels);
        Ok(Self { paint: config.paint, model_labels, file: Some(stored.path.clone()), ..settings })
    }
}
