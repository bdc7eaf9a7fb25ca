//! The triangle rasteriser behind camera views, shadow maps and the UV atlas.
//!
//! It works in 2D homogeneous coordinates, (x · depth, y · depth, depth). There the edge functions
//! give perspective-correct barycentrics directly, and hold for corners behind the camera too, so
//! clipping needs no new triangles.

use std::ops::Range;

use nalgebra::Vector3;

use crate::camera::visible_extent;
use crate::{Camera, Face, Grid, Size, Vector};

/// Marks a cell that no face covers.
pub(crate) const NO_FACE: u32 = u32::MAX;

/// A triangle over a grid whose cell (x, y) has its centre at (x + 0.5, y + 0.5).
pub(crate) struct Triangle {
    /// `edges[i] · (x, y, 1)` is corner i's barycentric weight times `volume / depth`. Two triangles
    /// get exactly opposite values for an edge that they share, which leaves no gaps or double hits.
    edges: [Vector3<f64>; 3],
    volume: f64,
}

impl Triangle {
    /// `None` if the triangle is seen edge-on. Either winding will do.
    #[inline]
    pub fn new(corners: [Vector; 3]) -> Option<Self> {
        let [a, b, c] = corners.map(|corner| corner.map(f64::from));
        let edges = [b.cross(&c), c.cross(&a), a.cross(&b)];
        let volume = edges[0].dot(&a);
        let sign = 1f64.copysign(volume);
        volume.is_normal().then(|| Self {
            edges: edges.map(|edge| edge * sign),
            volume: volume.abs(),
        })
    }

    /// Calls `visit(triangle, row, columns)` for each row's cells that the triangle covers.
    ///
    /// A cell counts if the triangle comes within `reach` of its centre along both axes: 0 asks for
    /// the centre itself, and 0.5 for any part of the cell.
    #[inline]
    pub fn scan(
        corners: [Vector; 3],
        grid: Size,
        reach: f32,
        mut visit: impl FnMut(&Self, usize, Range<usize>),
    ) {
        let Some([left, top, right, bottom]) = visible_extent(&corners) else {
            return;
        };
        let centres = |from: f32, to: f32, length: usize| {
            first_centre_after(f64::from(from - reach))
                ..first_centre_after(f64::from(to + reach)).min(length)
        };
        let (columns, rows) = (
            centres(left, right, grid.width),
            centres(top, bottom, grid.height),
        );
        if columns.is_empty() || rows.is_empty() {
            return;
        }
        let Some(triangle) = Self::new(corners) else {
            return;
        };
        let edges = triangle.edges.map(|edge| {
            let slack = f64::from(reach) * (edge.x.abs() + edge.y.abs());
            (edge.x, edge.y, edge.z + slack)
        });
        for row in rows {
            let mut span = columns.clone();
            for (per_x, per_y, constant) in edges {
                let at_zero = per_y * (row as f64 + 0.5) + constant;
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

    #[inline]
    fn edge_values(&self, x: usize, y: usize) -> Vector3<f64> {
        let centre = Vector3::new(x as f64 + 0.5, y as f64 + 0.5, 1.0);
        self.edges.map(|edge| edge.dot(&centre)).into()
    }

    /// The perspective-correct weights of the corners at a cell's centre.
    #[inline]
    pub fn barycentrics(&self, x: usize, y: usize) -> Vector {
        let values = self.edge_values(x, y);
        (values * values.sum().recip()).map(|weight| weight as f32)
    }

    /// How fast the barycentrics change from cell to cell, to the right and downwards.
    #[inline]
    pub fn barycentric_slopes(&self, x: usize, y: usize) -> [Vector; 2] {
        let values = self.edge_values(x, y);
        let scale = values.sum().recip();
        [0, 1].map(|axis| {
            let steps = Vector3::from(self.edges.map(|edge| edge[axis]));
            ((steps - values * (scale * steps.sum())) * scale).map(|slope| slope as f32)
        })
    }

    /// One over the depth at a cell's centre, and its change to the next cell on the right.
    #[inline]
    fn nearness(&self, x: usize, y: usize) -> (f64, f64) {
        let step: f64 = self.edges.iter().map(|edge| edge.x).sum();
        let scale = self.volume.recip();
        (self.edge_values(x, y).sum() * scale, step * scale)
    }
}

/// The first cell, from 0 up, whose centre lies beyond a coordinate.
#[inline]
fn first_centre_after(coordinate: f64) -> usize {
    (coordinate + 0.5) as u32 as usize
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
