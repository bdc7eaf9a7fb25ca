//! Camera poses around a vehicle, as in section 4.1 of the NGC and LPGD paper.

use camouflage_render::{Degrees, Vector};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Split, ViewId};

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
        let mut choose = |steps: &[f32]| match id.split {
            Split::Train => {
                let gap = rng.random_range(1..steps.len());
                rng.random_range(steps[gap - 1]..steps[gap])
            }
            // 8 and 5 share no factor, so any 40 views in a row hold each pair once.
            Split::Validation | Split::Test => steps[id.index % steps.len()],
        };
        Self {
            elevation: Degrees(choose(&ELEVATIONS)),
            distance_m: choose(&DISTANCES_M),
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
