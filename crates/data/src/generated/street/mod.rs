//! Generated surroundings: a straight road along x, with the car in one lane at the origin.
//!
//! Every pixel is computed once from the surface that it shows, and patterns are filtered over the
//! pixel's footprint, so the surroundings are anti-aliased without supersampling. A row is drawn at a time, eight
//! pixels at once.

mod canvas;
mod ground;
mod panel;
mod patterns;
mod roadside;
mod sky;

use camouflage_render::lanes::{LANES, Lanes, Triples, count_from, saturate};
use camouflage_render::{Camera, Conditions, Lighting, Picture, Rgb, Weather};
use rand::Rng;

use canvas::Canvas;
use ground::{Ground, Row};
use roadside::Prop;
use sky::Sky;

/// Over a photo, the road is solid up to the first distance from the car and gone at the second.
const ROAD_PATCH_M: (f32, f32) = (3.6, 5.6);

/// One random street, at one time of day.
pub(crate) struct Street {
    pub lighting: Lighting,
    sky: Sky,
    ground: Ground,
    props: Vec<Prop>,
    conditions: Option<Conditions>,
}

impl Street {
    pub fn draw(rng: &mut impl Rng) -> Self {
        Self::draw_in(None, rng)
    }

    /// It takes the same random numbers in any weather, and so is the same street.
    pub fn draw_in(conditions: Option<Conditions>, rng: &mut impl Rng) -> Self {
        let (mut sky, mut lighting) = Sky::draw(rng);
        if let Some(conditions) = &conditions {
            (sky, lighting) = (sky.in_weather(conditions), conditions.lighting.clone());
        }
        let ground = Ground::draw(&lighting, rng);
        let props = roadside::draw(&ground.sides, rng);
        Self { lighting, sky, ground, props, conditions }
    }

    /// The street without the car.
    pub fn render(&self, camera: &Camera) -> Picture {
        let conditions = self.conditions.as_ref();
        let panels = roadside::panels(&self.props, camera.eye(), is_night(conditions));
        let panels: Vec<_> = panels.filter_map(|panel| panel.seen_by(camera, &self.lighting, conditions)).collect();
        let mut canvas = Canvas::new(camera.size().width);
        Picture::from_rows(camera.size(), [0.0; 3], |y, pixels| {
            for panel in panels.iter().filter(|panel| panel.crosses(y)) {
                panel.draw_row(y, &mut canvas);
            }
            match self.ground.row(camera, y, &self.lighting) {
                Some(row) => canvas.finish(pixels, |x| self.ground_colours(&row, x)),
                None => canvas.finish(pixels, self.sky.row(camera, y, &self.lighting)),
            }
        })
    }

    /// The photo with a patch of road for the car and its shadow.
    pub fn lay_road_over(&self, mut photo: Picture, camera: &Camera) -> Picture {
        if let Some(conditions) = &self.conditions {
            photo = conditions.over_photo(&photo);
        }
        let (solid, gone) = ROAD_PATCH_M;
        for y in 0..camera.size().height {
            let Some(row) = self.ground.row(camera, y, &self.lighting) else {
                continue;
            };
            for (x, pixels) in (0..).step_by(LANES).zip(photo.row_mut(y).chunks_mut(LANES)) {
                let opacity = saturate((gone - row.points(count_from(x)).norm()) / (gone - solid));
                if opacity.simd_gt(0.0).any() {
                    let colours = Triples::read(pixels).lerp(self.ground_colours(&row, x), opacity);
                    colours.map(|channel| channel.fast_min(Lanes::ONE)).write(pixels);
                }
            }
        }
        photo
    }

    /// Those of the eight pixels from column `x` on.
    fn ground_colours(&self, row: &Row, x: usize) -> Triples {
        let (colours, puddles) = row.colours_and_puddles(x);
        match &self.conditions {
            Some(conditions) => conditions.ground_lanes(colours, row.points(count_from(x)), puddles),
            None => colours,
        }
    }
}

fn is_night(conditions: Option<&Conditions>) -> bool {
    conditions.is_some_and(|conditions| conditions.weather == Weather::Night)
}

/// The share of a surface's colour that the air replaces with the horizon's.
#[inline]
fn haze(distance_m: f32) -> f32 {
    distance_m / (distance_m + 450.0)
}

/// One of the colours, made a little lighter or darker.
fn vary(colours: &[[f32; 3]], rng: &mut impl Rng) -> Rgb {
    Rgb::from(colours[rng.random_range(0..colours.len())]) * rng.random_range(0.85..1.1)
}
