//! Laying a repeating tile over a surface by its place in the world, whatever its atlas.

use nalgebra::Matrix2;

use super::sample::PaintedSample;
use crate::geometry::Mesh;
use crate::{Point, Uv, Vector};

/// A square tile that repeats over a plane, and is projected along that plane's normal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tiling {
    /// The world's directions of the tile's u and v, each over the tile's side in metres.
    axes: [Vector; 2],
    shift: Uv,
}

impl Tiling {
    /// The tile as it is seen, upright, from the direction `towards_eye`. `shift` is in tiles.
    pub fn facing(towards_eye: Vector, side_m: f32, shift: Uv) -> Self {
        let right = Vector::y().cross(&towards_eye).try_normalize(1e-6).unwrap_or(Vector::x());
        let down = right.cross(&towards_eye).try_normalize(1e-6).unwrap_or(-Vector::y());
        Self { axes: [right / side_m, down / side_m], shift }
    }

    /// Triplanar mapping: the tiling along the world's axis that is nearest to a surface's `normal`.
    /// Opposite sides of an object mirror each other.
    pub fn triplanar(normal: Vector, side_m: f32, shift: Uv) -> Self {
        Self::facing(Vector::ith(normal.iamax(), 1.0), side_m, shift)
    }

    /// Where a point lies in the tile. Whole numbers are the tile's edges.
    pub fn uv(&self, position: Point) -> Uv {
        self.step(position.coords) + self.shift
    }

    /// A sample of `mesh`, with the `uv` and the `footprint` that it has in the tile, for a [`Sampling`](crate::Sampling).
    pub fn map(&self, mesh: &Mesh, sample: &PaintedSample) -> PaintedSample {
        let [a, b, c] = mesh.faces[sample.face as usize].pick(&mesh.vertices);
        let in_atlas = Matrix2::from_columns(&[b.uv - a.uv, c.uv - a.uv]);
        let in_tile = Matrix2::from_columns(&[b, c].map(|corner| self.step(corner.position - a.position)));
        let to_tile = in_tile * in_atlas.try_inverse().unwrap_or_default();
        PaintedSample {
            uv: self.uv(sample.position),
            footprint: sample.footprint.map(|side| to_tile * side),
            ..*sample
        }
    }

    fn step(&self, offset: Vector) -> Uv {
        self.axes.map(|axis| axis.dot(&offset)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_is_upright_and_repeats_at_its_side() {
        let point = Point::new(1.0, 2.0, 3.0);
        let uv = |normal| Tiling::triplanar(normal, 0.5, Uv::new(0.25, 0.0)).uv(point);
        assert_eq!(uv(Vector::new(0.1, 0.2, -0.9)), Uv::new(2.25, -4.0));
        assert_eq!(uv(Vector::x()), Uv::new(-5.75, -4.0));
        assert_eq!(uv(Vector::y()), Uv::new(2.25, 6.0));
    }
}
