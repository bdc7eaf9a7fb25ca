//! A study: a grid of independent runs, and the tables that compare them.
//!
//! A [`StudyFile`] says what is wanted. The plan turns each cell of its tables into a paint and a set of
//! views. The store keeps each training and each score under a hash of all that it depends on, so the
//! work left to do is whatever the plan names and the store lacks.

mod cells;
mod file;
mod forecast;
mod identity;
mod paint;
mod plan;
mod shard;
mod store;
mod tables;
mod work;

use std::path::Path;

use camouflage_detect::Download;
use camouflage_metrics::StudyResults;
use camouflage_report::study_files;

pub use self::file::{StudyFile, StudyOptions};
pub use self::forecast::Forecast;
use self::plan::Plan;
pub use self::shard::{Share, StudyStage};
use self::store::Store;
use crate::Result;
use crate::export::RunFolder;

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
        let earlier = self.store.earlier().map(|(version, _)| {
            format!("this folder holds a study of version {version}, whose work is not reused. Its report is kept")
        });
        self.plan.notes.iter().chain(&earlier).map(|note| format!("Note: {note}")).chain(not_run).collect()
    }

    /// Writes the report and the tables of all that is finished into the share's [folder](Self::report_folder).
    pub fn report(&self, share: &Share) -> Result<(StudyResults, RunFolder)> {
        let (results, folder) = (self.results()?, self.report_folder(share)?);
        study_files(&results)?.iter().try_for_each(|(name, contents)| folder.write(name, contents))?;
        Ok((results, folder))
    }

    /// The folder for a share's report, which is made if it is missing. Each of several shards has its own.
    pub fn report_folder(&self, share: &Share) -> Result<RunFolder> {
        self.store.keep_earlier()?;
        self.store.folder(if share.shards > 1 { share.name() } else { String::new() })
    }
}
