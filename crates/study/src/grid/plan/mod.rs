//! From a study's file to the paints and views behind each cell of its tables.

mod columns;
mod references;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use camouflage_detect::Download;
use camouflage_metrics::{Measure, Pose};
use camouflage_voronoi::Palette;
use toml::{Table, Value};

use self::columns::Column;
use self::references::with_references;
use super::file::{RunSpec, StudyFile, StudyOptions, TableSpec};
use super::keys::{lookup, merge, nested};
use super::loader::Loader;
use super::paint::{Paint, Training};
use super::setup::{RATE, Setup, VIEWS};
use crate::hashes::fingerprint;
use crate::{Error, Kind, Method, PaintFiles, Result};

const PALETTE: &str = "pattern.palette";
const DEFENSE: &str = "detector.defense";
const EVALUATION_VIEWS: &str = "evaluation.views";
/// What `across` is in a table of training times.
pub(super) const TIME: &str = "time";

#[derive(Default)]
pub(super) struct Plan {
    pub title: String,
    pub differences: String,
    pub base: Table,
    pub tunings: Vec<Tuning>,
    pub sheets: Vec<Sheet>,
    pub not_run: BTreeSet<String>,
    pub notes: BTreeSet<String>,
}

/// Short trainings of one run, and the validation views that choose among them.
pub(super) struct Tuning {
    pub run: String,
    pub label: String,
    pub rates: Vec<f64>,
    pub candidates: Vec<Paint>,
    pub test: Setup,
}

/// A table before it is measured.
pub(super) struct Sheet {
    pub name: String,
    pub spec: TableSpec,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    /// Whether a column's detector stands behind a defence.
    pub is_defended: bool,
}

pub(super) struct Row {
    pub label: String,
    pub run: Option<String>,
    pub cells: Vec<Option<Cell>>,
}

/// Each list has a paint for each seed, or none.
#[derive(Clone)]
pub(super) struct Cell {
    pub test: Setup,
    pub poses: Option<Poses>,
    pub paints: Vec<Paint>,
    pub controls: Vec<Paint>,
    /// The paints in their own colours.
    pub originals: Vec<Paint>,
}

/// The views in which one coordinate of the camera lies in a range.
pub(super) type Poses = (fn(Pose) -> f32, Range<f32>);

struct Planner<'a> {
    file: &'a StudyFile,
    options: &'a StudyOptions,
    loader: Loader<'a>,
    plan: Plan,
    /// The table being planned, for messages.
    table: &'a str,
}

impl Plan {
    pub fn new(mut file: StudyFile, options: StudyOptions, on_download: &mut dyn FnMut(Download)) -> Result<Self> {
        file.apply(&options)?;
        let StudyFile { title, differences, base, .. } = file.clone();
        let loader = Loader::new(file.command, file.folder()?, &options, on_download);
        let plan = Self { title, differences, base, ..Self::default() };
        let mut planner = Planner { file: &file, options: &options, loader, plan, table: "" };
        for (name, spec) in &file.tables {
            planner.table = name;
            let sheet = planner.sheet(spec)?;
            planner.plan.sheets.push(sheet);
        }
        planner.plan.sheets.sort_by_key(|sheet| sheet.spec.plot);
        Ok(Self { notes: planner.loader.notes, ..planner.plan })
    }
}

