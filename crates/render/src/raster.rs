//! The triangle rasteriser behind camera views, shadow maps and the UV atlas.
//!
//! It works in 2D homogeneous coordinates, (x · depth, y · depth, depth). There the edge functions
//! give perspective-correct barycentrics directly, and hold for corners behind the camera too, so
//! clipping needs no new triangles.

use std::ops::Range;

use nalgebra::{Matrix3, Vector2, Vector3};

use crate::camera::visible_extent;
use crate::{Camera, Face, Grid, Size, Vector};

/// Marks a cell that no face covers.
pub(crate) const NO_FACE: u32 = u32::MAX;

/// A triangle over a grid whose cell (x, y) has its centre at (x + 0.5, y + 0.5).
pub(crate) struct Triangle {
    /// Row i of `edges · (x, y, 1)` is corner i's barycentric weight times `volume / depth`. Two triangles
    /// get exactly opposite values for an edge that they share, which leaves no gaps or double hits.
    edges: Matrix3<f64>,
    volume: f64,
}

impl Triangle {
    /// `None` if the triangle is seen edge-on. Either winding will do.
    #[inline]
    pub fn new([a, b, c]: [Vector; 3]) -> Option<Self> {
        let (a, b, c) = (a.map(f64::from), b.map(f64::from), c.map(f64::from));
        let (p, q, r) = (b.cross(&c), c.cross(&a), a.cross(&b));
        let volume = p.dot(&a);
        let edges = Matrix3::new(p.x, p.y, p.z, q.x, q.y, q.z, r.x, r.y, r.z) * 1f64.copysign(volume);
        volume.is_normal().then_some(Self { edges, volume: volume.abs() })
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

    /// How the edge values change from cell to cell: axis 0 is to the right, and 1 downwards.
    #[inline(always)]
    fn steps(&self, axis: usize) -> Vector3<f64> {
        self.edges.data.0[axis].into()
    }

    #[inline(always)]
    fn edge_values(&self, x: usize, y: usize) -> Vector3<f64> {
        self.steps(0) * (x as f64 + 0.5) + self.steps(1) * (y as f64 + 0.5) + self.steps(2)
    }

    /// The perspective-correct weights of the corners at a cell's centre.
    #[inline]
    pub fn barycentrics(&self, x: usize, y: usize) -> Vector {
        let values = self.edge_values(x, y);
        (values * total(values).recip()).map(|weight| weight as f32)
    }

    /// How fast the barycentrics change from cell to cell along an axis.
    #[inline]
    pub fn barycentric_slope(&self, x: usize, y: usize, axis: usize) -> Vector {
        let (values, steps) = (self.edge_values(x, y), self.steps(axis));
        let scale = total(values).recip();
        ((steps - values * (scale * total(steps))) * scale).map(|slope| slope as f32)
    }

    /// One over the depth at a cell's centre, and its change to the next cell on the right.
    #[inline]
    fn nearness(&self, x: usize, y: usize) -> (f64, f64) {
        let scale = self.volume.recip();
        (total(self.edge_values(x, y)) * scale, total(self.steps(0)) * scale)
    }
}

#[inline]
fn total(values: Vector3<f64>) -> f64 {
    values.x + values.y + values.z
}

/// The first cell, from 0 up, whose centre lies beyond a coordinate.
#[inline]
fn first_centre_after(coordinate: f64) -> usize {
    (coordinate + 0.5) as u32 as usize
}

/// Between which columns and which rows of cell centres a point lies.
#[derive(Clone, Copy)]
pub(crate) struct Gap([u32; 2]);

impl Gap {
    #[inline]
    pub fn around(point: Vector2<f32>) -> Self {
        Self([point.x, point.y].map(|coordinate| first_centre_after(coordinate.into()) as u32))
    }

    /// Whether a triangle's corners lie between the same columns or the same rows, so that it covers no centre.
    #[inline]
    pub fn holds([Self(a), Self(b), Self(c)]: [Self; 3]) -> bool {
        (a[0] == b[0]) & (a[0] == c[0]) | (a[1] == b[1]) & (a[1] == c[1])
    }
}

/// The nearest face at each cell's centre, or [`NO_FACE`]. `points` are the projected vertices.
pub(crate) fn nearest_faces(points: &[Vector], faces: &[Face], grid: Size) -> Grid<u32> {
    let mut nearest = Grid::filled(grid, NO_FACE);
    let mut z_buffer = Grid::filled(grid, 0f32);
    for (index, face) in (0..).zip(faces) {
        Triangle::scan(face.pick(points), grid, 0.0, |triangle, row, columns| {
            let (mut nearness, step) = triangle.nearness(columns.start, row);
            let cells = row * grid.width + columns.start..row * grid.width + columns.end;
            let best = &mut z_buffer.cells_mut()[cells.clone()];
            for (best, face) in best.iter_mut().zip(&mut nearest.cells_mut()[cells]) {
                if nearness as f32 > *best && nearness as f32 <= 1.0 / Camera::NEAR_M {
                    (*best, *face) = (nearness as f32, index);
                }
                nearness += step;
            }
        });
    }
    nearest
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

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
    fn a_triangle_in_a_gap_covers_no_cell() {
        let rng = &mut ChaCha8Rng::seed_from_u64(3);
        // Quarters of a cell put many corners exactly on centres.
        let mut corner = || Vector2::from_fn(|_, _| rng.random_range(-2..8) as f32 / 4.0);
        let triangles = (0..5000).map(|_| [(); 3].map(|()| corner()));
        let skipped = triangles.filter(|corners| Gap::holds(corners.map(Gap::around)));
        let skipped: Vec<_> = skipped.map(|corners| corners.map(|corner| corner.push(1.0))).collect();
        assert!(skipped.len() > 500);
        assert_eq!(hits(&skipped, 0.0), Grid::filled(GRID, 0));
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
