//! From a study's file to the paints and views behind each cell of its tables.

mod columns;
mod references;
mod setups;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use camouflage_detect::Download;
use camouflage_metrics::{Measure, Pose};
use camouflage_voronoi::Palette;
use toml::{Table, Value};

use self::columns::Column;
use self::references::with_references;
use super::file::{RunSpec, StudyFile, StudyOptions, TableSpec};
use super::identity::Setup;
use super::paint::{Paint, Training};
use crate::methods::{Kind, Method, Variant};
use crate::run::Loader;
use crate::{Error, Result};

const RATE: &str = "training.learning_rate";
const DEFENSE: &str = "detector.defense";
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
    pub notes: Vec<String>,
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
    /// The detectors to transfer to that were exported for another size, to which they scale the same views.
    at_own_size: BTreeSet<String>,
    /// The hashes of the paints that were looked at so far.
    hashes: HashMap<String, String>,
}

impl Plan {
    pub fn new(mut file: StudyFile, options: StudyOptions, on_download: &mut dyn FnMut(Download)) -> Result<Self> {
        file.apply(&options)?;
        let StudyFile { title, differences, base, .. } = file.clone();
        let loader = Loader::new(options.parts.clone(), &options.executor, on_download);
        let plan = Self { title, differences, base, ..Self::default() };
        let (at_own_size, hashes) = Default::default();
        let mut planner = Planner { file: &file, options: &options, loader, plan, table: "", at_own_size, hashes };
        for (name, spec) in &file.tables {
            planner.table = name;
            let sheet = planner.sheet(spec)?;
            planner.plan.sheets.push(sheet);
        }
        planner.plan.sheets.sort_by_key(|sheet| sheet.spec.plot);
        Ok(Self { notes: planner.loader.notes().to_vec(), ..planner.plan })
    }
}

