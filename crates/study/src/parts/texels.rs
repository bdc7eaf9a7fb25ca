//! The pattern of the vehicle paper: every texel is free.

use std::ops::RangeInclusive;

use camouflage_data::Scene;
use camouflage_render::{Filter, Frame, Picture, Sampling, Size};
use candle_core::{Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::parts::{Colouring, Layer, Pattern};

/// The side of a random block on the object.
const BLOCK_M: f32 = 0.1;

/// The texture that training starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// 0.5 everywhere.
    Grey,
    /// A uniformly random value for each texel and channel.
    Noise,
    /// The control's blocks.
    Blocks,
}

/// A texture, (height, width, 3), whose values are the parameters: the paper's T.
pub struct FreeTexels {
    texture: Var,
    filter: Filter,
    block_texels: f32,
    seed: u64,
    /// Those of the further controls.
    more_seeds: Vec<u64>,
    layers: Vec<Layer>,
}

impl FreeTexels {
    /// A texture for `scene`, which views read through `filter`. The seed fixes the start and the control.
    pub fn new(scene: &dyn Scene, size: Size, filter: Filter, start: Start, seed: u64) -> Result<Self> {
        size.check("the texture")?;
        let block_texels = (BLOCK_M * scene.texels_per_metre(size)).max(1.0);
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let picture = match start {
            Start::Grey => Picture::filled(size, [0.5; 3]),
            Start::Noise => Picture::from_fn(size, |_, _| rng.random()),
            Start::Blocks => blocks(size, block_texels, rng),
        };
        let texture = Var::from_tensor(&picture.into_tensor()?)?;
        Ok(Self { texture, filter, block_texels, seed, more_seeds: Vec::new(), layers: Vec::new() })
    }

    /// The same texture, changed through these layers.
    pub fn in_layers(self, layers: Vec<Layer>) -> Self {
        Self { layers, ..self }
    }

    /// The same texture, with a further control for each of these seeds.
    pub fn with_controls(self, more_seeds: Vec<u64>) -> Self {
        Self { more_seeds, ..self }
    }

    fn control_of(&self, seed: u64) -> Result<Tensor> {
        Ok(blocks(Size::of(&self.texture)?, self.block_texels, ChaCha8Rng::seed_from_u64(seed)).into_tensor()?)
    }
}

impl Pattern for FreeTexels {
    fn parameters(&self) -> &Var {
        &self.texture
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        0.0..=1.0
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let sampling = Sampling::new(frame.samples(), Size::of(&self.texture)?, self.filter)?;
        Colouring::from_texture(&self.texture, sampling)
    }

    fn layers(&self) -> &[Layer] {
        &self.layers
    }

    fn bake(&self) -> Result<Tensor> {
        Ok(self.texture.detach().copy()?)
    }

    fn control(&self) -> Result<Tensor> {
        self.control_of(self.seed)
    }

    fn more_controls(&self) -> Result<Vec<Tensor>> {
        self.more_seeds.iter().map(|&seed| self.control_of(seed)).collect()
    }
}

/// Squares, each in a random corner of the RGB cube. Unlike noise, they survive a distant view.
fn blocks(size: Size, side_texels: f32, mut rng: ChaCha8Rng) -> Picture {
    let block = |texel: usize| (texel as f32 / side_texels) as usize;
    let counts = Size { width: block(size.width) + 1, height: block(size.height) + 1 };
    let colours = Picture::from_fn(counts, |_, _| rng.random::<[bool; 3]>().map(f32::from));
    Picture::from_fn(size, |column, row| colours[(block(column), block(row))])
}