impl Planner<'_> {
    fn sheet(&mut self, spec: &TableSpec) -> Result<Sheet> {
        let columns = self.columns(spec)?;
        let mut tests = Vec::new();
        for column in &columns {
            let layers = [&spec.test, &column.test, &nested(VIEWS, 0)];
            tests.push(if column.absent { None } else { self.setup(&layers)? });
        }
        if tests.iter().flatten().any(|test| test.count(EVALUATION_VIEWS) == 0) {
            return Err(self.fault("`evaluation.views` must be 1 or more"));
        }

        // A texture that was trained without a defence flatters it, so one that was trained against it follows.
        let defenses = Vec::from_iter(tests.iter().map(|test| lookup(&test.as_ref()?.settings, DEFENSE).cloned()));
        let is_defended = spec.across != TIME && defenses.iter().any(Option::is_some);
        let mut rows = Vec::new();
        for name in &spec.rows {
            let run = &self.file.runs[name];
            let trained_with = lookup(&run.settings, DEFENSE).or(lookup(&self.file.base, DEFENSE));
            let needs_aware = is_defended && run.texture.is_none() && trained_with.is_none();
            for (label, colour) in self.colour_rows(name, &columns)? {
                let (mut cells, mut aware) = (Vec::new(), Vec::new());
                for ((column, test), defense) in columns.iter().zip(&tests).zip(&defenses) {
                    let mut cell = |column: &Column| match test {
                        Some(test) => self.cell(spec, name, colour, column, test),
                        None => Ok(None),
                    };
                    cells.push(cell(column)?);
                    let against = defense.clone().filter(|_| needs_aware).map(|defense| {
                        let mut column = column.clone();
                        merge(&mut column.training, &nested(DEFENSE, defense));
                        column
                    });
                    aware.push(against.as_ref().map(cell).transpose()?.flatten());
                }
                let aware = Row { label: format!("{label}, aware"), run: Some(name.clone()), cells: aware };
                rows.push(Row { label, run: Some(name.clone()), cells });
                rows.extend(needs_aware.then_some(aware));
            }
        }
        let rows = if spec.across == TIME { rows } else { with_references(rows) };
        let columns = columns.into_iter().map(|column| column.label).collect();
        Ok(Sheet { name: self.table.into(), spec: spec.clone(), columns, rows, is_defended })
    }

    /// The rows of one run: one, or one for each colour of its palette if the columns shift a colour.
    fn colour_rows(&mut self, name: &str, columns: &[Column]) -> Result<Vec<(String, usize)>> {
        let (run, label) = (&self.file.runs[name], self.label(name));
        let setup = if columns.iter().any(|it| it.shift.is_some()) { self.training(run, &[])? } else { None };
        let Some(setup) = setup else { return Ok(vec![(label, 0)]) };
        let row = |(number, [r, g, b]): (usize, &[u8; 3])| (format!("{label}: #{r:02x}{g:02x}{b:02x}"), number);
        Ok(self.palette(name, &setup)?.colours().iter().enumerate().map(row).collect())
    }

    fn label(&self, name: &str) -> String {
        let RunSpec { label, settings, .. } = &self.file.runs[name];
        let method = lookup(settings, "training.method").filter(|&method| {
            self.file.command == Kind::Vehicle && *settings == nested("training.method", method.clone())
        });
        let method = method.and_then(|method| method.clone().try_into().ok()).map(Method::label);
        label.clone().unwrap_or(method.unwrap_or(name).into())
    }

    fn palette(&self, name: &str, setup: &Setup) -> Result<Palette> {
        let has_cells = self.file.runs[name].texture.is_none()
            && setup.own_pattern().is_none()
            && setup.text("training.method") != "pixels";
        let palette = setup.text(PALETTE).parse().ok().filter(|_| has_cells);
        palette.ok_or_else(|| self.fault(format!("`{name}` trains no Voronoi pattern on people, so it has no palette")))
    }

    fn cell(
        &mut self,
        spec: &TableSpec,
        name: &str,
        colour: usize,
        column: &Column,
        test: &Setup,
    ) -> Result<Option<Cell>> {
        let run = &self.file.runs[name];
        let Some(setup) = self.training(run, &[&column.training])? else {
            return Ok(None);
        };
        let palette = match (&column.palette, column.shift) {
            (None, None) => None,
            (other, shift) => {
                let own = self.palette(name, &setup)?;
                shift.map(|shift| shift.apply(&own, colour)).transpose()?.or(other.clone()).filter(|it| *it != own)
            }
        };
        let is_fixed = run.texture.is_some() || setup.count(VIEWS) == 0 || lookup(&column.training, RATE).is_some();
        let tuning = if is_fixed { None } else { self.tuning(name)? };

        let seeds = self.file.seeds.iter().take(spec.seeds.unwrap_or(usize::MAX));
        let setups: Vec<_> = seeds.map(|&seed| setup.with("seed", seed)).collect();
        let file = run.texture.as_ref().map(|path| self.texture_file(path, test)).transpose()?;
        let paints = |palette: Option<Palette>| {
            let trained = |setup: &Setup| Paint::Trained(Training { setup: setup.clone(), tuning }, palette.clone());
            Vec::from_iter(setups.iter().map(|setup| file.clone().unwrap_or_else(|| trained(setup))))
        };
        let control = |setup: &Setup| {
            Paint::Control(column.palette.as_ref().map_or(setup.clone(), |it| setup.with(PALETTE, it.to_string())))
        };
        Ok(Some(Cell {
            test: test.clone(),
            poses: column.poses.clone(),
            paints: paints(palette),
            controls: setups.iter().map(control).collect(),
            originals: if spec.measures.contains(&Measure::ApRise) { paints(None) } else { Vec::new() },
        }))
    }

    fn texture_file(&self, path: &Path, test: &Setup) -> Result<Paint> {
        let path = self.file.folder()?.join(path);
        let file = Paint::File(path.clone(), fingerprint(&path)?);
        // Read once now, so that a file that does not fit is not found out after all the training.
        let cells = self.plan.sheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| row.cells.iter().flatten());
        if !cells.flat_map(|cell| &cell.paints).any(|known| matches!(known, Paint::File(other, _) if *other == path)) {
            test.scene.read(&PaintFiles::of(path))?;
        }
        Ok(file)
    }

    /// The number of the tuning that gives a run its rate. `None` if the study or the run fixes it.
    fn tuning(&mut self, name: &str) -> Result<Option<usize>> {
        let file = self.file;
        let fixes_rate = |name: &str| lookup(&file.runs[name].settings, RATE).is_some();
        let Some(spec) = file.tuning.as_ref().filter(|_| !fixes_rate(name)) else { return Ok(None) };
        let name = file.runs[name].tuned_as.as_deref().unwrap_or(name);
        if let Some(known) = self.plan.tunings.iter().position(|tuning| tuning.run == name) {
            return Ok(Some(known));
        }
        let run @ RunSpec { settings, rates, .. } = &file.runs[name];
        let views = [nested(EVALUATION_VIEWS, spec.evaluation_views), nested("evaluation.split", "validation")];
        let test = self.setup(&[settings, &views[0], &views[1], &nested(VIEWS, 0)])?;
        let Some(test) = test.filter(|_| !fixes_rate(name) && spec.evaluation_views > 0) else {
            return Err(self.fault(format!("`{name}` cannot be tuned: it lacks an input or views, or fixes its rate")));
        };
        let rates = rates.clone().unwrap_or(spec.rates.clone());
        let mut candidates = Vec::new();
        for &rate in &rates {
            let short = [nested(RATE, rate), nested(VIEWS, spec.views), nested("seed", file.seeds[0])];
            let setup = self.training(run, &short.each_ref())?;
            candidates.extend(setup.map(|setup| Paint::Trained(Training { setup, tuning: None }, None)));
        }
        self.plan.tunings.push(Tuning { run: name.into(), label: self.label(name), rates, candidates, test });
        Ok(Some(self.plan.tunings.len() - 1))
    }

    /// A run's settings under each of `layers` in turn, for a training that is scored elsewhere.
    fn training(&mut self, run: &RunSpec, layers: &[&Table]) -> Result<Option<Setup>> {
        let mut setup = self.setup(&[&[&run.settings], layers, &[&nested(EVALUATION_VIEWS, 0)]].concat())?;
        setup.iter_mut().for_each(|setup| setup.variant = run.variant.clone());
        Ok(setup)
    }

    /// The base settings under each of `layers` in turn. `None` if they name an input that was not given.
    fn setup(&mut self, layers: &[&Table]) -> Result<Option<Setup>> {
        let mut settings = self.file.base.clone();
        layers.iter().for_each(|layer| merge(&mut settings, layer));
        for (_, value) in settings.get_mut("scene").and_then(Value::as_table_mut).into_iter().flatten() {
            let Some(input) = value.as_str().and_then(|text| text.strip_prefix('$')) else { continue };
            let Some(folder): Option<&PathBuf> = self.options.inputs.get(input) else {
                self.plan.not_run.insert(format!("{}: the input `{input}` was not given", self.table));
                return Ok(None);
            };
            *value = folder.display().to_string().into();
        }
        match self.loader.load(settings) {
            Err(error @ Error::Setting { .. }) => Err(self.fault(error)),
            setup => setup.map(Some),
        }
    }

    fn fault(&self, problem: impl ToString) -> Error {
        self.file.fault(format!("for `tables.{}`: {}", self.table, problem.to_string()))
    }
}
