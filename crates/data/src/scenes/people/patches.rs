//! The random size, turn, perspective and colour of a patch in a person's box (section 4.1).

use std::ops::Range;

use camouflage_metrics::PixelBox;
use camouflage_render::{Patch, Rgb};
use nalgebra::{Point2, Rotation2, Vector2};
use rand::Rng;

/// A patch's usual side, as a share of the box's shorter side.
const SIZES: Range<f32> = 0.6..0.9;
const MAX_TURN_DEG: f32 = 20.0;
/// How far each corner moves inwards along each axis, at most, as a share of the side.
const PERSPECTIVE: f32 = 0.1;
const CONTRASTS: Range<f32> = 0.8..1.0;
/// The share of each channel that a tint may take away.
const TINT: f32 = 0.05;

/// A patch for this box, unless it would be smaller than a pixel. `size` is its mean side over the box's diagonal.
pub(super) fn draw(person: PixelBox, size: Option<f32>, rng: &mut impl Rng) -> Option<Patch> {
    let usual = person.width().min(person.height()) * rng.random_range(SIZES);
    // A size that was asked for holds after the perspective, which takes this much of a side on average.
    let side = size.map_or(usual, |share| share * person.width().hypot(person.height()) / (1.0 - PERSPECTIVE));
    // Up to half the way to the box's edge, which keeps the patch on the body.
    let slack = Vector2::new(person.width() - side, person.height() - side).map(|room| room.max(0.0) / 4.0);
    let middle = Point2::new(person.left + person.right, person.top + person.bottom) / 2.0;
    let centre = middle + slack.map(|reach| reach * rng.random_range(-1.0..1.0));
    let turn = Rotation2::new(rng.random_range(-MAX_TURN_DEG..MAX_TURN_DEG).to_radians());
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|signs: [f32; 2]| {
        centre + turn * Vector2::from(signs.map(|sign| sign * side * (0.5 - rng.random_range(0.0..PERSPECTIVE))))
    });

    // The brightness moves within what the contrast leaves, so no colour has to be clipped.
    let contrast = rng.random_range(CONTRASTS);
    let gain = Rgb::from_fn(|_, _| contrast * (1.0 - rng.random_range(0.0..TINT)));
    let lift = Rgb::repeat((1.0 - contrast) * rng.random::<f32>());
    (side >= 1.0).then_some(Patch { corners, gain, lift })
}
