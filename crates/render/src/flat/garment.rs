//! Replacing the clothes in a picture by a tiled texture: experiment 2 of the Voronoi paper.

use image::imageops::fast_blur;
use image::{ImageBuffer, LumaA};

use super::frame::Frame;
use crate::imaging::{Grid, Picture};
use crate::texture::PaintedSample;
use crate::texture::sample::check_samples_per_axis;
use crate::{Error, Result, Rgb, Uv};

/// The darkest that a fold makes the pattern.
const DEEPEST_SHADE: f32 = 0.3;
/// Cloth that is this much brighter than its surroundings shows the pattern at full brightness.
const FULL_LIGHT: f32 = 1.1;

/// How a repeating texture lies on the clothes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cloth {
    /// The side of one tile, in pixels.
    pub tile_px: f32,
    /// The place in the texture of the picture's top-left corner.
    pub offset: Uv,
    /// Keeps the folds and shadows of the clothes that are up to about this many pixels wide.
    pub shading_px: Option<f32>,
}

impl Frame {
    /// The picture with a tiled texture in place of its clothes. Its clean image is the picture.
    ///
    /// `garments` is the share of each pixel that shows clothes, and each such pixel gets
    /// `samples_per_axis` squared samples.
    pub fn with_cloth(picture: &Picture, garments: &Grid<f32>, cloth: Cloth, samples_per_axis: usize) -> Result<Self> {
        check_samples_per_axis(samples_per_axis)?;
        garments.check_fits(picture, "the garment mask")?;
        let lengths = [Some(cloth.tile_px), cloth.shading_px];
        if !lengths.into_iter().flatten().all(|length| length.is_normal() && length > 0.0) {
            return Err(Error::Argument(format!("a cloth's lengths must be above 0, but it is {cloth:?}")));
        }
        let shading = cloth.shading_px.map(|width| shading(picture, garments, width));
        let (width, per_pixel) = (picture.size().width, samples_per_axis * samples_per_axis);
        let step = 1.0 / (samples_per_axis as f32 * cloth.tile_px);

        let clothed = || garments.cells().iter().enumerate().filter(|&(_, &share)| share > 0.0);
        let (mut backdrop, mut samples) = (picture.clone(), Vec::with_capacity(clothed().count() * per_pixel));
        for (pixel, &share) in clothed() {
            let (colour, share) = (Rgb::from(picture.cells()[pixel]), share.min(1.0));
            let gain = shading.as_ref().map_or(1.0, |shading| shading.cells()[pixel]);
            backdrop.cells_mut()[pixel] = (colour * (1.0 - share)).into();
            samples.extend((0..per_pixel).map(|sample| {
                let x = pixel % width * samples_per_axis + sample % samples_per_axis;
                let y = pixel / width * samples_per_axis + sample / samples_per_axis;
                PaintedSample {
                    pixel: pixel as u32,
                    uv: cloth.offset + Uv::new(x as f32 + 0.5, y as f32 + 0.5) * step,
                    footprint: [Uv::x() * step, Uv::y() * step],
                    gain: Rgb::repeat(gain),
                    coverage: share / per_pixel as f32,
                    clean_colour: colour / gain,
                    ..PaintedSample::default()
                }
            }));
        }
        Self::new(backdrop, samples)
    }
}

/// Each pixel's brightness over that of the clothes around it, so that their own colour cancels.
fn shading(picture: &Picture, garments: &Grid<f32>, width_px: f32) -> Grid<f32> {
    // The floor keeps the noise of black cloth from passing for folds.
    let brightness = |at: (usize, usize)| 0.05 + 0.95 * Rgb::from(picture[at]).mean();
    let size = picture.size();
    let mut shading = Grid::filled(size, 1.0);
    let Some(clothes) = garments.rect_around(|&share| share > 0.0) else { return shading };
    let width_px = width_px.min(size.width.max(size.height) as f32);
    // The blur reaches no further than this.
    let margin = (4.0 * width_px) as usize + 4;
    let (left, top) = (clothes.left.saturating_sub(margin), clothes.top.saturating_sub(margin));
    let (right, bottom) = ((clothes.right + margin).min(size.width), (clothes.bottom + margin).min(size.height));
    let weighted = ImageBuffer::from_fn((right - left) as u32, (bottom - top) as u32, |x, y| {
        let at = (left + x as usize, top + y as usize);
        LumaA([brightness(at) * garments[at], garments[at]])
    });
    for (x, y, &LumaA([sum, weight])) in fast_blur(&weighted, width_px).enumerate_pixels() {
        let at = (left + x as usize, top + y as usize);
        shading[at] = (brightness(at) * weight / (FULL_LIGHT * sum).max(1e-9)).clamp(DEEPEST_SHADE, 1.0);
    }
    shading
}
