//! Warping flat cloth so that it seems to hang on a body whose shape is known only by its outline.

use std::f32::consts::TAU;
use std::ops::Range;

use image::imageops::fast_blur;
use image::{ImageBuffer, Luma};
use nalgebra::{Matrix2, Vector2};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::swatch::Swatch;
use crate::imaging::{Grid, PixelRect, Size};

/// The warp is worked out at nodes this far apart, and is bilinear between them.
const SPACING_M: f32 = 0.012;
/// Cloth turns away from the camera over about this distance from the outline.
const TURN_M: f32 = 0.04;
/// At this strength, the pattern at a straight outline is squeezed to about half its width.
const ROUNDING: f32 = 2.2;
const WAVES: usize = 6;
const WAVELENGTHS_M: Range<f32> = 0.15..0.7;
/// The most that one wave stretches or shears the cloth.
const WAVE_SLOPE: f32 = 0.08;
/// The most that the warp takes from any step on the cloth. At 1 it would fold over.
const MOST_SHRINKING: f32 = 0.6;

/// A smooth, random warp of the cloth, which also curves away towards the body's outline.
///
/// It never folds over, and the clothes show as much of the pattern in all as they do when flat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drape<'a> {
    /// The share of each pixel that shows the person.
    pub body: &'a Grid<f32>,
    /// The pixels that a metre spans on the person.
    pub metre_px: f32,
    /// Chooses the warp.
    pub seed: u64,
}

impl Drape<'_> {
    /// Moves swatches that lie flat, with the picture's pixels as the cloth's unit.
    pub(super) fn warp(&self, swatches: &mut [Swatch]) {
        let pixels = swatches.iter().map(|swatch| (swatch.centre.x as usize, swatch.centre.y as usize));
        let Some(clothes) = PixelRect::around(pixels) else { return };
        let field = self.field(clothes);
        let shifts: Vec<_> = swatches.iter().map(|swatch| field.at(swatch.centre)).collect();

        let shrinking = shifts.iter().map(|(_, slope)| shrinking(slope)).fold(MOST_SHRINKING, f32::max);
        let strength = MOST_SHRINKING / shrinking;
        let (mut flat_area, mut area) = (0.0, 0.0);
        for (swatch, (shift, slope)) in swatches.iter_mut().zip(shifts) {
            swatch.centre += shift * strength;
            swatch.sides += slope * strength;
            flat_area += f64::from(swatch.share);
            area += f64::from(swatch.share * swatch.sides.determinant());
        }
        let scale = (flat_area / area).sqrt() as f32;
        for swatch in swatches {
            swatch.centre *= scale;
            swatch.sides *= scale;
        }
    }

    fn field(&self, clothes: PixelRect) -> Field {
        let spacing_px = (SPACING_M * self.metre_px).max(1.0);
        let turn = (TURN_M * self.metre_px / spacing_px).max(1.0);
        // The blur reaches no further than this.
        let margin = (3.0 * turn) as usize + 2;
        let origin = Vector2::new(clothes.left as f32, clothes.top as f32).add_scalar(-spacing_px * margin as f32);
        let nodes = |pixels: usize| (pixels as f32 / spacing_px) as usize + 2 * margin;
        let size = Size { width: nodes(clothes.size().width), height: nodes(clothes.size().height) };
        let node = |x: usize, y: usize| origin + Vector2::new(x as f32, y as f32) * spacing_px;

        // The picture's edge is repeated, because it is no outline.
        let Size { width, height } = self.body.size();
        let body = ImageBuffer::from_fn(size.width as u32, size.height as u32, |x, y| {
            let at = node(x as usize, y as usize);
            Luma([self.body[((at.x as usize).min(width - 1), (at.y as usize).min(height - 1))]])
        });
        let inside = fast_blur(&body, turn);
        // Its slope grows ever faster towards the outline, as the way around a cylinder does.
        let rim = Grid::from_fn(size, |x, y| (1.0 - inside[(x as u32, y as u32)][0]).powi(3));

        let rng = &mut ChaCha8Rng::seed_from_u64(self.seed);
        let waves: [_; WAVES] = std::array::from_fn(|_| Wave::draw(self.metre_px, rng));
        let shifts = Grid::from_fn(size, |x, y| {
            let across = rim[((x + 1).min(size.width - 1), y)] - rim[(x.saturating_sub(1), y)];
            let down = rim[(x, (y + 1).min(size.height - 1))] - rim[(x, y.saturating_sub(1))];
            let rounding = Vector2::new(across, down) * (ROUNDING * turn * turn * spacing_px / 2.0);
            waves.iter().fold(rounding, |shift, wave| shift + wave.at(node(x, y)))
        });
        Field { origin, spacing_px, shifts }
    }
}

/// The largest share that a slope takes from a step, in the step's own direction.
fn shrinking(slope: &Matrix2<f32>) -> f32 {
    (Vector2::new(slope.m11 - slope.m22, slope.m12 + slope.m21).norm() - slope.trace()) / 2.0
}

/// Shifts of the cloth at the nodes of a lattice, in pixels.
struct Field {
    origin: Vector2<f32>,
    spacing_px: f32,
    shifts: Grid<Vector2<f32>>,
}

impl Field {
    /// The shift at a point inside the lattice, and its derivative.
    fn at(&self, point: Vector2<f32>) -> (Vector2<f32>, Matrix2<f32>) {
        let at = (point - self.origin) / self.spacing_px;
        let (x, y) = (at.x as usize, at.y as usize);
        let (across, down) = (at.x - x as f32, at.y - y as f32);
        let [a, b, c, d] = [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)].map(|node| self.shifts[node]);
        let (top, bottom) = (a.lerp(&b, across), c.lerp(&d, across));
        let slope = Matrix2::from_columns(&[(b - a).lerp(&(d - c), down), bottom - top]) / self.spacing_px;
        (top.lerp(&bottom, down), slope)
    }
}

/// A shift to and fro, in pixels.
struct Wave {
    radians_per_px: Vector2<f32>,
    phase: f32,
    reach: Vector2<f32>,
}

impl Wave {
    fn draw(metre_px: f32, rng: &mut impl Rng) -> Self {
        let rate = TAU / (rng.random_range(WAVELENGTHS_M) * metre_px).max(1.0);
        let [heading, sway, phase] = [(); 3].map(|()| rng.random_range(0.0..TAU));
        let unit = |angle: f32| Vector2::new(angle.cos(), angle.sin());
        Self { radians_per_px: unit(heading) * rate, phase, reach: unit(sway) * (WAVE_SLOPE / rate) }
    }

    fn at(&self, point: Vector2<f32>) -> Vector2<f32> {
        self.reach * (self.radians_per_px.dot(&point) + self.phase).sin()
    }
}
