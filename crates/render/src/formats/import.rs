//! Bringing a finished texture from elsewhere into a model's atlas.

use std::path::Path;

use candle_core::Tensor;

use super::cubes::Cubes;
use super::stamp;
use crate::geometry::atlas;
use crate::imaging::levels::{colour_at, size_of};
use crate::imaging::{Size, from_rgb8, read_rgb8};
use crate::texture::Model;
use crate::texture::model::AtlasOrigin;
use crate::{Error, Result};

impl Model {
    /// Reads someone's result as a (height, width, 3) texture in this model's atlas.
    ///
    /// - A PNG or JPEG file is in the UVs of the mesh's file. It comes back as it is if the model
    ///   kept those, and is resampled to `size` if not.
    /// - A `texture.png` that this crate exported for a new atlas says so. It comes back as it is,
    ///   or is refused if the atlas is another.
    /// - A `.npy` file holds a colour cube for each face, as FCA saves it. It is baked at `size`.
    pub fn import_texture(&self, path: &Path, size: Size) -> Result<Tensor> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
            let cubes = Cubes::read(path, self.mesh.faces.len())?;
            return self.bake_surface(size, |face, weights| cubes.colour(face, weights));
        }
        let image = read_rgb8(path)?;
        size_of(image.dimensions()).check("the texture").map_err(|error| Error::read(path, error))?;
        let is_in_atlas = match stamp::read(path) {
            Some(stamp) if stamp == self.atlas_stamp() => true,
            Some(stamp) if stamp != self.own_stamp() => {
                return Err(Error::read(
                    path,
                    "it was made for the atlas of another mesh or paint region; use the model.obj of its run as the mesh",
                ));
            }
            _ => !matches!(self.origin, AtlasOrigin::Unwrapped { .. }),
        };
        if is_in_atlas {
            return from_rgb8(&image);
        }
        self.bake_surface(size, |face, weights| {
            colour_at(&image, atlas::blend(self.own_uvs(&self.mesh.faces[face]), weights.into()))
        })
    }
}
