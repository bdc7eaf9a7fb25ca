//! The built-in people: generated figures, photographed in generated streets.
//!
//! `looks` and `posture` choose a person, `skeleton` places their bones, and `body` and `head` stretch
//! surfaces (`loft`) over those. This file takes the picture.

mod body;
mod figure;
mod head;
mod loft;
mod looks;
mod posture;
mod skeleton;

use std::ops::Range;

use camouflage_metrics::PixelBox;
use camouflage_render::{Camera, Degrees, Grid, MAX_SIDE, Mesh, PaintedSample, Picture, Point, Rgb, Size, Vector};
use rand::Rng;

use super::poses::{aim, direction};
use super::street::Street;
use crate::readers::{LabelledPhoto, PersonMasks};
use crate::view_id::ViewId;
use crate::{Error, Result};
use looks::Part;

const SAMPLES_PER_AXIS: usize = 3;
const LONGEST_SIDE: usize = MAX_SIDE / SAMPLES_PER_AXIS;
/// The person's share of the picture's height.
const HEIGHT_SHARES: Range<f32> = 0.45..0.85;
/// The share of the picture's side that stays clear around the person.
const MARGIN: f32 = 0.02;
const EYE_HEIGHTS_M: Range<f32> = 1.1..1.8;
const FIELDS_OF_VIEW: Range<f32> = 35.0..55.0;
/// How much brighter a surface is where it faces the camera than at its outline. It stands in for
/// the uneven light of a real street, without which limbs look flat under an overcast sky.
const ROUNDING: f32 = 0.35;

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
        Self::photo_from(id, size.into(), 1.0)
    }

    /// The same, from `afar` times the distance.
    pub(crate) fn photo_from(id: ViewId, size: Size, afar: f32) -> Result<LabelledPhoto> {
        if let Some(side) = [size.width, size.height].into_iter().find(|side| !(1..=LONGEST_SIDE).contains(side)) {
            return Err(Error::Setting(format!(
                "a figure's picture takes 1 to {LONGEST_SIDE} pixels a side, not {side}"
            )));
        }
        let rng = &mut id.rng();
        let (mesh, shades) = figure::draw(rng);
        let camera = draw_camera(&mesh, size, afar, rng);
        let street = Street::draw(rng);
        let (mut picture, blank) = (street.render(&camera), || Grid::filled(camera.size(), 0.0));
        let mut masks = PersonMasks { body: blank(), garments: blank() };
        let colour = &mut |picture: &mut Picture, samples: &[PaintedSample]| {
            develop(samples, &mesh, &shades, camera.eye(), picture, &mut masks);
        };
        let silhouette = mesh.render_by_rows(&camera, &street.lighting, &mut picture, SAMPLES_PER_AXIS, colour)?;
        let person = silhouette.map(|[left, top, right, bottom]| PixelBox { left, top, right, bottom });
        Ok(LabelledPhoto { picture, objects: person.into_iter().collect(), crowds: Vec::new(), masks: Some(masks) })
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

/// Adds some of the person's samples to the backdrop and to the masks.
fn develop(
    samples: &[PaintedSample],
    mesh: &Mesh,
    shades: &[f32],
    eye: Point,
    picture: &mut Picture,
    masks: &mut PersonMasks,
) {
    let to_eye = (eye - Point::new(0.0, 1.0, 0.0)).normalize();
    for samples in samples.chunk_by(|a, b| a.pixel == b.pixel) {
        let pixel = samples[0].pixel as usize;
        let (mut colour, mut on_garments) = (Rgb::from(picture.cells()[pixel]), 0);
        for sample in samples {
            let face = &mesh.faces[sample.face as usize];
            let folds = Vector::from(face.pick(shades)).dot(&Vector::from(sample.barycentrics));
            let rounding = 1.0 + ROUNDING * (sample.normal.dot(&to_eye).abs() - 0.5);
            colour += sample.gain.component_mul(&sample.clean_colour) * (folds * rounding * sample.coverage);
            on_garments += usize::from(Part::is_garment(face.material));
        }
        let share = |count: usize| count as f32 / SAMPLES_PER_AXIS.pow(2) as f32;
        picture.cells_mut()[pixel] = colour.map(|value| value.min(1.0)).into();
        masks.body.cells_mut()[pixel] = share(samples.len());
        masks.garments.cells_mut()[pixel] = share(on_garments);
    }
}
