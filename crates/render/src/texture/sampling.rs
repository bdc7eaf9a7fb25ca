//! Reading the samples' colours from a texture (equation 2).

use std::sync::Arc;

use candle_core::{Shape, Tensor};
use serde::{Deserialize, Serialize};

use super::footprint::Footprint;
use super::sample::PaintedSample;
use crate::imaging::Size;
use crate::imaging::affine::{self, AffineMap};
use crate::{Error, Result, Rgb};

/// How texels combine into a sample's colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    /// The one texel under the sample: the point sampling that NGC assumes.
    Nearest,
    /// The four texels around the sample.
    Bilinear,
    /// The mean over the sample's footprint, as a camera's pixel takes it. Bilinear where the
    /// footprint is smaller than a texel.
    Area,
}

/// The linear map from a texture to the colours of one view's samples: F_S of equation 2.
///
/// It serves every texture of the size that it was made for. Clones share their memory.
#[derive(Clone, Debug)]
pub struct Sampling(Arc<Weights>);

/// A sparse matrix with a row for each sample and a column for each texel.
#[derive(Debug)]
struct Weights {
    texture: Size,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    /// Sample `i` reads the texels `taps[starts[i]..starts[i + 1]]`, each with its weight.
    Listed { taps: Vec<(u32, f32)>, starts: Vec<usize> },
    /// A footprint has up to thousands of taps, and computing them is quicker than reading them from memory.
    Footprints(Vec<Footprint>),
}

impl Sampling {
    /// Finds the texels that each sample reads from a texture of the given size.
    pub fn new(samples: &[PaintedSample], texture: Size, filter: Filter) -> Result<Self> {
        texture.check("the texture")?;
        match filter {
            Filter::Nearest => Self::from_taps(samples.iter().map(|at| [(texture.nearest(at.uv), 1.0)]), texture),
            Filter::Bilinear => Self::from_taps(samples.iter().map(|at| texture.bilinear(at.uv)), texture),
            Filter::Area => {
                let footprints = samples.iter().map(|sample| Footprint::new(sample, texture));
                Ok(Self(Arc::new(Weights { texture, rows: Rows::Footprints(footprints.collect()) })))
            }
        }
    }

    /// A sampling of your own: for each sample, the texels that it reads, as `row * width + column`, with their
    /// shares. The texture can be any list of colours, laid out as one row.
    pub fn from_taps<Taps>(samples: impl IntoIterator<Item = Taps>, texture: Size) -> Result<Self>
    where
        Taps: IntoIterator<Item = (usize, f32)>,
    {
        let (mut taps, mut starts, texels) = (Vec::new(), vec![0], texture.area());
        for sample in samples {
            for (texel, share) in sample {
                if texel >= texels.min(u32::MAX as usize) {
                    return Err(Error::Argument(format!("a sample reads texel {texel}, but there are only {texels}")));
                }
                if share > 0.0 {
                    taps.push((texel as u32, share));
                }
            }
            starts.push(taps.len());
        }
        Ok(Self(Arc::new(Weights { texture, rows: Rows::Listed { taps, starts } })))
    }

    /// The (samples, 3) colours of a (height, width, 3) texture. Differentiable with respect to it.
    pub fn sample(&self, texture: &Tensor) -> Result<Tensor> {
        affine::apply(&self.0, texture)
    }

    /// The (height, width, 3) gradient of the texture, from the (samples, 3) gradient of the colours.
    ///
    /// It equals what `backward` gives through [`Sampling::sample`], without the pass over the
    /// whole texture in which candle adds a gradient to zeros.
    pub fn texture_gradient(&self, colour_gradient: &Tensor) -> Result<Tensor> {
        affine::gradient(&*self.0, colour_gradient)
    }

    /// The texels that are read, as ascending `row * width + column`: T_U of equation 5.
    ///
    /// Filters wider than [`Filter::Nearest`] can reach past the edge of the paint mask.
    pub fn texels(&self) -> Vec<u32> {
        let mut read = vec![0u64; self.0.texture.area().div_ceil(64)];
        for sample in 0..self.0.samples() {
            self.0.for_each_tap(sample, |texel, weight| read[texel / 64] |= u64::from(weight > 0.0) << (texel % 64));
        }
        let mut texels = Vec::new();
        for (index, mut word) in (0..).zip(read) {
            while word != 0 {
                texels.push(index * 64 + word.trailing_zeros());
                word &= word - 1;
            }
        }
        texels
    }
}

impl Weights {
    fn samples(&self) -> usize {
        match &self.rows {
            Rows::Listed { starts, .. } => starts.len() - 1,
            Rows::Footprints(footprints) => footprints.len(),
        }
    }

    /// Calls `visit(texel, weight)` along one sample's row.
    #[inline(always)]
    fn for_each_tap(&self, sample: usize, mut visit: impl FnMut(usize, f32)) {
        match &self.rows {
            Rows::Listed { taps, starts } => taps[starts[sample]..starts[sample + 1]]
                .iter()
                .for_each(|&(texel, weight)| visit(texel as usize, weight)),
            Rows::Footprints(footprints) => footprints[sample].for_each_tap(self.texture, visit),
        }
    }
}

impl AffineMap for Weights {
    const INPUT: &'static str = "the texture";

    fn input_shape(&self) -> Shape {
        (self.texture.height, self.texture.width, 3).into()
    }

    fn output_shape(&self) -> Shape {
        (self.samples(), 3).into()
    }

    fn forward(&self, texture: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let colour = |sample: usize| {
            let mut sum = Rgb::zeros();
            self.for_each_tap(sample, |texel, weight| sum += Rgb::from(texture[texel]) * weight);
            sum.into()
        };
        (0..self.samples()).map(colour).collect()
    }

    fn transpose(&self, colours: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let mut texture = vec![[0.0; 3]; self.texture.area()];
        for (sample, &colour) in colours.iter().enumerate() {
            self.for_each_tap(sample, |texel, weight| {
                let sum = &mut texture[texel];
                *sum = (Rgb::from(*sum) + Rgb::from(colour) * weight).into();
            });
        }
        texture
    }
}
