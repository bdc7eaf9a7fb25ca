//! Flat patterns in files: tiles and patches, which belong to no mesh.

use std::path::Path;

use image::RgbImage;

use super::stamp::Stamp;
use crate::imaging::read_rgb8;
use crate::{Error, Result};

/// Writes a PNG file that says that it is a tile, so that no model takes it for a texture in its atlas.
pub fn write_tile(path: &Path, tile: &RgbImage) -> Result<()> {
    Stamp::tile().save(path, tile)
}

/// Reads any image but one that was exported for a model's atlas.
pub fn read_tile(path: &Path) -> Result<RgbImage> {
    if Stamp::read(path).is_some_and(|stamp| !stamp.is_tile()) {
        let problem = "it is the texture of a mesh, and not a tile; give it as the texture of the model.obj of its run";
        return Err(Error::read(path, problem));
    }
    read_rgb8(path)
}
