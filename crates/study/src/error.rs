use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Why a study could not start or finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has an impossible value.
    #[error("`{name}` must be {expected}, but is {found}")]
    Setting {
        /// Its key in a config file.
        name: &'static str,
        /// What it has to be.
        expected: String,
        /// What was given.
        found: String,
    },
    /// Settings cannot be understood, or do not fit together.
    #[error("{0}")]
    Settings(String),
    /// A config file cannot be read or understood.
    #[error("{}: {problem}", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// An input cannot be used, or is no longer what a run was made from.
    #[error("cannot use {}: {problem}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it, and the cure.
        problem: String,
    },
    /// A new run was pointed at a folder that holds something.
    #[error("{} is in use: choose another folder, or resume the run in it", .0.display())]
    FolderInUse(PathBuf),
    /// A run was stopped, or has been resumed and is not through.
    #[error("the run in {} is not finished: resume it first", .0.display())]
    Unfinished(PathBuf),
    /// Another run holds the folder right now.
    #[error("another process is writing to {}: wait for it to end, or stop it", .0.display())]
    Locked(PathBuf),
    /// A checkpoint is damaged, or belongs to other settings.
    #[error("cannot resume from {}: {problem}", path.display())]
    Checkpoint {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or folder could not be made.
    #[error("cannot write {}: {problem}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        problem: String,
    },
    /// A number became NaN or infinite. The pattern and the checkpoint keep their last good values.
    #[error("{what} is not finite at view {view}, so the run was stopped")]
    NotFinite {
        /// The quantity.
        what: &'static str,
        /// The index of the view in its split, or of the first view of a batch.
        view: usize,
    },
    /// A training had nothing to learn from, so its texture would say nothing about the detector.
    #[error(
        "none of {views} training views gave a gradient through the detector, so nothing was optimised. Check that \
         any defence or wrapper passes the gradient on, that the detector finds the object at all, and that \
         `training.min_iou` is not too high"
    )]
    NoGradient {
        /// The views that were tried.
        views: usize,
    },
    /// The texture and the batch cannot fit in memory.
    #[error(
        "this run needs about {:.1} GB of memory, but {limit} {:.1} GB: lower `{setting}` or `training.batch`, or \
         set CAMOUFLAGE_IGNORE_MEMORY=1 to try anyway",
        *needed as f64 / 1e9,
        *available as f64 / 1e9
    )]
    Memory {
        /// An estimate, in bytes.
        needed: u64,
        /// The bytes that there are.
        available: u64,
        /// What sets that limit.
        limit: &'static str,
        /// The key of the texture's size.
        setting: &'static str,
    },
    /// The progress callback asked to stop. The run can be resumed.
    #[error("the run was stopped")]
    Stopped,
    /// The parts of a [`Recipe`](crate::Recipe) do not fit together.
    #[error("{0}")]
    Recipe(&'static str),
    /// A scene could not be built or viewed.
    #[error(transparent)]
    Data(#[from] camouflage_data::Error),
    /// The detector failed, or lacks a class.
    #[error(transparent)]
    Detect(#[from] camouflage_detect::Error),
    /// Gradients could not be calibrated or combined.
    #[error(transparent)]
    Gradient(#[from] camouflage_gradient::Error),
    /// The detections could not be scored.
    #[error(transparent)]
    Metrics(#[from] camouflage_metrics::Error),
    /// A view could not be painted, or the model not exported.
    #[error(transparent)]
    Render(#[from] camouflage_render::Error),
    /// A report could not be made.
    #[error(transparent)]
    Report(#[from] camouflage_report::Error),
    /// A Voronoi pattern could not be made, drawn or exported.
    #[error(transparent)]
    Voronoi(#[from] camouflage_voronoi::Error),
    /// A tensor operation failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

/// This crate's result type.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the fault lies in what was asked for, and not in a file or in the run.
    pub fn is_wrong_call(&self) -> bool {
        use camouflage_detect::Error::{Size, UnknownClass, UnknownDetector};
        matches!(
            self,
            Self::Setting { .. }
                | Self::Settings(_)
                | Self::Config { .. }
                | Self::FolderInUse(_)
                | Self::Unfinished(_)
                | Self::Data(camouflage_data::Error::Setting(_))
                | Self::Detect(Size(_) | UnknownClass { .. } | UnknownDetector(_))
        )
    }

    pub(crate) fn config(path: &Path, problem: impl ToString) -> Self {
        Self::Config { path: path.to_owned(), problem: problem.to_string().trim_end().to_owned() }
    }

    pub(crate) fn setting(name: &'static str, expected: impl ToString, found: impl ToString) -> Self {
        Self::Setting { name, expected: expected.to_string(), found: found.to_string() }
    }

    pub(crate) fn input(path: &Path, problem: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn write(path: &Path, problem: impl ToString) -> Self {
        Self::Write { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// Refuses a setting that is out of range.
pub(crate) fn within<T: PartialOrd + Display>(name: &'static str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::setting(name, format!("from {} to {}", range.start(), range.end()), value))
}
