//! A mesh's shadow on the ground of a picture.

use std::convert::identity;

use super::lighting::Lighting;
use crate::Vector;
use crate::geometry::Camera;
use crate::geometry::shadow::{ShadowMap, SkyOcclusion};
use crate::imaging::Picture;
use crate::imaging::lanes::{LANES, Lanes, Triples, count_from};

/// Darkens the pixels of `background` that show ground in the mesh's shadow.
pub(super) fn cast_on_ground(
    background: &mut Picture,
    camera: &Camera,
    lighting: &Lighting,
    sun: &ShadowMap,
    sky: &SkyOcclusion,
) {
    let shadow = sun.ground_shadow();
    let Some(rect) = camera.pixels_around(&[shadow.corners(), sky.ground.corners()].concat()) else {
        return;
    };
    let up = Triples::splat(Vector::y());
    let unshaded = Triples::splat(lighting.gain(Vector::y(), 1.0, 1.0).map(|gain| gain.max(1e-6).recip()));
    for y in rect.top..rect.bottom {
        let Some((start, step)) = camera.ground_row(y as f32 + 0.5) else {
            continue;
        };
        let blocks = background.row_mut(y)[rect.left..rect.right].chunks_mut(LANES);
        for (x, pixels) in (rect.left..).step_by(LANES).zip(blocks) {
            let ground = Triples::along(start.coords, step, count_from(x));
            let no_sun = shadow.interpolate(ground.x, ground.z, identity);
            let no_sky = sky.ground.interpolate(ground.x, ground.z, identity);
            let shaded = (no_sun + no_sky).simd_gt(0.0);
            if shaded.any() {
                let kept = lighting.gains(up, (1.0 - no_sun).fast_max(Lanes::ZERO), 1.0 - no_sky) * unshaded;
                let colours = Triples::read(pixels);
                (kept * colours).only_where(shaded, colours).write(pixels);
            }
        }
    }
}
