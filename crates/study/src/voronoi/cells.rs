//! The pattern of the Voronoi paper: seeds that move, each with a colour from a fixed palette.

use std::ops::RangeInclusive;

use camouflage_render::{Filter, Frame, Sampling, Size};
use camouflage_voronoi::{Pattern as Diagram, Softmin};
use candle_core::{D, DType, Device, Tensor, Var};
use candle_nn::ops::softmax;

use crate::{Colouring, Pattern, Result};

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().map_or(default, |text| text.parse().unwrap())
}

/// A Voronoi diagram whose seeds are optimised, and if asked, which of the palette's colours each cell takes.
pub struct VoronoiCells {
    start: Diagram,
    size: Size,
    parameters: Var,
    recolour: bool,
    views: usize,
}

impl VoronoiCells {
    /// x
    pub fn new(start: Diagram, size: Size, recolour: bool) -> Result<Self> {
        size.check("the texture")?;
        let parameters = match recolour {
            false => seeds(&start)?,
            true => {
                let chosen = one_hot(start.colours(), start.palette().colours().len())?;
                Tensor::cat(&[seeds(&start)?.zeros_like()?, (chosen * knob("LEAD", 0.1))?], 1)?
            }
        };
        Ok(Self { start, size, parameters: Var::from_tensor(&parameters.contiguous()?)?, recolour, views: 0 })
    }

    fn seeds(&self, parameters: &Tensor) -> candle_core::Result<Tensor> {
        match self.recolour {
            false => Ok(parameters.clone()),
            true => {
                let reach = knob("REACH", 1.0) / (self.start.seeds().len() as f64).sqrt();
                seeds(&self.start)? + parameters.narrow(1, 0, 2)? * reach
            }
        }
    }

    fn preferences(&self, parameters: &Tensor) -> candle_core::Result<Tensor> {
        parameters.narrow(1, 2, self.start.palette().colours().len())?.contiguous()
    }

    fn choices(&self) -> candle_core::Result<Vec<usize>> {
        if !self.recolour {
            return Ok(self.start.colours().to_vec());
        }
        let best = self.preferences(&self.parameters.detach())?.argmax(1)?.to_vec1::<u32>()?;
        Ok(best.into_iter().map(|colour| colour as usize).collect())
    }

    fn texture(&self, seeds: &Tensor, shares: &Tensor) -> Result<Tensor> {
        let palette = self.start.palette().colours();
        let palette = Tensor::from_slice(palette.as_flattened(), (palette.len(), 3), &Device::Cpu)?;
        let colours = shares.matmul(&(palette.to_dtype(DType::F32)? / 255.0)?)?;
        let Size { width, height } = self.size;
        let softmin = Softmin { width, height, temperature: self.start.temperature(), edges: self.start.edges() };
        Ok(softmin.render(seeds, &colours)?)
    }

    fn shares(&self, choices: &[usize]) -> candle_core::Result<Tensor> {
        one_hot(choices, self.start.palette().colours().len())
    }
}

impl Pattern for VoronoiCells {
    fn parameters(&self) -> &Var {
        &self.parameters
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        if self.recolour { -1.0..=1.0 } else { f32::MIN..=f32::MAX }
    }

    fn anneal(&mut self, views_done: usize) {
        self.views = views_done;
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let mut shares = self.shares(&self.choices()?)?;
        if self.recolour {
            let preferences = self.preferences(&self.parameters)?;
            let soft = softmax(&(&preferences * knob("BETA", 3.0))?, D::Minus1)?;
            let hardness = ((self.views as f64 + 1e-6) / knob("ANNEAL", 1e-9)).min(1.0);
            let value = (&soft + ((shares - &soft)? * hardness)?)?.detach();
            let through = if knob("LINEAR", 0.0) > 0.0 {
                preferences.broadcast_sub(&preferences.mean_keepdim(1)?)?
            } else {
                soft
            };
            shares = (value + (&through - through.detach())?)?;
        }
        let texture = self.texture(&self.seeds(&self.parameters)?, &shares)?;
        Ok(Colouring::new(Sampling::new(frame.samples(), self.size, Filter::Area)?.sample(&texture)?))
    }

    fn bake(&self) -> Result<Tensor> {
        self.texture(&self.seeds(&self.parameters.detach())?, &self.shares(&self.choices()?)?)
    }

    fn control(&self) -> Result<Tensor> {
        self.texture(&seeds(&self.start)?, &self.shares(self.start.colours())?)
    }

    fn diagram(&self) -> Result<Option<Diagram>> {
        let seeds = self.seeds(&self.parameters.detach())?.flatten_all()?.to_vec1()?;
        let (palette, temperature, edges) =
            (self.start.palette().clone(), self.start.temperature(), self.start.edges());
        Ok(Some(Diagram::new(seeds.as_chunks().0.to_vec(), self.choices()?, palette, temperature, edges)?))
    }
}

fn seeds(diagram: &Diagram) -> candle_core::Result<Tensor> {
    Tensor::from_slice(diagram.seeds().as_flattened(), (diagram.seeds().len(), 2), &Device::Cpu)
}

fn one_hot(choices: &[usize], colours: usize) -> candle_core::Result<Tensor> {
    let choices = Tensor::from_iter(choices.iter().map(|&colour| colour as u32), &Device::Cpu)?;
    candle_nn::encoding::one_hot(choices, colours, 1f32, 0f32)
}
