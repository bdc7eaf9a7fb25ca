//! Several detectors in one table for a terminal.

use camouflage_metrics::{ApDrop, Interval, Measures, Results, Summary, Texture};

use crate::table::{HEADINGS, NO_EVALUATION, weak_baseline};
use crate::words::{class_and_kin, class_name, percent, percent_range, texture_name};

/// The value and the interval under each of the [`HEADINGS`].
pub(crate) fn cells(summary: &Summary) -> [(String, String); 4] {
    let Measures { ap50, ap, found, found_any, .. } = summary.measures;
    let of = summary.intervals;
    [(ap50, of.ap50), (ap, of.ap), (found, of.found), (found_any, of.found_any)].map(cell)
}

fn cell((value, interval): (f64, Interval)) -> (String, String) {
    (percent(value), percent_range(interval))
}

pub(crate) fn cell_text((value, interval): (String, String)) -> String {
    format!("{value:>5} ({interval})")
}

/// Rows under a line of headings: `before`, the [`HEADINGS`], and `after`. Rows may be short.
pub(crate) fn aligned(before: &[&str], after: &[&str], mut rows: Vec<Vec<String>>) -> String {
    rows.insert(0, [before, &HEADINGS[..], after].concat().into_iter().map(String::from).collect());
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

/// The results of the same textures on several named detectors, as aligned plain text with no final newline.
pub fn detector_table(detectors: &[(&str, &Results)]) -> String {
    let (mut rows, mut warnings) = (Vec::new(), String::new());
    for &(detector, results) in detectors {
        let Some(summary) = &results.summary else { return NO_EVALUATION.to_owned() };
        let mut add = |texture: &str, summary: &Summary, gain: Option<ApDrop>| {
            let gain = gain.map(|gain| cell_text(cell((gain.value, gain.interval))));
            let figures = cells(summary).map(cell_text).into_iter().chain([summary.views.to_string()]).chain(gain);
            rows.push([detector, texture].map(String::from).into_iter().chain(figures).collect());
        };
        for texture in Texture::ALL {
            add(texture_name(texture), &summary[texture], results.ap_drop.filter(|_| texture == Texture::Optimized));
        }
        if let Some(hard) = &results.hard_edged {
            add("hard-edged", &hard.summary, Some(hard.ap_drop));
        }
        warnings.extend(weak_baseline(summary).map(|warning| format!("\n{detector}: {warning}")));
    }
    let Some((_, Results { rules, .. })) = detectors.first() else { return NO_EVALUATION.to_owned() };
    format!(
        "{}\n\nPer cent (95 % interval). found: detected as {}. found any: as {}. \
         ΔAP: how far AP@[.5:.95] lies below the control's.{warnings}",
        aligned(&["detector", "texture"], &["views", "ΔAP"], rows),
        class_name(rules, rules.class),
        class_and_kin(rules),
    )
}
