//! What a defence costs and what it gains: the contents of `defense.json`.

use serde::{Deserialize, Serialize};

use crate::stored::{self, FORMAT_VERSION};
use crate::{Error, Results, Rules, Summary};

/// One detector's results without and with a defence, all on the same views.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefenseResults {
    format_version: u64,
    /// The name of the defence.
    pub defense: String,
    /// The name of the detector.
    pub detector: String,
    /// The [size](crate::Run::input) at which it was scored. Older files lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// What was looked for, with the names of the classes. Older files lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    /// Each texture without the defence, where that was measured, and then with it.
    pub rows: Vec<DefenseRow>,
}

/// The results of one texture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefenseRow {
    /// What the object wore.
    pub texture: Worn,
    /// Whether the detector stood behind the defence.
    pub defended: bool,
    /// Its measures.
    pub summary: Summary,
}

/// The textures by which a defence is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Worn {
    /// The object's own colours, which show the defence's cost.
    Clean,
    /// An untrained pattern.
    Control,
    /// A texture that was trained without the defence. Alone, it flatters the defence.
    Unaware,
    /// A texture that was trained against the defence.
    Aware,
}

impl DefenseResults {
    /// From two evaluations of one texture, which is [`Worn::Unaware`] or [`Worn::Aware`]. `None` if they are empty.
    pub fn of_texture(defense: impl ToString, texture: Worn, without: &Results, with: &Results) -> Option<Self> {
        let (bare, defended) = (without.summary.as_ref()?, with.summary.as_ref()?);
        let pairs = [
            (Worn::Clean, bare.clean, defended.clean),
            (Worn::Control, bare.control, defended.control),
            (texture, bare.optimized, defended.optimized),
        ];
        let rows = pairs.into_iter().flat_map(|(texture, without, with)| {
            [(false, without), (true, with)].map(|(defended, summary)| DefenseRow { texture, defended, summary })
        });
        let (defense, detector) = (defense.to_string(), with.run.detector.clone());
        let (input, rules) = (with.run.input(), Some(with.rules.clone()));
        Some(Self { format_version: FORMAT_VERSION, defense, detector, input, rules, rows: rows.collect() })
    }

    /// From two runs that differ only in the defence, and what the `unaware` run's texture scores `behind` it.
    pub fn of_runs(defense: impl ToString, unaware: &Results, aware: &Results, behind: Summary) -> Option<Self> {
        let mut results = Self::of_texture(defense, Worn::Unaware, unaware, aware)?;
        let summary = std::mem::replace(&mut results.rows.last_mut()?.summary, behind);
        results.rows.push(DefenseRow { texture: Worn::Aware, defended: true, summary });
        Some(results)
    }

    /// Whether any row is of this texture.
    pub fn has(&self, texture: Worn) -> bool {
        self.rows.iter().any(|row| row.texture == texture)
    }

    /// The text of `defense.json`.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(serde_json::to_string_pretty(self)?)
    }

    /// Reads the text of a `defense.json`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        stored::from_json(text)
    }
}
