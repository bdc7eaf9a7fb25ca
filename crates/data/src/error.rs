//! What can go wrong, in words that name the cause and the cure.

use std::path::PathBuf;

use image::RgbImage;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a scene or a view could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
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
    /// A file or folder of a data set cannot be used.
    #[error("cannot read {}: {reason}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, and the cure.
        reason: String,
    },
    /// A mesh does not line up with the masks of a CARLA data set.
    #[error(transparent)]
    Mismatch(Box<Mismatch>),
    /// A setting is out of range, or at odds with another.
    #[error("{0}")]
    Setting(String),
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }
}

/// A frame whose mask is not where the mesh is drawn.
#[derive(Debug, thiserror::Error)]
#[error(
    "the mesh does not line up with the mask of {}: their IoU is {iou:.3}, and at least {needed:.3} is needed. {cure}",
    frame.display()
)]
pub struct Mismatch {
    /// The frame's archive.
    pub frame: PathBuf,
    /// The intersection of the render and the mask, over their union.
    pub iou: f32,
    pub(crate) needed: f32,
    pub(crate) cure: String,
    /// The frame, tinted green where both lie, red for the mask alone and blue for the render alone.
    pub overlay: RgbImage,
}
