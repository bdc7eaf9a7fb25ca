//! The pattern of the Voronoi paper: seeds that move, each with a colour from a fixed palette.

use std::ops::RangeInclusive;

use camouflage_render::{Filter, Frame, Sampling, Size};
use camouflage_voronoi::{Pattern as Diagram, Softmin};
use candle_core::{DType, Device, Tensor, Var};
use candle_nn::encoding::one_hot;
use candle_nn::ops::softmax;

use crate::Result;
use crate::parts::{Colouring, Pattern};

/// How far a cell prefers its first colour to the others, at the start. One step can overturn that.
const FIRST_LEAD: f64 = 0.1;
/// The scale of the preferences in the softmax that stands in for the choice in the backward pass.
const SHARPNESS: f64 = 3.0;

/// A Voronoi diagram, drawn into a texture by equations 1 and 2.
pub struct VoronoiCells {
    start: Diagram,
    softmin: Softmin,
    parameters: Var,
    recolours: bool,
    /// The random seeds of the further controls.
    more_seeds: Vec<u64>,
}

impl VoronoiCells {
    /// As in the paper, the (seeds, 2) parameters are the seeds, and each keeps its colour.
    pub fn moving(start: Diagram, texture: Size) -> Result<Self> {
        let parameters = seeds(&start)?;
        Self::new(start, texture, &parameters, false)
    }

    /// Each cell also chooses its colour from the palette.
    ///
    /// The (seeds, 2 + colours) parameters lie between -1 and 1. Two give the seed's distance from its start, in
    /// mean spacings of the seeds. The rest are its preferences, of which the highest wins outright. So every view
    /// shows only the palette's colours, and the gradient passes straight through the choice to their softmax.
    pub fn recolouring(start: Diagram, texture: Size) -> Result<Self> {
        let preferences = (choices(&start)? * FIRST_LEAD)?;
        let parameters = Tensor::cat(&[seeds(&start)?.zeros_like()?, preferences], 1)?;
        Self::new(start, texture, &parameters, true)
    }

    fn new(start: Diagram, texture: Size, parameters: &Tensor, recolours: bool) -> Result<Self> {
        texture.check("the texture")?;
        let Size { width, height } = texture;
        let softmin = Softmin { width, height, temperature: start.temperature(), edges: start.edges() };
        let parameters = Var::from_tensor(&parameters.contiguous()?)?;
        Ok(Self { start, softmin, parameters, recolours, more_seeds: Vec::new() })
    }

    /// The same cells, with a further control of as many random cells for each of these seeds.
    pub fn with_controls(self, more_seeds: Vec<u64>) -> Self {
        Self { more_seeds, ..self }
    }

    /// The (seeds, 2) places, and the (seeds, colours) choices as rows with a single 1.
    fn cells(&self, parameters: &Tensor) -> candle_core::Result<(Tensor, Tensor)> {
        if !self.recolours {
            return Ok((parameters.clone(), choices(&self.start)?));
        }
        let (count, colours) = (self.start.seeds().len(), self.start.palette().colours().len());
        let places = (seeds(&self.start)? + parameters.narrow(1, 0, 2)? / (count as f64).sqrt())?;
        let preferences = parameters.narrow(1, 2, colours)?.contiguous()?;
        let chosen = one_hot(preferences.detach().argmax(1)?, colours, 1f32, 0f32)?;
        let soft = softmax(&(preferences * SHARPNESS)?, 1)?;
        Ok((places, (chosen + (&soft - soft.detach())?)?))
    }

    fn draw(&self, (places, choices): (Tensor, Tensor)) -> Result<Tensor> {
        let palette = self.start.palette().colours();
        let palette = Tensor::from_slice(palette.as_flattened(), (palette.len(), 3), &Device::Cpu)?;
        let palette = (palette.to_dtype(DType::F32)? / 255.0)?;
        // Not `matmul`, which would wake a thread pool for a few thousand products.
        let colours = choices.unsqueeze(2)?.broadcast_mul(&palette)?.sum(1)?;
        Ok(self.softmin.render(&places, &colours)?)
    }
}

impl Pattern for VoronoiCells {
    fn parameters(&self) -> &Var {
        &self.parameters
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        if self.recolours { -1.0..=1.0 } else { f32::MIN..=f32::MAX }
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let texture = self.draw(self.cells(&self.parameters)?)?;
        Ok(Colouring::new(Sampling::new(frame.samples(), Size::of(&texture)?, Filter::Area)?.sample(&texture)?))
    }

    fn bake(&self) -> Result<Tensor> {
        self.draw(self.cells(&self.parameters.detach())?)
    }

    fn control(&self) -> Result<Tensor> {
        self.draw((seeds(&self.start)?, choices(&self.start)?))
    }

    fn more_controls(&self) -> Result<Vec<Tensor>> {
        let (count, Softmin { temperature, edges, .. }) = (self.start.seeds().len(), self.softmin);
        let control = |&seed| {
            let random = Diagram::random(count, self.start.palette().clone(), temperature, edges, seed)?;
            self.draw((seeds(&random)?, choices(&random)?))
        };
        self.more_seeds.iter().map(control).collect()
    }

    fn diagram(&self) -> Result<Option<Diagram>> {
        let (places, choices) = self.cells(&self.parameters.detach())?;
        let places = places.flatten_all()?.to_vec1()?.as_chunks().0.to_vec();
        let colours = choices.argmax(1)?.to_vec1::<u32>()?.into_iter().map(|colour| colour as usize).collect();
        let Softmin { temperature, edges, .. } = self.softmin;
        Ok(Some(Diagram::new(places, colours, self.start.palette().clone(), temperature, edges)?))
    }
}

fn seeds(diagram: &Diagram) -> candle_core::Result<Tensor> {
    Tensor::from_slice(diagram.seeds().as_flattened(), (diagram.seeds().len(), 2), &Device::Cpu)
}

fn choices(diagram: &Diagram) -> candle_core::Result<Tensor> {
    let colours = Tensor::from_iter(diagram.colours().iter().map(|&colour| colour as u32), &Device::Cpu)?;
    one_hot(colours, diagram.palette().colours().len(), 1f32, 0f32)
}
