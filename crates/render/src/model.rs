//! A mesh that is ready to be painted, drawn and exported.

use std::collections::BTreeSet;
use std::path::Path;

use candle_core::Tensor;

use crate::atlas::{self, Texels};
use crate::paint::Region;
use crate::shadow::SkyOcclusion;
use crate::{Grid, Mask, Mesh, Paint, Picture, Point, Result, Size, Uv, obj, write_png};

/// A mesh with a paint region whose UVs were checked: the paper's M and K.
#[derive(Debug)]
pub struct Model {
    pub(crate) mesh: Mesh,
    pub(crate) region: Region,
    pub(crate) sky: SkyOcclusion,
    bounds: (Point, Point),
}

impl Model {
    /// Prepares a mesh that is in metres, has y up, and stands on the ground.
    ///
    /// Fails if the paint region is unclear or empty, or if its UVs are missing or overlap.
    pub fn new(mesh: Mesh, paint: Paint) -> Result<Self> {
        mesh.check()?;
        let region = Region::new(&mesh, paint)?;
        let bounds = mesh.bounds();
        let sky = SkyOcclusion::new(&mesh, bounds);
        Ok(Self { mesh, region, sky, bounds })
    }

    /// The mesh.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// Lines for the user on what is painted.
    pub fn notes(&self) -> Vec<String> {
        let area: f32 = self.region.painted(&self.mesh).map(|face| self.mesh.area_vector(face).norm()).sum();
        vec![format!("painting {area:.2} m²")]
    }

    /// The lowest and the highest corner of the bounding box.
    pub fn bounds(&self) -> (Point, Point) {
        self.bounds
    }

    /// The texels that hold any painted point in a texture of this size: K of equation 5.
    pub fn paint_mask(&self, texture: Size) -> Result<Mask> {
        texture.check("the texture")?;
        Ok(self.region.texels(&self.mesh, texture))
    }

    /// How many texels span a metre of the painted surface, on average.
    pub fn texels_per_metre(&self, texture: Size) -> f32 {
        self.region.uv_per_metre * (texture.area() as f32).sqrt()
    }

    /// The (height, width, 3) texture to export: `texture` inside the paint mask, and the mesh's own
    /// colours outside it.
    ///
    /// Paint also bleeds a few texels into space that no face uses, so that filtering shows no seams.
    pub fn bake(&self, texture: &Tensor) -> Result<Tensor> {
        let mut baked = Picture::from_tensor(texture)?;
        let size = baked.size();
        let mask = self.paint_mask(size)?;
        let materials: BTreeSet<u32> = self.region.painted(&self.mesh).map(|face| face.material).collect();
        let mut owners = Grid::filled(size, None);
        for face in self.mesh.faces.iter().filter(|face| materials.contains(&face.material)) {
            atlas::for_each_texel(&self.mesh, face, size, Texels::Touched, |texel| {
                owners.cells_mut()[texel] = Some(face.material)
            });
        }
        for texel in (0..size.area()).filter(|&texel| !mask.cells()[texel]) {
            // Between the charts, any painted material will do.
            let material = owners.cells()[texel].or(materials.first().copied()).unwrap_or_default();
            let (x, y) = ((texel % size.width) as f32, (texel / size.width) as f32);
            let uv = Uv::new((x + 0.5) / size.width as f32, (y + 0.5) / size.height as f32);
            baked.cells_mut()[texel] = self.mesh.materials[material as usize].colour_at(uv).into();
        }
        atlas::bleed(&mut baked, &mask, Mask::from_fn(size, |x, y| owners[(x, y)].is_none()));
        baked.into_tensor()
    }

    /// Writes `model.obj`, `model.mtl` and the [baked](Model::bake) `texture.png` into an existing
    /// folder, with a `material-N.png` for each texture that unpainted faces use.
    pub fn export(&self, folder: &Path, texture: &Tensor) -> Result<()> {
        write_png(&folder.join(obj::PAINT_TEXTURE), &self.bake(texture)?)?;
        obj::write_obj(folder, &self.mesh, &self.region.faces)
    }
}
