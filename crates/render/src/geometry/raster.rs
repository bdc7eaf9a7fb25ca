//! Which cells the faces of a mesh cover: the rasteriser behind camera views and shadow maps.
//!
//! It works in 2D homogeneous coordinates, (x · depth, y · depth, depth). There the edge functions
//! give perspective-correct barycentrics directly, and hold for corners behind the camera too, so
//! clipping needs no new triangles. Most faces span only a few cells, so a face gets no set-up: the
//! cells around it are tested eight at a time.

use wide::{f32x4, u32x8};

use super::camera::Camera;
use super::mesh::Face;
use super::scan::Triangle;
use crate::Vector;
use crate::imaging::lanes::{LANES, Lanes, Triples, count_from};
use crate::imaging::{Grid, Size};

/// Marks a cell that no face covers.
pub(crate) const NO_FACE: u32 = u32::MAX;
/// Of a face that spans more columns, only the cells along each row's span are tested.
const WIDEST_BOX: u32 = 4 * LANES as u32;
/// More than the rounding error of a position in the grid, in cells.
const SLACK: f32 = 0.01;
/// A face hides another only from this share of its depth, so that rounding does not speckle a doubled face.
const CLEARLY_NEARER: f32 = 1.0 - 1e-6;
/// The depth of a face that gives way to its twin counts this many times: 2 cm more at 10 m.
const BEHIND_TWIN: f32 = 1.002;

/// The x, the y and the depth of a triangle's three corners, for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Corners {
    xs: Triples,
    ys: Triples,
    depths: Triples,
}

impl Corners {
    #[inline(always)]
    pub fn new([a, b, c]: [Triples; 3]) -> Self {
        let across = |x, y, z| Triples { x, y, z };
        Self { xs: across(a.x, b.x, c.x), ys: across(a.y, b.y, c.y), depths: across(a.z, b.z, c.z) }
    }

    /// The corners, with the grid's origin moved to (x, y).
    #[inline(always)]
    pub fn seen_from(self, x: Lanes, y: Lanes) -> Self {
        Self { xs: self.xs - self.depths * x, ys: self.ys - self.depths * y, depths: self.depths }
    }

    /// A multiple of the corners' weights at the origin. Two triangles get exactly opposite values for an edge
    /// that they share, which leaves no gaps.
    #[inline(always)]
    pub fn edges(self) -> Triples {
        self.xs.cross(self.ys)
    }

    /// How [`Self::edges`] changes from cell to cell: to the right, and downwards.
    #[inline(always)]
    pub fn steps(self) -> [Triples; 2] {
        [self.ys.cross(self.depths), self.depths.cross(self.xs)]
    }
}

/// The perspective-correct weights of a triangle's corners at (x, y): [`Corners::edges`] for one point, normalised.
#[inline(always)]
pub(crate) fn barycentrics([a, b, c]: [Vector; 3], x: f32, y: f32) -> Vector {
    let depths = Vector::new(a.z, b.z, c.z);
    let edges = (Vector::new(a.x, b.x, c.x) - depths * x).cross(&(Vector::new(a.y, b.y, c.y) - depths * y));
    edges * (edges.x + edges.y + edges.z).recip()
}

/// Eight cells of one row, on and around a face.
pub(crate) struct Block {
    /// The face's index.
    pub face: u32,
    /// The first cell's row-major index. The last ones may lie beyond the grid, and then are not covered.
    pub cell: usize,
    /// The mask of the cells whose centres the face covers. Their depth may be negative.
    pub covered: Lanes,
    /// The corners' values, interpolated.
    pub values: Lanes,
}

impl Block {
    /// Its part of a buffer that has [`LANES`] cells more than the grid.
    #[inline(always)]
    pub fn of<'a, T>(&self, buffer: &'a mut [T]) -> &'a mut [T; LANES] {
        buffer[self.cell..].first_chunk_mut().expect("the buffer has spare cells")
    }
}

/// Visits each face's cells, in the order of the faces. `points` and `values` have an entry for each vertex.
#[inline(always)]
pub(crate) fn rasterise(points: &[Vector], values: &[f32], faces: &[Face], grid: Size, mut visit: impl FnMut(Block)) {
    let extents: Vec<_> = points.iter().map(|&point| Extent::around(point, grid)).collect();
    let mut spans = Vec::new();
    for (index, face) in (0..).zip(faces) {
        let [left, top, right, bottom] = Extent::of(face.pick(&extents));
        if (left >= right) | (top >= bottom) {
            continue;
        }
        let [a, b, c] = face.pick(points);
        let corners = Corners::new([Triples::splat(a), Triples::splat(b), Triples::splat(c)]);
        let values = Triples::splat(face.pick(values).into());
        spans.clear();
        if right - left <= WIDEST_BOX {
            spans.push((top as usize..bottom as usize, left as usize..right as usize));
        } else {
            Triangle::scan([a, b, c], grid, 0.5, |_, row, columns| spans.push((row..row + 1, columns)));
        }
        for (rows, columns) in &spans {
            let mut first = columns.start;
            while first < columns.end {
                let x = count_from(first) + 0.5;
                let in_span = x.simd_lt(columns.end as i32 as f32);
                for row in rows.clone() {
                    let edges = corners.seen_from(x, Lanes::splat(row as i32 as f32 + 0.5)).edges();
                    // Either winding will do.
                    let inside = edges.x.fast_min(edges.y).fast_min(edges.z).simd_ge(0.0)
                        | edges.x.fast_max(edges.y).fast_max(edges.z).simd_le(0.0);
                    let (cell, values) = (row * grid.width + first, edges.dot(values) / edges.sum());
                    visit(Block { face: index, cell, covered: inside & in_span, values });
                }
                first += LANES;
            }
        }
    }
}

