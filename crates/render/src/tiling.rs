//! Laying a repeating tile over a surface by its place in the world, whatever its atlas.

use nalgebra::Matrix2;

use crate::{Mesh, PaintedSample, Point, Uv, Vector};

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
    use crate::{Camera, Degrees, Face, Lighting, Material, Picture, Size, Vertex};

    #[test]
    fn a_tile_is_upright_and_repeats_at_its_side() {
        let point = Point::new(1.0, 2.0, 3.0);
        let uv = |normal| Tiling::triplanar(normal, 0.5, Uv::new(0.25, 0.0)).uv(point);
        assert_eq!(uv(Vector::new(0.1, 0.2, -0.9)), Uv::new(2.25, -4.0));
        assert_eq!(uv(Vector::x()), Uv::new(-5.75, -4.0));
        assert_eq!(uv(Vector::y()), Uv::new(2.25, 6.0));
    }

    #[test]
    fn a_footprint_is_the_step_to_the_next_sample() {
        let corner = |x: f32, y: f32| Vertex {
            position: Point::new(x, y, 0.4 * x),
            normal: Vector::z(),
            uv: Uv::new(0.3 * y, 0.8 * x + 0.1 * y),
        };
        let mesh = Mesh {
            name: "sign".into(),
            vertices: vec![corner(0.0, 0.0), corner(1.0, 0.0), corner(0.0, 1.0)],
            faces: vec![Face { corners: [0, 1, 2], material: 0 }],
            materials: vec![Material::plain("paint", [0.5; 3], 0.5)],
        };
        let (eye, target) = (Point::new(1.0, 1.0, 3.0), Point::new(0.5, 0.5, 0.0));
        let camera = Camera::look_at(eye, target, Degrees(30.0), Size::square(64));
        let frame =
            mesh.render(&camera, &Lighting::default(), Picture::filled(camera.size(), [0.0; 3]), 1).unwrap().frame;
        let tiling = Tiling::facing(eye - target, 0.3, Uv::zeros());
        let neighbours: Vec<_> = frame.samples().windows(2).filter(|pair| pair[1].pixel == pair[0].pixel + 1).collect();
        assert!(neighbours.len() > 100);
        for pair in neighbours {
            let [left, right] = [0, 1].map(|side| tiling.map(&mesh, &pair[side]));
            assert!((left.footprint[0] - (right.uv - left.uv)).norm() < 0.02 * left.footprint[0].norm());
            assert!((mesh.surface_point(0, left.barycentrics).0 - left.position).norm() < 1e-5);
        }
    }
}
