//! The pattern of DAS, FCA and RAUCA: a cube of colours for each face, indexed by the weights of its corners.

use std::ops::RangeInclusive;
use std::sync::Arc;

use camouflage_render::{Frame, Model, Rgb, Sampling, Size, cube_taps};
use candle_core::{Device, Tensor, Var};
use candle_nn::ops::sigmoid;

use crate::Result;
use crate::parts::{Colouring, Pattern};

/// The side of the originals' cubes.
const FULL_SIDE: usize = 6;

/// Where each face's cube lies in one list of cells.
pub(super) struct Cubes {
    /// For each face of the mesh that has a cube.
    faces: Vec<Option<Cube>>,
    /// By a cube's side.
    lattices: Vec<Lattice>,
    cell_count: usize,
}

#[derive(Clone, Copy)]
struct Cube {
    side: usize,
    first_cell: usize,
}

/// The cells of a cube that can be read. Weights sum to 1, so those lie near one plane: 98 of the 216.
struct Lattice {
    /// Each one's point on the face.
    weights: Vec<[f32; 3]>,
    /// For each of all the cube's cells, its place among them.
    places: Vec<Option<usize>>,
}

impl Lattice {
    fn new(side: usize) -> Self {
        let mut weights = Vec::new();
        let place = |cell: usize| {
            let steps = [cell / side / side, cell / side % side, cell % side];
            let sum: usize = steps.iter().sum();
            (sum.abs_diff(side - 1) <= 2).then(|| {
                weights.push(steps.map(|step| if sum == 0 { 1.0 / 3.0 } else { step as f32 / sum as f32 }));
                weights.len() - 1
            })
        };
        let places = (0..side.pow(3)).map(place).collect();
        Self { weights, places }
    }
}

impl Cubes {
    /// A cube for each of `faces`. A small face gets a smaller one, with a cell to each texel of `texture` at least.
    pub fn new(model: &Model, faces: &[usize], texture: Size) -> Self {
        let (mesh, lattices) = (model.mesh(), Vec::from_iter((0..=FULL_SIDE).map(Lattice::new)));
        let mut cubes = Self { faces: vec![None; mesh.faces.len()], lattices, cell_count: 0 };
        for &face in faces {
            let [a, b, c] = mesh.faces[face].pick(&mesh.vertices).map(|vertex| vertex.uv);
            let longest = (a - b).norm().max((b - c).norm()).max((c - a).norm());
            let texels = longest * texture.width.max(texture.height) as f32;
            let side = (texels.ceil() as usize).clamp(1, FULL_SIDE - 1) + 1;
            cubes.faces[face] = Some(Cube { side, first_cell: cubes.cell_count });
            cubes.cell_count += cubes.lattices[side].weights.len();
        }
        cubes
    }

    pub fn cell_count(&self) -> usize {
        self.cell_count
    }

    /// For each cell in turn, `value(its face, the weights of that face's corners)`.
    pub fn map<T: Clone + Default>(&self, value: impl Fn(usize, [f32; 3]) -> T) -> Vec<T> {
        let mut values = vec![T::default(); self.cell_count];
        for (face, cube) in self.faces.iter().enumerate() {
            let Some(Cube { side, first_cell }) = *cube else { continue };
            for (cell, &weights) in values[first_cell..].iter_mut().zip(&self.lattices[side].weights) {
                *cell = value(face, weights);
            }
        }
        values
    }

    /// The cells that a point reads, with their shares, or `None` if its face has no cube.
    fn taps(&self, face: usize, weights: [f32; 3]) -> Option<impl Iterator<Item = (usize, f32)>> {
        let Cube { side, first_cell } = self.faces[face]?;
        let places = &self.lattices[side].places;
        Some(
            cube_taps(side, weights)
                .into_iter()
                .filter_map(move |(cell, share)| Some((first_cell + places[cell]?, share))),
        )
    }
}

