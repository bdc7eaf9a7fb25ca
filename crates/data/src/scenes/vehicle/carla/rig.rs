//! From CARLA's cameras to ours.
//!
//! CARLA's frames are left-handed: x ahead, y to the right, z up. Swapping y and z gives our world.

use camouflage_render::{Camera, Degrees, Point, Size, Vector};
use nalgebra::Vector3;

use crate::generated::Pose;
use crate::readers::carla::Shot;

const FIELD_OF_VIEW: Degrees = Degrees(90.0);

/// The pose as the data set's makers chose it: from the vehicle's origin, with azimuth 0 ahead of it.
pub(super) fn pose(shot: &Shot) -> Pose {
    let level = shot.offset_m.xy().norm();
    // Straight above the car, the azimuth is the side that the image's bottom shows.
    let side = if level > 1e-3 { shot.offset_m } else { shot.rotation * -Vector3::z() };
    // Rounding lets equal poses fall into one group of the results.
    let round = |value: f64| ((value * 100.0).round() / 100.0 + 0.0) as f32;
    Pose {
        elevation: Degrees(round(shot.offset_m.z.atan2(level).to_degrees())),
        azimuth: Degrees(round((-side.y).atan2(side.x).to_degrees().rem_euclid(360.0)) % 360.0),
        distance_m: round(shot.offset_m.norm()),
    }
}

/// How a mesh stands in for the data set's vehicle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rig {
    /// The lowest and the highest corner of the placed mesh.
    pub bounds: (Point, Point),
    /// A metre of the data set, in halves of the car's length.
    pub scale: f64,
    /// How far the centre of the car's bounding box lies above the vehicle's origin.
    pub height_m: f64,
    /// Whether the mesh's nose points to -x.
    pub reversed: bool,
}

impl Rig {
    pub fn camera(&self, shot: &Shot, size: Size) -> Camera {
        let (low, high) = self.bounds;
        let ahead = if self.reversed { -1.0 } else { 1.0 };
        let to_world =
            |offset: Vector3<f64>| -> Vector { Vector3::new(ahead * offset.x, offset.z, ahead * offset.y).cast() };
        let metre = self.scale * f64::from(high.x - low.x) / 2.0;
        let eye = nalgebra::center(&low, &high) + to_world((shot.offset_m - Vector3::z() * self.height_m) * metre);
        let [forward, up] = [Vector3::x(), Vector3::z()].map(|axis| to_world(shot.rotation * axis));
        Camera::facing(eye, forward, up, FIELD_OF_VIEW, size)
    }
}
