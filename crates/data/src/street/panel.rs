//! Flat rectangles with a pattern on them, of which buildings, trees and posts are made.

use camouflage_render::{Camera, Conditions, Lighting, Point, Rgb, Vector};

use super::canvas::Canvas;
use super::patterns::{Noise, band, stripes, whole};
use super::{haze, is_night};

/// A rectangle, seen from the side on which `across` points right and `up` up.
pub struct Panel {
    /// The bottom-left corner.
    pub origin: Point,
    pub across: Vector,
    pub up: Vector,
    pub width_m: f32,
    pub height_m: f32,
    pub colour: Rgb,
    pub finish: Finish,
    /// Where in the noise the panel's pattern starts.
    pub variant: f32,
}

#[derive(Clone, Copy)]
pub enum Finish {
    Plain,
    /// A wall with rows of windows.
    Facade(Windows),
    /// A ragged ball of leaves that fills the rectangle.
    Foliage,
    /// A burning lamp in the middle, with its halo.
    Lamp,
}

#[derive(Clone, Copy)]
pub struct Windows {
    pub spacing_m: f32,
    pub width_m: f32,
    pub height_m: f32,
}

const STOREY_M: f32 = 3.0;
/// A window with a light on behind it.
const LIT_WINDOW: Rgb = Rgb::new(0.64, 0.5, 0.27);

impl Panel {
    /// Draws the panel behind what is there, unless the camera sees its back.
    pub fn render(&self, canvas: &mut Canvas, camera: &Camera, lighting: &Lighting, conditions: Option<&Conditions>) {
        let normal = self.across.cross(&self.up);
        let local = |vector: Vector| Vector::new(vector.dot(&self.across), vector.dot(&self.up), vector.dot(&normal));
        let eye = local(camera.eye() - self.origin);
        let (wide, high) = (self.across * self.width_m, self.up * self.height_m);
        let corners = [Vector::zeros(), wide, high, wide + high].map(|offset| self.origin + offset);
        let Some(rect) = camera.pixels_around(&corners).filter(|_| eye.z > 0.0) else {
            return;
        };

        let distance_m = (corners[0] + (wide + high) / 2.0 - camera.eye()).norm();
        let step = local(camera.ray(1.0, 0.0) - camera.ray(0.0, 0.0));
        let pixel_angle = step.norm();
        let brush = Brush::new(self, lighting, conditions, normal, distance_m, distance_m * pixel_angle);
        for y in rect.top..rect.bottom {
            let start = local(camera.ray(0.5, y as f32 + 0.5));
            for x in rect.left..rect.right {
                if !canvas.is_open(x, y) {
                    continue;
                }

                let ray = start + step * x as f32;
                let slant = -1.0 / ray.z;
                let depth = eye.z * slant;
                let (s, t) = (eye.x + ray.x * depth, eye.y + ray.y * depth);
                let footprint = [depth * pixel_angle * slant.max(1.0), depth * pixel_angle];
                let outside = |at: f32, length: f32, margin: f32| at < -margin || at > length + margin;
                if depth <= 0.0 || outside(s, self.width_m, footprint[0]) || outside(t, self.height_m, footprint[1]) {
                    continue;
                }
                if let Some((colour, opacity)) = brush.at(s, t, footprint) {
                    let colour = colour * brush.clarity + brush.air;
                    let colour = conditions.map_or(colour, |weather| weather.distant(colour, depth * ray.norm()));
                    canvas.draw(x, y, colour, opacity);
                }
            }
        }
    }
}

/// A panel's pattern under one light and at one distance.
struct Brush<'a> {
    panel: &'a Panel,
    lit: Rgb,
    glass: Rgb,
    lights_on: bool,
    noise: &'static Noise,
    cells_per_metre: f32,
    clarity: f32,
    air: Rgb,
}

impl<'a> Brush<'a> {
    fn new(
        panel: &'a Panel,
        lighting: &Lighting,
        conditions: Option<&Conditions>,
        normal: Vector,
        distance_m: f32,
        footprint_m: f32,
    ) -> Self {
        let (normal, cells_per_metre) = match panel.finish {
            Finish::Foliage => ((normal + Vector::y() * 2.0).normalize(), 130.0 / panel.width_m),
            _ => (normal, 10.0),
        };
        Self {
            panel,
            lit: panel.colour.component_mul(&lighting.gain(normal, 1.0, 1.0))
                * conditions.map_or(1.0, Conditions::roadside_light),
            lights_on: is_night(conditions),
            glass: lighting.sky(0.3) * 0.25,
            noise: Noise::filtered(footprint_m * cells_per_metre),
            cells_per_metre,
            clarity: 1.0 - haze(distance_m),
            air: lighting.horizon * haze(distance_m),
        }
    }

    /// The colour and opacity at `s` metres across and `t` up.
    #[inline]
    fn at(&self, s: f32, t: f32, footprint: [f32; 2]) -> Option<(Rgb, f32)> {
        let Panel { width_m, height_m, variant, .. } = *self.panel;
        let (noise_x, noise_y) = (s * self.cells_per_metre + variant, t * self.cells_per_metre + 7.0 * variant);
        let outline = || band(s, 0.0, width_m, footprint[0]) * band(t, 0.0, height_m, footprint[1]);
        match self.panel.finish {
            Finish::Plain => Some((self.lit, outline())),
            Finish::Facade(windows) => {
                Some((self.facade(windows, s, t, footprint, self.noise.at(noise_x, noise_y)), outline()))
            }
            Finish::Lamp => {
                let from_middle = (2.0 * s / width_m - 1.0).hypot(2.0 * t / height_m - 1.0);
                Some((self.panel.colour, (1.8 * (1.0 - from_middle).max(0.0).powi(3)).min(1.0)))
            }
            Finish::Foliage => {
                let (x, y) = (2.0 * s / width_m - 1.0, 2.0 * t / height_m - 1.0);
                let inside = 1.0 - x * x - y * y;
                if inside <= 0.0 {
                    return None;
                }
                let leaves = self.noise.at(noise_x, noise_y);
                let opacity = ((inside * (1.0 + leaves) - 0.3) * 12.0).min(1.0);
                (opacity > 0.0).then(|| (self.lit * (0.9 + 0.75 * leaves + 0.3 * y).max(0.2), opacity))
            }
        }
    }

    #[inline]
    fn facade(&self, windows: Windows, s: f32, t: f32, [wide, high]: [f32; 2], noise: f32) -> Rgb {
        let cornice = band(t, self.panel.height_m - 0.4, self.panel.height_m, high);
        let plinth = band(t, 0.0, 0.5, high);
        let wall = self.lit * (1.0 + 0.1 * noise - 0.35 * (cornice + plinth));
        let row = stripes(t - 0.95, STOREY_M, windows.height_m, high);
        if row == 0.0 {
            return wall;
        }
        let pane =
            row * stripes(s - (windows.spacing_m - windows.width_m) / 2.0, windows.spacing_m, windows.width_m, wide);
        // Blinds and reflections make each window different.
        let which = whole(s / windows.spacing_m).wrapping_mul(73) ^ whole(t / STOREY_M).wrapping_mul(151);
        let lit = self.lights_on && which.wrapping_add(self.panel.variant as i32).rem_euclid(11) < 3;
        let glass = if lit { LIT_WINDOW } else { self.glass };
        wall.lerp(&(glass * (0.6 + 0.15 * which.rem_euclid(7) as f32)), pane)
    }
}
