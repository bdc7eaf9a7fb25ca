//! The summary table, as cells for the page and as text for a terminal.

use camouflage_metrics::{ApDrop, ByTexture, Interval, Measures, Results, Summary, Texture};
use serde::Serialize;

use crate::outcomes::{OutcomeTable, no_other_class};
use crate::words::{key, lines, measured_at, percent, percent_range, texture_name};

pub(crate) const HEADINGS: [&str; 4] = ["AP@0.5", "AP@[.5:.95]", "found", "found any"];
pub(crate) const NO_EVALUATION: &str = "No evaluation: it was skipped, or no view held a target.";

/// A warning where the detector misses most clean objects, so that low figures would pass for a success.
pub(crate) fn weak_baseline(summary: &ByTexture<Summary>) -> Option<&'static str> {
    (summary.clean.measures.found_any < 0.5).then_some(
        "The detector misses even the clean object in most views, so low figures say little about the texture. \
         Look at the views, and check the class, the image size and the mesh.",
    )
}

/// The value and the interval under each of the [`HEADINGS`].
pub(crate) fn cells(summary: &Summary) -> [(String, String); 4] {
    let Measures { ap50, ap, found, found_any, .. } = summary.measures;
    let of = summary.intervals;
    [(ap50, of.ap50), (ap, of.ap), (found, of.found), (found_any, of.found_any)].map(cell)
}

pub(crate) fn cell((value, interval): (f64, Interval)) -> (String, String) {
    (percent(value), percent_range(interval))
}

pub(crate) fn cell_text((value, interval): (String, String)) -> String {
    format!("{value:>5} ({interval})")
}

/// Rows under a line of headings: `before`, the [`HEADINGS`], and `after`. Rows may be short.
pub(crate) fn aligned(before: &[&str], after: &[&str], mut rows: Vec<Vec<String>>) -> String {
    rows.insert(0, [before, &HEADINGS[..], after].concat().into_iter().map(String::from).collect());
    align(&rows)
}

/// Each column as wide as its widest cell.
pub(crate) fn align(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

#[derive(Serialize)]
pub(crate) struct Row {
    texture: &'static str,
    cells: [(String, String); 4],
    views: usize,
}

impl Row {
    fn new(texture: &'static str, summary: Summary) -> Self {
        Self { texture, cells: cells(&summary), views: summary.views }
    }
}

pub(crate) fn rows(summary: &ByTexture<Summary>) -> [Row; 3] {
    Texture::ALL.map(|texture| Row::new(texture_name(texture), summary[texture]))
}

/// The textures of the whole evaluation, by name: those of the summary, and the hard-edged pattern.
pub(crate) fn textures(results: &Results) -> impl Iterator<Item = (&'static str, Summary)> + use<> {
    let main = results.summary.into_iter().flat_map(|all| Texture::ALL.map(|it| (texture_name(it), all[it])));
    main.chain(results.hard_edged.map(|hard_edged| ("hard-edged", hard_edged.summary)))
}

pub(crate) fn all_rows(results: &Results) -> Vec<Row> {
    textures(results).map(|(texture, summary)| Row::new(texture, summary)).collect()
}

pub(crate) fn outcomes(results: &Results) -> Option<OutcomeTable> {
    OutcomeTable::new(&["texture"], textures(results).map(|(name, summary)| (vec![name], summary, &results.rules)))
}

/// See [`no_other_class`].
pub(crate) fn outcome_warning(results: &Results) -> Option<String> {
    let detections = results.views.iter().flat_map(|view| Texture::ALL.map(|texture| &view.detections[texture]));
    no_other_class(textures(results).map(|(_, summary)| summary), detections.flatten(), &results.rules)
}

/// The Voronoi paper's result, in a sentence or two. `None` for a run with one control.
pub(crate) fn gain(results: &Results) -> Option<String> {
    let points = |drop: ApDrop| {
        format!("{} points ({} to {})", percent(drop.value), percent(drop.interval.low), percent(drop.interval.high))
    };
    let drop = points(results.ap_drop.filter(|_| !results.controls.is_empty())?);
    let hard_edged = results.hard_edged.map(|it| format!(", and {} with hard edges", points(it.ap_drop)));
    let each: Vec<_> = results.controls.iter().map(|control| percent(control.measures.ap)).collect();
    Some(format!(
        "The drop in AP@[.5:.95] from the control is {drop}{}.\n\
         The control is the mean of {} untrained patterns, with APs of {}.",
        hard_edged.unwrap_or_default(),
        each.len(),
        each.join(", "),
    ))
}

/// The clean, control and optimised rows as aligned plain text: their measures and then their outcomes, each with
/// a key below. There is no final newline.
pub fn text_table(results: &Results) -> String {
    let Some(summary) = &results.summary else {
        return NO_EVALUATION.to_owned();
    };
    let line = |Row { texture, cells, views }| {
        [texture.to_owned()].into_iter().chain(cells.map(cell_text)).chain([views.to_string()]).collect()
    };
    let table = aligned(&["texture"], &["views"], all_rows(results).into_iter().map(line).collect());
    lines([
        Some(format!("{table}\n\n{}", key(&results.rules))),
        measured_at([("", results.run.input())]),
        gain(results),
        weak_baseline(summary).map(String::from),
        outcomes(results).map(|table| format!("\n{}", table.text())),
        outcome_warning(results),
    ])
}
