//! The road with its markings, kerbs, pavements and verges.

use camouflage_render::lanes::{self, Lanes, Triples, count_from, saturate};
use camouflage_render::{Camera, Lighting, Point, Rgb, Vector};
use nalgebra::{Vector2, Vector6};
use rand::Rng;

use super::patterns::{NOISE_SIDE, Noise, NoiseLine, stripes};
use super::{haze, vary};

/// The cross-section reaches this far to each side of the car. Its last strips go on for ever.
const HALF_WIDTH_M: f32 = 20.0;
const STRIPS_PER_METRE: f32 = 200.0;
const STRIPS: usize = (2.0 * HALF_WIDTH_M * STRIPS_PER_METRE) as usize;
/// Cells of noise in a metre, along the road and across it.
const GRAIN: Vector2<f32> = Vector2::new(55.0, 55.0);
/// The same for stains, which traffic draws out along the road.
const STAINS: Vector2<f32> = Vector2::new(1.7, 8.6);

const ASPHALT: [[f32; 3]; 4] = [[0.33, 0.33, 0.35], [0.42, 0.42, 0.43], [0.5, 0.49, 0.48], [0.58, 0.57, 0.54]];
const PAVING: [[f32; 3]; 3] = [[0.66, 0.65, 0.62], [0.68, 0.62, 0.54], [0.58, 0.47, 0.42]];
const VERGES: [[f32; 3]; 4] = [[0.33, 0.45, 0.19], [0.26, 0.38, 0.17], [0.45, 0.48, 0.24], [0.55, 0.49, 0.33]];
const WHITE: [f32; 3] = [0.88, 0.88, 0.86];
const YELLOW: [f32; 3] = [0.85, 0.7, 0.25];

/// What covers a strip of ground: its lit colour, then the strength of its noise, of a dashed line
/// and of paving joints. All six can be averaged.
type Cover = Vector6<f32>;

/// One side of the road.
pub struct Side {
    /// 1 on the car's right, towards +z, and -1 on its left.
    pub sign: f32,
    /// How far the kerb is from the car's centre line.
    pub kerb_m: f32,
    /// The width of the pavement beyond it; 0 in the country.
    pub pavement_m: f32,
}

pub struct Ground {
    pub sides: [Side; 2],
    /// The running sum of the cover from left to right, which gives the mean over any width at once.
    sums: Vec<Cover>,
    dash_colour: Rgb,
    dash_period_m: f32,
    /// Moves the patterns, so that no two streets are alike.
    offset: [f32; 2],
}

impl Ground {
    pub fn draw(lighting: &Lighting, rng: &mut impl Rng) -> Self {
        let gain = lighting.gain(Vector::y(), 1.0, 1.0);
        let cover = |colour: Rgb, noise: f32| {
            let lit = colour.component_mul(&gain);
            Cover::new(lit.x, lit.y, lit.z, noise, 0.0, 0.0)
        };
        let asphalt = cover(vary(&ASPHALT, rng), rng.random_range(0.18..0.34));

        let lane_m = rng.random_range(3.1..3.8f32);
        let in_lane_m = rng.random_range(-0.4..0.4);
        let wear = rng.random_range(0.03..0.12);
        let worn = |strip: usize| {
            // Tyres polish two tracks in each lane, and oil drips between them.
            let tracks = 2.0 * (strip as f32 / STRIPS_PER_METRE - HALF_WIDTH_M - in_lane_m) / lane_m;
            let shade = 1.0 + wear * (1.0 - 8.0 * ((tracks - tracks as i32 as f32).abs() - 0.5).powi(2));
            asphalt.component_mul(&Cover::new(shade, shade, shade, 1.0, 1.0, 1.0))
        };
        let mut strips: Vec<_> = (0..STRIPS).map(worn).collect();

        let in_town = rng.random_bool(0.7);
        let sides = [-1.0, 1.0].map(|sign: f32| {
            let mut lay = |from_m: f32, width_m: f32, cover: Cover| {
                let [a, b] = [from_m, from_m + width_m]
                    .map(|distance| strip_at((sign * distance).into()).to_array()[0] as usize);
                strips[a.min(b)..a.max(b)].fill(cover);
            };
            let mut edge_m = lane_m / 2.0 + sign * in_lane_m;
            for _ in 0..rng.random_range(if sign < 0.0 { 1..=3 } else { 0..=1 }) {
                lay(edge_m - 0.06, 0.12, asphalt + Cover::ith(4, 1.0));
                edge_m += lane_m;
            }
            if rng.random_bool(0.7) {
                lay(edge_m - 0.06, 0.12, cover(vary(&[WHITE, WHITE, YELLOW], rng), 0.2));
            }
            let kerb_m = edge_m + rng.random_range(0.2..1.0);
            let pavement_m = if in_town { rng.random_range(1.8..4.0) } else { 0.0 };
            lay(kerb_m, 2.0 * HALF_WIDTH_M, cover(vary(&VERGES, rng), 0.4));
            if in_town {
                lay(kerb_m, pavement_m, cover(vary(&PAVING, rng), 0.12) + Cover::ith(5, 1.0));
                lay(kerb_m - 0.08, 0.08, cover(Rgb::repeat(0.25), 0.3));
                lay(kerb_m, 0.18, cover(Rgb::repeat(0.74), 0.15));
            }
            Side { sign, kerb_m, pavement_m }
        });

        let mut sums = Vec::with_capacity(STRIPS + 1);
        sums.push(Cover::zeros());
        for (index, strip) in strips.iter().enumerate() {
            sums.push(sums[index] + strip);
        }
        Self {
            sides,
            sums,
            dash_colour: vary(&[WHITE], rng).component_mul(&gain),
            dash_period_m: rng.random_range(4.0..9.0),
            offset: [(); 2].map(|()| rng.random_range(0.0..NOISE_SIDE as f32)),
        }
    }

