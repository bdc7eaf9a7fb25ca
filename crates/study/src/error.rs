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
    /// A config file cannot be read or understood.
    #[error("{}: {problem}", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or folder that was given to be scored cannot be used.
    #[error("cannot use {}: {problem}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it, and the cure.
        problem: String,
    },
    /// A new run was pointed at a folder that holds something.
    #[error("{} is in use: choose another --out, or continue the run in it with --resume", .0.display())]
    FolderInUse(PathBuf),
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