/// Cubes whose colours are `(tanh p + 1) / 2`. A face without a cube keeps its clean colour.
pub(super) struct ColourCubes {
    model: Arc<Model>,
    cubes: Cubes,
    /// p, (1, cells, 3).
    parameters: Var,
    start: Tensor,
    /// By default, the start.
    control: Option<Tensor>,
    texture: Size,
}

impl ColourCubes {
    /// `start` has a colour for each cell, strictly between 0 and 1. `texture` is the size to bake at.
    pub fn new(model: Arc<Model>, cubes: Cubes, start: &[Rgb], texture: Size) -> Result<Self> {
        let start = row(start.iter().map(|colour| colour.map(|channel| (2.0 * channel - 1.0).atanh())))?;
        Ok(Self { model, cubes, parameters: Var::from_tensor(&start)?, start, control: None, texture })
    }

    pub fn with_control(self, control: Tensor) -> Self {
        Self { control: Some(control), ..self }
    }

    fn baked(&self, parameters: &Tensor) -> Result<Tensor> {
        let (model, cells) = (&self.model, squash(parameters)?.flatten_all()?.to_vec1::<f32>()?);
        let read = |(cell, share): (usize, f32)| Rgb::from_column_slice(&cells[3 * cell..][..3]) * share;
        Ok(model.bake_surface(self.texture, |face, weights| match self.cubes.taps(face, weights) {
            Some(taps) => taps.map(read).sum(),
            None => model.own_colour(face, weights.into()),
        })?)
    }
}

impl Pattern for ColourCubes {
    fn parameters(&self) -> &Var {
        &self.parameters
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        f32::MIN..=f32::MAX
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let taps = frame.samples().iter().map(|sample| self.cubes.taps(sample.face as usize, sample.barycentrics));
        let cells = Size { width: self.cubes.cell_count, height: 1 };
        let sampling = Sampling::from_taps(taps.map(|taps| taps.into_iter().flatten()), cells)?;
        let clean = row(frame.samples().iter().map(|sample| match self.cubes.faces[sample.face as usize] {
            Some(_) => Rgb::zeros(),
            None => sample.clean_colour,
        }))?;
        Ok(Colouring::new((sampling.sample(&squash(&self.parameters)?)? + clean.squeeze(0)?)?))
    }

    fn bake(&self) -> Result<Tensor> {
        self.baked(&self.parameters.detach())
    }

    fn control(&self) -> Result<Tensor> {
        self.control.clone().map_or_else(|| self.baked(&self.start), Ok)
    }
}

/// `(tanh p + 1) / 2`, in a form that is quicker to compute.
pub(super) fn squash(parameters: &Tensor) -> candle_core::Result<Tensor> {
    sigmoid(&(parameters * 2.0)?)
}

/// Colours as a (1, count, 3) tensor.
pub(super) fn row(colours: impl Iterator<Item = Rgb>) -> candle_core::Result<Tensor> {
    let colours: Vec<[f32; 3]> = colours.map(Into::into).collect();
    let count = colours.len();
    Tensor::from_vec(colours.into_flattened(), (1, count, 3), &Device::Cpu)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_cells_that_are_left_out_are_never_read() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        assert_eq!(Lattice::new(FULL_SIDE).weights.len(), 98);
        for side in 2..=FULL_SIDE {
            let places = Lattice::new(side).places;
            let inside = (0..2000).map(|_| Rgb::from(rng.random::<[f32; 3]>()));
            for point in inside.chain([Rgb::x(), Rgb::z(), Rgb::new(0.2, 0.8, 0.0)]) {
                let taps = cube_taps(side, (point / point.sum()).into());
                let kept: f32 = taps.iter().filter(|(cell, _)| places[*cell].is_some()).map(|tap| tap.1).sum();
                assert!((kept - 1.0).abs() < 1e-5, "{side} {point}");
            }
        }
    }
}
