//! The TOML file that describes a study, and the presets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf, absolute};

use camouflage_detect::Executor;
use camouflage_metrics::{Measure, Reported};
use serde::Deserialize;
use toml::{Table, Value};

use crate::methods::{Kind, Variant, is_plain_name};
use crate::run::{Changes, Parts, as_text, flattened};
use crate::{Error, Result};

const FORMAT_VERSION: i64 = 1;
/// The most seeds, candidate rates, rows or columns.
const MAX_LIST: usize = 200;
/// The name of the table that a study adds for its tuning.
pub(super) const RATES_TABLE: &str = "learning-rates";

const PRESETS: [(Kind, &str, &str); 7] = [
    (Kind::Vehicle, "smoke", include_str!("presets/vehicle-smoke.toml")),
    (Kind::Vehicle, "laptop", include_str!("presets/vehicle-laptop.toml")),
    (Kind::Vehicle, "paper", include_str!("presets/vehicle-paper.toml")),
    (Kind::Vehicle, "curves", include_str!("presets/vehicle-curves.toml")),
    (Kind::Voronoi, "smoke", include_str!("presets/voronoi-smoke.toml")),
    (Kind::Voronoi, "laptop", include_str!("presets/voronoi-laptop.toml")),
    (Kind::Voronoi, "paper", include_str!("presets/voronoi-paper.toml")),
];

/// A study as it was written: its runs, and the tables to make of them. `docs/studies.md` lists the keys.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StudyFile {
    pub(super) command: Kind,
    #[serde(default)]
    pub(super) title: String,
    #[serde(default)]
    pub(super) differences: String,
    pub(super) seeds: Vec<u32>,
    #[serde(default)]
    pub(super) base: Table,
    pub(super) tuning: Option<TuningSpec>,
    pub(super) runs: BTreeMap<String, RunSpec>,
    #[serde(default)]
    groups: BTreeMap<String, Vec<String>>,
    pub(super) tables: BTreeMap<String, TableSpec>,
    /// The file, or the preset's name.
    #[serde(skip)]
    origin: PathBuf,
}

/// What a caller adds to a [`StudyFile`].
#[derive(Clone, Debug, Default)]
pub struct StudyOptions {
    /// Settings that replace those of its `[base]`, by keys such as `scene.mesh`. Paths must be absolute.
    pub base: Changes,
    /// The folders that it names as `"$name"`.
    pub inputs: BTreeMap<String, PathBuf>,
    /// The detectors to which textures are transferred.
    pub transfer: Vec<String>,
    /// Seeds to use in place of its own.
    pub seeds: Option<Vec<u32>>,
    /// The only tables to make.
    pub tables: Option<Vec<String>>,
    /// Scenes, detectors and defences of your own, which its settings and `transfer` may name.
    pub parts: Parts,
    /// What runs the detectors. It is no setting: work that another executor did is reused.
    pub executor: Executor,
}

