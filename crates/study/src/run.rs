//! What every run does with its folder: resume, train, and record the results.

use camouflage_metrics::{ByTexture, Results, Rules, Run};
use camouflage_render::remove_drafts;
use image::RgbImage;

use crate::checkpoint::Checkpoint;
use crate::settings::by_key;
use crate::{Evaluated, OnProgress, Result, RunFolder, Trainer};

/// Settings that a resumed run may change, since no step so far depended on them.
const FREE_ON_RESUME: [&str; 4] = ["detector.name", "training.views", "evaluation.views", "evaluation.split"];

/// What a run found.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The contents of `results.json`.
    pub results: Results,
    /// The first few evaluation views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
}

/// A run, and the folder that keeps it.
pub(crate) struct Record<'a> {
    pub folder: &'a RunFolder,
    /// The text of `config.toml`.
    pub config: String,
    pub seed: u64,
}

impl Record<'_> {
    /// Trains to the end of the schedule, from the folder's checkpoint if it has one.
    pub fn train(&self, trainer: &mut Trainer, on_progress: OnProgress) -> Result<()> {
        let bound = by_key(&self.config)?.into_iter().filter(|(key, _)| !FREE_ON_RESUME.contains(&key.as_str()));
        let bound: String = bound.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let checkpoint = Checkpoint { folder: self.folder, settings: format!("seed = {}\n{bound}", self.seed) };
        checkpoint.restore(trainer)?;
        remove_drafts(self.folder.path())?;
        self.folder.keep_finished_run()?;
        self.folder.write(RunFolder::CONFIG, &self.config)?;
        checkpoint.train(trainer, on_progress)
    }

    /// Writes `pattern.json`, and `pattern.svg` with this printed side.
    pub fn export(&self, diagram: &camouflage_voronoi::Pattern, side_m: f32) -> Result<()> {
        self.folder.write(RunFolder::PATTERN, diagram.to_json())?;
        self.folder.write(RunFolder::PATTERN_SVG, diagram.to_svg((1000.0 * side_m).round().into())?)
    }

    /// Scores the views, and writes `results.json`.
    pub fn finish(&self, title: &str, rules: &Rules, trainer: &Trainer, evaluated: Evaluated) -> Result<Outcome> {
        let run = describe(title, &self.config, self.seed)?;
        let results = Results::new(run, rules.clone(), trainer.losses().to_vec(), evaluated.views)?;
        self.folder.write(RunFolder::RESULTS, results.to_json()?)?;
        Ok(Outcome { results, images: evaluated.images })
    }
}

/// What the text of a `config.toml` says was run.
pub(crate) fn describe(title: &str, config: &str, seed: u64) -> Result<Run> {
    let mut settings = by_key(config)?;
    let detector = settings.remove("detector.name").unwrap_or_default();
    Ok(Run { title: title.into(), detector, seed, settings })
}
