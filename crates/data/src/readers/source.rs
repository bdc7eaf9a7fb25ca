//! The files that views are made from.

use std::path::PathBuf;

use crate::view_id::Split;

/// A file on whose contents some views depend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The setting that led to the file, such as `scene.mesh`.
    pub setting: &'static str,
    /// Where the file is.
    pub path: PathBuf,
    /// The split whose views read it, or `None` if every split depends on it.
    pub split: Option<Split>,
    /// True for a photo, a backdrop or a CARLA frame. False for labels, masks and all other files.
    pub is_photo: bool,
}

impl Source {
    pub(crate) const BACKGROUNDS: &str = "scene.backgrounds";
    pub(crate) const DATA: &str = "scene.data";
    /// The setting of a mesh and of the files that it names.
    pub const MESH: &str = "scene.mesh";
    pub(crate) const PAINT_FACES: &str = "scene.paint_faces";
    pub(crate) const PAINT_MASK: &str = "scene.paint_mask";

    pub(crate) fn photo(setting: &'static str, path: impl Into<PathBuf>, split: Option<Split>) -> Self {
        Self { setting, path: path.into(), split, is_photo: true }
    }

    pub(crate) fn file(setting: &'static str, path: impl Into<PathBuf>, split: Option<Split>) -> Self {
        Self { setting, path: path.into(), split, is_photo: false }
    }
}
