use std::path::{Path, PathBuf};

use crate::SIZES;

/// What can go wrong when a detector is loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither built in, nor a file, nor a hub address.
    #[error("there is no detector {0:?}: give {builtin}, the path of a checkpoint, or hf:owner/repo/file", builtin = crate::DEFAULT_DETECTOR)]
    UnknownDetector(String),
    /// A folder holds nothing that could be loaded.
    #[error("{} holds no file that ends in one of {endings:?}", .0.display(), endings = crate::folder::ENDINGS)]
    NoDetectors(PathBuf),
    /// Predictions were asked for a class that they do not hold, such as one that their request left out.
    #[error("class {0} was not among those requested, or the detector does not have it")]
    NotRequested(usize),
    /// The detector has no class of this name.
    #[error("the detector has no class {name:?}; it has: {}", known.join(", "))]
    UnknownClass {
        /// The name asked for.
        name: String,
        /// The names that it has.
        known: Vec<String>,
    },
    /// The input size is outside [`SIZES`].
    #[error("the input size must be from {min} to {max} pixels, not {0}", min = SIZES.start(), max = SIZES.end())]
    Size(usize),
    /// The tensor is no image.
    #[error("an image must be f32 with the shape (height, width, 3), not {0}")]
    Image(String),
    /// A file could not be read or written.
    #[error("{}: {problem}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        problem: std::io::Error,
    },
    /// A checkpoint is broken, or holds something that is not supported.
    #[error("{}: {problem}", path.display())]
    Checkpoint {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file is not in the cache and could not be fetched.
    #[error(
        "cannot download {url}: {problem}. Try again, or fetch the model another way and give its path as the detector"
    )]
    Download {
        /// The address.
        url: String,
        /// Why not.
        problem: String,
    },
    /// The hub has no file or repository at this address.
    #[error("there is nothing at {0} (status 404): check the names of the repository and the file")]
    NotOnHub(String),
    /// The file at this address is not in the cache, and the feature `download` is off.
    #[error(
        "{0} is not in the cache, and this program was built without the feature `download` of camouflage-detect. \
         Turn it on, or fetch the model another way and give its path as the detector"
    )]
    NotCached(String),
    /// A network could not be built or run.
    #[error(transparent)]
    Graph(#[from] camouflage_graph::Error),
    /// A tensor operation failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

/// This crate's result type.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |problem| Self::Io { path: path.to_owned(), problem }
    }

    pub(crate) fn damaged_cache(path: &Path) -> Self {
        Self::checkpoint(path, "the cached file is damaged: delete it, and it is downloaded again")
    }

    /// Adds the cure to an error about a model in this folder of the cache, which may hold part of a file.
    pub(crate) fn in_cache(self, folder: &Path) -> Self {
        let Self::Checkpoint { path, problem } = self else { return self };
        let cure = format!("If its download was cut short, delete {}, and it is downloaded again", folder.display());
        Self::Checkpoint { path, problem: format!("{problem}. {cure}") }
    }

    pub(crate) fn download(url: &str, problem: impl ToString) -> Self {
        Self::Download { url: url.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn checkpoint(path: &Path, problem: impl ToString) -> Self {
        Self::Checkpoint { path: path.to_owned(), problem: problem.to_string() }
    }
}
