//! A flat pattern, such as Voronoi cells, repeated over a car.

use std::ops::RangeInclusive;
use std::sync::Arc;

use camouflage_render::{Frame, Model, PaintedSample, Picture, Size, Tiling, Uv};
use candle_core::{Tensor, Var};

use crate::Result;
use crate::parts::{Colouring, Pattern};

/// A pattern whose own texture is a tile, laid on the car's sides, ends and top.
pub(crate) struct Wrap {
    pub tile: Box<dyn Pattern>,
    pub model: Arc<Model>,
    /// The size to bake at.
    pub texture: Size,
}

impl Wrap {
    /// The side of the tile on the car.
    pub const TILE_M: f32 = 2.0;

    fn tiling(&self, face: usize, weights: [f32; 3]) -> (Tiling, Uv) {
        let (position, normal) = self.model.mesh().surface_point(face, weights);
        let tiling = Tiling::triplanar(normal, Self::TILE_M, Uv::zeros());
        (tiling, tiling.uv(position))
    }

    fn baked(&self, tile: &Tensor) -> Result<Tensor> {
        let tile = Picture::from_tensor(tile)?;
        let colour = |face, weights| tile.cells()[tile.size().nearest(self.tiling(face, weights).1)].into();
        Ok(self.model.bake_surface(self.texture, colour)?)
    }
}

impl Pattern for Wrap {
    fn parameters(&self) -> &Var {
        self.tile.parameters()
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        self.tile.bounds()
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let mesh = self.model.mesh();
        let in_tile =
            |sample: &PaintedSample| self.tiling(sample.face as usize, sample.barycentrics).0.map(mesh, sample);
        self.tile.colour(&Frame::new(frame.backdrop().clone(), frame.samples().iter().map(in_tile).collect())?)
    }

    fn bake(&self) -> Result<Tensor> {
        self.baked(&self.tile.bake()?)
    }

    fn control(&self) -> Result<Tensor> {
        self.baked(&self.tile.control()?)
    }

    fn diagram(&self) -> Result<Option<camouflage_voronoi::Pattern>> {
        self.tile.diagram()
    }
}
