//! The parts that stand apart from the shell: wheels, their wells and the mirrors.

use std::f32::consts::{PI, TAU};

use camouflage_render::{Point, Vector};

use super::{ARCH_RADIUS, AXLES_X, Builder, Finish, WHEEL_RADIUS, shell};

const WHEEL_SEGMENTS: usize = 24;
const SPOKES: usize = 5;
/// How far the outer face of a wheel is from the car's centre line.
const TRACK_Z: f32 = 0.875;
const WELL_BACK_Z: f32 = 0.54;

pub fn add(car: &mut Builder) {
    for axle in AXLES_X {
        wheel(car, Point::new(axle, WHEEL_RADIUS, TRACK_Z));
        well(car, Point::new(axle, WHEEL_RADIUS, WELL_BACK_Z));
    }
    ellipsoid(car, Point::new(0.66, 1.04, 0.94), Vector::new(0.055, 0.065, 0.11));
    ellipsoid(car, Point::new(0.68, 0.985, 0.85), Vector::new(0.04, 0.025, 0.08));
}

/// The unit vector at an angle in the plane of a wheel.
fn radial(angle: f32) -> Vector {
    Vector::new(angle.cos(), angle.sin(), 0.0)
}

/// Adds the quads of a surface that gives a position and a normal for each (column, row).
fn patch(car: &mut Builder, finish: Finish, [columns, rows]: [usize; 2], at: impl Fn(usize, usize) -> (Point, Vector)) {
    for column in 0..columns {
        for row in 0..rows {
            let corners = [at(column, row), at(column + 1, row), at(column + 1, row + 1), at(column, row + 1)];
            car.add(&corners, finish, corners.iter().map(|(_, normal)| normal).sum());
        }
    }
}

/// Turns a profile of (radius, z) points, which runs outwards and then inboard, around a hub.
fn turn(car: &mut Builder, finish: Finish, hub: Point, profile: &[[f32; 2]]) {
    patch(car, finish, [WHEEL_SEGMENTS, profile.len() - 1], |segment, index| {
        let out = radial(TAU * (segment % WHEEL_SEGMENTS) as f32 / WHEEL_SEGMENTS as f32);
        let ([radius, z], before, after) =
            (profile[index], profile[index.saturating_sub(1)], profile[(index + 1).min(profile.len() - 1)]);
        let normal = out * (before[1] - after[1]) + Vector::z() * (after[0] - before[0]);
        (hub + out * radius + Vector::z() * z, normal.normalize())
    });
}

fn wheel(car: &mut Builder, hub: Point) {
    let tyre =
        [[0.23, -0.012], [0.275, 0.005], [0.32, -0.012], [WHEEL_RADIUS, -0.045], [WHEEL_RADIUS, -0.23], [0.0, -0.23]];
    turn(car, Finish::Rubber, hub, &tyre);
    turn(car, Finish::Alloy, hub, &[[0.205, -0.02], [0.222, 0.0], [0.235, -0.005]]);
    turn(car, Finish::Trim, hub, &[[0.0, -0.03], [0.23, -0.03]]);
    turn(car, Finish::Alloy, hub, &[[0.0, 0.01], [0.065, 0.002]]);
    for spoke in 0..2 * SPOKES {
        // Spokes come in pairs that fork from the hub.
        let angle = TAU * (spoke / 2) as f32 / SPOKES as f32 + if spoke % 2 == 0 { 0.16 } else { -0.16 } + hub.x;
        patch(car, Finish::Alloy, [1, 1], |edge, end| {
            let across = radial(angle + PI / 2.0) * (edge as f32 - 0.5);
            (hub + radial(angle) * [0.04, 0.215][end] + across * 0.032, (Vector::z() + across * 0.5).normalize())
        });
    }
}

/// The dark lining of a wheel arch, which hides the inside of the shell.
fn well(car: &mut Builder, centre: Point) {
    patch(car, Finish::Underside, [14, 2], |segment, ring| {
        let out = radial(-0.3 + (PI + 0.6) * segment as f32 / 14.0);
        let rim = centre + out * (ARCH_RADIUS + 0.004);
        let lip = shell::exit(rim, Vector::z()) - Vector::z() * 0.006;
        ([centre - Vector::y() * 0.12, rim, lip][ring], (Vector::z() - out).normalize())
    });
}

fn ellipsoid(car: &mut Builder, centre: Point, radii: Vector) {
    patch(car, Finish::Trim, [10, 6], |segment, ring| {
        let (sin, cos) = (PI * ring as f32 / 6.0).sin_cos();
        let direction = radial(TAU * (segment % 10) as f32 / 10.0) * sin + Vector::z() * cos;
        (centre + direction.component_mul(&radii), direction.component_div(&radii).normalize())
    });
}
