//! A detector without and with a defence.

use camouflage_metrics::Summary;
use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::table::{aligned, cell_text, cells};

/// The rows by which a defence is judged.
#[derive(Clone, Debug)]
pub struct DefenseScores {
    /// The defence's name.
    pub defense: String,
    /// The texture's name, whether the detector stood behind the defence, and the results.
    pub rows: Vec<(&'static str, bool, Summary)>,
    /// How to read them.
    pub note: String,
}

impl DefenseScores {
    /// Aligned plain text, with the note below and no final newline.
    pub fn text_table(&self) -> String {
        let line = |(texture, defended, summary): &(&str, bool, Summary)| {
            let figures = cells(summary).map(cell_text).into_iter().chain([summary.views.to_string()]);
            [*texture, self.name(*defended)].map(String::from).into_iter().chain(figures).collect()
        };
        format!(
            "{}\n\n{}",
            aligned(&["texture", "defence"], &["views"], self.rows.iter().map(line).collect()),
            self.note
        )
    }

    pub(crate) fn section(&self) -> Value {
        let row = |(texture, defended, summary): &(&str, bool, Summary)| {
            context! { texture => *texture, defense => self.name(*defended), cells => Serde(cells(summary)) }
        };
        context! { name => self.defense.as_str(), note => self.note.as_str(), rows => Vec::from_iter(self.rows.iter().map(row)) }
    }

    fn name(&self, defended: bool) -> &str {
        if defended { &self.defense } else { "none" }
    }
}
