//! What can go wrong, in words that name the cause and the cure.

use std::path::PathBuf;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a scene or a view could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A mesh, an image or a mask cannot be used.
    #[error(transparent)]
    Render(#[from] camouflage_render::Error),
    /// A folder of photos cannot be used.
    #[error("cannot take backgrounds from {}: {reason}", folder.display())]
    Backgrounds {
        /// The folder.
        folder: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A setting is out of range, or at odds with another.
    #[error("{0}")]
    Setting(String),
}
