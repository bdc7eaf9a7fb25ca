//! A [`Config`] as TOML. This is where settings have keys: `table.key`, as a file spells them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use camouflage_data::Placement;
use camouflage_detect::Detector;
use camouflage_metrics::Run;
use camouflage_render::Size;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::config::FORMAT_VERSION;
use super::inputs::Inputs;
use super::paths::{anchored, shown, stored_in};
use crate::export::RunFolder;
use crate::methods::Kind;
use crate::run::Config;
use crate::text::read_text;
use crate::{Error, Result};

/// What a file calls the command that scores without training.
const EVALUATE: &str = "evaluate";
/// What such a file calls its `[scene]`.
const SCENES: [(Kind, &str); 2] = [(Kind::Vehicle, "car"), (Kind::Voronoi, "people")];
/// The setting that keeps the car of a run of 0.1.0 as it was.
const LEGACY_MESH: &str = "scene.legacy_mesh";

/// A `config.toml` that was read.
pub(super) struct Stored {
    pub path: PathBuf,
    /// Its paths are as they were written.
    pub config: Config,
    /// The settings that the file gives.
    pub keys: Vec<String>,
    /// The version that wrote it, unless a person did.
    pub version: Option<String>,
    /// The hashes that version 0.1.0 kept in an evaluation's file.
    pub sha256: BTreeMap<PathBuf, String>,
}

impl Stored {
    /// A file that does not name its command is taken for one of this kind.
    pub fn read(path: &Path, kind: Kind) -> Result<Self> {
        let text = read_text(path).map_err(|error| Error::config(path, error))?;
        let mut stored = Self::parse(text.parse().map_err(|error| Error::config(path, error))?, path, kind)?;
        stored.config.read_model_labels(path.parent().unwrap_or(path))?;
        Ok(stored)
    }

    pub fn parse(mut table: Table, path: &Path, mut kind: Kind) -> Result<Self> {
        let parse = || {
            // The header comes first, since the keys of another version would fail with a misleading message.
            if let Some(found) = table.remove("format_version").filter(|it| *it != (FORMAT_VERSION as i64).into()) {
                return Err(Error::Settings(format!(
                    "its `format_version` is {found}, and this program reads {FORMAT_VERSION}"
                )));
            }
            let version = table.get("program_version").map(as_text);
            let (mut paint, mut sha256) = (None, BTreeMap::new());
            match table.remove("command") {
                Some(command) if command.as_str() == Some(EVALUATE) => {
                    let scene = SCENES.into_iter().find_map(|(kind, name)| Some((kind, table.remove(name)?)));
                    let no_scene =
                        || Error::Settings("these settings are for `camouflage evaluate`, and show no scene".into());
                    let (its_kind, scene) = scene.ok_or_else(no_scene)?;
                    kind = its_kind;
                    table.insert("scene".into(), scene);
                    paint = Some(parsed(table.remove("paint").unwrap_or(Table::new().into()))?);
                    sha256 = table.remove("sha256").map_or(Ok(sha256), parsed)?;
                }
                Some(command) => kind = parsed(command)?,
                // The vehicle runs of 0.1.0 name none.
                None if version.is_some() => kind = Kind::Vehicle,
                None => (),
            }
            let mut given = flattened(table);
            if version.as_deref() == Some("0.1.0") {
                given = defaults_of_0_1(kind).into_iter().chain(given).collect();
                if !given.contains_key("scene.mesh") {
                    given.remove(LEGACY_MESH);
                }
            }
            let config = Config { paint, ..Config::from_keys(kind, &given)? };
            Ok(Self { path: path.into(), config, keys: given.keys().cloned().collect(), version, sha256 })
        };
        parse().map_err(|error| Error::config(path, error))
    }

    /// The folder from which its relative paths start.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// What version 0.1.0 always did, where it has since become a setting or another default.
pub(super) fn defaults_of_0_1(kind: Kind) -> Table {
    let mut defaults = flattened(toml::toml! {
        [detector]
        legacy = true
        [training]
        whole_frames = true
        average = 0.0
        revisit = 0.0
        precision = "full"
        loss = "all"
        min_iou = 0.3
        layers = [{ side_m = 0.6, texels = 24, share = 0.5 }, { side_m = 5.0, texels = 48, share = 0.4 }]
    });
    defaults.extend((kind == Kind::Voronoi).then(|| ("scene.cloth".into(), "flat".into())));
    defaults.extend((kind == Kind::Vehicle).then(|| (LEGACY_MESH.into(), true.into())));
    defaults
}

impl Config {
    /// Reads a file, whose relative paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        let stored = Stored::read(path, Kind::Vehicle)?;
        let mut config = stored.config.clone();
        config.anchor_paths(stored.folder());
        Ok(config)
    }

