//! Changing a car's texture in layers: several coarser pictures at once, each laid over the surface in its own way.

use camouflage_render::{Filter, Model, PaintedSample, Sampling, Size, Tiling, Uv};
use candle_core::{DType, Device, Tensor, Var};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The share of a step that the detail takes.
const DETAIL_SHARE: f64 = 0.5;

/// A square picture that repeats over a car, once each for its sides, its ends and its top.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerTile {
    /// Its side on the car.
    pub side_m: f32,
    /// Its texels along that side.
    pub texels: usize,
    /// The share of a step that it takes.
    pub share: f64,
}

impl LayerTile {
    /// A small tile, and a coarse picture that is as long as a car.
    pub const USUAL: [Self; 2] =
        [Self { side_m: 1.2, texels: 64, share: 0.5 }, Self { side_m: 5.0, texels: 96, share: 0.4 }];
}

/// A small picture whose change is added to some texels of a texture.
pub struct Layer {
    /// The texels, as `row * width + column`.
    texels: Tensor,
    /// From the picture to those texels.
    sampling: Sampling,
    size: Size,
    share: f64,
}

impl Layer {
    /// The layers for a texture of `model`.
    ///
    /// One view's gradient is mostly noise at any one texel. A small tile gathers it from every place where it
    /// repeats, and a coarse picture from a patch on both sides of the car, so each learns from fewer views. There is
    /// one of each for the sides, the ends and the top. The last layer is the atlas at half the size, for the detail.
    pub fn on_car(model: &Model, texture: Size) -> Result<Vec<Self>> {
        Self::of_tiles(model, texture, &LayerTile::USUAL)
    }

    /// The same with these tiles in front of the detail.
    pub fn of_tiles(model: &Model, texture: Size, tiles: &[LayerTile]) -> Result<Vec<Self>> {
        let surface = model.texel_samples(texture)?;
        let mut layers = Vec::new();
        for &LayerTile { side_m, texels, share } in tiles {
            for axis in 0..3 {
                let facing = surface.iter().filter(|texel| texel.normal.iamax() == axis);
                let uv =
                    |texel: &PaintedSample| Tiling::triplanar(texel.normal, side_m, Uv::zeros()).uv(texel.position);
                let samples: Vec<_> = facing.map(|texel| PaintedSample { uv: uv(texel), ..*texel }).collect();
                if !samples.is_empty() {
                    layers.push(Self::new(&samples, Size::square(texels), share)?);
                }
            }
        }
        let half = Size { width: texture.width.div_ceil(2), height: texture.height.div_ceil(2) };
        layers.push(Self::new(&surface, half, DETAIL_SHARE)?);
        Ok(layers)
    }

    /// A picture of this size, which each sample reads at its `uv` for the texel that is its `pixel`.
    /// `share` scales the layer's steps.
    pub fn new(samples: &[PaintedSample], size: Size, share: f64) -> Result<Self> {
        let texels = Tensor::from_iter(samples.iter().map(|sample| sample.pixel), &Device::Cpu)?;
        Ok(Self { texels, sampling: Sampling::new(samples, size, Filter::Bilinear)?, size, share })
    }

    /// A picture that changes nothing.
    pub(crate) fn blank(&self) -> Result<Var> {
        Ok(Var::zeros((self.size.height, self.size.width, 3), DType::F32, &Device::Cpu)?)
    }

    /// The picture's gradient, from the texture's as (texels, 3).
    pub(crate) fn gather(&self, gradient: &Tensor) -> Result<Tensor> {
        Ok(self.sampling.texture_gradient(&gradient.index_select(&self.texels, 0)?)?)
    }

    /// The layer's share of `picture`, as a (samples, 3) term for each of its texels.
    pub(crate) fn spread(&self, picture: &Tensor) -> Result<Vec<f32>> {
        Ok(self.sampling.sample(&(picture * self.share)?)?.flatten_all()?.to_vec1()?)
    }

    /// Adds such `terms` to a texture's colours.
    pub(crate) fn add(&self, terms: &[f32], texture: &mut [f32]) -> Result<()> {
        let texture = texture.as_chunks_mut::<3>().0;
        for (texel, term) in self.texels.to_vec1::<u32>()?.into_iter().zip(terms.chunks(3)) {
            let colour = texture.get_mut(texel as usize).ok_or(Error::Recipe("a layer reaches beyond its texture"))?;
            colour.iter_mut().zip(term).for_each(|(value, term)| *value += term);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use camouflage_data::{VehicleOptions, VehicleScene};

    use super::*;

    #[test]
    fn gathering_is_the_adjoint_of_spreading_and_each_kind_of_layer_covers_the_paint() {
        let (scene, size) = (VehicleScene::new(&VehicleOptions::default(), 32).unwrap(), Size::square(64));
        let waves = |count: usize, step: f32| {
            Tensor::from_iter((0..count).map(|at| (step * at as f32).sin() + 0.2), &Device::Cpu).unwrap()
        };
        let dot = |a: &Tensor, b: &Tensor| (a * b).unwrap().sum_all().unwrap().to_scalar::<f32>().unwrap();
        let gradient = waves(size.area() * 3, 0.7).reshape(((), 3)).unwrap();
        let black = gradient.zeros_like().unwrap();
        let mut covered = black.clone();
        let added = |layer: &Layer, picture: &Tensor, texture: &Tensor| {
            let mut values = texture.flatten_all().unwrap().to_vec1().unwrap();
            layer.add(&layer.spread(picture).unwrap(), &mut values).unwrap();
            Tensor::from_vec(values, texture.shape(), &Device::Cpu).unwrap()
        };
        for layer in Layer::on_car(scene.model(), size).unwrap() {
            let picture = waves(layer.size.area() * 3, 1.3).reshape(layer.blank().unwrap().shape()).unwrap();
            let forward = dot(&added(&layer, &picture, &black), &gradient);
            let backward = dot(&layer.gather(&gradient).unwrap(), &picture) * layer.share as f32;
            assert!((forward / backward - 1.0).abs() < 1e-3, "{forward} against {backward}");
            covered = added(&layer, &picture.ones_like().unwrap(), &covered);
        }
        let mask = scene.model().paint_mask(size).unwrap();
        for (texel, &painted) in covered.to_vec2::<f32>().unwrap().iter().zip(mask.cells()) {
            assert!(
                (f64::from(texel[0])
                    - f64::from(painted)
                        * (LayerTile::USUAL.iter().map(|tile| tile.share).sum::<f64>() + DETAIL_SHARE))
                    .abs()
                    < 1e-5
            );
        }
    }
}