impl StudyOptions {
    /// Adds to the base. A folder that the study names, as it may `"$data"` for `scene.data`, goes only to the
    /// settings that name it.
    pub fn change(&mut self, changes: Changes, file: &StudyFile) {
        for (key, value) in changes {
            match key.strip_prefix("scene.").filter(|name| file.names_input(name)).zip(value.as_str()) {
                Some((name, folder)) => drop(self.inputs.insert(name.into(), folder.into())),
                None => drop(self.base.insert(key, value)),
            }
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TuningSpec {
    pub rates: Vec<f64>,
    pub views: u32,
    pub evaluation_views: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct RunSpec {
    pub label: Option<String>,
    pub rates: Option<Vec<f64>>,
    pub tuned_as: Option<String>,
    pub texture: Option<PathBuf>,
    #[serde(skip)]
    pub variant: Option<Variant>,
    #[serde(flatten)]
    pub settings: Table,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TableSpec {
    pub title: String,
    pub rows: Vec<String>,
    pub across: String,
    pub values: Vec<Value>,
    pub measures: Vec<Measure>,
    pub test: Table,
    pub seeds: Option<usize>,
    pub plot: bool,
    pub reported: Option<Reported>,
}

impl StudyFile {
    /// A study that ships with the crate: `smoke`, `laptop`, `paper`, or for vehicles `curves`.
    pub fn preset(kind: Kind, name: &str) -> Result<Self> {
        Self::parse(kind, preset_text(kind, name)?, name.as_ref())
    }

    /// Reads a file, whose relative paths start from its own folder.
    pub fn read(kind: Kind, path: &Path) -> Result<Self> {
        Self::parse(kind, &crate::text::read_text(path).map_err(|error| Error::config(path, error))?, path)
    }

    /// The study that this text describes. Its relative paths start from the current folder.
    pub fn from_text(kind: Kind, text: &str) -> Result<Self> {
        Self::parse(kind, text, "the study".as_ref())
    }

    /// Adds a run that has the settings and candidate rates of the run `beside`, and the variant's parts. It is
    /// tuned by itself, and its row follows that run's in every table.
    pub fn add_variant(&mut self, variant: Variant, beside: &str) -> Result<()> {
        let variant = variant.pinned()?;
        let name = variant.name.clone();
        if self.runs.contains_key(&name) || self.groups.contains_key(&name) {
            return Err(self.fault(format!("it has a `{name}` already, so the variant needs another name")));
        }
        let trained = || self.runs.iter().filter(|(_, run)| run.texture.is_none() && run.variant.is_none());
        let Some((_, run)) = trained().find(|(run, _)| *run == beside) else {
            let known = Vec::from_iter(trained().map(|(name, _)| name));
            return Err(self.fault(format!("a variant stands beside one of the runs {known:?}, not `{beside}`")));
        };
        let rates = run.tuned_as.as_ref().and_then(|other| self.runs.get(other)).unwrap_or(run).rates.clone();
        let run = RunSpec { label: Some(name.clone()), rates, tuned_as: None, variant: Some(variant), ..run.clone() };
        self.runs.insert(name.clone(), run);
        for rows in self.groups.values_mut().chain(self.tables.values_mut().map(|table| &mut table.rows)) {
            if let Some(place) = rows.iter().position(|row| row == beside) {
                rows.insert(place + 1, name.clone());
            }
        }
        Ok(())
    }

    fn parse(kind: Kind, text: &str, origin: &Path) -> Result<Self> {
        let mut file: Self = extended(kind, text, origin)?.try_into().map_err(|error| Error::config(origin, error))?;
        if file.command != kind {
            return Err(Error::config(
                origin,
                format!("this study is for `camouflage reproduce {}`", file.command.name()),
            ));
        }
        let runs = file.runs.values_mut().map(|run| &mut run.settings);
        for settings in runs.chain(file.tables.values_mut().map(|table| &mut table.test)).chain([&mut file.base]) {
            *settings = flattened(std::mem::take(settings));
        }
        Ok(Self { origin: origin.to_owned(), ..file })
    }

    /// Whether a setting anywhere is `"$name"`.
    fn names_input(&self, name: &str) -> bool {
        let runs = self.runs.values().map(|run| &run.settings);
        let tests = self.tables.values().map(|table| &table.test);
        runs.chain(tests)
            .chain([&self.base])
            .flat_map(Table::values)
            .any(|value| value.as_str() == Some(&format!("${name}")))
    }

    /// Takes in the caller's choices, replaces each group by its runs, and checks what needs no other file.
    pub(super) fn apply(&mut self, options: &StudyOptions) -> Result<()> {
        self.base.extend(options.base.clone());
        self.seeds = options.seeds.clone().unwrap_or(self.seeds.clone());
        if let Some(name) = options.inputs.keys().find(|name| !self.names_input(name)) {
            return Err(self.fault(format!("no setting is \"${name}\", so that input would not be used")));
        }
        if let Some(only) = &options.tables {
            if let Some(name) = only.iter().find(|name| !self.tables.contains_key(*name)) {
                return Err(self.fault(format!("it has no table `{name}`, only {:?}", self.tables.keys())));
            }
            self.tables.retain(|name, _| only.contains(name));
        }
        for table in self.tables.values_mut() {
            let members = |name: &String| self.groups.get(name).cloned().unwrap_or(vec![name.clone()]);
            table.rows = table.rows.iter().flat_map(members).take(MAX_LIST + 1).collect();
        }
        self.tables.retain(|_, table| !table.rows.is_empty());
        let is_row = |name: &String| self.tables.values().any(|table| table.rows.contains(name));
        if let Some((name, _)) = self.runs.iter().find(|(name, run)| run.variant.is_some() && !is_row(name)) {
            return Err(self.fault(format!("no table has the run beside which the variant `{name}` stands")));
        }
        self.check().map_err(|problem| self.fault(problem))
    }

    fn check(&self) -> std::result::Result<(), String> {
        let require = |holds: bool, problem: String| if holds { Ok(()) } else { Err(problem) };
        let listed = |count: usize| (1..=MAX_LIST).contains(&count);
        let distinct = BTreeSet::from_iter(&self.seeds).len() == self.seeds.len();
        require(listed(self.seeds.len()) && distinct, format!("it needs 1 to {MAX_LIST} different `seeds`"))?;
        require(!self.tables.is_empty(), "it has no table with `rows`".into())?;
        let rates = self.tuning.as_ref().map(|tuning| tuning.rates.len());
        require(rates.is_none_or(listed), format!("it needs 1 to {MAX_LIST} `tuning.rates`"))?;

        for (name, run) in &self.runs {
            let fair = run.rates.as_ref().is_none_or(|own| Some(own.len()) == rates);
            require(fair, format!("`runs.{name}.rates` must be as many as `tuning.rates`, for equal tuning"))?;
            let is_tuned = |other| self.runs.get(other).is_some_and(|it| it.tuned_as.is_none() && it.texture.is_none());
            let problem = format!("`runs.{name}.tuned_as` must name a run that is tuned itself");
            require(run.tuned_as.as_ref().is_none_or(is_tuned), problem)?;
            require(!run.settings.contains_key("seed"), format!("`runs.{name}` takes its seeds from `seeds`"))?;
        }
        for (name, table) in &self.tables {
            let problem = format!("`tables.{name}` names files, so use a-z, 0-9, - and _, and not {RATES_TABLE}");
            require(is_plain_name(name) && name != RATES_TABLE, problem)?;
            let fits = listed(table.rows.len()) && table.values.len() <= MAX_LIST;
            require(fits, format!("`tables.{name}` has more than {MAX_LIST} rows or values"))?;
            require(table.seeds != Some(0), format!("`tables.{name}.seeds` must be 1 or more"))?;
            if let Some(row) = table.rows.iter().find(|row| !self.runs.contains_key(*row)) {
                return Err(format!("`tables.{name}` has the row `{row}`, which is neither a run nor a group"));
            }
            let whole = |it: &Reported| it.rows.iter().all(|row| row.values.len() == it.columns.len());
            let problem = format!("each row of `tables.{name}.reported` needs a value for each column");
            require(table.reported.as_ref().is_none_or(whole), problem)?;
        }
        Ok(())
    }

    /// The folder from which its relative paths start.
    pub(super) fn folder(&self) -> Result<PathBuf> {
        let mut folder = absolute(&self.origin).map_err(|error| self.fault(error))?;
        folder.pop();
        Ok(folder)
    }

    pub(super) fn fault(&self, problem: impl ToString) -> Error {
        Error::config(&self.origin, problem)
    }
}

fn preset_text(kind: Kind, name: &str) -> Result<&'static str> {
    let own = || PRESETS.iter().filter(|preset| preset.0 == kind);
    let unknown = || Error::setting("preset", format!("one of {:?}", Vec::from_iter(own().map(|it| it.1))), name);
    own().find(|preset| preset.1 == name).map(|preset| preset.2).ok_or_else(unknown)
}

/// The keys of a text, over those of the preset that it `extends`.
fn extended(kind: Kind, text: &str, origin: &Path) -> Result<Table> {
    let mut own: Table = text.parse().map_err(|error| Error::config(origin, error))?;
    if own.remove("format_version") != Some(FORMAT_VERSION.into()) {
        return Err(Error::config(
            origin,
            format!("this program reads studies with `format_version = {FORMAT_VERSION}`"),
        ));
    }
    let Some(preset) = own.remove("extends") else { return Ok(own) };
    let mut all = extended(kind, preset_text(kind, &as_text(&preset))?, origin)?;
    merge(&mut all, &own);
    Ok(all)
}

/// Overrides `table` key by key. A list is replaced whole.
fn merge(table: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (table.get_mut(key), change) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            _ => drop(table.insert(key.clone(), change.clone())),
        }
    }
}