    /// Makes every path absolute. Relative ones start from `folder`.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.map_paths(|path| anchored(path, folder));
    }

    /// The text of `config.toml`, which has the settings that have an effect.
    pub fn to_toml(&self) -> Result<String> {
        Ok(self.table()?.to_string())
    }

    /// Those settings by their keys, for people to read. Files have their names alone.
    pub fn shown(&self) -> Result<BTreeMap<String, String>> {
        let mut config = self.clone();
        config.map_paths(shown);
        let read = config.keys()?.into_iter().filter(|(key, _)| self.reads(key));
        Ok(read.map(|(key, value)| (key, as_text(&value))).collect())
    }

    /// What results say was run.
    pub(super) fn described(&self, title: &str, detector: Option<&dyn Detector>) -> Result<Run> {
        let mut settings = self.shown()?;
        settings.retain(|key, _| !["seed", "format_version"].contains(&key.as_str()));
        let input = detector.map_or("a size that the results do not tell".into(), |detector| self.input(detector));
        settings.insert("input".into(), input);
        settings.extend(detector.and_then(|it| it.origin().head).map(|it| ("detector.head".into(), it.to_string())));
        let detector = settings.remove("detector.name").unwrap_or_default();
        Ok(Run { title: title.into(), detector, seed: self.seed, settings })
    }

    /// What a file in this folder holds.
    pub(super) fn table_in(&self, folder: &RunFolder) -> Result<Table> {
        let mut config = self.clone();
        config.map_paths(stored_in(folder.path()));
        config.table()
    }

    /// Writes `inputs.json`, any boxes that a model made, and `config.toml`.
    pub(crate) fn record(&self, inputs: &Inputs, folder: &RunFolder) -> Result<()> {
        inputs.write(folder)?;
        self.write_model_labels(folder)?;
        folder.update(RunFolder::CONFIG, self.table_in(folder)?.to_string())
    }

    /// Whether the setting under this key has any effect.
    pub(crate) fn reads(&self, key: &str) -> bool {
        let people = self.people.as_ref().filter(|_| self.own_scene.is_none());
        let has_photos = people.is_some_and(|it| it.data.is_some());
        match key.split_once('.').map_or(key, |(table, _)| table) {
            "training" if key == "training.zooms" && self.training.whole_frames => false,
            "detector" if key == "detector.labels" => {
                self.photos.is_some() || has_photos && people.is_some_and(|it| !it.model_labelled)
            }
            "training" | "pattern" => !self.only_scores() && self.training.method.reads(self.kind(), key),
            "scene" | "evaluation" | "camera" if self.photos.is_some() => false,
            "camera" => self.own_scene.is_none(),
            "scene" if self.own_scene.is_some() => key == "scene.name",
            "scene" if ["scene.tile_m", "scene.cloth"].contains(&key) => {
                self.people.as_ref().is_none_or(|it| it.placement != Some(Placement::Patch))
            }
            "scene" if key == "scene.patch_size" => people.is_none_or(|it| it.placement != Some(Placement::Garment)),
            "scene" if key == "scene.model_labelled" => has_photos,
            _ => true,
        }
    }

    /// The defaults, under the settings that are `given`.
    pub(super) fn from_keys(kind: Kind, given: &Table) -> Result<Self> {
        let over = |defaults: Self| -> Result<Self> {
            let mut keys = defaults.keys()?;
            keys.extend(given.clone());
            let own_scene = keys.remove("scene.name").map(parsed).transpose()?;
            let mut table = nested(keys);
            let people = if kind == Kind::Voronoi { table.remove("scene").map(parsed).transpose()? } else { None };
            Ok(Self { people, own_scene, ..parsed(table.into())? })
        };
        let mut config = over(over(Self::of(kind))?.implied())?;
        if !given.contains_key("detector.size") {
            let Size { width, height } = config.picture();
            (config.detector.own_size, config.detector.size) = (true, width.max(height));
        }
        Ok(config)
    }

    /// Every setting that has a value.
    pub(super) fn keys(&self) -> Result<Table> {
        let mut table = as_table(self)?;
        if let Some(people) = &self.people {
            table.insert("scene".into(), as_table(people)?.into());
        }
        let mut keys = flattened(table);
        keys.retain(|key, _| key != "detector.size" || !self.detector.own_size);
        keys.extend(self.own_scene.clone().map(|name| ("scene.name".into(), name.into())));
        Ok(keys)
    }

    /// The command that takes these settings.
    pub(super) fn command(&self) -> &'static str {
        if self.only_scores() { EVALUATE } else { self.kind().name() }
    }

    fn table(&self) -> Result<Table> {
        let scene = SCENES.into_iter().find(|&(kind, _)| kind == self.kind() && self.only_scores());
        let renamed = |(key, value): (String, Value)| match scene.zip(key.strip_prefix("scene.")) {
            Some(((_, table), key)) => (format!("{table}.{key}"), value),
            None => (key, value),
        };
        let read = self.keys()?.into_iter().filter(|(key, _)| self.reads(key)).map(renamed);
        Ok(nested([("command".into(), self.command().into())].into_iter().chain(read)))
    }
}

/// The entries of a table and of its tables, by their keys.
pub(crate) fn flattened(table: Table) -> Table {
    let entries = table.into_iter().flat_map(|(name, value)| match value {
        Value::Table(table) => table.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect(),
        value => vec![(name, value)],
    });
    entries.collect()
}

fn nested(keys: impl IntoIterator<Item = (String, Value)>) -> Table {
    let mut root = Table::new();
    for (key, value) in keys {
        let inner = key
            .split_once('.')
            .and_then(|(table, key)| Some((root.entry(table).or_insert(Table::new().into()).as_table_mut()?, key)));
        match inner {
            Some((table, key)) => table.insert(key.into(), value),
            None => root.insert(key, value),
        };
    }
    root
}

/// A value for people to read: text without its quotes.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// By way of text, which keeps an `f32` short.
fn as_table(settings: &impl Serialize) -> Result<Table> {
    let unfit =
        |error: &dyn ToString| Error::Settings(format!("the settings do not fit a TOML file: {}", error.to_string()));
    toml::to_string(settings).map_err(|error| unfit(&error))?.parse().map_err(|error| unfit(&error))
}

pub(super) fn parsed<T: DeserializeOwned>(value: Value) -> Result<T> {
    value.try_into().map_err(|error: toml::de::Error| Error::Settings(error.to_string().trim_end().replace('\n', " ")))
}
