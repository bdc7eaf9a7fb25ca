//! The sky and the light that comes from it, from clear to overcast.

use camouflage_render::lanes::{Triples, saturate};
use camouflage_render::{Camera, Conditions, Degrees, Lighting, Rgb, Weather};
use nalgebra::Vector2;
use rand::Rng;

use super::patterns::{NOISE_SIDE, Noise};
use crate::generated::poses::direction;

/// Cells of noise along a stretch of cloud that is as long as the clouds are high.
const CLOUD_SCALE: f32 = 45.0;

/// The clouds. The sky's own colours are in the [`Lighting`].
pub struct Sky {
    /// From 0 (clear) to 1.
    overcast: f32,
    cloud_colour: Rgb,
    cloud_offset: [f32; 2],
}

impl Sky {
    pub fn draw(rng: &mut impl Rng) -> (Self, Lighting) {
        let overcast = rng.random::<f32>().powi(2);
        let exposure = rng.random_range(0.75..1.15f32);
        let sun_elevation = rng.random_range(22.0..70.0);
        let low_sun = (70.0 - sun_elevation) / 48.0;
        let sun_colour = Rgb::new(1.0, 0.97, 0.93).lerp(&Rgb::new(1.0, 0.88, 0.72), low_sun);
        let weather = |clear: [f32; 3], grey: [f32; 3]| Rgb::from(clear).lerp(&grey.into(), overcast);
        let displayed = exposure.sqrt().min(1.05);
        let lighting = Lighting {
            sun_direction: direction(Degrees(sun_elevation), Degrees(rng.random_range(0.0..360.0))),
            sunlight: sun_colour * (0.98 - 0.8 * overcast) * exposure,
            skylight: weather([0.2, 0.23, 0.3], [0.76, 0.77, 0.8]) * exposure,
            zenith: weather([0.30, 0.50, 0.86], [0.68, 0.71, 0.76]) * displayed,
            horizon: weather([0.78, 0.86, 0.94], [0.88, 0.89, 0.91]) * displayed,
            ground: Rgb::new(0.38, 0.38, 0.36) * displayed,
        };
        let cloud_offset = [(); 2].map(|()| rng.random_range(0.0..NOISE_SIDE as f32));
        (Self { overcast, cloud_colour: Rgb::repeat(0.93 * displayed), cloud_offset }, lighting)
    }

    /// The same clouds, as thick and as bright as the weather has them.
    pub fn in_weather(self, conditions: &Conditions) -> Self {
        let horizon = conditions.lighting.horizon;
        let (overcast, cloud_colour) = match conditions.weather {
            Weather::Noon => (0.0, Rgb::repeat(0.97)),
            Weather::Sunset => (0.15, Rgb::new(0.9, 0.5, 0.42)),
            Weather::Night => (0.1, horizon),
            Weather::Fog => (1.0, horizon),
            Weather::Rain => (0.6, horizon * 0.6),
        };
        Self { overcast, cloud_colour, ..self }
    }

    /// The colours of the eight pixels from each column on, in a row that lies above the horizon.
    pub fn row(&self, camera: &Camera, y: usize, lighting: &Lighting) -> impl Fn(usize) -> Triples {
        let ray = |x: f32| camera.ray(x, y as f32 + 0.5);
        let height = ray(camera.size().width as f32 / 2.0).normalize().y;
        let clear = lighting.sky(height);
        let on_clouds = |x: f32| ray(x).xz() * (CLOUD_SCALE / (ray(x).y + 0.15));
        let (start, step) = (on_clouds(0.5), on_clouds(1.5) - on_clouds(0.5));
        let clouds = Noise::filtered(3.0).line(start + Vector2::from(self.cloud_offset), step);
        let thickest = (height * 8.0).clamp(0.0, 0.9);
        move |x| {
            let density = 2.0 * clouds.at(x) + self.overcast - 0.2;
            Triples::splat(clear).lerp(Triples::splat(self.cloud_colour), saturate(density) * thickest)
        }
    }
}
