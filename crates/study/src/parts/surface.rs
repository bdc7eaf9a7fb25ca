//! NGC along the surface, where the paper measures distance in the texture.

use camouflage_data::View;
use camouflage_gradient::calibrate_points;
use camouflage_render::{Model, Size};
use candle_core::{Device, Tensor};

use crate::Result;
use crate::parts::{Calibration, Colouring, ViewGradient};

/// Nearest gradient calibration by distance on the car. It crosses a seam between panels that meet, and never a gap
/// between charts that only lie close in the texture.
pub struct SurfaceNgc {
    /// The painted texels, ascending.
    texels: Vec<u32>,
    points: Tensor,
    radius_m: f32,
}

impl SurfaceNgc {
    /// Spreads gradients over the paint of `model`, as far as `radius_texels` reach on average.
    pub fn new(model: &Model, texture: Size, radius_texels: f32) -> Result<Self> {
        let (surface, radius_m) = (model.texel_samples(texture)?, radius_texels / model.texels_per_metre(texture));
        // Lifted along their normals, points that face more than 60 degrees apart are out of each other's reach.
        let lifted = surface.iter().flat_map(|texel| <[f32; 3]>::from(texel.position + texel.normal * radius_m));
        let points = Tensor::from_iter(lifted, &Device::Cpu)?.reshape((surface.len(), 3))?;
        Ok(Self { texels: surface.iter().map(|texel| texel.pixel).collect(), points, radius_m })
    }
}

impl Calibration for SurfaceNgc {
    fn calibrate(&self, raw: &ViewGradient, _: &View, colouring: &Colouring) -> Result<Tensor> {
        let rows = colouring.sampled_texels()?.into_iter().filter_map(|texel| self.texels.binary_search(&texel).ok());
        let sampled = Tensor::from_iter(rows.map(|row| row as u32), &Device::Cpu)?;
        let (texels, all) = (Tensor::new(&self.texels[..], &Device::Cpu)?, raw.gradient.reshape(((), 3))?);
        let painted = calibrate_points(&all.index_select(&texels, 0)?, &self.points, &sampled, self.radius_m)?;
        Ok(all.zeros_like()?.index_add(&texels, &painted, 0)?.reshape(raw.gradient.shape())?)
    }
}
