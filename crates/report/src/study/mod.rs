//! A study's tables and figures: as one page, as text, and as a file each.

mod files;
mod layout;

use camouflage_metrics::{StudyResults, StudyRow, StudyTable};
use minijinja::value::Serde;
use minijinja::{Value, context};
use plotters::prelude::*;

use self::layout::{Layout, heading, key, scaled};
use crate::Error;
use crate::page::fill;
use crate::plot::{Axis, INK, draw, number};
use crate::words::measured_at;

/// Okabe-Ito's colours, then a few of Paul Tol's.
const COLOURS: [u32; 10] =
    [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x882255, 0x999933, 0x000000];

/// Every table as aligned plain text, then what was not run. There is no final newline.
pub fn study_text(results: &StudyResults) -> String {
    let table = |table: &StudyTable| {
        let mut lines = vec![table.title.clone(), Layout::measured(table).text()];
        lines.extend(notes(table, results));
        if let Some(reported) = &table.reported {
            lines.push(format!("\nReported, not measured here. {}", reported.source));
            lines.extend(Layout::reported(reported).map(|layout| layout.text()));
        }
        lines.join("\n")
    };
    let not_run = Vec::from_iter(results.not_run.iter().map(|line| format!("Not run: {line}"))).join("\n");
    let parts = results.tables.iter().map(table).chain([key(&results.tables), results.differences.clone(), not_run]);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
}

/// The names and contents of `report.html`, which is self-contained, of `study.json`, and of each table's `.csv` and
/// `.tex` and each figure's `.svg`. The study's own words stay text in all of them.
pub fn study_files(results: &StudyResults) -> Result<Vec<(String, String)>, Error> {
    let (mut files, mut sections) = (vec![("study.json".into(), results.to_json()?)], Vec::new());
    for table in &results.tables {
        let figure = table.plot.then(|| figure(table)).transpose()?;
        files.push((format!("{}.csv", table.name), files::csv(table)));
        files.push((format!("{}.tex", table.name), files::latex(table, &notes(table, results), &results.differences)));
        files.extend(figure.clone().map(|svg| (format!("{}.svg", table.name), svg)));
        sections.push(context! {
            table => Serde(table),
            notes => notes(table, results),
            measured => Serde(Layout::measured(table)),
            reported => Serde(table.reported.as_ref().and_then(Layout::reported)),
            figure => figure.map(Value::from_safe_string),
        });
    }
    let contents = context! { study => Serde(results), sections, key => key(&results.tables) };
    files.push(("report.html".into(), fill(include_str!("../../templates/study.html"), contents)?));
    Ok(files)
}

/// The sizes at which the table was measured, and then its own notes.
fn notes(table: &StudyTable, results: &StudyResults) -> Vec<String> {
    let of_columns = table.columns.iter().zip(&table.inputs).filter(|(_, input)| input.is_some());
    let sizes = measured_at(of_columns.map(|(column, input)| (column.as_str(), input.clone())));
    sizes.or_else(|| measured_at([("", results.input())])).into_iter().chain(table.notes.iter().cloned()).collect()
}

/// The first measure, with a line for each row, evenly spaced columns and a legend.
fn figure(table: &StudyTable) -> Result<String, Error> {
    let Some(&measure) = table.measures.first() else { return Ok(String::new()) };
    let estimates = |row: usize| {
        let cells = table.rows[row].cells.iter().enumerate();
        cells.filter_map(move |(column, cell)| Some((column as f64, cell.as_ref()?.values.get(&measure)?)))
    };
    let ends = (0..table.rows.len()).flat_map(estimates).flat_map(|(_, estimate)| {
        estimate.interval.map_or([estimate.mean; 2], |interval| [interval.low, interval.high])
    });
    let (least, most) = ends.map(|it| scaled(measure, it)).fold((0f64, 0f64), |(a, b), it| (a.min(it), b.max(it)));
    let margin = if most > least { 0.04 * (most - least) } else { 1.0 };

    let label = |position: &f64| match table.columns.get(position.round() as usize) {
        Some(column) if (position - position.round()).abs() < 1e-6 => column.clone(),
        _ => String::new(),
    };
    let (columns, across) = (table.columns.len(), table.across.replace(['.', '_'], " "));
    let x = Axis { title: &across, range: -0.4..columns.max(1) as f64 - 0.6, ticks: columns + 1, label: &label };
    let y = Axis { title: heading(measure), range: least - margin..most + margin, ticks: 7, label: &number };
    let colour = |row: usize| match table.rows[row].run {
        Some(_) => {
            let runs_before = table.rows[..row].iter().filter(|row| row.run.is_some()).count();
            let [_, red, green, blue] = COLOURS[runs_before % COLOURS.len()].to_be_bytes();
            RGBColor(red, green, blue)
        }
        None if row == 0 => INK,
        None => RGBColor(0xa5, 0xac, 0xb6),
    };
    let plot = draw(x, y, |chart| {
        for (row, StudyRow { run, .. }) in table.rows.iter().enumerate() {
            // Side by side, so that the intervals do not cover each other.
            let offset = 0.2 * ((row as f64 + 0.5) / table.rows.len() as f64 - 0.5);
            let at = |column: f64, value: f64| (column + offset, scaled(measure, value));
            let (line, colour) = (estimates(row).map(|(column, estimate)| at(column, estimate.mean)), colour(row));
            if run.is_none() {
                chart.draw_series(DashedLineSeries::new(Vec::from_iter(line), 14, 12, colour.stroke_width(5)))?;
                continue;
            }
            chart.draw_series(LineSeries::new(line, colour.filled().stroke_width(7)).point_size(11))?;
            for (column, interval) in estimates(row).filter_map(|(column, it)| Some((column, it.interval?))) {
                let bar = [at(column, interval.low), at(column, interval.high)];
                chart.draw_series(LineSeries::new(bar, colour.mix(0.35).stroke_width(9)))?;
            }
        }
        Ok(())
    })?;
    let entry = |(row, StudyRow { label, run, .. }): (usize, &StudyRow)| {
        let RGBColor(red, green, blue) = colour(row);
        context! { label, dashed => run.is_none(), colour => format!("#{red:02x}{green:02x}{blue:02x}") }
    };
    let legend = Vec::from_iter(table.rows.iter().enumerate().map(entry));
    fill(include_str!("../../templates/figure.xml"), context! { title => &table.title, plot, legend })
}
