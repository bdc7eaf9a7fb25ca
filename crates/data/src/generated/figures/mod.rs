//! The built-in people: generated figures, photographed in generated streets.
//!
//! `looks` and `posture` choose a person, `skeleton` places their bones, and `body` and `head` stretch
//! surfaces (`loft`) over those. `tailor` cuts the clothes from flat cloth. This file takes the picture, and
//! `develop` colours it.

mod body;
mod develop;
mod figure;
mod head;
mod loft;
mod looks;
mod posture;
mod skeleton;
mod tailor;

use std::ops::Range;

use camouflage_metrics::PixelBox;
use camouflage_render::{Camera, Degrees, MAX_SIDE, Mesh, PaintedSample, Picture, Point, Size, Swatch, Vector};
use rand::Rng;

use super::poses::{aim, direction};
use super::street::Street;
use crate::readers::LabelledPhoto;
use crate::view_id::ViewId;
use crate::{Error, Result};
use develop::{Film, SAMPLES_PER_AXIS};

const LONGEST_SIDE: usize = MAX_SIDE / SAMPLES_PER_AXIS;
/// The person's share of the picture's height.
const HEIGHT_SHARES: Range<f32> = 0.45..0.85;
/// The share of the picture's side that stays clear around the person.
const MARGIN: f32 = 0.02;
const EYE_HEIGHTS_M: Range<f32> = 1.1..1.8;
const FIELDS_OF_VIEW: Range<f32> = 35.0..55.0;

/// An endless set of pictures of one posed, clothed person each, with garment masks.
///
/// Each view has its own person (build, skin, hair, outfit and posture), street, light and camera, so
/// the splits share none of them.
///
/// ```
/// use camouflage_data::{Figures, Split, ViewId};
///
/// let photo = Figures::photo(ViewId { seed: 0, split: Split::Train, index: 7 }, 96)?;
/// assert_eq!(photo.objects.len(), 1);
/// assert!(photo.masks.is_some());
/// # Ok::<(), camouflage_data::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Figures;

impl Figures {
    /// An anti-aliased picture of this size, or a square of this side, with the whole person's box and masks.
    /// The garments are the top and the trousers, shorts or skirt; never skin, hair or shoes.
    ///
    /// It depends on the arguments alone, bit for bit, and the picture's central square shows the same at any size.
    pub fn photo(id: ViewId, size: impl Into<Size>) -> Result<LabelledPhoto> {
        Ok(Self::shoot(id, size.into(), 1.0, false)?.0)
    }

    /// The same, from `afar` times the distance. If `draped`, it comes with its garments' swatches, in metres.
    pub(crate) fn shoot(
        id: ViewId,
        size: Size,
        afar: f32,
        draped: bool,
    ) -> Result<(LabelledPhoto, Option<Vec<Swatch>>)> {
        if let Some(side) = [size.width, size.height].into_iter().find(|side| !(1..=LONGEST_SIDE).contains(side)) {
            return Err(Error::Setting(format!(
                "a figure's picture takes 1 to {LONGEST_SIDE} pixels a side, not {side}"
            )));
        }
        let rng = &mut id.rng();
        let figure = figure::draw(rng);
        let camera = draw_camera(&figure.mesh, size, afar, rng);
        let street = Street::draw(rng);
        let (mut picture, mut film) = (street.render(&camera), Film::new(&figure, &camera, draped));
        let colour = &mut |picture: &mut Picture, samples: &[PaintedSample]| film.develop(samples, picture);
        let silhouette =
            figure.mesh.render_by_rows(&camera, &street.lighting, &mut picture, SAMPLES_PER_AXIS, colour)?;
        let person = silhouette.map(|[left, top, right, bottom]| PixelBox { left, top, right, bottom });
        let (objects, masks) = (person.into_iter().collect(), Some(film.masks));
        Ok((LabelledPhoto { picture, objects, crowds: Vec::new(), masks }, film.swatches))
    }
}

/// A camera at about eye level that has the whole person somewhere in its picture's central square. It then
/// steps back to `afar` times its distance.
fn draw_camera(mesh: &Mesh, size: Size, afar: f32, rng: &mut impl Rng) -> Camera {
    let height_m = mesh.bounds().1.y;
    loop {
        let (field_of_view, share) = (rng.random_range(FIELDS_OF_VIEW), rng.random_range(HEIGHT_SHARES));
        let span_m = height_m / share;
        let distance_m = span_m / 2.0 / (field_of_view / 2.0).to_radians().tan();
        let back = direction(Degrees(0.0), Degrees(rng.random_range(0.0..360.0)));
        let eye = Point::new(0.0, rng.random_range(EYE_HEIGHTS_M), 0.0) + back * distance_m;
        let aside = back.cross(&Vector::y()) * (span_m * rng.random_range(-0.28..0.28));
        let target = Point::new(0.0, height_m / 2.0 + (span_m - height_m) * rng.random_range(-0.3..0.3), 0.0) + aside;

        let unit = aim(eye, target, Degrees(field_of_view), Size::square(1));
        let seen = mesh.vertices.iter().map(|vertex| unit.project(vertex.position)).map(|at| at / at.z);
        let (low, high) =
            seen.fold((Vector::repeat(1.0), Vector::zeros()), |(low, high), at| (low.inf(&at), high.sup(&at)));
        if low.xy().min() > MARGIN && high.xy().max() < 1.0 - MARGIN && HEIGHT_SHARES.contains(&(high.y - low.y)) {
            return aim(Point::new(eye.x * afar, eye.y, eye.z * afar), target, Degrees(field_of_view), size);
        }
    }
}
