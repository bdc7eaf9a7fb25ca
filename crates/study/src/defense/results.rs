//! What a defence costs and what it gains: the contents of `defense.json`.

use std::path::Path;

use camouflage_data::ViewId;
use camouflage_metrics::{LabelledImage, Results, Summary};
use camouflage_render::read_image;
use serde::{Deserialize, Serialize};

use crate::evaluation::{Shown, detect_views};
use crate::shot::Shot;
use crate::{Defense, Error, Evaluation, OnProgress, Result, RunFolder};

const FORMAT_VERSION: u64 = 1;

/// One detector's results without and with a defence, all on the same views.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefenseResults {
    format_version: u64,
    /// The defence.
    pub defense: Defense,
    /// The name of the detector.
    pub detector: String,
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
    pub fn of_texture(defense: Defense, texture: Worn, without: &Results, with: &Results) -> Option<Self> {
        let (bare, defended) = (without.summary.as_ref()?, with.summary.as_ref()?);
        let pairs = [
            (Worn::Clean, bare.clean, defended.clean),
            (Worn::Control, bare.control, defended.control),
            (texture, bare.optimized, defended.optimized),
        ];
        let rows = pairs.into_iter().flat_map(|(texture, without, with)| {
            [(false, without), (true, with)].map(|(defended, summary)| DefenseRow { texture, defended, summary })
        });
        Some(Self {
            format_version: FORMAT_VERSION,
            defense,
            detector: with.run.detector.clone(),
            rows: rows.collect(),
        })
    }

    /// From two runs that differ only in the defence. `None` if they skipped their evaluation.
    ///
    /// `defended` is the evaluation of the `aware` run. It scores the texture in the `unaware` run's folder too.
    pub fn of_runs(
        defense: Defense,
        aware: &Results,
        (unaware, its_folder): (&Results, &RunFolder),
        defended: Evaluation,
        on_progress: OnProgress,
    ) -> Result<Option<Self>> {
        let Some(mut results) = Self::of_texture(defense, Worn::Unaware, unaware, aware) else { return Ok(None) };
        let texture = read_image(&its_folder.path().join(RunFolder::TEXTURE))?;
        let Evaluation { scene, detector, class, seed, split, .. } = defended;
        let views = detect_views(detector, 0..aware.views.len(), on_progress, |index| {
            let mut shot = Shot::new(scene, ViewId { seed, split, index }, class)?;
            Ok(Shown::new(vec![shot.image(Some(&texture))?], |found| Ok((found.concat(), shot.targets))))
        })?;
        let images = Vec::from_iter(views.iter().map(|(detections, targets)| LabelledImage { targets, detections }));
        let Some(summary) = Summary::of(&images, &aware.rules, seed) else { return Ok(None) };

        // So far, the last row holds the figures of the aware texture.
        let last = results.rows.len() - 1;
        results.rows[last].texture = Worn::Aware;
        results.rows.insert(last, DefenseRow { texture: Worn::Unaware, defended: true, summary });
        Ok(Some(results))
    }

    /// Reads a `defense.json`.
    pub fn read(path: &Path) -> Result<Self> {
        let unusable = |problem: String| Error::Config { path: path.to_owned(), problem };
        let text = std::fs::read_to_string(path).map_err(|error| unusable(error.to_string()))?;
        let results: Self = serde_json::from_str(&text).map_err(|error| unusable(error.to_string()))?;
        match results.format_version {
            FORMAT_VERSION => Ok(results),
            found => Err(unusable(format!("its `format_version` is {found}, and this program reads {FORMAT_VERSION}"))),
        }
    }

    /// Writes `defense.json`.
    pub fn record(&self, folder: &RunFolder) -> Result<()> {
        let json = serde_json::to_string_pretty(self).map_err(|error| Error::write(folder.path(), error))?;
        folder.write(RunFolder::DEFENSE, json)
    }
}
