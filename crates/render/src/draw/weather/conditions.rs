//! What a weather does to one view.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Weather;
use super::rain;
use crate::draw::lighting::Lighting;
use crate::flat::Frame;
use crate::geometry::Camera;
use crate::imaging::lanes::{LANES, Lanes, Triples, count_from, floor};
use crate::imaging::{Grid, Picture};
use crate::texture::PaintedSample;
use crate::{Error, Point, Result, Rgb, Vector};

/// At night, a lamp stands over the object and then this far apart along x.
const LAMP_SPACING_M: f32 = 28.0;
/// The standard deviation of each lamp's pool of light.
const POOL_M: f32 = 5.0;
/// How bright the street is between the pools, as a share of their middle.
const BETWEEN_POOLS: f32 = 0.3;
/// Whatever a photo shows is taken to be no further away than this.
const PHOTO_DEPTH_M: f32 = 40.0;

/// A weather as one camera sees it, around an object that stands at the origin.
///
/// Light the surroundings and the object with [`Self::lighting`], and pass the surroundings through
/// [`Self::ground_lanes`], [`Self::distant_lanes`] or [`Self::over_photo`]. Those add the air behind the object.
/// Then [`Self::veil`] puts the air in front of it, and the rain, over the whole frame.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// The weather.
    pub weather: Weather,
    /// The sun and the sky. At night the sun is a street lamp.
    pub lighting: Lighting,
    camera: Camera,
    object_m: f32,
    /// The rate at which the air replaces a colour with the horizon's.
    extinction_per_m: f32,
    rain_seed: u64,
}

