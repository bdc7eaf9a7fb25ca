//! Reading the samples' colours from a texture (equation 2).

use std::sync::Arc;

use candle_core::{Shape, Tensor};
use serde::{Deserialize, Serialize};

use crate::affine::{self, AffineMap};
use crate::{Error, PaintedSample, Result, Rgb, Size, Uv};

/// The most probes along one side of a footprint. It bounds the cost of a surface seen edge-on.
const MAX_PROBES_PER_SIDE: usize = 32;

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
    taps: Vec<Tap>,
    /// Sample `i` reads `taps[starts[i]..starts[i + 1]]`.
    starts: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Tap {
    texel: u32,
    weight: f32,
}

impl Sampling {
    /// Finds the texels that each sample reads from a texture of the given size.
    pub fn new(samples: &[PaintedSample], texture: Size, filter: Filter) -> Result<Self> {
        texture.check("the texture")?;
        let mut weights = Weights {
            texture,
            taps: Vec::with_capacity(samples.len() * if filter == Filter::Nearest { 1 } else { 4 }),
            starts: vec![0],
        };
        for sample in samples {
            match filter {
                Filter::Nearest => weights.push(texture.nearest(sample.uv), 1.0),
                Filter::Bilinear => weights.push_bilinear(sample.uv, 1.0),
                Filter::Area => weights.push_area(sample),
            }
            weights.starts.push(weights.taps.len());
        }
        Ok(Self(Arc::new(weights)))
    }

    /// A sampling of your own: for each sample, the texels that it reads, as `row * width + column`, with their
    /// shares. The texture can be any list of colours, laid out as one row.
    pub fn from_taps<Taps>(samples: impl IntoIterator<Item = Taps>, texture: Size) -> Result<Self>
    where
        Taps: IntoIterator<Item = (usize, f32)>,
    {
        let (mut weights, texels) = (Weights { texture, taps: Vec::new(), starts: vec![0] }, texture.area());
        for taps in samples {
            for (texel, share) in taps {
                if texel >= texels.min(u32::MAX as usize) {
                    return Err(Error::Argument(format!("a sample reads texel {texel}, but there are only {texels}")));
                }
                weights.push(texel, share);
            }
            weights.starts.push(weights.taps.len());
        }
        Ok(Self(Arc::new(weights)))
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
        for tap in &self.0.taps {
            read[tap.texel as usize / 64] |= 1 << (tap.texel % 64);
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
    #[inline]
    fn push(&mut self, texel: usize, weight: f32) {
        if weight > 0.0 {
            self.taps.push(Tap { texel: texel as u32, weight });
        }
    }

    fn push_bilinear(&mut self, uv: Uv, share: f32) {
        for (texel, weight) in self.texture.bilinear(uv) {
            self.push(texel, share * weight);
        }
    }

    /// Covers the footprint's parallelogram with bilinear probes at most a texel apart.
    fn push_area(&mut self, sample: &PaintedSample) {
        let [columns, rows] = sample
            .footprint
            .map(|side| (self.texture.in_texels(side).norm().ceil() as usize).clamp(1, MAX_PROBES_PER_SIDE));
        let offset = |probe: usize, count: usize| (probe as f32 + 0.5) / count as f32 - 0.5;
        let [across, down] = sample.footprint;
        for row in 0..rows {
            for column in 0..columns {
                let uv = sample.uv + across * offset(column, columns) + down * offset(row, rows);
                self.push_bilinear(uv, 1.0 / (columns * rows) as f32);
            }
        }
    }

    fn rows(&self) -> impl Iterator<Item = &[Tap]> {
        self.starts.windows(2).map(|range| &self.taps[range[0]..range[1]])
    }
}

impl AffineMap for Weights {
    const INPUT: &'static str = "the texture";

    fn input_shape(&self) -> Shape {
        (self.texture.height, self.texture.width, 3).into()
    }

    fn output_shape(&self) -> Shape {
        (self.starts.len() - 1, 3).into()
    }

    fn forward(&self, texture: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let read = |tap: &Tap| Rgb::from(texture[tap.texel as usize]) * tap.weight;
        self.rows().map(|taps| taps.iter().map(read).sum::<Rgb>().into()).collect()
    }

    fn transpose(&self, colours: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let mut texture = vec![[0.0; 3]; self.texture.area()];
        for (taps, &colour) in self.rows().zip(colours) {
            for tap in taps {
                let texel = &mut texture[tap.texel as usize];
                *texel = (Rgb::from(*texel) + Rgb::from(colour) * tap.weight).into();
            }
        }
        texture
    }
}
