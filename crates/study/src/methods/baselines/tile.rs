//! The pattern of DTA and ACTIVE: a small tile that repeats over the car, and lies differently in each view.

use std::ops::RangeInclusive;
use std::sync::Arc;

use camouflage_data::{Pose, View, ViewId};
use camouflage_render::{Filter, Frame, Model, PaintedSample, Picture, Sampling, Size, Tiling, Uv, Vector};
use candle_core::{Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::parts::{Colouring, Pattern};

/// Of a view's random numbers. The scene draws from stream 0.
const JITTER_STREAM: u64 = 0x711e;

/// A tile's size, and how training views lay it on the car. It is always baked triplanar, without jitter.
#[derive(Clone, Copy)]
pub(super) struct Mapping {
    texels: usize,
    side_m: f32,
    /// Whether it is projected from the camera rather than triplanar.
    from_camera: bool,
    /// The largest shift along each axis, in tiles.
    shift: f32,
    /// The largest change of size, as a share.
    scale: f32,
    /// How far black may rise and white may fall, which changes brightness and contrast.
    fade: f32,
}

/// The originals' jitter is not known. A tile that may lie anywhere hides the car less well, so ours is small.
impl Mapping {
    pub const DTA: Self = Self { texels: 16, side_m: 2.0, from_camera: true, shift: 0.02, scale: 0.02, fade: 0.0 };
    pub const ACTIVE: Self = Self { texels: 64, side_m: 2.0, from_camera: false, shift: 0.02, scale: 0.02, fade: 0.1 };
}

/// A tile whose texels, (side, side, 3), are the parameters. They start random.
pub(super) struct Tile {
    model: Arc<Model>,
    mapping: Mapping,
    texels: Var,
    start: Tensor,
    texture: Size,
}

impl Tile {
    /// `texture` is the size to bake at.
    pub fn new(model: Arc<Model>, mapping: Mapping, texture: Size, seed: u64) -> Result<Self> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let start = Picture::from_fn(Size::square(mapping.texels), |_, _| rng.random()).into_tensor()?;
        Ok(Self { model, mapping, texels: Var::from_tensor(&start)?, start, texture })
    }

    /// The samples' colours, where `tiling` gives the tile's place from a sample's normal.
    fn read(&self, tile: &Tensor, frame: &Frame, tiling: impl Fn(Vector) -> Tiling) -> Result<Colouring> {
        let mesh = self.model.mesh();
        let map = |sample: &PaintedSample| {
            // The sample's own normal is shared within a pixel, so it differs from the one that is baked.
            tiling(mesh.surface_point(sample.face as usize, sample.barycentrics).1).map(mesh, sample)
        };
        let samples: Vec<_> = frame.samples().iter().map(map).collect();
        Ok(Colouring::new(Sampling::new(&samples, Size::of(tile)?, Filter::Nearest)?.sample(tile)?))
    }

    fn at_rest(&self, normal: Vector) -> Tiling {
        Tiling::triplanar(normal, self.mapping.side_m, Uv::zeros())
    }

    fn baked(&self, tile: &Tensor) -> Result<Tensor> {
        let (model, tile) = (&self.model, Picture::from_tensor(tile)?);
        Ok(model.bake_surface(self.texture, |face, weights| {
            let (position, normal) = model.mesh().surface_point(face, weights);
            tile.cells()[tile.size().nearest(self.at_rest(normal).uv(position))].into()
        })?)
    }
}

impl Pattern for Tile {
    fn parameters(&self) -> &Var {
        &self.texels
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        0.0..=1.0
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        self.read(&self.texels, frame, |normal| self.at_rest(normal))
    }

    fn colour_view(&self, view: &View, id: ViewId) -> Result<Colouring> {
        let (Mapping { side_m, from_camera, shift, scale, fade, .. }, mut rng) = (self.mapping, id.rng());
        rng.set_stream(JITTER_STREAM);
        let shift = Uv::from_fn(|_, _| rng.random_range(-shift..=shift));
        let side_m = side_m * (1.0 + rng.random_range(-scale..=scale));
        let [black, white] = [0.0, 1.0 - fade].map(|least| f64::from(least + rng.random_range(0.0..=fade)));
        let tile = self.texels.affine(white - black, black)?;
        match view.pose.filter(|_| from_camera).map(Pose::offset) {
            Some(towards_eye) => {
                // The baked tile is mirrored on the far sides, so from there it is projected mirrored too.
                let tiling = Tiling::facing(towards_eye * towards_eye[towards_eye.iamax()].signum(), side_m, shift);
                self.read(&tile, &view.frame, |_| tiling)
            }
            None => self.read(&tile, &view.frame, |normal| Tiling::triplanar(normal, side_m, shift)),
        }
    }

    fn bake(&self) -> Result<Tensor> {
        self.baked(&self.texels.detach())
    }

    /// The start in saturated colours, which are harder to beat.
    fn control(&self) -> Result<Tensor> {
        self.baked(&self.start.round()?)
    }
}