impl Conditions {
    /// `object` is its centre. The seed chooses the sun's place, the exposure, the air's density and the drops.
    pub fn new(weather: Weather, camera: &Camera, object: Point, seed: u64) -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (elevations_deg, sunlight, skylight, visibility_m) = match weather {
            Weather::Noon => (62.0..85.0, [1.0, 0.98, 0.92], [0.3, 0.33, 0.4], f32::INFINITY),
            Weather::Sunset => (10.0..16.0, [1.0, 0.46, 0.16], [0.24, 0.17, 0.19], 900.0),
            Weather::Night => (42.0..62.0, [0.4, 0.3, 0.16], [0.085, 0.08, 0.095], f32::INFINITY),
            Weather::Fog => (40.0..70.0, [0.03; 3], [0.66, 0.67, 0.69], 65.0),
            Weather::Rain => (40.0..70.0, [0.02; 3], [0.44, 0.48, 0.54], 260.0),
        };
        let [zenith, horizon, ground] = match weather {
            Weather::Noon => [[0.24, 0.48, 0.92], [0.76, 0.87, 0.95], [0.44, 0.44, 0.41]],
            Weather::Sunset => [[0.27, 0.28, 0.5], [0.95, 0.58, 0.3], [0.28, 0.21, 0.18]],
            Weather::Night => [[0.015, 0.02, 0.06], [0.08, 0.08, 0.13], [0.2, 0.17, 0.12]],
            Weather::Fog => [[0.79, 0.8, 0.82], [0.77, 0.78, 0.8], [0.46, 0.46, 0.46]],
            Weather::Rain => [[0.38, 0.41, 0.46], [0.55, 0.58, 0.62], [0.2, 0.21, 0.22]],
        };
        let (up, level) = rng.random_range::<f32, _>(elevations_deg).to_radians().sin_cos();
        let (left, ahead) = rng.random_range(0.0..std::f32::consts::TAU).sin_cos();
        let lighting = Lighting {
            sun_direction: Vector::new(level * ahead, up, -level * left),
            sunlight: sunlight.into(),
            skylight: skylight.into(),
            zenith: zenith.into(),
            horizon: horizon.into(),
            ground: ground.into(),
        };
        Self {
            weather,
            lighting: filtered(&lighting, Rgb::repeat(rng.random_range(0.92..1.05))),
            camera: camera.clone(),
            object_m: (object - camera.eye()).norm(),
            // Visibility is the distance at which 5 % of a contrast is left.
            extinction_per_m: 3.0 / (visibility_m * rng.random_range(0.8..1.25)),
            rain_seed: rng.random(),
        }
    }

    /// Eight lit colours of the ground, with the lamps' pools or the water on it. `puddle` is from 0 (damp) to 1.
    #[inline(always)]
    pub fn ground_lanes(&self, colour: Triples, point: Triples, puddle: Lanes) -> Triples {
        let to_eye = Triples::splat(self.camera.eye().coords) - point;
        let distance_m = to_eye.norm();
        let colour = match self.weather {
            Weather::Night => {
                let along_m = point.x - LAMP_SPACING_M * floor(point.x / LAMP_SPACING_M + 0.5);
                let pool = decay((along_m * along_m + point.z * point.z) * (0.5 / (POOL_M * POOL_M)));
                colour * (BETWEEN_POOLS + (1.0 - BETWEEN_POOLS) * pool)
            }
            Weather::Rain => {
                let height = to_eye.y / distance_m;
                let grazing = (1.0 - height) * (1.0 - height);
                let mirrored = (0.4 + 0.6 * puddle) * (0.16 + 0.6 * grazing * grazing);
                (colour * (0.66 - 0.2 * puddle)).lerp(self.lighting.skies(height), mirrored)
            }
            Weather::Noon | Weather::Sunset | Weather::Fog => colour,
        };
        self.distant_lanes(colour, distance_m)
    }

    /// Eight colours at these distances from the camera, behind the air that lies beyond the object.
    #[inline(always)]
    pub fn distant_lanes(&self, colour: Triples, distance_m: Lanes) -> Triples {
        let clarity = self.clarity((distance_m - self.object_m).fast_max(Lanes::ZERO));
        Triples::splat(self.lighting.horizon).lerp(colour, clarity)
    }

    /// The share of [`Self::lighting`] that reaches what stands beside the road.
    pub fn roadside_light(&self) -> f32 {
        if self.weather == Weather::Night { BETWEEN_POOLS } else { 1.0 }
    }

    /// A daylight photo in this weather. It has no depth, so all below the horizon is taken for level ground.
    pub fn over_photo(&self, photo: &Picture) -> Picture {
        let (tint, roadside) = (Triples::splat(self.tint()), Lanes::splat(self.roadside_light()));
        let mut seen = photo.clone();
        for y in 0..photo.size().height {
            for (x, pixels) in (0..).step_by(LANES).zip(seen.row_mut(y).chunks_mut(LANES)) {
                let colour = Triples::read(pixels) * tint;
                let (point, distance_m) = self.ground_at(x, y);
                let far = self.distant_lanes(colour * roadside, distance_m.fast_min(PHOTO_DEPTH_M.into()));
                // Water fades out with distance, so that no edge crosses the photo.
                let near = self.ground_lanes(colour, point, Lanes::ZERO).lerp(far, distance_m / PHOTO_DEPTH_M);
                near.only_where(distance_m.simd_lt(PHOTO_DEPTH_M), far).write(pixels);
            }
        }
        seen
    }

    /// The daylight of a photo, changed as [`Self::over_photo`] changes the photo. Its shadows stay where they are.
    pub fn light_in_photo(&self, daylight: &Lighting) -> Lighting {
        filtered(daylight, self.tint())
    }

    /// The frame behind the air between the camera and the object, and behind the rain.
    ///
    /// Each pixel is scaled and shifted by amounts that no paint changes, so the frame stays affine in the paint.
    pub fn veil(&self, frame: &Frame) -> Result<Frame> {
        if frame.size() != self.camera.size() {
            let sizes = format!("the frame has {:?}, but the camera has {:?}", frame.size(), self.camera.size());
            return Err(Error::Argument(sizes));
        }
        let drops = (self.weather == Weather::Rain).then(|| rain::streaks(&self.camera, self.rain_seed));
        if drops.is_none() && self.extinction_per_m == 0.0 {
            return Ok(frame.clone());
        }
        let (mut backdrop, mut kept) = (frame.backdrop().clone(), Grid::filled(frame.size(), 0.0));
        for y in 0..frame.size().height {
            let blocks = backdrop.row_mut(y).chunks_mut(LANES).zip(kept.row_mut(y).chunks_mut(LANES));
            for (x, (pixels, kept)) in (0..).step_by(LANES).zip(blocks) {
                let clarity = self.clarity(self.ground_at(x, y).1.fast_min(self.object_m.into()));
                let water = drops.as_ref().map_or(Lanes::ZERO, |drops| drops.row(y)[x..][..kept.len()].into());
                let colour = Triples::splat(self.lighting.horizon).lerp(Triples::read(pixels), clarity);
                colour.lerp(Triples::splat(rain::COLOUR), water).write(pixels);
                kept.copy_from_slice(&(clarity * (1.0 - water)).as_array()[..kept.len()]);
            }
        }
        let dim = |sample: &PaintedSample| PaintedSample {
            gain: sample.gain * kept.cells()[sample.pixel as usize],
            ..*sample
        };
        Frame::new(backdrop, frame.samples().iter().map(dim).collect())
    }

    /// How much darker each channel of the ground is than on a clear day.
    fn tint(&self) -> Rgb {
        let level = |lighting: &Lighting| lighting.gain(Vector::y(), 1.0, 1.0);
        level(&self.lighting).component_div(&level(&Lighting::default())).map(|share| share.min(1.0))
    }

    /// The share of a colour that is left after this much air.
    #[inline(always)]
    fn clarity(&self, air_m: Lanes) -> Lanes {
        if self.extinction_per_m == 0.0 { Lanes::ONE } else { decay(self.extinction_per_m * air_m) }
    }

    /// Where the rays of a block of pixels meet the ground, and how far away that is: infinitely, if they do not.
    #[inline(always)]
    fn ground_at(&self, x: usize, y: usize) -> (Triples, Lanes) {
        let (eye, ray) = (self.camera.eye(), self.camera.rays(count_from(x) + 0.5, y as f32 + 0.5));
        let depth = -eye.y / ray.y;
        (Triples::splat(eye.coords) + ray * depth, depth.simd_gt(0.0).select(ray.norm() * depth, f32::INFINITY.into()))
    }
}

/// `exp(-exponent)`, kept clear of subnormal numbers, which are slow.
#[inline(always)]
fn decay(exponent: Lanes) -> Lanes {
    (-exponent.fast_min(Lanes::splat(40.0))).exp()
}

/// The light that shows every colour multiplied by `tint`. Irradiances are linear, and colours have a gamma of 2.
fn filtered(lighting: &Lighting, tint: Rgb) -> Lighting {
    let shown = |colour: Rgb| colour.component_mul(&tint);
    Lighting {
        sun_direction: lighting.sun_direction,
        sunlight: shown(shown(lighting.sunlight)),
        skylight: shown(shown(lighting.skylight)),
        zenith: shown(lighting.zenith),
        horizon: shown(lighting.horizon),
        ground: shown(lighting.ground),
    }
}
