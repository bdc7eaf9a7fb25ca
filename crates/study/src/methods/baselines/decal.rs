//! Where DAS paints, and the picture that it starts from.

use camouflage_render::{Mesh, Point, Rgb, Tiling, Uv};

use super::cubes::Cubes;

/// DAS's 309 faces cover this share of the Audi's painted area: 5.42 of 19.1 m².
const AREA_SHARE: f32 = 0.28;
/// They all lie above this share of its height.
const SILL: f32 = 0.2;
/// The side of the repeated picture.
const SIDE_M: f32 = 0.9;
/// A point is on an edge if the picture changes within this share of its side.
const EDGE: f32 = 0.02;

/// The `painted` faces nearest to the middle of the car's length and above its sills, up to DAS's share of their area.
pub(super) fn roof_and_doors(mesh: &Mesh, mut painted: Vec<usize>) -> Vec<usize> {
    let (low, high) = mesh.bounds();
    let along = if high.x - low.x >= high.z - low.z { 0 } else { 2 };
    let cost = |face: usize| {
        let centre: Point = mesh.surface_point(face, [1.0 / 3.0; 3]).0;
        let is_low = centre.y < low.y + SILL * (high.y - low.y);
        // The bits of numbers that are not negative sort as the numbers do.
        (is_low, (2.0 * centre[along] - low[along] - high[along]).abs().to_bits())
    };
    painted.sort_by_cached_key(|&face| cost(face));
    let area = |&face: &usize| mesh.area_vector(&mesh.faces[face]).norm();
    let mut left = AREA_SHARE * painted.iter().map(area).sum::<f32>();
    painted.retain(|face| {
        let is_taken = left > 0.0;
        left -= area(face);
        is_taken
    });
    painted
}

/// For each cell, its colour in a repeated smiling face, and whether it lies on an edge of that picture.
pub(super) fn content(mesh: &Mesh, cubes: &Cubes) -> (Vec<Rgb>, Vec<bool>) {
    let cell = |face, weights| {
        let (position, normal) = mesh.surface_point(face, weights);
        let uv = Tiling::triplanar(normal, SIDE_M, Uv::new(0.5, 0.3)).uv(position);
        let around = [Uv::x(), -Uv::x(), Uv::y(), -Uv::y()].map(|step| smile(uv + step * EDGE));
        (smile(uv), around.iter().any(|&colour| colour != smile(uv)))
    };
    cubes.map(cell).into_iter().unzip()
}

/// Its colours keep away from 0 and 1, where a cube's squash has no slope.
fn smile(uv: Uv) -> Rgb {
    let at = uv.map(|along| along.rem_euclid(1.0) - 0.5);
    let is_eye = (Uv::new(at.x.abs(), at.y) - Uv::new(0.16, -0.13)).norm() < 0.06;
    let is_mouth = at.y > 0.08 && (0.23..0.29).contains(&at.norm());
    match at.norm() {
        0.47.. => Rgb::repeat(0.9),
        radius if radius > 0.43 || is_eye || is_mouth => Rgb::repeat(0.1),
        _ => Rgb::new(0.9, 0.8, 0.1),
    }
}