impl Planner<'_> {
    fn sheet(&mut self, spec: &TableSpec) -> Result<Sheet> {
        let columns = self.columns(spec)?;
        let mut tests = Vec::new();
        for column in &columns {
            tests.push(if column.absent { None } else { self.test(&[&spec.test, &column.test])? });
        }
        if tests.iter().flatten().any(|test| test.config.evaluation.views == 0) {
            return Err(self.fault("`evaluation.views` must be 1 or more"));
        }

        // A texture that was trained without a defence flatters it, so one that was trained against it follows.
        let defenses = Vec::from_iter(tests.iter().map(|test| test.as_ref()?.config.detector.defense.clone()));
        let is_defended = spec.across != TIME && defenses.iter().any(Option::is_some);
        let mut rows = Vec::new();
        for name in &spec.rows {
            let run = &self.file.runs[name];
            let trained_with = run.settings.get(DEFENSE).or(self.file.base.get(DEFENSE));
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
                        column.training.insert(DEFENSE.into(), defense.into());
                        column
                    });
                    aware.push(against.as_ref().map(cell).transpose()?.flatten());
                }
                let aware = Row { label: format!("{label}, aware"), run: Some(name.clone()), cells: aware };
                rows.push(Row { label, run: Some(name.clone()), cells });
                rows.extend(needs_aware.then_some(aware));
            }
        }
        let mut paints = rows.iter().flat_map(|row| &row.cells).flatten().flat_map(|cell| &cell.paints).peekable();
        let is_swept = ["training.", "pattern."].iter().any(|table| spec.across.starts_with(table));
        if is_swept
            && paints.peek().is_some()
            && !paints.filter_map(Paint::training).any(|it| it.setup.config.reads(&spec.across))
        {
            return Err(self.fault(format!("`{}` has no effect on any of its rows", spec.across)));
        }
        let rows = if spec.across == TIME { rows } else { with_references(rows) };
        let columns = columns.into_iter().map(|column| column.label).collect();
        Ok(Sheet { name: self.table.into(), spec: spec.clone(), columns, rows, is_defended })
    }

    /// The rows of one run: one, or one for each colour of its palette if the columns shift a colour.
    fn colour_rows(&mut self, name: &str, columns: &[Column]) -> Result<Vec<(String, usize)>> {
        let (run, label) = (&self.file.runs[name], self.label(name));
        let setup = if columns.iter().any(|it| it.shift.is_some()) { self.training(run, Table::new())? } else { None };
        let Some(setup) = setup else { return Ok(vec![(label, 0)]) };
        let row = |(number, [r, g, b]): (usize, &[u8; 3])| (format!("{label}: #{r:02x}{g:02x}{b:02x}"), number);
        Ok(self.palette(name, &setup)?.colours().iter().enumerate().map(row).collect())
    }

    fn label(&self, name: &str) -> String {
        let RunSpec { label, settings, .. } = &self.file.runs[name];
        let method =
            settings.get("training.method").filter(|_| self.file.command == Kind::Vehicle && settings.len() == 1);
        let method = method.and_then(|method| method.clone().try_into().ok()).map(Method::label);
        label.clone().unwrap_or(method.unwrap_or(name).into())
    }

    fn palette(&self, name: &str, setup: &Setup) -> Result<Palette> {
        let has_cells = self.file.runs[name].texture.is_none()
            && !setup.variant.as_ref().is_some_and(Variant::has_pattern)
            && setup.config.kind() == Kind::Voronoi
            && setup.config.training.method != Method::Pixels;
        let palette = has_cells.then(|| setup.config.pattern.palette.clone());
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
        let Some(setup) = self.training(run, column.training.clone())? else { return Ok(None) };
        setup.inputs.check_unseen(&test.inputs)?;
        let palette = match (&column.palette, column.shift) {
            (None, None) => None,
            (other, shift) => {
                let own = self.palette(name, &setup)?;
                shift.and_then(|shift| shift.apply(&own, colour)).or(other.clone()).filter(|it| *it != own)
            }
        };
        let is_fixed = run.texture.is_some() || setup.config.training.views == 0 || column.training.contains_key(RATE);
        let tuning = if is_fixed { None } else { self.tuning(name)? };

        let seeds = self.file.seeds.iter().take(spec.seeds.unwrap_or(usize::MAX));
        let setups: Vec<_> = seeds.map(|&seed| setup.with(|config| config.seed = seed.into())).collect();
        let file = run.texture.as_ref().map(|path| self.texture_file(path, test)).transpose()?;
        let paints = |palette: Option<Palette>| {
            let trained = |setup: &Setup| Paint::Trained(Training { setup: setup.clone(), tuning }, palette.clone());
            Vec::from_iter(setups.iter().map(|setup| file.clone().unwrap_or_else(|| trained(setup))))
        };
        let repainted = |setup: &Setup| {
            setup.with(|it| it.pattern.palette = column.palette.clone().unwrap_or(it.pattern.palette.clone()))
        };
        Ok(Some(Cell {
            test: test.clone(),
            poses: column.poses.clone(),
            paints: paints(palette),
            controls: setups.iter().map(|setup| self.control(repainted(setup))).collect::<Result<_>>()?,
            originals: if spec.measures.contains(&Measure::ApRise) { paints(None) } else { Vec::new() },
        }))
    }

    /// The number of the tuning that gives a run its rate. `None` if the study or the run fixes it.
    fn tuning(&mut self, name: &str) -> Result<Option<usize>> {
        let file = self.file;
        let fixes_rate = |name: &str| file.runs[name].settings.contains_key(RATE);
        let Some(spec) = file.tuning.as_ref().filter(|_| !fixes_rate(name)) else { return Ok(None) };
        let name = file.runs[name].tuned_as.as_deref().unwrap_or(name);
        if let Some(known) = self.plan.tunings.iter().position(|tuning| tuning.run == name) {
            return Ok(Some(known));
        }
        let run @ RunSpec { settings, rates, .. } = &file.runs[name];
        let (views, split) =
            (setting("evaluation.views", spec.evaluation_views), setting("evaluation.split", "validation"));
        let test = self.test(&[settings, &views, &split])?;
        let Some(test) = test.filter(|_| !fixes_rate(name) && spec.evaluation_views > 0) else {
            return Err(self.fault(format!("`{name}` cannot be tuned: it lacks an input or views, or fixes its rate")));
        };
        let rates = rates.clone().unwrap_or(spec.rates.clone());
        let mut candidates = Vec::new();
        for &rate in &rates {
            let short = [setting(RATE, rate), setting("training.views", spec.views), setting("seed", file.seeds[0])];
            let setup = self.training(run, short.into_iter().flatten().collect())?;
            setup.iter().try_for_each(|setup| setup.inputs.check_unseen(&test.inputs))?;
            candidates.extend(setup.map(|setup| Paint::Trained(Training { setup, tuning: None }, None)));
        }
        self.plan.tunings.push(Tuning { run: name.into(), label: self.label(name), rates, candidates, test });
        Ok(Some(self.plan.tunings.len() - 1))
    }

    fn fault(&self, problem: impl ToString) -> Error {
        self.file.fault(format!("for `tables.{}`: {}", self.table, problem.to_string()))
    }
}

fn setting(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}
