//! A study's table as CSV and as LaTeX.

use camouflage_metrics::{Estimate, StudyTable};

use super::layout::{Cell, Layout, heading, key, scaled};

/// A line for each measure of each cell, and for each reported figure.
pub(super) fn csv(table: &StudyTable) -> String {
    let mut csv = String::from("source,row,column,measure,mean,deviation,low,high,views,seeds\n");
    for row in &table.rows {
        for (column, cell) in table.columns.iter().zip(&row.cells) {
            let place = format!("{},{}", field(&row.label), field(column));
            let Some(cell) = cell else {
                csv += &format!("not run,{place},,,,,,,\n");
                continue;
            };
            for (&measure, Estimate { mean, deviation, interval, seeds }) in &cell.values {
                let numbers = [Some(*mean), *deviation, interval.map(|it| it.low), interval.map(|it| it.high)];
                let numbers = numbers.map(|it| it.map_or(String::new(), |it| (scaled(measure, it) as f32).to_string()));
                let (measure, numbers) = (heading(measure), numbers.join(","));
                csv += &format!("measured,{place},{measure},{numbers},{},{}\n", cell.views, seeds.len());
            }
        }
    }
    for (reported, row) in table.reported.iter().flat_map(|it| it.rows.iter().map(move |row| (it, row))) {
        for (column, value) in reported.columns.iter().zip(&row.values) {
            csv +=
                &format!("reported,{},{},{},{value},,,,,\n", field(&row.label), field(column), field(&reported.source));
        }
    }
    csv
}

/// Quoted, and behind an apostrophe where a spreadsheet would take it for a formula.
fn field(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
}

/// A `table` for the measured figures and one for the reported. They need no package.
pub(super) fn latex(table: &StudyTable, notes: &[String], differences: &str) -> String {
    let caption = format!("{}. {} {}", table.title, notes.join(" "), key([table]));
    let reported = table.reported.as_ref().and_then(|reported| {
        let caption = format!("Reported, not measured here. {}. {differences}", reported.source);
        Some(float(&caption, &Layout::reported(reported)?))
    });
    float(&caption, &Layout::measured(table)) + &reported.unwrap_or_default()
}

fn float(caption: &str, layout: &Layout) -> String {
    let cell = |Cell { value, interval, .. }: &Cell| match interval.as_str() {
        "" => escape(value),
        interval => format!("\\shortstack[r]{{{}\\\\ \\tiny({})}}", escape(value), escape(interval)),
    };
    // The braces keep a leading [ or * from being read as part of the \\ before it.
    let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
    format!(
        "\\begin{{table}}\n\\centering\\scriptsize\n\\caption{{{}}}\n\\begin{{tabular}}{{{}{}}}\n\\hline\n\
         {}\\hline\n{}\\hline\n\\end{{tabular}}\n\\end{{table}}\n",
        escape(caption),
        "l".repeat(layout.names),
        "r".repeat(layout.headings.len() - layout.names),
        line(layout.headings.iter().map(|heading| escape(heading)).collect()),
        String::from_iter(layout.lines.iter().map(|it| line(it.cells.iter().map(cell).collect()))),
    )
}

fn escape(text: &str) -> String {
    let letter = |letter: char| match letter {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' | '>' | '|' => format!("${letter}$"),
        '±' => "$\\pm$".into(),
        'Δ' => "$\\Delta$".into(),
        '–' => "--".into(),
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(letter).collect()
}
