//! Daylight: a sun, a sky, and their reflections in glossy surfaces.
//!
//! A surface shows `gain · colour + reflection`, which is affine in its colour and never exceeds 1.

use crate::{Rgb, Vector};

/// The share of the sky's light that reaches even a fully enclosed surface, by bouncing.
const BOUNCED: f32 = 0.08;

/// The light of one view.
#[derive(Clone, Debug, PartialEq)]
pub struct Lighting {
    /// The unit vector towards the sun.
    pub sun_direction: Vector,
    /// The sun's linear irradiance on a surface that faces it. 1 shows a colour at full value.
    pub sunlight: Rgb,
    /// The sky's linear irradiance on an open, level surface.
    pub skylight: Rgb,
    /// The displayed colour of the sky overhead.
    pub zenith: Rgb,
    /// The displayed colour of the sky at the horizon.
    pub horizon: Rgb,
    /// The displayed colour of the ground, as reflections show it.
    pub ground: Rgb,
}

impl Default for Lighting {
    /// A clear day.
    fn default() -> Self {
        Self {
            sun_direction: Vector::new(0.36, 0.8, 0.48),
            sunlight: Rgb::new(0.62, 0.58, 0.52),
            skylight: Rgb::new(0.36, 0.39, 0.45),
            zenith: Rgb::new(0.35, 0.55, 0.88),
            horizon: Rgb::new(0.8, 0.87, 0.94),
            ground: Rgb::repeat(0.35),
        }
    }
}

impl Lighting {
    /// The factor from a matt surface's colour to its displayed value, at most 1.
    /// `sunlit` and `open` are the visible shares of the sun and of the sky.
    #[inline]
    pub fn gain(&self, normal: Vector, sunlit: f32, open: f32) -> Rgb {
        let sun = normal.dot(&self.sun_direction).max(0.0) * sunlit;
        // What hides the sky also hides the lit ground around, so occlusion counts twice.
        let sky = (0.75 + 0.25 * normal.y) * (BOUNCED + (1.0 - BOUNCED) * open * open);
        // Colours are gamma-encoded, so the light that scales them is too (with a gamma of 2).
        (self.sunlight * sun + self.skylight * sky).map(|linear| linear.min(1.0).sqrt())
    }

    /// The displayed colour of the sky, by the sine of the angle above the horizon.
    #[inline]
    pub fn sky(&self, height: f32) -> Rgb {
        self.zenith.lerp(&self.horizon, (1.0 - height.clamp(0.0, 1.0)).powi(3))
    }

    /// The surroundings in a unit direction: clouds and sky, then a dark, uneven skyline, then ground.
    #[inline]
    fn surroundings(&self, direction: Vector) -> Rgb {
        let wobble = |along: f32| along * (4.0 * along * along - 3.0);
        let skyline = 0.12 + 0.1 * wobble(wobble(direction.x)) * wobble(direction.z);
        let land = self.ground * (0.5 - direction.y).clamp(0.4, 1.0);
        let cloud =
            0.4 + 1.2 * wobble(wobble(0.9 * direction.z + 0.3 * direction.x).clamp(-1.0, 1.0)) * wobble(direction.x);
        let sky = self.sky(direction.y).lerp(&self.horizon, cloud.clamp(0.0, 1.0));
        land.lerp(&sky, ((direction.y - skyline) * 16.0).clamp(0.0, 1.0))
    }

    /// The gain of a glossy surface's colour, and the reflection on top of it.
    #[inline]
    pub(crate) fn shade(&self, surface: &Surface) -> (Rgb, Rgb) {
        let Surface { normal, to_eye, gloss, sunlit, open } = *surface;
        let facing = normal.dot(&to_eye).clamp(0.0, 1.0);
        let mirrored = normal * (2.0 * facing) - to_eye;
        let fresnel = gloss * (0.24 + 0.66 * (1.0 - facing).powi(3));
        let sun = gloss * sunlit * self.sunlight.x.min(1.0);
        let glint = sun * (1.0 - (1.0 - mirrored.dot(&self.sun_direction)) * 16.0).max(0.0).powi(4);
        let gain = self.gain(normal, sunlit, open) * ((1.0 - fresnel) * (1.0 - glint));
        let reflection = self.surroundings(mirrored) * (fresnel * open * (1.0 - glint));
        (gain, reflection.add_scalar(glint))
    }
}

/// A point to be shaded. Directions are unit vectors, and the rest lie in [0, 1].
#[derive(Clone, Copy)]
pub(crate) struct Surface {
    pub normal: Vector,
    pub to_eye: Vector,
    pub gloss: f32,
    pub sunlit: f32,
    pub open: f32,
}
