//! The rows that every result stands beside.

use std::collections::BTreeMap;

use super::{Cell, Row};
use crate::compare::paint::Paint;

/// Puts the clean object first, and each different control before the first row that has it.
pub(super) fn with_references(runs: Vec<Row>) -> Vec<Row> {
    let showing = |cell: &Cell, paints| Cell { paints, controls: Vec::new(), originals: Vec::new(), ..cell.clone() };
    let columns = runs.first().map_or(0, |row| row.cells.len());
    let clean =
        |column: usize| Some(showing(runs.iter().find_map(|row| row.cells[column].as_ref())?, vec![Paint::Clean]));
    let mut rows = vec![Row { label: "clean".into(), run: None, cells: (0..columns).map(clean).collect() }];

    let names = |row: &Row| Vec::from_iter(row.cells.iter().flatten().flat_map(|it| &it.controls).map(Paint::name));
    let mut unlisted = BTreeMap::<_, usize>::new();
    for names in runs.iter().map(names).filter(|names| !names.is_empty()) {
        *unlisted.entry(names).or_default() += 1;
    }
    let several = unlisted.len() > 1;
    for row in runs {
        if let Some(users) = unlisted.remove(&names(&row)) {
            let label = match (several, users) {
                (false, _) => "control".into(),
                (true, 1) => format!("control for {}", row.label),
                (true, _) => "shared control".into(),
            };
            let cells = row.cells.iter().map(|cell| cell.as_ref().map(|cell| showing(cell, cell.controls.clone())));
            rows.push(Row { label, run: None, cells: cells.collect() });
        }
        rows.push(row);
    }
    rows
}
