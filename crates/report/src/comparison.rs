//! Several detectors in one table for a terminal.

use camouflage_metrics::{ApDrop, Results, Summary, Texture};

use crate::outcomes::OutcomeTable;
use crate::table::{
    NO_EVALUATION, aligned, cell, cell_text, cells, outcome_warning, text_table, textures, weak_baseline,
};
use crate::words::{key, lines, measured_at, texture_name};

/// The results of the same textures on several named detectors, as aligned plain text with no final newline.
/// For one detector it is [`text_table`].
pub fn detector_table(detectors: &[(&str, &Results)]) -> String {
    if let [(_, only)] = detectors {
        return text_table(only);
    }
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
    let table = aligned(&["detector", "texture"], &["views", "ΔAP"], rows);
    let outcomes = detectors.iter().flat_map(|&(detector, results)| {
        textures(results).map(move |(texture, summary)| (vec![detector, texture], summary, &results.rules))
    });
    let parts = [
        Some(format!("{table}\n\n{} ΔAP: how far AP@[.5:.95] lies below the control's.{warnings}", key(rules))),
        measured_at(detectors.iter().map(|&(detector, results)| (detector, results.run.input()))),
        OutcomeTable::new(&["detector", "texture"], outcomes).map(|table| format!("\n{}", table.text())),
    ];
    let warning = |&(detector, results): &(&str, _)| Some(format!("{detector}: {}", outcome_warning(results)?));
    lines(parts.into_iter().chain(detectors.iter().map(warning)))
}