/// The columns and rows whose centres may lie between some points: the first of each, then minus the end of each.
#[derive(Clone, Copy)]
struct Extent(f32x4);

impl Extent {
    #[inline(always)]
    fn around(point: Vector, grid: Size) -> Self {
        let signs = f32x4::from([1.0, 1.0, -1.0, -1.0]);
        if point.z < Camera::NEAR_M {
            // Beyond any grid, so that a face which is cut by the near plane counts as wide.
            return Self(signs * 1e9);
        }
        let (width, height) = (grid.width as i32 as f32, grid.height as i32 as f32);
        let at = f32x4::from([point.x, point.y, point.x, point.y]) / point.z + (0.5 - signs * SLACK);
        Self(at.max(f32x4::ZERO).fast_min([width, height, width, height].into()) * signs)
    }

    /// The left, top, right and bottom around three extents.
    #[inline(always)]
    fn of([a, b, c]: [Self; 3]) -> [u32; 4] {
        a.0.fast_min(b.0).fast_min(c.0).abs().fast_trunc_int().cast_unsigned().to_array()
    }
}

/// The nearest face at each cell's centre, or [`NO_FACE`]. `points` are the projected vertices. A face that
/// `gives_way` shows only where no other lies on it.
pub(crate) fn nearest_faces(
    points: &[Vector],
    faces: &[Face],
    grid: Size,
    gives_way: impl Fn(u32) -> bool,
) -> Grid<u32> {
    let mut nearest = vec![NO_FACE; grid.area() + LANES];
    let mut z_buffer = vec![f32::INFINITY; nearest.len()];
    let depths: Vec<_> = points.iter().map(|point| point.z).collect();
    rasterise(
        points,
        &depths,
        faces,
        grid,
        #[inline(always)]
        |block| {
            let (depths, faces) = (block.of(&mut z_buffer), block.of(&mut nearest));
            let depth = if gives_way(block.face) { block.values * BEHIND_TWIN } else { block.values };
            let shows = block.covered & depth.simd_ge(Camera::NEAR_M) & depth.simd_lt(Lanes::from(*depths));
            *depths = shows.select(depth * CLEARLY_NEARER, Lanes::from(*depths)).into();
            *faces = shows.select(u32x8::splat(block.face), u32x8::from(*faces)).into();
        },
    );
    Grid::from_cells(grid, nearest)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const GRID: Size = Size { width: 61, height: 24 };

    fn face(corners: [u32; 3]) -> Face {
        Face { corners, material: 0 }
    }

    #[test]
    fn narrow_wide_and_clipped_faces_cover_what_a_scan_finds() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let mut covered = 0;
        for _ in 0..600 {
            let (reach, middle) = ([2.0, 12.0, 60.0][rng.random_range(0..3)], rng.random_range(0.0..61.0f32));
            let points = [(); 3].map(|()| {
                let at = Vector::new(middle + rng.random_range(-reach..reach), rng.random_range(-4.0..28.0), 1.0);
                at * rng.random_range(-1.0..9.0)
            });
            let mut expected = Grid::filled(GRID, NO_FACE);
            Triangle::scan(points, GRID, 0.0, |triangle, y, columns| {
                let depth = |x| triangle.barycentrics(x, y).dot(&Vector::from(points.map(|point| point.z)));
                columns.filter(|&x| depth(x) >= Camera::NEAR_M).for_each(|x| expected[(x, y)] = 0);
            });
            assert_eq!(nearest_faces(&points, &[face([0, 1, 2])], GRID, |_| false), expected, "{points:?}");
            covered += expected.cells().iter().filter(|&&face| face == 0).count();
        }
        assert!(covered > 20_000);
    }

    #[test]
    fn a_sheet_with_edges_through_cell_centres_has_no_gaps_and_its_double_never_shows() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        let point = |at: u32| Vector::new((at % 22 * 3) as f32 - 1.5, (at / 22 * 3) as f32 - 1.5, 1.0);
        let points: Vec<_> = (0..22 * 10).map(|at| point(at) * rng.random_range(1.0..9.0)).collect();
        let squares = (0..22 * 9).filter(|at| at % 22 < 21);
        let front = squares.flat_map(|at| [[at, at + 1, at + 23], [at, at + 23, at + 22]]);
        let faces: Vec<_> = front.clone().chain(front.map(|[a, b, c]| [c, b, a])).map(face).collect();
        assert!(
            nearest_faces(&points, &faces, GRID, |_| false)
                .cells()
                .iter()
                .all(|&face| (face as usize) < faces.len() / 2)
        );
    }
}
