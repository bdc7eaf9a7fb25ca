//! A study's table as lines of text cells, which the page, the terminal and LaTeX share.

use std::collections::BTreeSet;

use camouflage_metrics::{Estimate, Measure, Reported, StudyCell, StudyRow, StudyTable};
use serde::Serialize;

const KEY: &str = "Each cell: the mean over the seeds ± their standard deviation, and the mean's 95 % \
    bootstrap interval over the views. All rows of a column see the same views. The control is an untrained pattern \
    for each seed. found any: detected as the class or its kin. ΔAP: how far AP@[.5:.95] lies below the control's. \
    AP rise: how far it lies above that of the pattern in its own colours.";

/// How to read these tables. It explains the outcomes only where they occur.
pub(super) fn key<'a>(tables: impl IntoIterator<Item = &'a StudyTable>) -> String {
    let measures = BTreeSet::from_iter(tables.into_iter().flat_map(|table| &table.measures));
    let meanings = measures.into_iter().filter_map(|measure| match measure {
        Measure::Partial => Some("partial: detected as the class or its kin, but with a badly fitting box."),
        Measure::Mislabelled => Some("mislabelled: detected only as another class."),
        Measure::Unseen => Some("unseen: neither found, partly found nor mislabelled."),
        Measure::SuccessRate => Some("success rate: mislabelled or unseen, among the targets found when clean."),
        Measure::FalseAlarms => Some("false alarms: detections of the class or its kin that overlap no target."),
        _ => None,
    });
    Vec::from_iter([KEY].into_iter().chain(meanings)).join(" ")
}

pub(super) fn heading(measure: Measure) -> &'static str {
    match measure {
        Measure::Ap50 => "AP@0.5 (%)",
        Measure::Ap => "AP@[.5:.95] (%)",
        Measure::Found => "found (%)",
        Measure::FoundAny => "found any (%)",
        Measure::Partial => "partial (%)",
        Measure::Mislabelled => "mislabelled (%)",
        Measure::Unseen => "unseen (%)",
        Measure::SuccessRate => "success rate (%)",
        Measure::FalseAlarms => "false alarms a view",
        Measure::ApDrop => "ΔAP (points)",
        Measure::ApRise => "AP rise (points)",
        Measure::Score => "mean score (%)",
        Measure::Seconds => "ms a view",
        Measure::Rate => "rate",
    }
}

/// A value in the unit of its heading.
pub(super) fn scaled(measure: Measure, value: f64) -> f64 {
    match measure {
        Measure::Rate | Measure::FalseAlarms => value,
        Measure::Seconds => 1000.0 * value,
        _ => 100.0 * value,
    }
}

#[derive(Serialize)]
pub(super) struct Layout {
    pub headings: Vec<String>,
    /// How many cells at the start of each line are names.
    pub names: usize,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub(super) struct Line {
    /// Whether it shows the clean object, a control or the views.
    reference: bool,
    /// Whether it belongs to the row of the line above.
    continued: bool,
    pub cells: Vec<Cell>,
}

#[derive(Default, Serialize)]
pub(super) struct Cell {
    pub value: String,
    pub interval: String,
    /// From 0 to 1, for differences of AP.
    shade: f64,
}

impl Cell {
    fn plain(value: impl ToString) -> Self {
        Self { value: value.to_string(), ..Self::default() }
    }

