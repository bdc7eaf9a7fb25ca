//! Camera poses around a vehicle, as in section 4.1 of the NGC and LPGD paper.

use camouflage_render::{Camera, Degrees, Point, Size, Vector};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::view_id::{Split, ViewId};

/// The elevations at which the paper evaluates, in degrees.
pub const ELEVATIONS: [f32; 8] = [0.0, 5.0, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0];
/// The distances at which the paper evaluates.
pub const DISTANCES_M: [f32; 5] = [5.0, 7.5, 10.0, 12.5, 15.0];

/// Where the camera stands, seen from the centre of the object's bounding box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// The angle above the horizontal.
    pub elevation: Degrees,
    /// From 0 to 360, anticlockwise seen from above. At 0 the camera is on +x, ahead of the
    /// built-in car, and at 90 on its left.
    pub azimuth: Degrees,
    /// The straight-line distance.
    pub distance_m: f32,
}

impl Pose {
    /// Training poses lie anywhere between the paper's; the others lie on its grid.
    pub(crate) fn draw(id: ViewId, rng: &mut impl Rng) -> Self {
        // The lowest of `draws` gaps between the steps.
        let mut choose = |steps: &[f32], draws: usize| match id.split {
            Split::Train => {
                let gap = (0..draws).map(|_| rng.random_range(1..steps.len())).fold(usize::MAX, usize::min);
                rng.random_range(steps[gap - 1]..steps[gap])
            }
            // 8 and 5 share no factor, so any 40 views in a row hold each pair once.
            Split::Validation | Split::Test => steps[id.index % steps.len()],
        };
        Self {
            // Low views show the wheels and are by far the hardest, so training sees more of them.
            elevation: Degrees(choose(&ELEVATIONS, 2)),
            distance_m: choose(&DISTANCES_M, 1),
            azimuth: Degrees(rng.random_range(0.0..360.0)),
        }
    }

    /// From the object's centre to the camera.
    pub fn offset(self) -> Vector {
        direction(self.elevation, self.azimuth) * self.distance_m
    }
}

/// The unit vector at an elevation and an azimuth.
pub(crate) fn direction(elevation: Degrees, azimuth: Degrees) -> Vector {
    let (up, level) = elevation.0.to_radians().sin_cos();
    let (left, ahead) = azimuth.0.to_radians().sin_cos();
    Vector::new(level * ahead, up, -level * left)
}

/// A camera whose lens spans the picture's shorter side, so that a longer picture shows more of the surroundings.
pub(crate) fn aim(eye: Point, target: Point, lens: Degrees, size: Size) -> Camera {
    let half_width = (lens.0.to_radians() / 2.0).tan() * size.width as f32 / size.height as f32;
    let across_width = if size.width > size.height { Degrees(2.0 * half_width.atan().to_degrees()) } else { lens };
    Camera::look_at(eye, target, across_width, size)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn poses(split: Split, indices: std::ops::Range<usize>) -> impl Iterator<Item = Pose> {
        indices.map(move |index| ViewId { seed: 3, split, index }).map(|id| Pose::draw(id, &mut id.rng()))
    }

    #[test]
    fn any_forty_evaluation_views_in_a_row_cover_the_papers_grid() {
        let pairs: HashSet<_> =
            poses(Split::Test, 17..57).map(|pose| (pose.elevation.0.to_bits(), pose.distance_m.to_bits())).collect();
        let grid = ELEVATIONS.iter().flat_map(|up| DISTANCES_M.map(|far| (up.to_bits(), far.to_bits())));
        assert_eq!(pairs, grid.collect());
    }

    #[test]
    fn training_fills_the_same_range() {
        let training: Vec<_> = poses(Split::Train, 0..20_000).collect();
        let spans = |value: fn(&Pose) -> f32, from: f32, to: f32| {
            let (least, most) = training.iter().map(value).fold((to, from), |(a, b), x| (a.min(x), b.max(x)));
            (from..from + 0.5).contains(&least) && (to - 0.5..=to).contains(&most)
        };
        assert!(spans(|pose| pose.elevation.0, 0.0, 60.0));
        assert!(spans(|pose| pose.distance_m, 5.0, 15.0));
        assert!(spans(|pose| pose.azimuth.0, 0.0, 360.0));
    }

    #[test]
    fn splits_share_no_pose() {
        let all = [Split::Train, Split::Validation, Split::Test].into_iter().flat_map(|split| poses(split, 0..400));
        let offsets: HashSet<_> = all.map(|pose| pose.offset().map(f32::to_bits)).collect();
        assert_eq!(offsets.len(), 1200);
    }

    #[test]
    fn azimuth_ninety_is_on_the_left_of_a_car_that_faces_x() {
        let left = Vector::y().cross(&Vector::x());
        assert!((direction(Degrees(0.0), Degrees(90.0)) - left).norm() < 1e-6);
    }
}
