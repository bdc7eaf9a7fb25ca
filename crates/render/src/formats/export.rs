//! The files of a painted model, and the way back from them.

use std::path::Path;

use candle_core::Tensor;
use image::RgbImage;

use super::load::MeshReader;
use super::obj::write::{self, PAINT_MASK, PAINT_TEXTURE, UNPAINTED_MESH};
use super::obj::{self, Export};
use super::stamp::Stamp;
use super::tree::Tree;
use crate::geometry::Mesh;
use crate::imaging::files::save;
use crate::imaging::{read_mask, to_rgb8};
use crate::texture::model::AtlasOrigin;
use crate::texture::paint::Region;
use crate::texture::{Model, Paint};
use crate::{Error, Result};

impl Model {
    /// The name of the mesh that [`Model::export`] writes.
    pub const EXPORTED_MESH: &str = "model.obj";

    /// Writes `model.obj`, `model.mtl` and the [baked](Model::bake) `texture.png` into an existing
    /// folder, with a `material-N.png` for each texture that unpainted faces use. If a mask limits the paint,
    /// it adds `paint-mask.png`, and `unpainted.obj` for the colours outside the mask. Each file is
    /// written whole or not at all, and replaces an older one.
    pub fn export(&self, folder: &Path, texture: &Tensor) -> Result<()> {
        self.export_texture(&folder.join(PAINT_TEXTURE), texture)?;
        if let Some(mask) = &self.region.mask {
            let grey = |x: u32, y: u32| [if mask[(x as usize, y as usize)] { u8::MAX } else { 0 }; 3].into();
            let image = RgbImage::from_fn(mask.size().width as u32, mask.size().height as u32, grey);
            save(&folder.join(PAINT_MASK), &image)?;
            let nowhere = Region { faces: vec![false; self.mesh.faces.len()], mask: None };
            write::write_obj(&folder.join(UNPAINTED_MESH), "unpainted", &self.unpainted_mesh(), &nowhere)?;
        }
        write::write_obj(&folder.join(Self::EXPORTED_MESH), "material", &self.mesh, &self.region)
    }

    /// Writes the [baked](Model::bake) texture as a PNG file, from which [`Model::import_texture`] reads the same
    /// 8-bit pixels. The file says which mesh and atlas it belongs to.
    pub fn export_texture(&self, path: &Path, texture: &Tensor) -> Result<()> {
        Stamp::of(&self.mesh).save(path, &to_rgb8(&self.bake(texture)?)?)
    }

    /// The mesh with the UVs and the materials that it had before any run.
    fn unpainted_mesh(&self) -> Mesh {
        let mut mesh = self.unpainted.as_ref().unwrap_or(&self.mesh).clone();
        if let (None, AtlasOrigin::Unwrapped { own_uvs }) = (&self.unpainted, &self.origin) {
            mesh.vertices.iter_mut().zip(own_uvs).for_each(|(vertex, &uv)| vertex.uv = uv);
        }
        mesh
    }

    /// The model that [`Model::export`] wrote, with its place, paint region and atlas. Its own colours
    /// are the exported texture. `None` if the file is any other mesh. [`Model::files`] lists what was read.
    pub fn open_export(path: &Path) -> Result<Option<Self>> {
        MeshReader::default().open_export(path)
    }
}

impl MeshReader {
    /// [`Model::open_export`] with these settings.
    pub fn open_export(&self, path: &Path) -> Result<Option<Model>> {
        let Some(Export { mesh, is_masked, mut files }) = obj::read_export(path, self)? else { return Ok(None) };
        let mask_file = is_masked.then(|| path.with_file_name(PAINT_MASK));
        let tree = Tree::around(path, self.assets.as_deref())?;
        mask_file.iter().try_for_each(|file| tree.check(file))?;
        let mask = mask_file.as_deref().map(read_mask).transpose()?;
        files.extend(mask_file);
        let mut model = Model::new(mesh, Paint { mask, ..Paint::default() })?;
        if matches!(model.origin, AtlasOrigin::Mesh) {
            model.origin = AtlasOrigin::Export;
        }
        if is_masked {
            let path = path.with_file_name(UNPAINTED_MESH);
            tree.check(&path)?;
            let same_faces = |export: &Export| export.mesh.faces.len() == model.mesh.faces.len();
            let stranger = || Error::read(&path, "it was not exported with this model; use that of its run");
            let mut unpainted = obj::read_export(&path, self)?.filter(same_faces).ok_or_else(stranger)?;
            unpainted.files.retain(|file| !files.contains(file));
            files.extend(unpainted.files);
            model.unpainted = Some(unpainted.mesh);
        }
        model.files = files;
        Ok(Some(model))
    }
}