    fn of(cell: &Option<StudyCell>, measure: Measure) -> Self {
        let Some(cell) = cell else { return Self::plain("not run") };
        let Some(Estimate { mean, deviation, interval, .. }) = cell.values.get(&measure) else {
            return Self::default();
        };
        let number = |value| match measure {
            Measure::Rate => format!("{value}"),
            Measure::FalseAlarms => format!("{value:.2}"),
            _ => format!("{:.1}", scaled(measure, value)),
        };
        let is_difference = matches!(measure, Measure::ApDrop | Measure::ApRise);
        let dash = if is_difference { " to " } else { "–" };
        Self {
            value: number(*mean) + &deviation.map(|deviation| format!(" ± {}", number(deviation))).unwrap_or_default(),
            interval: interval.map(|it| [it.low, it.high].map(number).join(dash)).unwrap_or_default(),
            shade: if is_difference { mean.max(0.0) } else { 0.0 },
        }
    }
}

impl Layout {
    /// With one column, the measures stand side by side. With more, each has a line of its own.
    pub fn measured(table: &StudyTable) -> Self {
        let StudyTable { across, columns, measures, rows, .. } = table;
        let line = |row: &StudyRow, continued, cells| Line { reference: row.run.is_none(), continued, cells };
        let seeds = |row: &StudyRow| {
            span(row.cells.iter().flatten().flat_map(|cell| cell.values.values()).map(|estimate| estimate.seeds.len()))
        };
        if columns == &[""] {
            let row = |row: &StudyRow| {
                let values = row.cells.iter().flat_map(|cell| measures.iter().map(|&measure| Cell::of(cell, measure)));
                let counts = [span(row.cells.iter().flatten().map(|cell| cell.views)), seeds(row)];
                line(row, false, [Cell::plain(&row.label)].into_iter().chain(values).chain(counts).collect())
            };
            let headings = [""].into_iter().chain(measures.iter().map(|&it| heading(it))).chain(["views", "seeds"]);
            return Self {
                headings: headings.map(String::from).collect(),
                names: 1,
                lines: rows.iter().map(row).collect(),
            };
        }

        let mut lines = Vec::new();
        for row in rows {
            let applies = |measure: &&Measure| row.cells.iter().flatten().any(|cell| cell.values.contains_key(measure));
            let shown: Vec<_> = measures.iter().filter(applies).collect();
            let shown = if shown.is_empty() { measures.iter().take(1).collect() } else { shown };
            for (number, &measure) in shown.into_iter().enumerate() {
                let (label, seeds) =
                    if number == 0 { (Cell::plain(&row.label), seeds(row)) } else { Default::default() };
                let values = row.cells.iter().map(|cell| Cell::of(cell, measure));
                let cells = [label, Cell::plain(heading(measure))].into_iter().chain(values).chain([seeds]);
                lines.push(line(row, number > 0, cells.collect()));
            }
        }
        let views = |column: usize| span(rows.iter().filter_map(|row| Some(row.cells.get(column)?.as_ref()?.views)));
        let cells =
            ["views", ""].map(Cell::plain).into_iter().chain((0..columns.len()).map(views)).chain([Cell::default()]);
        lines.push(Line { reference: true, continued: false, cells: cells.collect() });
        let headings = ["", across].into_iter().chain(columns.iter().map(String::as_str)).chain(["seeds"]);
        Self { headings: headings.map(String::from).collect(), names: 2, lines }
    }

    /// `None` where the paper's finding is given in words alone.
    pub fn reported(reported: &Reported) -> Option<Self> {
        let lines = reported.rows.iter().map(|row| {
            let cells = [Cell::plain(&row.label)].into_iter().chain(row.values.iter().map(Cell::plain));
            Line { reference: false, continued: false, cells: cells.collect() }
        });
        let headings = [String::new()].into_iter().chain(reported.columns.iter().cloned()).collect();
        (!reported.rows.is_empty()).then(|| Self { headings, names: 1, lines: lines.collect() })
    }

    pub fn text(&self) -> String {
        let text = |cell: &Cell| match cell.interval.as_str() {
            "" => cell.value.clone(),
            interval => format!("{} ({interval})", cell.value),
        };
        let lines = self.lines.iter().map(|line| line.cells.iter().map(text).collect());
        crate::table::align(&Vec::from_iter([self.headings.clone()].into_iter().chain(lines)))
    }
}

/// A count, or the range of several that differ.
fn span(counts: impl Iterator<Item = usize> + Clone) -> Cell {
    match counts.clone().min().zip(counts.max()) {
        Some((least, most)) if least < most => Cell::plain(format!("{least}–{most}")),
        Some((count, _)) => Cell::plain(count),
        None => Cell::default(),
    }
}
