//! A pinhole camera.

use nalgebra::{Matrix3, Rotation3};
use serde::{Deserialize, Serialize};

use crate::imaging::lanes::{Lanes, Triples};
use crate::imaging::{PixelRect, Size};
use crate::{Point, Vector};

/// An angle.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Degrees(pub f32);

/// A pinhole camera with square pixels.
///
/// Image coordinates are in pixels from the top-left corner, so the first pixel's centre is
/// (0.5, 0.5). Depth is in metres along the viewing direction.
#[derive(Clone, Debug)]
pub struct Camera {
    eye: Point,
    size: Size,
    lens: Matrix3<f32>,
    /// Its right, down and forward, as columns.
    axes: Matrix3<f32>,
    /// From an offset in the world to (x · depth, y · depth, depth).
    to_image: Matrix3<f32>,
    to_world: Matrix3<f32>,
}

impl Camera {
    /// The depth below which surfaces are clipped.
    pub const NEAR_M: f32 = 0.05;

    /// A camera at `eye` with `target` in the image's centre. `field_of_view` spans the width.
    /// Seen from straight above, the image's top is towards -z.
    pub fn look_at(eye: Point, target: Point, field_of_view: Degrees, size: Size) -> Self {
        let forward = target - eye;
        let vertical = forward.xz().norm() < 1e-6 * forward.norm();
        let up = if vertical { -Vector::z() } else { Vector::y() };
        Self::facing(eye, forward, up, field_of_view, size)
    }

    /// A camera at `eye` that looks along `forward`, with the image's top towards `up`.
    pub fn facing(eye: Point, forward: Vector, up: Vector, field_of_view: Degrees, size: Size) -> Self {
        // With "up" negated, x points right, y down and z forward.
        let axes = Rotation3::face_towards(&forward, &-up).into_inner();
        let (centre_x, centre_y) = (size.width as f32 / 2.0, size.height as f32 / 2.0);
        let focal = centre_x / (field_of_view.0.to_radians() / 2.0).tan();
        let lens = Matrix3::new(focal, 0.0, centre_x, 0.0, focal, centre_y, 0.0, 0.0, 1.0);
        let inverse_lens = Matrix3::new(1.0, 0.0, -centre_x, 0.0, 1.0, -centre_y, 0.0, 0.0, focal) / focal;
        Self { eye, size, lens, axes, to_image: lens * axes.transpose(), to_world: axes * inverse_lens }
    }

    /// Where the camera stands.
    pub fn eye(&self) -> Point {
        self.eye
    }

    /// The image's width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The rows of the matrix K, which takes a point in the camera's frame to homogeneous image coordinates.
    pub fn intrinsics(&self) -> [[f32; 3]; 3] {
        self.lens.transpose().into()
    }

    /// The rows of the matrix \[R | t\], which takes a point in the world to the camera's frame. There x points
    /// right, y down and z forward, as in OpenCV.
    pub fn extrinsics(&self) -> [[f32; 4]; 3] {
        [0, 1, 2].map(|axis| self.axes.column(axis)).map(|axis| axis.push(-axis.dot(&self.eye.coords)).into())
    }

    /// A point's homogeneous image coordinates: (x · depth, y · depth, depth).
    #[inline]
    pub fn project(&self, point: Point) -> Vector {
        self.to_image * (point - self.eye)
    }

    /// The offset from the eye to the point that is seen at (x, y) and has a depth of 1.
    #[inline]
    pub fn ray(&self, x: f32, y: f32) -> Vector {
        self.to_world * Vector::new(x, y, 1.0)
    }

    /// [`Self::ray`] for eight points of a row.
    #[inline(always)]
    pub(crate) fn rays(&self, x: Lanes, y: f32) -> Triples {
        Triples::along(self.ray(0.0, y), self.to_world.column(0).into(), x)
    }

    /// Where the centre of a row's first pixel meets the ground, and the step to the next pixel.
    /// `y` is the row's image coordinate. `None` at and above the horizon, which must be level.
    pub fn ground_row(&self, y: f32) -> Option<(Point, Vector)> {
        let ray = self.ray(0.5, y);
        let depth = -self.eye.y / ray.y;
        (depth > 0.0 && depth.is_finite()).then(|| (self.eye + ray * depth, self.to_world.column(0) * depth))
    }

    /// The pixels that the convex hull of a few points can touch, or `None` if it is out of view.
    pub fn pixels_around(&self, points: &[Point]) -> Option<PixelRect> {
        let projected: Vec<_> = points.iter().map(|&point| self.project(point)).collect();
        let [left, top, right, bottom] = visible_extent(&projected)?;
        let rect = PixelRect {
            left: left as usize,
            top: top as usize,
            right: (right.ceil() as usize).min(self.size.width),
            bottom: (bottom.ceil() as usize).min(self.size.height),
        };
        (rect.left < rect.right && rect.top < rect.bottom).then_some(rect)
    }
}

/// The left, top, right and bottom of the convex hull of homogeneous image points, once it is
/// clipped to the near plane. `None` if nothing is left.
#[inline(always)]
pub(crate) fn visible_extent(points: &[Vector]) -> Option<[f32; 4]> {
    let mut extent = [f32::INFINITY, f32::INFINITY, f32::NEG_INFINITY, f32::NEG_INFINITY];
    let mut include = |point: Vector| {
        let (x, y) = (point.x / point.z, point.y / point.z);
        extent = [extent[0].min(x), extent[1].min(y), extent[2].max(x), extent[3].max(y)];
    };
    for point in points {
        if point.z >= Camera::NEAR_M {
            include(*point);
            continue;
        }
        for visible in points.iter().filter(|other| other.z >= Camera::NEAR_M) {
            include(point.lerp(visible, (Camera::NEAR_M - point.z) / (visible.z - point.z)));
        }
    }
    (extent[0] <= extent[2]).then_some(extent)
}
