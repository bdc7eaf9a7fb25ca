//! A detector without and with a defence.

use camouflage_metrics::{DefenseResults, DefenseRow, Worn};
use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::outcomes::OutcomeTable;
use crate::table::{aligned, cell_text, cells};
use crate::words::{lines, measured_at};

/// The rows by which a defence is judged, as aligned plain text with their note below and no final newline.
pub fn defense_table(results: &DefenseResults) -> String {
    let line = |row: &DefenseRow| {
        let figures = cells(&row.summary).map(cell_text).into_iter().chain([row.summary.views.to_string()]);
        names(results, row).map(String::from).into_iter().chain(figures).collect()
    };
    let table = aligned(&["texture", "defence"], &["views"], results.rows.iter().map(line).collect());
    lines([
        Some(format!("{table}\n\n{}", defense_note(results.has(Worn::Unaware), results.has(Worn::Aware)))),
        measured_at([("", results.input.clone())]),
        outcomes(results).map(|table| format!("\n{}", table.text())),
    ])
}

fn outcomes(results: &DefenseResults) -> Option<OutcomeTable> {
    let rules = results.rules.as_ref()?;
    let rows = results.rows.iter().map(|row| (names(results, row).into(), row.summary, rules));
    OutcomeTable::new(&["texture", "defence"], rows)
}

/// How to read a defence's figures, given the kinds of texture that were tried against it.
pub fn defense_note(has_unaware: bool, has_aware: bool) -> &'static str {
    match (has_unaware, has_aware) {
        (true, true) => {
            "The clean rows give the defence's cost. A texture that was trained without the defence flatters it, \
             and an aware one was trained against it: judge the defence by the lower of the two."
        }
        (false, true) => "The clean rows give the defence's cost. This texture was trained against the defence.",
        (_, false) => {
            "These figures flatter the defence: nothing here is known to have been trained against it. \
             For a fair test, train a texture behind it."
        }
    }
}

pub(crate) fn section(results: &DefenseResults) -> Value {
    let row = |row: &DefenseRow| {
        let [texture, defense] = names(results, row);
        context! { texture, defense, cells => Serde(cells(&row.summary)) }
    };
    context! {
        name => results.defense.as_str(),
        note => defense_note(results.has(Worn::Unaware), results.has(Worn::Aware)),
        outcomes => Serde(outcomes(results)),
        rows => Vec::from_iter(results.rows.iter().map(row)),
    }
}

/// Those of the row's texture and defence.
fn names<'a>(results: &'a DefenseResults, row: &DefenseRow) -> [&'a str; 2] {
    let texture = match row.texture {
        Worn::Clean => "clean",
        Worn::Control => "control",
        Worn::Unaware => "unaware",
        Worn::Aware => "aware",
    };
    [texture, if row.defended { &results.defense } else { "none" }]
}
