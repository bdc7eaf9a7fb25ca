//! The smooth outer surface of the body and the cabin, as the zero set of a signed distance.

use std::f32::consts::{FRAC_PI_2, PI};

use camouflage_render::{Point, Vector};

use super::{ARCH_RADIUS, AXLES_X, WHEEL_RADIUS};

/// The surface is found along rays from a level spine inside the car, which is this long each way.
const SPINE_HALF_LENGTH: f32 = 1.5;
const SPINE_HEIGHT: f32 = 0.55;
const RINGS_ALONG_SPINE: usize = 40;
const RINGS_AT_EACH_END: usize = 15;
/// The directions in half a ring, from the roof down to just under the sill.
const RAYS_IN_RING: usize = 34;
const ANGLE_UNDER_SILL: f32 = 0.67 * PI;

/// The larger of two distances, with the corner between them rounded over `radius`.
fn intersect(a: f32, b: f32, radius: f32) -> f32 {
    let blend = (radius - (a - b).abs()).max(0.0) / radius;
    a.max(b) + blend * blend * radius / 4.0
}

fn unite(a: f32, b: f32, radius: f32) -> f32 {
    -intersect(-a, -b, radius)
}

fn bump(offset: f32, width: f32) -> f32 {
    (-(offset / width).powi(2)).exp()
}

/// Everything below the windows.
fn body(x: f32, y: f32, z: f32) -> f32 {
    let flares: f32 = AXLES_X.iter().map(|axle| bump((x - axle).hypot(y - WHEEL_RADIUS) - ARCH_RADIUS, 0.11)).sum();
    let half_width =
        0.885 - 0.3 * (y - 0.62).powi(2) - 0.0035 * x.powi(4) + 0.022 * flares - 0.015 * bump(y - 0.45, 0.1);
    let nose = 2.26 - 0.3 * z * z - 0.6 * (y - 0.46).powi(2);
    let tail = -2.24 + 0.16 * z * z + 0.3 * (y - 0.5).powi(2) - 0.035 * bump(y - 0.5, 0.12);
    let deck = 1.0 - 0.028 * x - 0.095 * (x - 0.9).max(0.0).powi(2) - 0.07 * z * z;
    let floor = 0.18 + 0.2 * (-x - 1.5).max(0.0).powi(2);
    let plan = intersect(z - half_width, (x - nose).max(tail - x), 0.3);
    intersect(intersect(plan, y - deck, 0.13), floor - y, 0.08)
}

/// The roof, its pillars and the windows.
fn cabin(x: f32, y: f32, z: f32) -> f32 {
    let side = z - (0.81 - 0.42 * (y - 0.95) - 0.03 * (x + 0.3).powi(2));
    let windscreen = 0.5 * (x + 0.3 * z * z - 1.15) + 0.866 * (y - 0.97);
    let rear_window = -0.47 * (x - 0.25 * z * z + 1.74) + 0.883 * (y - 1.05);
    let roof = y - (1.47 - 0.05 * (x + 0.3).powi(2) - 0.09 * z * z);
    let profile = intersect(roof, windscreen.max(rear_window), 0.11);
    intersect(profile, side, 0.1).max(0.85 - y)
}

/// Negative inside the car, and positive outside.
fn distance(at: Point) -> f32 {
    unite(body(at.x, at.y, at.z.abs()), cabin(at.x, at.y, at.z.abs()), 0.04)
}

/// The outward unit normal.
pub fn normal(at: Point) -> Vector {
    let slope = |axis: usize| distance(at + Vector::ith(axis, 0.01)) - distance(at - Vector::ith(axis, 0.01));
    Vector::new(slope(0), slope(1), slope(2)).normalize()
}

/// Where a ray from inside the car leaves it.
pub fn exit(from: Point, direction: Vector) -> Point {
    let (mut inside, mut outside) = (0.0, 2.0);
    for _ in 0..22 {
        let middle = (inside + outside) / 2.0;
        if distance(from + direction * middle) < 0.0 { inside = middle } else { outside = middle }
    }
    from + direction * inside
}

/// The right half of the surface, anticlockwise from outside.
pub fn triangles() -> Vec<[Point; 3]> {
    // Rings stand upright along the spine, and close like an umbrella around each of its ends.
    let lean = |ring: usize| FRAC_PI_2 * ring as f32 / RINGS_AT_EACH_END as f32;
    let tail = (1..=RINGS_AT_EACH_END).rev().map(|ring| (-1.0, -lean(ring)));
    let middle = (0..=RINGS_ALONG_SPINE).map(|ring| (2.0 * ring as f32 / RINGS_ALONG_SPINE as f32 - 1.0, 0.0));
    let nose = (1..=RINGS_AT_EACH_END).map(|ring| (1.0, lean(ring)));
    let rings: Vec<_> =
        tail.chain(middle).chain(nose).map(|(along, lean)| ring(along * SPINE_HALF_LENGTH, lean)).collect();

    let mut triangles = Vec::new();
    for pair in rings.windows(2) {
        for (back, front) in pair[0].windows(2).zip(pair[1].windows(2)) {
            triangles.extend([[back[0], back[1], front[1]], [back[0], front[1], front[0]]]);
        }
    }
    triangles.retain(|[a, b, c]| (b - a).cross(&(c - a)).norm() > 1e-6);
    triangles
}

fn ring(x: f32, lean: f32) -> Vec<Point> {
    let above_sill = (0..RAYS_IN_RING).map(|ray| ANGLE_UNDER_SILL * ray as f32 / RAYS_IN_RING as f32);
    let underneath = (0..=5).map(|ray| ANGLE_UNDER_SILL + (PI - ANGLE_UNDER_SILL) * ray as f32 / 5.0);
    let direction = |turn: f32| Vector::new(lean.sin(), lean.cos() * turn.cos(), lean.cos() * turn.sin());
    above_sill.chain(underneath).map(|turn| exit(Point::new(x, SPINE_HEIGHT, 0.0), direction(turn))).collect()
}
