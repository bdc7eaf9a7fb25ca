//! Flat rectangles with a pattern on them, of which buildings, trees and posts are made.

use camouflage_render::lanes::{Lanes, Triples, count_from, floor};
use camouflage_render::{Camera, Conditions, Lighting, PixelRect, Point, Rgb, Vector};

use super::canvas::Canvas;
use super::patterns::{Noise, band, stripes};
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
    /// The panel in a camera's image, unless it is out of view or the camera sees its back.
    pub fn seen_by<'a>(
        self,
        camera: &Camera,
        lighting: &Lighting,
        conditions: Option<&'a Conditions>,
    ) -> Option<Sight<'a>> {
        let normal = self.across.cross(&self.up);
        let local = |vector: Vector| Vector::new(vector.dot(&self.across), vector.dot(&self.up), vector.dot(&normal));
        let eye = local(camera.eye() - self.origin);
        let (wide, high) = (self.across * self.width_m, self.up * self.height_m);
        let corners = [Vector::zeros(), wide, high, wide + high].map(|offset| self.origin + offset);
        let rect = camera.pixels_around(&corners).filter(|_| eye.z > 0.0)?;

        let distance_m = (corners[0] + (wide + high) / 2.0 - camera.eye()).norm();
        let step = local(camera.ray(1.0, 0.0) - camera.ray(0.0, 0.0));
        let starts = (rect.top..rect.bottom).map(|y| local(camera.ray(0.5, y as f32 + 0.5))).collect();
        let brush = Brush::new(self, lighting, conditions, normal, distance_m, distance_m * step.norm());
        Some(Sight { brush, conditions, rect, eye, starts, step, pixel_angle: step.norm() })
    }
}

/// A panel as one camera sees it. Its vectors are in the panel's own axes: across, up and out.
pub struct Sight<'a> {
    brush: Brush,
    conditions: Option<&'a Conditions>,
    rect: PixelRect,
    eye: Vector,
    /// The ray through the image's first column in each of the rectangle's rows, and the step to the next column.
    starts: Vec<Vector>,
    step: Vector,
    pixel_angle: f32,
}

impl Sight<'_> {
    #[inline]
    pub fn crosses(&self, y: usize) -> bool {
        (self.rect.top..self.rect.bottom).contains(&y)
    }

    /// Draws one of the rows that it crosses, behind what is there.
    pub fn draw_row(&self, y: usize, canvas: &mut Canvas) {
        let Self { brush, rect, eye, .. } = self;
        let (start, left, right) = (self.starts[y - rect.top], rect.left as f32, rect.right as f32);
        for (x, block) in canvas.blocks(rect.left, rect.right) {
            let columns = count_from(x);
            let open = block.open() & columns.simd_ge(left) & columns.simd_lt(right);
            if open.none() {
                continue;
            }

            let ray = Triples::along(start, self.step, columns);
            let slant = -1.0 / ray.z;
            let depth = eye.z * slant;
            let (s, t) = (eye.x + ray.x * depth, eye.y + ray.y * depth);
            let footprint = [depth * self.pixel_angle * slant.fast_max(Lanes::ONE), depth * self.pixel_angle];
            let within = |at: Lanes, length: f32, margin: Lanes| at.simd_ge(-margin) & at.simd_le(length + margin);
            let on_panel = within(s, brush.panel.width_m, footprint[0]) & within(t, brush.panel.height_m, footprint[1]);
            let shows = open & depth.simd_gt(0.0) & on_panel;
            if shows.any()
                && let Some((colour, opacity)) = brush.at(s, t, footprint)
            {
                let mut colour = colour * Lanes::splat(brush.clarity) + Triples::splat(brush.air);
                if let Some(conditions) = self.conditions {
                    colour = conditions.distant_lanes(colour, depth * ray.norm());
                }
                block.draw(shows & opacity.simd_gt(0.0), colour, opacity);
            }
        }
    }
}

