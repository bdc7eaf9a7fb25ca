//! Saving a [`Trainer`], and continuing from what was saved.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use camouflage_render::write_whole;
use candle_core::{Context, Device, Tensor, bail};

use crate::train::Trainer;
use crate::{Error, Result};

const FORMAT_VERSION: i64 = 1;

impl Trainer<'_> {
    /// Writes all that later steps depend on to a safetensors file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut state = self.state()?;
        let settings = String::from_iter(self.settings.iter().map(|(key, value)| format!("{key} = {value}\n")));
        state.insert("format_version".into(), Tensor::new(FORMAT_VERSION, &Device::Cpu)?);
        state.insert("settings".into(), Tensor::new(settings.as_bytes(), &Device::Cpu)?);
        let bytes = safetensors::serialize(state, None).map_err(candle_core::Error::from)?;
        Ok(write_whole(path, |file| file.write_all(&bytes))?)
    }

    /// Goes to the state that [`Self::save`] wrote, from which it trains as the saved one would have.
    ///
    /// # Errors
    /// If that one had other settings. Only the number of views may differ.
    pub fn resume(&mut self, path: &Path) -> Result<()> {
        self.resume_from(path, |_| ())
    }

    /// `update` brings the saved settings of an earlier version up to date.
    pub(crate) fn resume_from(
        &mut self,
        path: &Path,
        update: impl FnOnce(&mut BTreeMap<String, String>),
    ) -> Result<()> {
        let load = || {
            let state = candle_core::safetensors::load(path, &Device::Cpu)?;
            let version: i64 = state.get("format_version").context("it has no `format_version`")?.to_scalar()?;
            if version != FORMAT_VERSION {
                bail!("its format version is {version}, and this program reads {FORMAT_VERSION}");
            }
            let text = state.get("settings").context("it has no `settings`")?.to_vec1()?;
            let text = String::from_utf8_lossy(&text);
            let lines = text.lines().filter_map(|line| line.split_once(" = "));
            let mut saved = lines.map(|(key, value)| (key.into(), value.into())).collect();
            update(&mut saved);
            for (word, one, other) in [("with", &saved, &self.settings), ("without", &self.settings, &saved)] {
                if let Some((key, value)) = one.iter().find(|&(key, value)| other.get(key) != Some(value)) {
                    bail!("it was trained {word} `{key} = {value}`");
                }
            }
            self.restore(&state)
        };
        load().map_err(|error| Error::Checkpoint { path: path.into(), problem: error.to_string() })?;
        match (self.views_done(), self.schedule().views) {
            (done, views) if views < done => {
                Err(Error::setting("training.views", format!("at least the checkpoint's {done}"), views))
            }
            _ => Ok(()),
        }
    }
}