    /// A row of pixels, if it lies below the horizon.
    pub fn row(&self, camera: &Camera, y: usize, lighting: &Lighting) -> Option<Row<'_>> {
        let (start, step) = camera.ground_row(y as f32 + 0.5)?;
        let (next_start, next_step) = camera.ground_row(y as f32 + 1.5)?;
        let (down, down_step) = (next_start - start, next_step - step);
        let middle = camera.size().width as f32 / 2.0;
        let footprint_m = (step.norm() * (down + down_step * middle).norm()).sqrt();
        let haze = haze((start + step * middle - camera.eye()).norm());
        let noise = |scale: Vector2<f32>| {
            let first = (start.coords.xz() + Vector2::from(self.offset)).component_mul(&scale);
            Noise::filtered(footprint_m * scale.mean()).line(first, step.xz().component_mul(&scale))
        };
        Some(Row {
            ground: self,
            start,
            step,
            down,
            down_step,
            grain: noise(GRAIN),
            stains: noise(STAINS),
            clarity: 1.0 - haze,
            air: lighting.horizon * haze,
        })
    }

    /// The mean cover of bands of the cross-section: the colours, then the three strengths.
    #[inline(always)]
    fn cover(&self, z: Lanes, width_m: Lanes) -> (Triples, Triples) {
        let first = strip_at(z - width_m * 0.5).fast_min(Lanes::splat((STRIPS - 1) as f32));
        let end = strip_at(z + width_m * 0.5).fast_max(first + 1.0);
        let (firsts, ends) = (first.fast_trunc_int().to_array(), end.fast_trunc_int().to_array());
        let sums = |lane: usize, from: usize| {
            let (before, after) = (&self.sums[firsts[lane] as u32 as usize], &self.sums[ends[lane] as u32 as usize]);
            let part = |at: usize| after[from + at] - before[from + at];
            [part(0), part(1), part(2), part(3)]
        };
        let [red, green, blue, roughness] = lanes::gather(|lane| sums(lane, 0));
        let [_, _, dashed, paved] = lanes::gather(|lane| sums(lane, 2));
        let share = 1.0 / (end - first);
        (Triples { x: red, y: green, z: blue } * share, Triples { x: roughness, y: dashed, z: paved } * share)
    }
}

/// The number of the strip at each place, from 0 to [`STRIPS`].
#[inline(always)]
fn strip_at(z: Lanes) -> Lanes {
    let strip = ((z + HALF_WIDTH_M) * STRIPS_PER_METRE).max(Lanes::ZERO).fast_min(Lanes::splat(STRIPS as f32));
    strip.fast_trunc_int().round_float()
}

/// The ground along one row of pixels. The horizon is level, so all of it has the same depth.
pub struct Row<'a> {
    ground: &'a Ground,
    start: Point,
    step: Vector,
    /// From the first pixel's point to the one below it, and how that changes along the row.
    down: Vector,
    down_step: Vector,
    grain: NoiseLine,
    stains: NoiseLine,
    clarity: f32,
    air: Rgb,
}

impl Row<'_> {
    #[inline(always)]
    pub fn points(&self, columns: Lanes) -> Triples {
        Triples::along(self.start.coords, self.step, columns)
    }

    /// The colours of the eight pixels from column `x` on, and how much water would stand there in rain, from 0 to 1.
    #[inline(always)]
    pub fn colours_and_puddles(&self, x: usize) -> (Triples, Lanes) {
        let Ground { dash_colour, dash_period_m, offset, .. } = *self.ground;
        let at = self.points(count_from(x));
        let footprint =
            Triples::splat(self.step.abs()) + Triples::along(self.down, self.down_step, count_from(x)).map(Lanes::abs);
        let (mut colour, Triples { x: roughness, y: dashed, z: paved }) = self.ground.cover(at.z, footprint.z);
        let along = at.x + offset[0];
        if dashed.simd_gt(0.0).any() {
            let dash = stripes(along, dash_period_m, 0.45 * dash_period_m, footprint.x);
            colour = colour.lerp(Triples::splat(dash_colour), dashed * dash);
        }
        if paved.simd_gt(0.0).any() {
            colour = colour * (1.0 - 0.35 * paved * stripes(along, 0.9, 0.03, footprint.x));
        }
        let stains = self.stains.at(x);
        let noise = 0.7 * self.grain.at(x) + stains;
        // Water gathers in the stains.
        (colour * ((1.0 + roughness * noise) * self.clarity) + Triples::splat(self.air), saturate(0.3 - 4.0 * stains))
    }
}
