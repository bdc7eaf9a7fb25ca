//! Replacing the clothes in a picture by a tiled texture: experiment 2 of the Voronoi paper.

use nalgebra::{Matrix2, Vector2};

use super::drape::Drape;
use super::folds::shading;
use super::frame::Frame;
use super::swatch::Swatch;
use crate::imaging::{Grid, Picture};
use crate::{Error, Result, Rgb, Uv};

/// How a repeating texture lies on the clothes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cloth<'a> {
    /// The side of one tile, in pixels.
    pub tile_px: f32,
    /// The place in the texture of the picture's top-left corner.
    pub offset: Uv,
    /// Keeps the folds and shadows of the clothes that are up to about this many pixels wide.
    pub shading_px: Option<f32>,
    /// Warps the texture around the body, and keeps the clothes' own print out of the shading. Without it, the
    /// texture lies flat.
    pub drape: Option<Drape<'a>>,
}

impl Frame {
    /// The picture with a tiled texture in place of its clothes. Its clean image is the picture.
    ///
    /// `garments` is the share of each pixel that shows clothes, and each such pixel gets
    /// `samples_per_axis` squared samples.
    pub fn with_cloth(picture: &Picture, garments: &Grid<f32>, cloth: Cloth, samples_per_axis: usize) -> Result<Self> {
        let Cloth { tile_px, offset, shading_px, drape } = cloth;
        garments.check_fits(picture, "the garment mask")?;
        drape.map_or(Ok(()), |drape| drape.body.check_fits(picture, "the body's mask"))?;
        let mut lengths = [Some(tile_px), shading_px, drape.map(|drape| drape.metre_px)].into_iter().flatten();
        if let Some(length) = lengths.find(|&length| !(length.is_normal() && length > 0.0)) {
            return Err(Error::Argument(format!("a cloth's lengths must be above 0, but one is {length}")));
        }
        let shading = shading_px.map(|width| shading(picture, garments, width, drape.is_some()));
        let width = picture.size().width;
        let clothed = garments.cells().iter().enumerate().filter(|&(_, &share)| share > 0.0);
        let flat = clothed.map(|(pixel, &share)| Swatch {
            pixel: pixel as u32,
            share: share.min(1.0),
            centre: Vector2::new((pixel % width) as f32 + 0.5, (pixel / width) as f32 + 0.5),
            sides: Matrix2::identity(),
            gain: Rgb::repeat(shading.as_ref().map_or(1.0, |shading| shading.cells()[pixel])),
            colour: picture.cells()[pixel].into(),
        });
        let mut swatches: Vec<_> = flat.collect();
        if let Some(drape) = drape {
            drape.warp(&mut swatches);
        }
        Self::with_swatches(picture.clone(), &swatches, tile_px, offset, samples_per_axis)
    }
}
