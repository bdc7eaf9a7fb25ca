//! Making finished textures in a model's atlas.

use candle_core::Tensor;
use image::RgbImage;
use image::imageops::{FilterType, resize};

use super::model::{AtlasOrigin, Model};
use super::sample::PaintedSample;
use super::tiling::Tiling;
use crate::geometry::atlas::{self, Texels};
use crate::imaging::{Grid, Mask, Picture, Size};
use crate::{Error, Result, Rgb, Uv, Vector};

/// A smaller texture takes several samples a texel, as if it had this many texels a side.
const SAMPLED_SIDE: usize = 2048;
const MAX_SAMPLES_PER_AXIS: usize = 4;

impl Model {
    /// The (height, width, 3) texture to export: `texture` inside the paint mask, and the mesh's own
    /// colours outside it.
    ///
    /// Paint also bleeds a few texels into space that no face uses, so that filtering shows no seams.
    pub fn bake(&self, texture: &Tensor) -> Result<Tensor> {
        let mut baked = Picture::from_tensor(texture)?;
        let mask = self.paint_mask(baked.size())?;
        let unused = match self.origin {
            AtlasOrigin::Unwrapped { .. } => self.fill_around_new_atlas(&mut baked, &mask),
            AtlasOrigin::Mesh | AtlasOrigin::Export => self.fill_around_own_atlas(&mut baked, &mask),
        };
        atlas::bleed(&mut baked, &mask, unused);
        baked.into_tensor()
    }

    /// The point of the surface under each texel of the [paint mask](Model::paint_mask), in ascending order.
    ///
    /// Each sample's `pixel` is its texel, and it has full gain and coverage. So a black [`Frame`](crate::Frame) of
    /// them turns colours on the surface into a texture.
    pub fn texel_samples(&self, size: Size) -> Result<Vec<PaintedSample>> {
        let mask = self.paint_mask(size)?;
        let mut points = Grid::filled(size, None);
        atlas::fill(&mut points, self.painted_triangles(), |face, weights| Some((face, weights)));
        let sample = |(texel, point): (usize, &Option<(usize, Vector)>)| {
            let (face, weights) = point.filter(|_| mask.cells()[texel])?;
            let (position, normal) = self.mesh.surface_point(face, weights.into());
            Some(PaintedSample {
                pixel: texel as u32,
                uv: atlas::blend(self.mesh.uvs(&self.mesh.faces[face]), weights),
                face: face as u32,
                barycentrics: weights.into(),
                position,
                normal,
                gain: Rgb::repeat(1.0),
                coverage: 1.0,
                clean_colour: self.own_colour(face, weights),
                ..PaintedSample::default()
            })
        };
        Ok(points.cells().iter().enumerate().filter_map(sample).collect())
    }

    /// A [baked](Model::bake) texture of a pattern that is given on the surface. `colour` takes an
    /// index into the mesh's faces and the weights of that face's corners.
    pub fn bake_surface(&self, size: Size, colour: impl Fn(usize, [f32; 3]) -> Rgb) -> Result<Tensor> {
        size.check("the texture")?;
        let factor = (SAMPLED_SIDE / size.width.max(size.height)).clamp(1, MAX_SAMPLES_PER_AXIS);
        let mut samples = Grid::filled(size.times(factor), None);
        atlas::fill(&mut samples, self.painted_triangles(), |face, weights| Some(colour(face, weights.into())));
        let mean = |x: usize, y: usize| {
            let colours = atlas::block(x, y, factor).filter_map(|cell| samples[cell]);
            let (sum, count) = colours.fold((Rgb::zeros(), 0f32), |(sum, count), colour| (sum + colour, count + 1.0));
            (sum / count.max(1.0)).into()
        };
        self.bake(&Picture::from_fn(size, mean).into_tensor()?)
    }

    /// A [baked](Model::bake) texture in which a tile [repeats](Tiling::triplanar) over the sides, the ends and the top.
    /// The tile is `width_m` wide, and keeps its shape.
    pub fn bake_tile(&self, size: Size, tile: &RgbImage, width_m: f32) -> Result<Tensor> {
        if !(0.01..=100.0).contains(&width_m) || tile.is_empty() {
            return Err(Error::Argument(format!("a tile needs pixels and a width of 0.01 to 100 m, not {width_m}")));
        }
        // Detail that is finer than the texture would turn into noise.
        let scale = (self.texels_per_metre(size) * width_m / tile.width() as f32).min(1.0);
        let [width, height] = [tile.width(), tile.height()].map(|side| (side as f32 * scale).ceil() as u32);
        let stretch = Uv::new(1.0, tile.width() as f32 / tile.height() as f32);
        let tile = Picture::from(&resize(tile, width.max(1), height.max(1), FilterType::Triangle));
        self.bake_surface(size, |face, weights| {
            let (position, normal) = self.mesh.surface_point(face, weights);
            let uv = Tiling::triplanar(normal, width_m, Uv::zeros()).uv(position).component_mul(&stretch);
            tile.cells()[tile.size().nearest(uv)].into()
        })
    }

    /// Gives the texels outside `mask` the colours of the painted materials. Returns those that no face uses.
    fn fill_around_own_atlas(&self, texture: &mut Picture, mask: &Mask) -> Mask {
        let (size, materials) = (texture.size(), self.region.materials(&self.mesh));
        let mut owners = Grid::filled(size, None);
        for face in self.mesh.faces.iter().filter(|face| materials.contains(&face.material)) {
            atlas::for_each_texel(self.mesh.uvs(face), size, Texels::Touched, |texel| {
                owners.cells_mut()[texel] = Some(face.material)
            });
        }
        for texel in (0..size.area()).filter(|&texel| !mask.cells()[texel]) {
            // Between the charts, any painted material will do.
            let material = owners.cells()[texel].or(materials.first().copied()).unwrap_or_default();
            let (x, y) = ((texel % size.width) as f32, (texel / size.width) as f32);
            let uv = Uv::new((x + 0.5) / size.width as f32, (y + 0.5) / size.height as f32);
            texture.cells_mut()[texel] = self.mesh.materials[material as usize].colour_at(uv).into();
        }
        Mask::from_fn(size, |x, y| owners[(x, y)].is_none())
    }

    /// The same for a new atlas, into which the materials' textures must be resampled.
    fn fill_around_new_atlas(&self, texture: &mut Picture, mask: &Mask) -> Mask {
        let mut own = Grid::filled(texture.size(), None);
        if self.region.mask.is_some() {
            atlas::fill(&mut own, self.painted_triangles(), |face, weights| Some(self.own_colour(face, weights)));
        }
        for texel in (0..mask.size().area()).filter(|&texel| !mask.cells()[texel]) {
            texture.cells_mut()[texel] = own.cells()[texel].unwrap_or(Vector::repeat(0.5)).into();
        }
        Mask::from_fn(mask.size(), |x, y| !mask[(x, y)] && own[(x, y)].is_none())
    }
}
