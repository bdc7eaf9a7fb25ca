//! Tiled cloth in a picture, one pixel at a time.

use nalgebra::{Matrix2, Vector2};

use super::frame::Frame;
use crate::imaging::Picture;
use crate::texture::PaintedSample;
use crate::texture::sample::check_samples_per_axis;
use crate::{Error, Result, Rgb, Uv};

/// A piece of cloth that one pixel shows. A pixel may show several. Lengths on the cloth may have any one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Swatch {
    /// The pixel, as `row * width + column`.
    pub pixel: u32,
    /// The share of the pixel that it covers.
    pub share: f32,
    /// Where its centre lies on the cloth.
    pub centre: Vector2<f32>,
    /// As columns, the steps on the cloth from its left to its right, and from its top to its bottom.
    pub sides: Matrix2<f32>,
    /// The share of each channel of a pattern's colour that reaches the camera. Each is above 0.
    pub gain: Rgb,
    /// The colour that it has in the picture.
    pub colour: Rgb,
}

impl Frame {
    /// The picture with a tiled texture on its swatches. Its clean image is the picture.
    ///
    /// `tile` is a tile's side on the cloth, and `offset` the place in the texture of the cloth's origin. Each swatch
    /// gets `samples_per_axis` squared samples.
    pub fn with_swatches(
        mut picture: Picture,
        swatches: &[Swatch],
        tile: f32,
        offset: Uv,
        samples_per_axis: usize,
    ) -> Result<Self> {
        check_samples_per_axis(samples_per_axis)?;
        if !(tile.is_normal() && tile > 0.0) {
            return Err(Error::Argument(format!("a tile's side must be above 0, not {tile}")));
        }
        let (per_axis, per_swatch) = (samples_per_axis as f32, samples_per_axis * samples_per_axis);
        let step = 1.0 / (per_axis * tile);
        let cell = |index: usize| Vector2::new(index % samples_per_axis, index / samples_per_axis).cast::<f32>();
        let cells: Vec<_> = (0..per_swatch).map(|index| cell(index).add_scalar(0.5 - per_axis / 2.0)).collect();

        let mut samples = Vec::with_capacity(swatches.len() * per_swatch);
        for swatch @ &Swatch { pixel, share, centre, sides, gain, colour } in swatches {
            let Some(shown) = picture.cells_mut().get_mut(pixel as usize).filter(|_| gain.min() > 0.0) else {
                let needs = "a swatch needs a pixel inside the picture and a gain above 0";
                return Err(Error::Argument(format!("{needs}, but is {swatch:?}")));
            };
            // In this order, a pixel that has the swatch's colour keeps exactly the rest of its share.
            *shown = (Rgb::from(*shown) - colour + colour * (1.0 - share)).into();
            let shared = PaintedSample {
                pixel,
                footprint: [sides.column(0) * step, sides.column(1) * step],
                gain,
                coverage: share / per_swatch as f32,
                clean_colour: colour.component_div(&gain),
                ..PaintedSample::default()
            };
            let uvs = cells.iter().map(|cell| offset + (centre * per_axis + sides * cell) * step);
            samples.extend(uvs.map(|uv| PaintedSample { uv, ..shared }));
        }
        Self::new(picture, samples)
    }
}
