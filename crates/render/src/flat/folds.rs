//! Telling the folds and shadows of the clothes in a photo from their own colours.

use image::imageops::fast_blur;
use image::{ImageBuffer, LumaA};

use crate::Rgb;
use crate::imaging::{Grid, Picture, PixelRect, Size};

/// The darkest that a fold makes the pattern.
const DEEPEST_SHADE: f32 = 0.3;
/// Cloth that is this much brighter than its surroundings shows the pattern at full brightness.
const FULL_LIGHT: f32 = 1.1;
/// Folds are few, so cloth whose brightness strays by this share on average is as likely to be printed.
const PRINT_CONTRAST: f32 = 0.28;

/// Each pixel's brightness over that of the clothes around it, so that their own colour cancels.
///
/// With `fade_prints`, it is evened out where it varies as only stripes or a print would.
pub(super) fn shading(picture: &Picture, garments: &Grid<f32>, width_px: f32, fade_prints: bool) -> Grid<f32> {
    let Size { width, height } = picture.size();
    let mut shading = Grid::filled(picture.size(), 1.0);
    let Some(clothes) = garments.rect_around(|&share| share > 0.0) else { return shading };
    let width_px = width_px.min(width.max(height) as f32);
    // The blur reaches no further than this.
    let margin = (4.0 * width_px) as usize + 4;
    let (left, top) = (clothes.left.saturating_sub(margin), clothes.top.saturating_sub(margin));
    let (right, bottom) = ((clothes.right + margin).min(width), (clothes.bottom + margin).min(height));
    let window = PixelRect { left, top, right, bottom };

    // The floor keeps the noise of black cloth from passing for folds.
    let brightness = |at: (usize, usize)| 0.05 + 0.95 * Rgb::from(picture[at]).mean();
    for (x, y, &LumaA([sum, weight])) in sums_around(garments, window, width_px, brightness).enumerate_pixels() {
        let at = (left + x as usize, top + y as usize);
        shading[at] = brightness(at) * weight / (FULL_LIGHT * sum).max(1e-9);
    }
    if fade_prints {
        let contrast = |at: (usize, usize)| (shading[at] * FULL_LIGHT - 1.0).abs().min(1.0);
        for (x, y, &LumaA([sum, weight])) in sums_around(garments, window, width_px, contrast).enumerate_pixels() {
            let at = (left + x as usize, top + y as usize);
            let kept = 1.0 / (1.0 + (sum / (PRINT_CONTRAST * weight).max(1e-9)).powi(4));
            shading[at] = shading[at] * kept + (1.0 - kept) / FULL_LIGHT;
        }
    }
    shading.cells_mut().iter_mut().for_each(|shade| *shade = shade.clamp(DEEPEST_SHADE, 1.0));
    shading
}

/// Around each pixel of the window, the blurred sum of a value over the clothes, and that sum's weight.
fn sums_around(
    garments: &Grid<f32>,
    window: PixelRect,
    width_px: f32,
    value: impl Fn((usize, usize)) -> f32,
) -> ImageBuffer<LumaA<f32>, Vec<f32>> {
    let weighted = ImageBuffer::from_fn(window.size().width as u32, window.size().height as u32, |x, y| {
        let at = (window.left + x as usize, window.top + y as usize);
        LumaA([value(at) * garments[at], garments[at]])
    });
    fast_blur(&weighted, width_px)
}
