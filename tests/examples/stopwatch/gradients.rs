//! NGC and LPGD, on the texels that real views read. Each answer holds the inputs too, for the peer.

use anyhow::Result;
use camouflage_data::{Scene, Split, VehicleScene, View, ViewId};
use camouflage_gradient::{calibrate_texels, decorrelate};
use camouflage_render::{Filter, Sampling, Size};
use candle_core::{Device, Tensor};
use rand::Rng;
use serde::Deserialize;

use crate::stopwatch::Stopwatch;
use crate::views::{street, view, view_from};

#[derive(Deserialize)]
struct Texture {
    /// The side of a view, in pixels.
    size: usize,
    texture_size: usize,
    radius: f32,
}

impl Texture {
    fn trainable(&self, scene: &VehicleScene) -> Result<Tensor> {
        let mask = scene.paint_mask(Size::square(self.texture_size))?;
        let flags = mask.cells().iter().map(|&set| u8::from(set)).collect();
        Ok(Tensor::from_vec(flags, (self.texture_size, self.texture_size), &Device::Cpu)?)
    }

    fn sampled(&self, view: &View) -> Result<Tensor> {
        let sampling = Sampling::new(view.frame.samples(), Size::square(self.texture_size), Filter::Nearest)?;
        Ok(Tensor::new(sampling.texels(), &Device::Cpu)?)
    }

    fn gradient(&self, texel: impl FnMut(usize) -> [f32; 3]) -> Result<Tensor> {
        let side = self.texture_size;
        Ok(Tensor::from_vec((0..side * side).flat_map(texel).collect(), (side, side, 3), &Device::Cpu)?)
    }
}

#[derive(Deserialize)]
pub struct Ngc {
    #[serde(flatten)]
    texture: Texture,
    distance_m: f32,
}

impl Ngc {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let (Self { texture, distance_m }, scene) = (&self, street(self.texture.size)?);
        let (trainable, sampled) = (texture.trainable(&scene)?, texture.sampled(&view_from(&scene, *distance_m)?)?);
        // Each texel holds its own place, so the result shows where each gradient came from.
        let side = texture.texture_size;
        let gradient = texture.gradient(|texel| [(texel / side) as f32, (texel % side) as f32, 1.0])?;
        watch.repeat(|| {
            let result = calibrate_texels(&gradient, &trainable, &sampled, texture.radius)?;
            let named =
                [("gradient", &gradient), ("trainable", &trainable), ("sampled", &sampled), ("result", &result)];
            Ok(named.map(|(name, tensor)| (name.into(), tensor.clone())).into())
        })
    }
}

#[derive(Deserialize)]
pub struct Lpgd {
    #[serde(flatten)]
    texture: Texture,
    batch: usize,
    /// Whether the gradients have no zeros. If not, each is zero wherever NGC leaves a training view's so.
    dense: bool,
}

impl Lpgd {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let (texture, scene) = (&self.texture, street(self.texture.size)?);
        let trainable = texture.trainable(&scene)?;
        let (mut gradients, mut losses) = (Vec::new(), Vec::new());
        for index in 0..self.batch {
            let id = ViewId { seed: 0, split: Split::Train, index };
            let mut rng = id.rng();
            // Their mean is not zero, so the gradients are far from orthogonal.
            let mut gradient = texture.gradient(|_| rng.random())?;
            if !self.dense {
                let sampled = texture.sampled(&view(&scene, id)?)?;
                gradient = calibrate_texels(&gradient, &trainable, &sampled, texture.radius)?;
            }
            // A copy, since zeros that were never written would all be read from one page of memory.
            gradients.push(gradient.copy()?);
            losses.push(rng.random::<f32>());
        }
        watch.repeat(|| {
            let mut answer: Vec<_> = (0..).zip(&gradients).map(|(i, each)| (format!("{i}"), each.clone())).collect();
            answer.push(("losses".into(), Tensor::new(&losses[..], &Device::Cpu)?));
            answer.push(("result".into(), decorrelate(&gradients, &losses)?));
            Ok(answer)
        })
    }
}
