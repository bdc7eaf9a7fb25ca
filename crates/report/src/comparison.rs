//! Several detectors in one table for a terminal.

use camouflage_metrics::{ApDrop, Results, Summary, Texture};

use crate::table::{NO_EVALUATION, aligned, cell, cell_text, cells, text_table, weak_baseline};
use crate::words::{key, texture_name};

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
    format!(
        "{}\n\n{} \
         ΔAP: how far AP@[.5:.95] lies below the control's.{warnings}",
        aligned(&["detector", "texture"], &["views", "ΔAP"], rows),
        key(rules),
    )
}
