//! Standing a user's car on the road: in metres, y up, its length along x, centred on the origin.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use camouflage_render::{Mesh, Point, Vector};
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A mesh of such a length is taken to be in metres already.
const LENGTHS_IN_METRES: RangeInclusive<f32> = 3.0..=6.0;
/// The length that any other mesh is scaled to.
const TYPICAL_LENGTH_M: f32 = 4.6;

/// An axis of a mesh file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// The first coordinate.
    X,
    /// The second coordinate.
    Y,
    /// The third coordinate.
    Z,
}

impl Axis {
    const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    fn unit(self) -> Vector {
        Vector::ith(self as usize, 1.0)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["x", "y", "z"][*self as usize])
    }
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|axis| axis.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::Setting(format!("`{name}` is not an axis; give x, y or z")))
    }
}

/// Turns, scales and moves a car into place. Without `up`, its shortest side is its height.
pub(crate) fn stand_on_ground(mesh: &mut Mesh, up: Option<Axis>) {
    let (low, high) = mesh.bounds();
    let extent = |axis: Axis| (high - low)[axis as usize];
    let mut axes = Axis::ALL;
    axes.sort_by(|&a, &b| extent(a).total_cmp(&extent(b)));
    let up = up.unwrap_or(axes[0]);
    let forward = if axes[2] == up { axes[1] } else { axes[2] };

    let length = extent(forward);
    let scale = if LENGTHS_IN_METRES.contains(&length) { 1.0 } else { TYPICAL_LENGTH_M / length };
    let turn = Matrix3::from_columns(&[forward.unit(), up.unit(), forward.unit().cross(&up.unit())]).transpose();
    let mut foot = nalgebra::center(&low, &high);
    foot[up as usize] = low[up as usize];
    for vertex in &mut mesh.vertices {
        vertex.position = Point::from(turn * (vertex.position - foot) * scale);
        vertex.normal = turn * vertex.normal;
    }
}

#[cfg(test)]
mod tests {
    use camouflage_render::Vertex;

    use super::*;

    /// One corner of a box, then its neighbours along x, y and z.
    fn corner_of_box(size: [f32; 3]) -> Mesh {
        let low = Point::new(7.0, -3.0, 1.0);
        let vertex = |offset: Vector| Vertex { position: low + offset, normal: Vector::x(), ..Vertex::default() };
        let along_axes = (0..3).map(|axis| Vector::ith(axis, size[axis]));
        Mesh { vertices: [Vector::zeros()].into_iter().chain(along_axes).map(vertex).collect(), ..Mesh::default() }
    }

    fn placed(size: [f32; 3], up: Option<Axis>) -> Vector {
        let mut mesh = corner_of_box(size);
        stand_on_ground(&mut mesh, up);
        let (low, high) = mesh.bounds();
        assert!(low.y == 0.0 && (low.coords + high.coords).xz().norm() < 1e-4, "from {low} to {high}");
        let edge = |index: usize| mesh.vertices[index].position - mesh.vertices[0].position;
        assert!(edge(1).cross(&edge(2)).dot(&edge(3)) > 0.0, "the mesh was mirrored");
        assert!((mesh.vertices[0].normal - edge(1).normalize()).norm() < 1e-5, "the normals did not turn");
        high - low
    }

    #[test]
    fn a_car_in_metres_keeps_its_size_whichever_way_it_lies() {
        let orders =
            [[4.9, 1.5, 2.0], [4.9, 2.0, 1.5], [2.0, 1.5, 4.9], [2.0, 4.9, 1.5], [1.5, 2.0, 4.9], [1.5, 4.9, 2.0]];
        for size in orders {
            assert!((placed(size, None) - Vector::new(4.9, 1.5, 2.0)).norm() < 1e-4, "{size:?}");
        }
    }

    #[test]
    fn other_units_are_scaled_and_a_given_up_axis_wins() {
        let van = placed([200.0, 80.0, 100.0], Some(Axis::Z));
        assert!((van - Vector::new(4.6, 2.3, 1.84)).norm() < 1e-4, "{van}");
    }

    #[test]
    fn axes_are_parsed_in_either_case() {
        assert_eq!("Z".parse::<Axis>().unwrap(), Axis::Z);
        assert!("up".parse::<Axis>().unwrap_err().to_string().contains("x, y or z"));
    }
}
