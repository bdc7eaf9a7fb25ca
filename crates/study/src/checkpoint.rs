//! Saving a [`Trainer`] as it works, and continuing from what was saved.

use std::path::Path;
use std::time::{Duration, Instant};

use candle_core::{Context, Device, Tensor, bail};

use crate::{Error, OnProgress, Progress, Result, RunFolder, Schedule, Stage, Trainer};

const FORMAT_VERSION: i64 = 1;
/// The most work that a crash can lose, beyond the step in progress.
const INTERVAL: Duration = Duration::from_secs(30);

/// The checkpoint of one run.
pub(crate) struct Checkpoint<'a> {
    pub folder: &'a RunFolder,
    /// Every setting that the saved state depends on, one a line.
    pub settings: String,
}

impl Checkpoint<'_> {
    /// Brings `trainer` to the saved state, if there is one.
    pub fn restore(&self, trainer: &mut Trainer) -> Result<()> {
        let path = self.folder.path().join(RunFolder::CHECKPOINT);
        if !path.exists() {
            return Ok(());
        }
        self.load(&path, trainer).map_err(|error| Error::Checkpoint { path, problem: error.to_string() })?;
        match (trainer.views_done(), trainer.schedule().views) {
            (done, views) if views < done => {
                Err(Error::setting("views", format!("at least the checkpoint's {done}"), views))
            }
            _ => Ok(()),
        }
    }

    /// Trains to the end of the schedule, saving on the way.
    pub fn train(&self, trainer: &mut Trainer, on_progress: OnProgress) -> Result<()> {
        let Schedule { views: total, batch, .. } = trainer.schedule();
        let progress = |done, loss| Progress { stage: Stage::Training, done, total, loss };
        progress(trainer.views_done(), None).report(on_progress)?;

        let mut saved_at = Instant::now();
        while let Some(point) = trainer.step()? {
            let go_on = progress(point.views, Some(point.loss)).report(on_progress);
            // A short last batch is never saved: a longer run would have taken a whole one.
            let whole = point.views % batch == 0;
            let last_whole = total - point.views < batch;
            if whole && (last_whole || go_on.is_err() || saved_at.elapsed() >= INTERVAL) {
                self.save(trainer)?;
                saved_at = Instant::now();
            }
            go_on?;
        }
        Ok(())
    }

    fn save(&self, trainer: &Trainer) -> Result<()> {
        let mut state = trainer.state()?;
        state.insert("format_version".into(), Tensor::new(FORMAT_VERSION, &Device::Cpu)?);
        state.insert("settings".into(), Tensor::new(self.settings.as_bytes(), &Device::Cpu)?);
        // Candle's own `save` would leave a file that a resumed run could not tell for its own, if it were killed.
        let bytes = safetensors::serialize(state, None).map_err(candle_core::Error::from)?;
        self.folder.write(RunFolder::CHECKPOINT, bytes)
    }

    fn load(&self, path: &Path, trainer: &mut Trainer) -> candle_core::Result<()> {
        let state = candle_core::safetensors::load(path, &Device::Cpu)?;
        let version: i64 = state.get("format_version").context("it has no `format_version`")?.to_scalar()?;
        if version != FORMAT_VERSION {
            bail!("its format version is {version}, and this program reads {FORMAT_VERSION}");
        }
        let saved = state.get("settings").context("it has no `settings`")?.to_vec1()?;
        let saved = String::from_utf8_lossy(&saved);
        if let Some(line) = first_missing_line(&saved, &self.settings) {
            bail!("it was trained with `{line}`");
        }
        if let Some(line) = first_missing_line(&self.settings, &saved) {
            bail!("it was trained without `{line}`");
        }
        trainer.restore(&state)
    }
}

fn first_missing_line<'a>(text: &'a str, other: &str) -> Option<&'a str> {
    text.lines().find(|&line| other.lines().all(|other| other != line))
}
