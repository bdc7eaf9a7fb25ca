//! Maps of the ground under a mesh.

use nalgebra::Vector2;

use crate::Point;
use crate::imaging::lanes::{self, Lanes};
use crate::imaging::{Grid, Size};

/// A rectangle of the ground, divided into square cells.
#[derive(Clone, Debug)]
pub(crate) struct GroundMap {
    corner: Vector2<f32>,
    pub cells_per_metre: f32,
    pub values: Grid<f32>,
}

impl GroundMap {
    /// Zeros under a bounding box, with room to blur and extended by each of `reaches`.
    pub fn under((low, high): (Point, Point), reaches: [Vector2<f32>; 2], cells_across: f32) -> Self {
        let cells_per_metre = cells_across / (high - low).norm();
        let border = Vector2::repeat(4.0 / cells_per_metre);
        let corner = low.coords.xz() + reaches[0].inf(&reaches[1]) - border;
        let cells = (high.coords.xz() + reaches[0].sup(&reaches[1]) + border - corner) * cells_per_metre;
        let size = Size { width: cells.x.ceil() as usize, height: cells.y.ceil() as usize };
        Self { corner, cells_per_metre, values: Grid::filled(size, 0.0) }
    }

    #[inline]
    pub fn in_cells(&self, ground: Vector2<f32>) -> Vector2<f32> {
        (ground - self.corner) * self.cells_per_metre
    }

    pub fn point_at(&self, x: f32, y: f32) -> Point {
        let ground = self.corner + Vector2::new(x, y) / self.cells_per_metre;
        Point::new(ground.x, 0.0, ground.y)
    }

    pub fn corners(&self) -> [Point; 4] {
        let (width, height) = (self.values.size().width as f32, self.values.size().height as f32);
        [(0.0, 0.0), (width, 0.0), (0.0, height), (width, height)].map(|(x, y)| self.point_at(x, y))
    }

    /// The bilinear mean of `read(value)` around points of the ground. Outside the map it is 0.
    #[inline(always)]
    pub fn interpolate(&self, x: Lanes, z: Lanes, read: impl Fn(Lanes) -> Lanes) -> Lanes {
        let Size { width, height } = self.values.size();
        let from_first_centre = |at: Lanes, corner: f32| (at - corner) * self.cells_per_metre - 0.5;
        let (x, y) = (from_first_centre(x, self.corner.x), from_first_centre(z, self.corner.y));
        let between_centres = |at: Lanes, length: usize| at.simd_ge(0.0) & at.simd_lt(length as i32 as f32 - 1.0);
        let inside = between_centres(x, width) & between_centres(y, height);
        if inside.none() {
            return Lanes::ZERO;
        }
        let whole = |at: Lanes| (at & inside).fast_trunc_int().round_float();
        let (left, top) = (whole(x), whole(y));
        let [a, b, c, d] = lanes::squares(&self.values, (top * width as i32 as f32 + left).fast_trunc_int());
        lanes::bilinear([read(a), read(b), read(c), read(d)], x - left, y - top) & inside
    }

    /// A 3x3 box blur. The border is empty, so it is left alone.
    pub fn blurred(mut self) -> Self {
        let width = self.values.size().width;
        for stride in [1, width] {
            let source = self.values.cells().to_vec();
            let neighbours = source.iter().zip(&source[2 * stride..]);
            for (value, (before, after)) in self.values.cells_mut()[stride..].iter_mut().zip(neighbours) {
                *value = (before + *value + after) / 3.0;
            }
        }
        self
    }
}
