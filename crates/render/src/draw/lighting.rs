//! Daylight: a sun, a sky, and their reflections in glossy surfaces.
//!
//! A surface shows `gain · colour + reflection`, which is affine in its colour and never exceeds 1.

use crate::imaging::lanes::{Lanes, Triples, saturate};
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
    pub fn gain(&self, normal: Vector, sunlit: f32, open: f32) -> Rgb {
        self.gains(Triples::splat(normal), sunlit.into(), open.into()).lane(0)
    }

    /// The displayed colour of the sky, by the sine of the angle above the horizon.
    pub fn sky(&self, height: f32) -> Rgb {
        self.skies(height.into()).lane(0)
    }

    #[inline(always)]
    pub(crate) fn gains(&self, normal: Triples, sunlit: Lanes, open: Lanes) -> Triples {
        let sun = normal.dot(Triples::splat(self.sun_direction)).fast_max(Lanes::ZERO) * sunlit;
        // What hides the sky also hides the lit ground around, so occlusion counts twice.
        let sky = (0.75 + 0.25 * normal.y) * (BOUNCED + (1.0 - BOUNCED) * open * open);
        let linear = Triples::splat(self.sunlight) * sun + Triples::splat(self.skylight) * sky;
        // Colours are gamma-encoded, so the light that scales them is too (with a gamma of 2).
        linear.map(|linear| linear.fast_min(Lanes::ONE).sqrt())
    }

    #[inline(always)]
    pub(crate) fn skies(&self, height: Lanes) -> Triples {
        let low = 1.0 - saturate(height);
        Triples::splat(self.zenith).lerp(Triples::splat(self.horizon), low * low * low)
    }

    /// The surroundings in a unit direction: clouds and sky, then a dark, uneven skyline, then ground.
    #[inline(always)]
    fn surroundings(&self, direction: Triples) -> Triples {
        let wobble = |along: Lanes| along * (4.0 * along * along - 3.0);
        let skyline = 0.12 + 0.1 * wobble(wobble(direction.x)) * wobble(direction.z);
        let land = Triples::splat(self.ground) * (0.5 - direction.y).fast_clamp(Lanes::splat(0.4), Lanes::ONE);
        let drift = wobble(0.9 * direction.z + 0.3 * direction.x).fast_clamp(-Lanes::ONE, Lanes::ONE);
        let cloud = saturate(0.4 + 1.2 * wobble(drift) * wobble(direction.x));
        let sky = self.skies(direction.y).lerp(Triples::splat(self.horizon), cloud);
        land.lerp(sky, saturate((direction.y - skyline) * 16.0))
    }

    /// The gain of a glossy surface's colour, and the reflection on top of it.
    #[inline(always)]
    pub(crate) fn shade(&self, surface: &Surface) -> (Triples, Triples) {
        let Surface { normal, to_eye, gloss, sunlit, open } = *surface;
        let facing = saturate(normal.dot(to_eye));
        let (mirrored, grazing) = (normal * (2.0 * facing) - to_eye, 1.0 - facing);
        let fresnel = gloss * (0.24 + 0.66 * grazing * grazing * grazing);
        let near_sun = (1.0 - (1.0 - mirrored.dot(Triples::splat(self.sun_direction))) * 16.0).fast_max(Lanes::ZERO);
        let glint = gloss * sunlit * self.sunlight.x.min(1.0) * (near_sun * near_sun) * (near_sun * near_sun);
        let gain = self.gains(normal, sunlit, open) * ((1.0 - fresnel) * (1.0 - glint));
        let reflection = self.surroundings(mirrored) * (fresnel * open * (1.0 - glint));
        (gain, reflection.map(|channel| channel + glint))
    }
}

/// Points to be shaded. Directions are unit vectors, and the rest lie in [0, 1].
#[derive(Clone, Copy)]
pub(crate) struct Surface {
    pub normal: Triples,
    pub to_eye: Triples,
    pub gloss: Lanes,
    pub sunlit: Lanes,
    pub open: Lanes,
}