/// A panel's pattern under one light and at one distance.
struct Brush {
    panel: Panel,
    lit: Rgb,
    glass: Rgb,
    lights_on: bool,
    noise: &'static Noise,
    cells_per_metre: f32,
    clarity: f32,
    air: Rgb,
}

impl Brush {
    fn new(
        panel: Panel,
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
            lit: panel.colour.component_mul(&lighting.gain(normal, 1.0, 1.0))
                * conditions.map_or(1.0, Conditions::roadside_light),
            lights_on: is_night(conditions),
            glass: lighting.sky(0.3) * 0.25,
            noise: Noise::filtered(footprint_m * cells_per_metre),
            cells_per_metre,
            clarity: 1.0 - haze(distance_m),
            air: lighting.horizon * haze(distance_m),
            panel,
        }
    }

    /// The colours and opacities at `s` metres across and `t` up, unless all are clear.
    #[inline(always)]
    fn at(&self, s: Lanes, t: Lanes, footprint: [Lanes; 2]) -> Option<(Triples, Lanes)> {
        let Panel { width_m, height_m, variant, .. } = self.panel;
        let (noise_x, noise_y) = (s * self.cells_per_metre + variant, t * self.cells_per_metre + 7.0 * variant);
        let outline = || band(s, 0.0, width_m, footprint[0]) * band(t, 0.0, height_m, footprint[1]);
        let from_middle = || (s * (2.0 / width_m) - 1.0, t * (2.0 / height_m) - 1.0);
        let lit = Triples::splat(self.lit);
        match self.panel.finish {
            Finish::Plain => Some((lit, outline())),
            Finish::Facade(windows) => {
                Some((self.facade(windows, s, t, footprint, self.noise.at(noise_x, noise_y)), outline()))
            }
            Finish::Lamp => {
                let (x, y) = from_middle();
                let glow = (1.0 - (x * x + y * y).sqrt()).fast_max(Lanes::ZERO);
                Some((Triples::splat(self.panel.colour), (1.8 * glow * glow * glow).fast_min(Lanes::ONE)))
            }
            Finish::Foliage => {
                let (x, y) = from_middle();
                let inside = 1.0 - x * x - y * y;
                // Noise is at most 1, so no leaf grows further out.
                if inside.simd_gt(0.15).none() {
                    return None;
                }
                let leaves = self.noise.at(noise_x, noise_y);
                let opacity = ((inside * (1.0 + leaves) - 0.3) * 12.0).fast_min(Lanes::ONE);
                Some((lit * (0.9 + 0.75 * leaves + 0.3 * y).fast_max(Lanes::splat(0.2)), opacity))
            }
        }
    }

    #[inline(always)]
    fn facade(&self, windows: Windows, s: Lanes, t: Lanes, [wide, high]: [Lanes; 2], noise: Lanes) -> Triples {
        let cornice = band(t, self.panel.height_m - 0.4, self.panel.height_m, high);
        let plinth = band(t, 0.0, 0.5, high);
        let wall = Triples::splat(self.lit) * (1.0 + 0.1 * noise - 0.35 * (cornice + plinth));
        let row = stripes(t - 0.95, STOREY_M, windows.height_m, high);
        if row.simd_gt(0.0).none() {
            return wall;
        }
        let pane =
            row * stripes(s - (windows.spacing_m - windows.width_m) / 2.0, windows.spacing_m, windows.width_m, wide);
        // Blinds and reflections make each window different.
        let (column, storey) = (floor(s / windows.spacing_m), floor(t / STOREY_M));
        let which = ((column * 73.0).fast_trunc_int() ^ (storey * 151.0).fast_trunc_int()).round_float();
        let modulo = |whole: Lanes, divisor: f32| whole - divisor * floor((whole + 0.5) * divisor.recip());
        let mut glass = Triples::splat(self.glass);
        if self.lights_on {
            let is_lit = modulo(which + self.panel.variant as i32 as f32, 11.0).simd_lt(3.0);
            glass = Triples::splat(LIT_WINDOW).only_where(is_lit, glass);
        }
        wall.lerp(glass * (0.6 + 0.15 * modulo(which, 7.0)), pane)
    }
}
