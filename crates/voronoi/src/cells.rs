//! The cells as polygons, from the seeds' Delaunay triangulation.

use std::collections::HashSet;

use spade::{DelaunayTriangulation, Point2, Triangulation};

use crate::{Edges, Pattern};

type Point = Point2<f64>;

/// Seeds are rounded to this many steps a side. That moves no `f32` above 0.004, and keeps a torus's copies exact.
const GRID: f64 = (1u64 << 32) as f64;

/// The part of the unit square that is nearest to one seed, or on a torus one piece of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// The seed's index.
    pub seed: usize,
    /// The `[x, y]` corners of a convex polygon.
    pub corners: Vec<[f64; 2]>,
}

impl Pattern {
    /// Polygons that cover the unit square once, in the order of their seeds.
    ///
    /// Of seeds at one place, the first gets the cell. A cell that crosses a torus's sides comes in pieces.
    pub fn cells(&self) -> Vec<Cell> {
        let (seeds, mut sites): (Vec<_>, Vec<_>) = self.sites().unzip();
        // A frame too far away to own any of the square closes every cell, and leaves no case of sites on one line.
        let far = 4.0 * sites.iter().fold(1f64, |far, site| far.max(site.x.abs()).max(site.y.abs()));
        sites.extend([(-far, -far), (far, -far), (far, far), (-far, far)].map(Point::from));
        let mesh = DelaunayTriangulation::<Point>::bulk_load_stable(sites).expect("a pattern's seeds are bounded");

        // A cell's corners are the centres of the triangles around its site, so neighbours share them exactly.
        let cells = seeds.into_iter().zip(mesh.vertices()).map(|(seed, site)| {
            let triangles = site.out_edges().filter_map(|edge| edge.face().as_inner());
            Cell { seed, corners: clip_to_square(triangles.map(|face| circumcentre(face.positions())).collect()) }
        });
        cells.filter(|cell| cell.corners.len() >= 3).collect()
    }

    /// Each distinct place from which a seed can reach the square, with the seed's index.
    fn sites(&self) -> impl Iterator<Item = (usize, Point)> {
        let edges = self.edges();
        let copies = move |(seed, [x, y]): (usize, [f64; 2])| {
            // On a torus, a point of the square is nearest to a copy within half a side of it.
            let along = |at: f64| [Some(at), (edges == Edges::Seamless).then(|| at - 1f64.copysign(at - 0.5))];
            let steps = |at| along(at).into_iter().flatten().map(|at| (at * GRID).round() as i64);
            steps(x).flat_map(|x| steps(y).map(move |y| (seed, [x, y]))).collect::<Vec<_>>()
        };
        let mut taken = HashSet::new();
        (edges.place(self.seeds()).into_iter().enumerate().flat_map(copies))
            .filter(move |&(_, steps)| taken.insert(steps))
            .map(|(seed, [x, y])| (seed, Point { x: x as f64 / GRID, y: y as f64 / GRID }))
    }
}

fn circumcentre(mut corners: [Point; 3]) -> [f64; 2] {
    let squared = |a: Point, b: Point| (a.x - b.x).powi(2) + (a.y - b.y).powi(2);
    // Measured from the far tip of a thin triangle, the short side would be lost in rounding.
    if squared(corners[1], corners[2]) < squared(corners[0], corners[1]) {
        corners.swap(0, 2);
    }
    let [a, b, c] = corners;
    let (bx, by, cx, cy) = (b.x - a.x, b.y - a.y, c.x - a.x, c.y - a.y);
    let (to_b, to_c, scale) = (squared(a, b), squared(a, c), 0.5 / (bx * cy - by * cx));
    [a.x + (cy * to_b - by * to_c) * scale, a.y + (bx * to_c - cx * to_b) * scale]
}

/// Sutherland and Hodgman's clipping, one side at a time.
fn clip_to_square(mut polygon: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    for (axis, side, inwards) in [(0, 0.0, 1.0), (0, 1.0, -1.0), (1, 0.0, 1.0), (1, 1.0, -1.0)] {
        let is_inside = |corner: [f64; 2]| (corner[axis] - side) * inwards > 0.0;
        let mut clipped = Vec::with_capacity(polygon.len() + 1);
        for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            if is_inside(from) {
                clipped.push(from);
            }
            if is_inside(from) != is_inside(to) {
                // From the inner end, so that the cells on both sides of the border get the same corner.
                let (inner, outer) = if is_inside(from) { (from, to) } else { (to, from) };
                let share = (side - inner[axis]) / (outer[axis] - inner[axis]);
                let mut crossing = [side; 2];
                crossing[1 - axis] = inner[1 - axis] + share * (outer[1 - axis] - inner[1 - axis]);
                clipped.push(crossing);
            }
        }
        polygon = clipped;
    }
    // Four sites on one circle, as in a grid, give the same corner twice.
    polygon.dedup();
    polygon
}
