//! The span of cells that a triangle covers in each row: for texture atlases, and for a camera's widest faces.
//!
//! Corners are in the homogeneous coordinates of [`raster`](super::raster).

use std::ops::Range;

use nalgebra::{Matrix3, Vector3};

use super::camera::visible_extent;
use crate::Vector;
use crate::imaging::Size;

/// A triangle over a grid whose cell (x, y) has its centre at (x + 0.5, y + 0.5).
pub(crate) struct Triangle {
    /// Row i of `edges · (x, y, 1)` is corner i's barycentric weight over the depth, times a constant. Two
    /// triangles get exactly opposite values for an edge that they share, which leaves no gaps or double hits.
    edges: Matrix3<f64>,
}

impl Triangle {
    /// `None` if the triangle is seen edge-on. Either winding will do.
    #[inline]
    fn new([a, b, c]: [Vector; 3]) -> Option<Self> {
        let (a, b, c) = (a.map(f64::from), b.map(f64::from), c.map(f64::from));
        let (p, q, r) = (b.cross(&c), c.cross(&a), a.cross(&b));
        let volume = p.dot(&a);
        let edges = Matrix3::new(p.x, p.y, p.z, q.x, q.y, q.z, r.x, r.y, r.z) * 1f64.copysign(volume);
        volume.is_normal().then_some(Self { edges })
    }

    /// Calls `visit(triangle, row, columns)` for each row's cells that the triangle covers.
    ///
    /// A cell counts if the triangle comes within `reach` of its centre along both axes: 0 asks for
    /// the centre itself, and 0.5 for any part of the cell.
    #[inline(always)]
    pub fn scan(corners: [Vector; 3], grid: Size, reach: f32, mut visit: impl FnMut(&Self, usize, Range<usize>)) {
        let Some([left, top, right, bottom]) = visible_extent(&corners) else {
            return;
        };
        let centres = |from: f32, to: f32, length: usize| {
            first_centre_after(f64::from(from - reach))..first_centre_after(f64::from(to + reach)).min(length)
        };
        let (columns, rows) = (centres(left, right, grid.width), centres(top, bottom, grid.height));
        if columns.is_empty() || rows.is_empty() {
            return;
        }
        let Some(triangle) = Self::new(corners) else {
            return;
        };
        for row in rows {
            let mut span = columns.clone();
            for edge in 0..3 {
                let (per_x, per_y) = (triangle.edges[(edge, 0)], triangle.edges[(edge, 1)]);
                let slack = f64::from(reach) * (per_x.abs() + per_y.abs());
                let at_zero = per_y * (row as f64 + 0.5) + triangle.edges[(edge, 2)] + slack;
                if per_x > 0.0 {
                    span.start = span.start.max(first_centre_after(-at_zero / per_x));
                } else if per_x < 0.0 {
                    span.end = span.end.min(first_centre_after(-at_zero / per_x));
                } else if at_zero < 0.0 {
                    span.end = 0;
                }
            }
            if !span.is_empty() {
                visit(&triangle, row, span);
            }
        }
    }

    /// The perspective-correct weights of the corners at a cell's centre.
    #[inline]
    pub fn barycentrics(&self, x: usize, y: usize) -> Vector {
        let [across, down, at_zero] = self.edges.data.0.map(Vector3::from);
        let values = across * (x as f64 + 0.5) + down * (y as f64 + 0.5) + at_zero;
        (values * (values.x + values.y + values.z).recip()).map(|weight| weight as f32)
    }
}

/// The first cell, from 0 up, whose centre lies beyond a coordinate.
#[inline]
fn first_centre_after(coordinate: f64) -> usize {
    (coordinate + 0.5) as u32 as usize
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::imaging::Grid;

    const GRID: Size = Size::square(24);

    fn hits(triangles: &[[Vector; 3]], reach: f32) -> Grid<u32> {
        let mut counts = Grid::filled(GRID, 0);
        for &corners in triangles {
            Triangle::scan(corners, GRID, reach, |_, y, columns| columns.for_each(|x| counts[(x, y)] += 1));
        }
        counts
    }

    #[test]
    fn a_fan_covers_each_cell_once_even_with_edges_through_cell_centres() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let rim = [(-3.5, -3.5), (10.5, -3.5), (30.5, -3.5), (30.5, 10.5), (30.5, 30.5), (-3.5, 30.5), (-3.5, 10.5)];
        let rim = rim.map(|(x, y)| Vector::new(x, y, 1.0));
        let random_hubs = (0..200).map(|_| Vector::new(rng.random_range(0.0..24.0), rng.random_range(0.0..24.0), 1.0));
        for hub in random_hubs.chain([Vector::new(10.5, 10.5, 1.0)]) {
            let fan: Vec<_> = (0..rim.len()).map(|i| [hub, rim[i], rim[(i + 1) % rim.len()]]).collect();
            assert_eq!(hits(&fan, 0.0), Grid::filled(GRID, 1), "hub {hub:?}");
        }
    }

    #[test]
    fn half_a_cell_of_reach_finds_every_cell_that_a_triangle_touches() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        for _ in 0..200 {
            let [a, b, c] =
                [(); 3].map(|()| Vector::new(rng.random_range(0.0..24.0), rng.random_range(0.0..24.0), 1.0));
            let touched = hits(&[[a, b, c]], 0.5);
            for _ in 0..200 {
                let inside = a.lerp(&b, rng.random()).lerp(&c, rng.random());
                assert_eq!(touched[(inside.x as usize, inside.y as usize)], 1);
            }
        }
    }
}
