//! Which axis of a vehicle points up, where its file does not say.

use std::collections::BTreeMap;

use camouflage_render::{Mesh, Point};

use crate::scenes::placement::Axis;

/// The points at which the surface is sampled, and the cells along each side of its box in which they are counted.
const SAMPLES: usize = 200_000;
const CELLS: f32 = 12.0;
/// Top and bottom differ in at least this share of the surface, and this many times as much as left and right.
const UNLIKE: f32 = 0.04;
const CLEARLY: f32 = 2.5;
/// No vehicle is so narrow beside its height.
const NARROWEST: f32 = 0.55;
const SYMMETRY: &str = "the mirror symmetry of left and right";

/// Whether the vehicle would clearly stand on its end or lie on its side with this axis `up`.
pub(super) fn contradicts(mesh: &Mesh, up: Axis) -> bool {
    let ((low, high), [_, second, longest]) = (mesh.bounds(), Axis::by_extent(mesh));
    let is_on_end = longest == up && NARROWEST * (high - low)[up as usize] > (high - low)[second as usize];
    is_on_end || longest != up && infer(mesh).is_some_and(|(axis, evidence)| axis != up && evidence == SYMMETRY)
}

/// The up axis and the evidence for it, if there is any. The longest side is the length.
pub(super) fn infer(mesh: &Mesh) -> Option<(Axis, &'static str)> {
    let (low, high) = mesh.bounds();
    let extent = |axis: Axis| (high - low)[axis as usize];
    let [a, b, _] = Axis::by_extent(mesh);
    let (points, is_centred) =
        (surface(mesh), |axis: Axis| (low + high.coords)[axis as usize].abs() < 0.05 * extent(axis));
    let unlike = Axis::ALL.map(|axis| asymmetry(&points, (low, high), axis as usize));
    let tests: [(&dyn Fn(Axis, Axis) -> bool, _); 4] = [
        (&|up, across| unlike[up as usize] > UNLIKE.max(CLEARLY * unlike[across as usize]), SYMMETRY),
        (&|up, across| extent(up) < NARROWEST * extent(across), "the shortest side"),
        (&|up, across| is_centred(across) && !is_centred(up), "the place of the file's origin"),
        (&|_, across| across == Axis::X, "the custom that x is level"),
    ];
    tests.into_iter().find_map(|(fits, why)| Some(([(a, b), (b, a)].into_iter().find(|it| fits(it.0, it.1))?.0, why)))
}

/// Points that are spread evenly over the surface.
fn surface(mesh: &Mesh) -> Vec<Point> {
    let areas = Vec::from_iter(mesh.faces.iter().map(|face| f64::from(mesh.area_vector(face).norm())));
    let (step, mut covered, mut points) = (areas.iter().sum::<f64>() / SAMPLES as f64, 0.0, Vec::new());
    for (face, area) in mesh.faces.iter().zip(areas) {
        covered += area;
        while (points.len() as f64 + 0.5) * step < covered {
            // Multiples of these two numbers fill a square evenly. Its far half is folded onto the triangle.
            let [u, v] = [0.754_877_666, 0.569_840_291].map(|ratio| (points.len() as f64 * ratio).fract() as f32);
            let ([u, v], [a, b, c]) =
                (if u + v > 1.0 { [1.0 - u, 1.0 - v] } else { [u, v] }, face.pick(&mesh.vertices));
            points.push(a.position + (b.position - a.position) * u + (c.position - a.position) * v);
        }
    }
    points
}

/// The share of the points that have no mirror image along an axis.
fn asymmetry(points: &[Point], (low, high): (Point, Point), axis: usize) -> f32 {
    let in_cells = |point: &Point| (point - low).component_div(&(high - low).map(|side| side.max(1e-9))) * CELLS;
    // An aerial or a single mirror moves the middle of the box, but hardly that of the surface.
    let middle = points.iter().map(|point| f64::from(in_cells(point)[axis])).sum::<f64>() / points.len() as f64;
    let mut surplus = BTreeMap::<_, f32>::new();
    for at in points.iter().map(in_cells) {
        let (offset, [row, column]) =
            (at[axis] - middle as f32, [1, 2].map(|step| (at[(axis + step) % 3] + 0.3) as i32));
        // Two cells share each point, so that a panel on their border does not count for one side only.
        let (cell, share) = (offset.abs() as i32, offset.abs().fract());
        *surplus.entry((row, column, cell + 1)).or_default() += share.copysign(offset);
        if cell > 0 {
            *surplus.entry((row, column, cell)).or_default() += (1.0 - share).copysign(offset);
        }
    }
    surplus.values().map(|surplus| surplus.abs()).sum::<f32>() / points.len().max(1) as f32
}
