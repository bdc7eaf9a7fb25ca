//! The points of a painted surface that an image shows.

use crate::{Error, Point, Result, Rgb, Uv, Vector};

/// The most samples along one side of a pixel.
pub const MAX_SAMPLES_PER_AXIS: usize = 8;

/// One point of the painted surface, as seen through one pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PaintedSample {
    /// The pixel, as `row * width + column`.
    pub pixel: u32,
    /// Where the point lies in the texture: UV(φ) of equation 1.
    pub uv: Uv,
    /// How far `uv` moves to the next sample on the right, and to the next one below.
    pub footprint: [Uv; 2],
    /// The index of the mesh's face.
    pub face: u32,
    /// The perspective-correct weights of the face's corners.
    pub barycentrics: [f32; 3],
    /// Where the point lies in the world.
    pub position: Point,
    /// The unit shading normal, on the camera's side of the surface.
    pub normal: Vector,
    /// The share of each channel of the paint's colour that reaches the camera.
    pub gain: Rgb,
    /// The share of the pixel that this sample stands for: S of equation 3.
    pub coverage: f32,
    /// The colour of the clean, unpainted object at this point.
    pub clean_colour: Rgb,
}

impl PaintedSample {
    #[inline]
    pub(crate) fn weight(&self) -> Rgb {
        self.gain * self.coverage
    }
}

pub(crate) fn check_samples_per_axis(samples_per_axis: usize) -> Result<()> {
    if !(1..=MAX_SAMPLES_PER_AXIS).contains(&samples_per_axis) {
        return Err(Error::Argument(format!(
            "a pixel takes 1 to {MAX_SAMPLES_PER_AXIS} samples along each axis, not {samples_per_axis}"
        )));
    }
    Ok(())
}
