//! Bringing a finished texture from elsewhere into a model's atlas.

use std::path::Path;

use candle_core::Tensor;

use super::cubes::Cubes;
use super::load::MeshReader;
use super::obj::read_export;
use super::obj::write::PAINT_TEXTURE;
use super::stamp::{Atlas, Stamp};
use crate::geometry::atlas;
use crate::imaging::levels::{colour_at, size_of};
use crate::imaging::{Size, from_rgb8, read_rgb8};
use crate::texture::Model;
use crate::texture::model::AtlasOrigin;
use crate::{Error, Result};

const AS_TILE: &str = "to repeat it over the car, give its width as `paint.tile_m` (--tile)";

impl Model {
    /// Reads someone's result as a (height, width, 3) texture in this model's atlas.
    ///
    /// - An image is in the UVs of the mesh's file. It comes back as it is if the model
    ///   kept those, and is resampled to `size` if not.
    /// - A texture that this crate exported says which mesh and atlas it belongs to, and is refused on another.
    /// - A `.npy` file holds a colour cube for each face, as FCA saves it. It is baked at `size`.
    pub fn import_texture(&self, path: &Path, size: Size) -> Result<Tensor> {
        if holds_cubes(path) {
            let cubes = Cubes::read(path, self.mesh.faces.len())?;
            return self.bake_surface(size, |face, weights| cubes.colour(face, weights));
        }
        let image = read_rgb8(path)?;
        size_of(image.dimensions()).check("the texture").map_err(|error| Error::read(path, error))?;
        let is_in_atlas = match stamp_of(path) {
            Some(stamp) if stamp.is_tile() => {
                return Err(Error::read(path, format!("it is a flat pattern; {AS_TILE}")));
            }
            Some(stamp) if stamp.fits(&Atlas::of(&self.mesh)) => true,
            Some(stamp) if !stamp.fits(&self.own_atlas()) => {
                let name = stamp.mesh.map(|name| format!(" ({name:.80})")).unwrap_or_default();
                let cure = "use the model.obj of its run as the mesh";
                return Err(Error::read(
                    path,
                    format!("it was made for the atlas of another mesh or paint region{name}; {cure}"),
                ));
            }
            _ => !matches!(self.origin, AtlasOrigin::Unwrapped { .. }),
        };
        if is_in_atlas {
            return from_rgb8(&image);
        }
        if self.region.painted(&self.mesh).all(|face| atlas::area(self.own_uvs(face)) == 0.0) {
            return Err(Error::read(
                path,
                format!("the paint region of {} has no UVs for it; {AS_TILE}", self.mesh.name),
            ));
        }
        self.bake_surface(size, |face, weights| {
            colour_at(&image, atlas::blend(self.own_uvs(&self.mesh.faces[face]), weights.into()))
        })
    }

    /// A line for the user, if [`Model::import_texture`] must take it on trust that a file was made for this mesh.
    pub fn doubt_about(path: &Path) -> Option<String> {
        let name = path.file_name()?.display();
        let doubt = format!("{name} does not say which mesh it belongs to, and is taken to be in this one's own UVs");
        (!holds_cubes(path) && stamp_of(path).is_none()).then_some(doubt)
    }
}

fn holds_cubes(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// An export's texture may have lost its stamp to an editor, or be older than stamps. Its model then tells.
fn stamp_of(path: &Path) -> Option<Stamp> {
    Stamp::read(path).or_else(|| {
        let mesh = path.ends_with(PAINT_TEXTURE).then(|| path.with_file_name(Model::EXPORTED_MESH))?;
        Some(Stamp::of(&read_export(&mesh, &MeshReader::default()).ok()??.mesh))
    })
}
