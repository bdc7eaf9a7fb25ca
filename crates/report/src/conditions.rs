//! One texture under many conditions, in one table for a terminal.

use camouflage_metrics::{Results, Summary, Texture};

use crate::table::{NO_EVALUATION, align, cell, cell_text, weak_baseline};
use crate::words::{key, lines};

const HEADINGS: [&str; 10] = [
    "condition",
    "size",
    "found any: clean",
    "control",
    "optimised",
    "AP@[.5:.95]: control",
    "optimised",
    "success rate: control",
    "optimised",
    "views",
];

/// A row for each named condition, and a line for each that was `not_run`. There is no final newline.
pub fn condition_table(conditions: &[(&str, &Results)], not_run: &[String]) -> String {
    let (mut rows, mut weak) = (vec![HEADINGS.map(String::from).to_vec()], Vec::new());
    for &(name, results) in conditions {
        let Some(all) = &results.summary else { continue };
        let found = Texture::ALL.map(|it| Some((all[it].measures.found_any, all[it].intervals.found_any)));
        let ap = [&all.control, &all.optimized].map(|it| Some((it.measures.ap, it.intervals.ap)));
        let success = [all.control, all.optimized]
            .map(|Summary { measures, intervals, .. }| measures.fate?.success_rate.zip(intervals.fate?.success_rate));
        let figures = found.into_iter().chain(ap).chain(success).map(|it| it.map(cell).map_or("-".into(), cell_text));
        let first = [name.to_owned(), results.run.input().unwrap_or_default()];
        rows.push(first.into_iter().chain(figures).chain([all.optimized.views.to_string()]).collect());
        weak.extend(weak_baseline(all).map(|_| name));
    }
    let Some((_, first)) = conditions.first().filter(|_| rows.len() > 1) else { return NO_EVALUATION.to_owned() };
    let warning = "The detector misses even the clean object in most views, so low figures say little, under:";
    let parts = [
        Some(format!("{}\n\n{}", align(&rows), key(&first.rules))),
        Some(
            "The success rate is the share that is mislabelled or unseen, of those that were found when clean.".into(),
        ),
        (!weak.is_empty()).then(|| format!("{warning} {}.", weak.join(", "))),
    ];
    lines(parts.into_iter().chain(not_run.iter().map(|line| Some(format!("Not run: {line}")))))
}
