//! What a reader should know of a table's figures.

use crate::{Estimate, Measure, StudyCell, StudyRow, StudyTable};

impl StudyTable {
    /// Notes on where its clean row is weak, and on how its order compares with the reported one.
    pub fn caveats(&self) -> Vec<String> {
        weak_baseline(self).into_iter().chain(order(self)).collect()
    }
}

/// A warning for the columns in which the detector misses most clean objects.
fn weak_baseline(table: &StudyTable) -> Option<String> {
    let clean = table.rows.first().filter(|row| row.run.is_none())?;
    let is_weak = |cell: &StudyCell| cell.values.get(&Measure::FoundAny).is_some_and(|found| found.mean < 0.5);
    let weak = clean.cells.iter().zip(&table.columns).filter(|(cell, _)| cell.as_ref().is_some_and(is_weak));
    let weak: Vec<_> = weak.map(|(_, column)| column.as_str()).collect();
    let place = if weak.len() < table.columns.len() { format!(" at {}", weak.join(", ")) } else { String::new() };
    (!weak.is_empty())
        .then(|| format!("The detector misses most clean objects{place}, so low figures there say little."))
}

/// Compares the order of the runs that the paper has too, each by its mean over its own table's columns.
fn order(table: &StudyTable) -> Option<String> {
    let mean = |values: Vec<f64>| Estimate::of(values).map(|estimate| estimate.mean);
    let finished = |row: &StudyRow| row.cells.iter().flatten().count();
    let columns = table.rows.iter().map(finished).max()?;
    let both = table.reported.as_ref()?.rows.iter().filter(|theirs| theirs.run.is_some()).filter_map(|theirs| {
        let ours = table.rows.iter().find(|ours| ours.run == theirs.run && finished(ours) == columns)?;
        let values =
            ours.cells.iter().flatten().filter_map(|cell| Some(cell.values.get(table.measures.first()?)?.mean));
        Some((ours.label.as_str(), mean(values.collect())?, mean(theirs.values.clone())?))
    });
    let mut both: Vec<_> = both.collect();
    both.sort_by(|a, b| a.1.total_cmp(&b.1));
    let ranking = Vec::from_iter(both.iter().map(|(label, ..)| *label)).join(", ");
    let changed = both.iter().filter_map(|(label, ours, theirs)| {
        let passed = Vec::from_iter(both.iter().filter(|it| *ours < it.1 && *theirs > it.2).map(|it| it.0));
        (!passed.is_empty()).then(|| format!("{label} comes before {}", passed.join(", ")))
    });
    let verdict = match Vec::from_iter(changed).join("; ") {
        changed if !changed.is_empty() => format!("This differs from the paper's order: here {changed}"),
        _ if both.windows(2).any(|pair| pair[0].1 == pair[1].1) => {
            "Some are tied; no pair reverses the paper's order".into()
        }
        _ => "The paper has the same order".into(),
    };
    (both.len() > 1).then(|| {
        format!("The paper's methods, lowest first by the first measure's mean: {ranking}. {verdict}. Small gaps may be chance.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Reported, ReportedRow};

    fn verdict(ours: [f64; 3]) -> String {
        let run = |name: &str| Some(name.to_owned());
        let row = |(name, value): (&str, f64)| {
            let cell = StudyCell { views: 1, values: [(Measure::Ap50, Estimate::of(vec![value]).unwrap())].into() };
            StudyRow { label: name.to_uppercase(), run: run(name), cells: vec![Some(cell)] }
        };
        let theirs = [("a", 2.0), ("b", 13.0), ("c", 50.0)];
        let theirs =
            theirs.map(|(name, value)| ReportedRow { label: name.into(), run: run(name), values: vec![value] });
        let reported = Some(Reported { rows: theirs.into(), ..Reported::default() });
        let rows = ["a", "b", "c"].into_iter().zip(ours).map(row).collect();
        order(&StudyTable { measures: vec![Measure::Ap50], rows, reported, ..StudyTable::default() }).unwrap()
    }

    #[test]
    fn an_order_that_differs_from_the_papers_is_named() {
        assert!(verdict([0.1, 0.2, 0.3]).contains("A, B, C. The paper has the same order"));
        assert!(
            verdict([0.1, 0.3, 0.2]).contains("A, C, B. This differs from the paper's order: here C comes before B.")
        );
        assert!(verdict([0.1, 0.1, 0.3]).contains("tied"));
    }
}
