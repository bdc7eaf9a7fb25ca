//! Splitting a polygon into triangles.

use earcut::Earcut;

use crate::{Point, Vector};

/// The share of a fan's area that may fold back: rounded coordinates dent straight edges.
const TOLERATED_FOLD: f32 = 1e-3;

/// The n - 2 triangles of a polygon with n >= 3 corners, as indices into them and wound as it is.
///
/// They are the fan around the first corner wherever that covers the polygon, as it does a convex one.
pub(crate) fn triangulate(corners: &[Point]) -> Vec<[usize; 3]> {
    let area = |[a, b, c]: [usize; 3]| (corners[b] - corners[a]).cross(&(corners[c] - corners[a]));
    let fan: Vec<_> = (2..corners.len()).map(|last| [0, last - 1, last]).collect();
    let normal: Vector = fan.iter().map(|&triangle| area(triangle)).sum();
    let folded: f32 = fan.iter().map(|&triangle| -area(triangle).dot(&normal).min(0.0)).sum();
    if !(normal.norm_squared().is_normal() && folded > TOLERATED_FOLD * normal.norm_squared()) {
        return fan;
    }

    let facing = normal.iamax();
    let flat = corners.iter().map(|corner| [1, 2].map(|step| f64::from(corner[(facing + step) % 3])));
    let mut indices = Vec::new();
    Earcut::new().earcut(flat, &[], &mut indices);
    let outward = |&[a, b, c]: &[usize; 3]| if area([a, b, c]).dot(&normal) < 0.0 { [a, c, b] } else { [a, b, c] };
    let mut triangles: Vec<_> = indices.as_chunks().0.iter().map(outward).collect();
    // Earcut drops triangles without area, but face lists count them.
    triangles.resize(fan.len(), [0; 3]);
    triangles
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use nalgebra::Rotation3;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn stars_in_any_plane_are_covered_once_and_convex_ones_fan() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        for case in 0..400 {
            let (count, convex) = (rng.random_range(4..30), case % 4 == 0);
            let turn = Rotation3::new(Vector::from_fn(|_, _| rng.random_range(-3.0..3.0)));
            let corner = |index: usize| {
                let (sin, cos) = (TAU * index as f32 / count as f32).sin_cos();
                turn * Point::new(cos, sin, 0.0) * if convex { 1.0 } else { rng.random_range(0.2..1.0) }
            };
            let corners: Vec<_> = (0..count).map(corner).collect();
            let area = |a: Point, b: Point, c: Point| (b - a).cross(&(c - a)).dot(&(turn * Vector::z()));
            let whole: f32 = (0..count).map(|i| area(Point::origin(), corners[i], corners[(i + 1) % count])).sum();

            let triangles = triangulate(&corners);
            let areas: Vec<_> = triangles.iter().map(|&[a, b, c]| area(corners[a], corners[b], corners[c])).collect();
            assert_eq!(triangles.len(), count - 2);
            for total in [areas.iter().sum::<f32>(), areas.iter().map(|area| area.abs()).sum()] {
                assert!((total / whole - 1.0).abs() < 3e-3, "case {case}");
            }
            assert!(!convex || (1..).zip(triangles).all(|(i, triangle)| triangle == [0, i, i + 1]));
        }
    }

    #[test]
    fn repeated_corners_keep_their_triangles() {
        let arrow = [(0.0, 0.0), (2.0, 1.0), (2.0, 1.0), (4.0, 0.0), (2.0, 4.0)].map(|(x, y)| Point::new(x, y, 0.0));
        assert_eq!(triangulate(&arrow).len(), 3);
    }
}
