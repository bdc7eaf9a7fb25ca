//! Generated surroundings: a straight road along x, with the car in one lane at the origin.
//!
//! Every pixel is computed once from the surface that it shows, and patterns are filtered over the
//! pixel's footprint, so the surroundings are anti-aliased without supersampling.

mod canvas;
mod ground;
mod panel;
mod patterns;
mod roadside;
mod sky;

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
        let mut canvas = Canvas::new(camera.size());
        let conditions = self.conditions.as_ref();
        for panel in roadside::panels(&self.props, camera.eye(), is_night(conditions)) {
            panel.render(&mut canvas, camera, &self.lighting, conditions);
        }
        for y in 0..camera.size().height {
            match self.ground.row(camera, y, &self.lighting) {
                Some(row) => canvas.finish_row(y, |x| self.ground_colour(&row, x)),
                None => canvas.finish_row(y, self.sky.row(camera, y, &self.lighting)),
            }
        }
        canvas.into_picture()
    }

    /// The photo with a patch of road for the car and its shadow.
    pub fn lay_road_over(&self, mut photo: Picture, camera: &Camera) -> Picture {
        if let Some(conditions) = &self.conditions {
            photo = conditions.over_photo(&photo);
        }
        let (solid, gone) = ROAD_PATCH_M;
        for (y, pixels) in photo.cells_mut().chunks_mut(camera.size().width).enumerate() {
            let Some(row) = self.ground.row(camera, y, &self.lighting) else {
                continue;
            };
            for (x, pixel) in pixels.iter_mut().enumerate() {
                let opacity = (gone - row.point(x).coords.norm()) / (gone - solid);
                if opacity > 0.0 {
                    *pixel = Rgb::from(*pixel)
                        .lerp(&self.ground_colour(&row, x), opacity.min(1.0))
                        .map(|value| value.min(1.0))
                        .into();
                }
            }
        }
        photo
    }

    #[inline(always)]
    fn ground_colour(&self, row: &Row, x: usize) -> Rgb {
        match &self.conditions {
            Some(conditions) => conditions.ground(row.colour(x), row.point(x), row.puddle(x)),
            None => row.colour(x),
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
