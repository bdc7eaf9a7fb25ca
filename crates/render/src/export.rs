//! The files of a painted model, and the way back from them.

use std::io;
use std::path::Path;

use candle_core::Tensor;
use image::RgbImage;

use crate::model::AtlasOrigin;
use crate::obj::write::{self, PAINT_MASK, PAINT_TEXTURE};
use crate::{Model, Paint, Result, images, obj, read_mask, stamp, to_rgb8, write_whole};

impl Model {
    /// The name of the mesh that [`Model::export`] writes.
    pub const EXPORTED_MESH: &str = "model.obj";

    /// Writes `model.obj`, `model.mtl` and the [baked](Model::bake) `texture.png` into an existing
    /// folder, with a `material-N.png` for each texture that unpainted faces use and `paint-mask.png`
    /// if a mask limits the paint. Each file is written whole or not at all, and replaces an older one.
    pub fn export(&self, folder: &Path, texture: &Tensor) -> Result<()> {
        let (path, baked) = (folder.join(PAINT_TEXTURE), to_rgb8(&self.bake(texture)?)?);
        match self.origin {
            AtlasOrigin::Mesh => images::save(&path, &baked)?,
            _ => write_whole(&path, |out| stamp::write(out, &baked, &self.atlas_stamp()).map_err(io::Error::other))?,
        }
        if let Some(mask) = &self.region.mask {
            let grey = |x: u32, y: u32| [if mask[(x as usize, y as usize)] { u8::MAX } else { 0 }; 3].into();
            let image = RgbImage::from_fn(mask.size().width as u32, mask.size().height as u32, grey);
            images::save(&folder.join(PAINT_MASK), &image)?;
        }
        write::write_obj(&folder.join(Self::EXPORTED_MESH), &self.mesh, &self.region)
    }

    /// The model that [`Model::export`] wrote, with its place, paint region and atlas. Its own colours
    /// are the exported texture. `None` if the file is any other mesh.
    pub fn open_export(path: &Path) -> Result<Option<Self>> {
        let Some((mesh, is_masked)) = obj::read_export(path)? else { return Ok(None) };
        let mask = is_masked.then(|| read_mask(&path.with_file_name(PAINT_MASK))).transpose()?;
        let mut model = Self::new(mesh, Paint { mask, ..Paint::default() })?;
        if matches!(model.origin, AtlasOrigin::Mesh) {
            model.origin = AtlasOrigin::Export;
        }
        Ok(Some(model))
    }
}
