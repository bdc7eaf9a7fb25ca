//! What a weather does to one view.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::rain;
use crate::{Camera, Error, Frame, Grid, Lighting, PaintedSample, Picture, Point, Result, Rgb, Vector, Weather};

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
/// [`Self::ground`], [`Self::distant`] or [`Self::over_photo`]. Those add the air behind the object. Then
/// [`Self::veil`] puts the air in front of it, and the rain, over the whole frame.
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

    /// A lit colour of the ground, with the lamps' pools or the water on it. `puddle` is from 0 (damp) to 1.
    #[inline]
    pub fn ground(&self, colour: Rgb, point: Point, puddle: f32) -> Rgb {
        let to_eye = self.camera.eye() - point;
        let distance_m = to_eye.norm();
        let colour = match self.weather {
            Weather::Night => {
                let along_m = point.x - LAMP_SPACING_M * (point.x / LAMP_SPACING_M).round();
                let pool = (-0.5 * (along_m * along_m + point.z * point.z) / (POOL_M * POOL_M)).exp();
                colour * (BETWEEN_POOLS + (1.0 - BETWEEN_POOLS) * pool)
            }
            Weather::Rain => {
                let height = to_eye.y / distance_m;
                let mirrored = (0.4 + 0.6 * puddle) * (0.16 + 0.6 * (1.0 - height).powi(4));
                (colour * (0.66 - 0.2 * puddle)).lerp(&self.lighting.sky(height), mirrored)
            }
            Weather::Noon | Weather::Sunset | Weather::Fog => colour,
        };
        self.distant(colour, distance_m)
    }

    /// A colour at this distance from the camera, behind the air that lies beyond the object.
    #[inline]
    pub fn distant(&self, colour: Rgb, distance_m: f32) -> Rgb {
        self.lighting.horizon.lerp(&colour, self.clarity((distance_m - self.object_m).max(0.0)))
    }

    /// The share of [`Self::lighting`] that reaches what stands beside the road.
    pub fn roadside_light(&self) -> f32 {
        if self.weather == Weather::Night { BETWEEN_POOLS } else { 1.0 }
    }

    /// A daylight photo in this weather. It has no depth, so all below the horizon is taken for level ground.
    pub fn over_photo(&self, photo: &Picture) -> Picture {
        let tint = self.tint();
        Grid::from_fn(photo.size(), |x, y| {
            let colour = Rgb::from(photo[(x, y)]).component_mul(&tint);
            let seen = match self.ground_at(x, y).filter(|&(_, distance_m)| distance_m < PHOTO_DEPTH_M) {
                // Water fades out with distance, so that no edge crosses the photo.
                Some((point, distance_m)) => {
                    let far = self.distant(colour * self.roadside_light(), distance_m);
                    self.ground(colour, point, 0.0).lerp(&far, distance_m / PHOTO_DEPTH_M)
                }
                None => self.distant(colour * self.roadside_light(), PHOTO_DEPTH_M),
            };
            seen.into()
        })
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
        let mut backdrop = frame.backdrop().clone();
        let kept = Grid::from_fn(frame.size(), |x, y| {
            let air_m = self.ground_at(x, y).map_or(self.object_m, |(_, ground_m)| ground_m.min(self.object_m));
            let clarity = self.clarity(air_m);
            let water = drops.as_ref().map_or(0.0, |drops| drops[(x, y)]);
            let colour = self.lighting.horizon.lerp(&backdrop[(x, y)].into(), clarity);
            backdrop[(x, y)] = colour.lerp(&rain::COLOUR, water).into();
            clarity * (1.0 - water)
        });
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
    #[inline]
    fn clarity(&self, air_m: f32) -> f32 {
        (-self.extinction_per_m * air_m).exp()
    }

    /// Where a pixel's ray meets the ground, and how far away that is.
    #[inline]
    fn ground_at(&self, x: usize, y: usize) -> Option<(Point, f32)> {
        let (eye, ray) = (self.camera.eye(), self.camera.ray(x as f32 + 0.5, y as f32 + 0.5));
        let depth = -eye.y / ray.y;
        (depth > 0.0 && depth.is_finite()).then(|| (eye + ray * depth, ray.norm() * depth))
    }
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
