//! Cutting a tube of cloth into flat panels, so that a pattern lies on it at its true size.

use camouflage_render::{Point, Uv};

/// Where each corner of a panel lies on the cloth, ring by ring, in metres. Each ring has `corners` points.
///
/// Rings stay straight and keep their length on either side of the middle, as the threads of a woven cloth do. The gap
/// between two rings is the mean one, so the cloth stretches over a knee and bunches behind it.
pub fn lay_flat(points: &[Point], corners: usize) -> Vec<Uv> {
    let (mut places, mut along_m) = (Vec::with_capacity(points.len()), 0.0);
    let mut previous = &points[..corners];
    for ring in points.chunks(corners) {
        along_m += gap_m(previous, ring);
        let mut around_m = -length_m(ring) / 2.0;
        for (corner, point) in ring.iter().enumerate() {
            around_m += (point - ring[corner.saturating_sub(1)]).norm();
            places.push(Uv::new(around_m, along_m));
        }
        previous = ring;
    }
    places
}

fn length_m(ring: &[Point]) -> f32 {
    ring.windows(2).map(|edge| (edge[1] - edge[0]).norm()).sum()
}

/// The area between two rings, over their length.
fn gap_m(a: &[Point], b: &[Point]) -> f32 {
    let twice_areas = a.windows(2).zip(b.windows(2)).map(|(a, b)| (b[1] - a[0]).cross(&(b[0] - a[1])).norm());
    twice_areas.sum::<f32>() / (length_m(a) + length_m(b))
}
