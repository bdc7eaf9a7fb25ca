//! The table of what became of the targets, for a terminal and for a page.

use camouflage_metrics::{ClassShare, Detection, Fate, Interval, Rules, Summary};
use serde::Serialize;

use crate::table::{align, cell, cell_text};
use crate::words::{class_and_kin, class_name, percent};

const OUTCOMES: [&str; 4] = ["found", "partial", "mislabelled", "unseen"];
const SUCCESS_RATE: &str = "success rate";
const FALSE_ALARMS: &str = "false alarms";
/// The most classes that a row names.
const NAMED: usize = 4;

/// Columns without any figure are left out, and so are rows from files that lack the outcomes.
#[derive(Serialize)]
pub(crate) struct OutcomeTable {
    /// The headings of the rows' names.
    names: Vec<&'static str>,
    /// Those of their figures, of which the outcomes come first.
    headings: Vec<&'static str>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    names: Vec<String>,
    /// Each outcome and its per cent, for the bar.
    shares: Vec<(&'static str, f64)>,
    cells: Vec<Option<(String, String)>>,
    /// Such as "umbrella 40.0 %, kite 2.5 %", or empty.
    taken_for: String,
}

impl OutcomeTable {
    /// Each row has its names, its measures, and the rules that name its classes. `None` if no row has outcomes.
    pub fn new<'a>(
        names: &[&'static str],
        rows: impl IntoIterator<Item = (Vec<&'a str>, Summary, &'a Rules)>,
    ) -> Option<Self> {
        let mut rows = Vec::from_iter(rows.into_iter().filter_map(|(names, it, rules)| Row::new(names, &it, rules)));
        let mut headings = [&OUTCOMES[..], &[SUCCESS_RATE, FALSE_ALARMS]].concat();
        for column in (0..headings.len()).rev() {
            if rows.iter().all(|row| row.cells[column].is_none()) {
                headings.remove(column);
                rows.iter_mut().for_each(|row| drop(row.cells.remove(column)));
            }
        }
        (!rows.is_empty()).then(|| Self { names: names.into(), headings, rows })
    }

    /// The aligned rows, their classes and a key, with no final newline. `found` is left to the table before it.
    pub fn text(&self) -> String {
        let line = |row: &Row| {
            let figures = row.cells[1..].iter().map(|cell| cell.clone().map_or("    –".into(), cell_text));
            row.names.iter().cloned().chain(figures).collect()
        };
        let headings = self.names.iter().chain(&self.headings[1..]).map(|&heading| heading.into()).collect();
        let mut lines =
            vec![align(&Vec::from_iter([headings].into_iter().chain(self.rows.iter().map(line)))), "".into()];
        let taken = self.rows.iter().filter(|row| !row.taken_for.is_empty());
        lines.extend(taken.map(|row| format!("{}: taken for {}.", row.names.join(", "), row.taken_for)));
        lines.extend(self.headings.iter().filter_map(|&heading| match heading {
            "partial" => Some("What was not found has a badly fitting box (partial), one of another class (mislabelled), or none (unseen)."),
            SUCCESS_RATE => Some("success rate: mislabelled or unseen, among the targets that were found when clean."),
            FALSE_ALARMS => Some("false alarms: the number, in a view, of detections of the class or its kin away from any target."),
            _ => None,
        }).map(String::from));
        lines.join("\n")
    }
}

impl Row {
    fn new(names: Vec<&str>, summary: &Summary, rules: &Rules) -> Option<Self> {
        let Fate { outcomes, success_rate, false_alarms } = summary.measures.fate?;
        let (shares, intervals) = (outcomes.into_array(), summary.intervals.fate?);
        let rates = shares.into_iter().zip(intervals.outcomes.into_array()).map(Some);
        let rates = rates.chain([success_rate.zip(intervals.success_rate)]).map(|rate| rate.map(cell));
        let count = |(mean, Interval { low, high })| (format!("{mean:.2}"), format!("{low:.2}–{high:.2}"));

        let classes = Vec::from_iter(summary.taken_for.unwrap_or_default().iter());
        let named = |it: &ClassShare| format!("{} {} %", class_name(rules, it.class), percent(it.share));
        let others = (classes.len() > NAMED).then(|| "and others".into());
        Some(Self {
            names: names.into_iter().map(String::from).collect(),
            shares: OUTCOMES.into_iter().zip(shares.map(|share| 100.0 * share)).collect(),
            cells: rates.chain([false_alarms.zip(intervals.false_alarms).map(count)]).collect(),
            taken_for: Vec::from_iter(classes.iter().take(NAMED).map(named).chain(others)).join(", "),
        })
    }
}

/// A warning where some targets are unseen and no other class occurs, as with results of one class alone.
pub(crate) fn no_other_class<'a>(
    mut summaries: impl Iterator<Item = Summary>,
    mut detections: impl Iterator<Item = &'a Detection>,
    rules: &Rules,
) -> Option<String> {
    let has_unseen = summaries.any(|summary| summary.measures.fate.is_some_and(|fate| fate.outcomes.unseen > 0.0));
    (has_unseen && detections.all(|detection| rules.is_class_or_kin(detection.class))).then(|| {
        let related = class_and_kin(rules);
        format!("Every detection is of {related}. If other classes were left out, unseen includes the mislabelled.")
    })
}
