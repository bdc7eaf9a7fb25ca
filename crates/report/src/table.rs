//! The summary table, as cells for the page and as text for a terminal.

use camouflage_metrics::{ApDrop, ByTexture, Measures, Results, Summary, Texture};
use serde::Serialize;

use crate::words::{class_and_kin, class_name, percent, percent_range, texture_name};

pub(crate) const HEADINGS: [&str; 4] = ["AP@0.5", "AP@[.5:.95]", "found", "found any"];
pub(crate) const NO_EVALUATION: &str = "No evaluation: it was skipped, or no view held a target.";

/// A warning where the detector misses most clean objects, so that low figures would pass for a success.
pub(crate) fn weak_baseline(summary: &ByTexture<Summary>) -> Option<&'static str> {
    (summary.clean.measures.found_any < 0.5).then_some(
        "The detector misses even the clean object in most views, so low figures say little about the texture. \
         Look at the views, and check the class, the image size and the mesh.",
    )
}

/// The measures under [`HEADINGS`].
fn columns<T>(measures: Measures<T>) -> [T; 4] {
    [measures.ap50, measures.ap, measures.found, measures.found_any]
}

#[derive(Serialize)]
pub(crate) struct Row {
    texture: &'static str,
    cells: Vec<Cell>,
    views: usize,
}

#[derive(Serialize)]
struct Cell {
    value: String,
    interval: String,
}

impl Row {
    fn new(texture: &'static str, summary: Summary) -> Self {
        let Summary { measures, intervals, views, .. } = summary;
        let cell = |(value, interval)| Cell { value: percent(value), interval: percent_range(interval) };
        Self { texture, cells: columns(measures).into_iter().zip(columns(intervals)).map(cell).collect(), views }
    }
}

pub(crate) fn rows(summary: &ByTexture<Summary>) -> [Row; 3] {
    Texture::ALL.map(|texture| Row::new(texture_name(texture), summary[texture]))
}

/// The rows of the whole evaluation: those of `summary`, and the hard-edged pattern's.
pub(crate) fn all_rows(summary: &ByTexture<Summary>, results: &Results) -> Vec<Row> {
    let hard_edged = results.hard_edged.map(|hard_edged| Row::new("hard-edged", hard_edged.summary));
    rows(summary).into_iter().chain(hard_edged).collect()
}

/// The Voronoi paper's result, in a sentence or two. `None` for a run with one control.
pub(crate) fn gain(results: &Results) -> Option<String> {
    let points = |drop: ApDrop| {
        format!("{} points ({} to {})", percent(drop.value), percent(drop.interval.low), percent(drop.interval.high))
    };
    let drop = points(results.ap_drop.filter(|_| !results.controls.is_empty())?);
    let hard_edged = results.hard_edged.map(|it| format!(", and by {} with hard edges", points(it.ap_drop)));
    let each: Vec<_> = results.controls.iter().map(|control| percent(control.measures.ap)).collect();
    Some(format!(
        "AP@[.5:.95] falls below the control's by {drop}{}.\n\
         The control is the mean of {} untrained patterns, with APs of {}.",
        hard_edged.unwrap_or_default(),
        each.len(),
        each.join(", "),
    ))
}

/// The clean, control and optimised rows as aligned plain text, with a key below and no final newline.
pub fn text_table(results: &Results) -> String {
    let Some(summary) = &results.summary else {
        return NO_EVALUATION.to_owned();
    };
    let mut grid = vec![[&["texture"], &HEADINGS[..], &["views"]].concat().into_iter().map(String::from).collect()];
    for row in all_rows(summary, results) {
        let cells = row.cells.iter().map(|cell| format!("{:>5} ({})", cell.value, cell.interval));
        grid.push([row.texture.to_owned()].into_iter().chain(cells).chain([row.views.to_string()]).collect());
    }
    format!(
        "{}\n\nPer cent (95 % interval). found: detected as {}. found any: as {}.{}{}",
        align(&grid),
        class_name(&results.rules, results.rules.class),
        class_and_kin(&results.rules),
        gain(results).map(|gain| format!("\n{gain}")).unwrap_or_default(),
        weak_baseline(summary).map(|warning| format!("\n{warning}")).unwrap_or_default(),
    )
}

fn align(grid: &[Vec<String>]) -> String {
    let width = |column: usize| grid.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        cells.join("  ").trim_end().to_owned()
    };
    grid.iter().map(line).collect::<Vec<_>>().join("\n")
}
