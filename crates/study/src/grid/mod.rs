//! A study: a grid of independent runs, and the tables that compare them.
//!
//! A [`StudyFile`] says what is wanted. The plan turns each cell of its tables into a paint and a set of
//! views. The store keeps each training and each score under a hash of all that it depends on, so the
//! work left to do is whatever the plan names and the store lacks.

mod file;
mod forecast;
mod keys;
mod loader;
mod notes;
mod paint;
mod plan;
mod recolour;
mod setup;
mod shard;
mod store;
mod tables;
mod work;

use std::path::Path;

use camouflage_detect::Download;

pub use self::file::{StudyFile, StudyOptions};
pub use self::forecast::Forecast;
use self::plan::Plan;
pub use self::shard::{Share, StudyStage};
use self::store::Store;
use crate::Result;

/// A study whose scenes and detectors are loaded, and the folder that keeps its work.
pub struct Grid {
    plan: Plan,
    store: Store,
}

impl Grid {
    /// Checks every setting, and loads all that the study names. It writes nothing.
    /// `folder` must be missing, empty or an earlier study's.
    pub fn new(
        file: StudyFile,
        options: StudyOptions,
        folder: &Path,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Self> {
        Ok(Self { store: Store::open(folder)?, plan: Plan::new(file, options, on_download)? })
    }

    /// Lines for the user on what the scenes inferred, and on what cannot be run.
    pub fn notes(&self) -> Vec<String> {
        let not_run = self.plan.not_run.iter().map(|line| format!("Not run: {line}"));
        self.plan.notes.iter().map(|note| format!("Note: {note}")).chain(not_run).collect()
    }
}
