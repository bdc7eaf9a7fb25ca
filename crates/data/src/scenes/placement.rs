//! Standing a user's car on the road: in metres, y up, its length along x, centred on the origin.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use camouflage_render::{Mesh, Point, Vector};
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The lengths that a car may be given, or that its file may declare: the nearest camera is 5 m from its centre.
pub(crate) const LENGTHS_M: RangeInclusive<f32> = 1.0..=9.0;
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
    pub(crate) const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// From the shortest side of a mesh's box to the longest.
    pub(crate) fn by_extent(mesh: &Mesh) -> [Self; 3] {
        let ((low, high), mut axes) = (mesh.bounds(), Self::ALL);
        axes.sort_by(|&a, &b| (high - low)[a as usize].total_cmp(&(high - low)[b as usize]));
        axes
    }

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

/// What is known of a car before it is placed.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub up: Axis,
    pub length_m: Option<f32>,
    /// Whether its file declares metres with y up.
    pub metres_y_up: bool,
}

/// Turns, scales and moves a car into place. Returns a line for the user on the size that it chose.
pub(crate) fn stand_on_ground(mesh: &mut Mesh, known: Known) -> String {
    let (low, high) = mesh.bounds();
    let extent = |axis: Axis| (high - low)[axis as usize];
    let (up, axes) = (known.up, Axis::by_extent(mesh));
    let forward = if axes[2] == up { axes[1] } else { axes[2] };

    let length = extent(forward);
    let to_millimetres = (length * 1000.0).round() / 1000.0;
    let (scale, why_size) = match known.length_m {
        Some(length_m) => (length_m / length, "as given".into()),
        None if known.metres_y_up && LENGTHS_M.contains(&to_millimetres) => {
            (1.0, "as the file says; `scene.length` overrides it".into())
        }
        None if LENGTHS_IN_METRES.contains(&length) => {
            (1.0, "taking the file's units as metres; `scene.length` overrides it".into())
        }
        None => (
            TYPICAL_LENGTH_M / length,
            format!("assumed for a length of {to_millimetres} units; `scene.length` overrides it"),
        ),
    };
    let turn = Matrix3::from_columns(&[forward.unit(), up.unit(), forward.unit().cross(&up.unit())]).transpose();
    let mut foot = nalgebra::center(&low, &high);
    foot[up as usize] = low[up as usize];
    for vertex in &mut mesh.vertices {
        vertex.position = Point::from(turn * (vertex.position - foot) * scale);
        vertex.normal = turn * vertex.normal;
    }
    let size = (turn * (high - low) * scale).abs();
    format!("the car is {:.2} m long, {:.2} m wide and {:.2} m high ({why_size})", size.x, size.z, size.y)
}

#[cfg(test)]
mod tests {
    use camouflage_render::Vertex;

    use super::*;

    const Y_UP: Known = Known { up: Axis::Y, length_m: None, metres_y_up: false };

    /// One corner of a box, then its neighbours along x, y and z.
    fn corner_of_box(size: [f32; 3]) -> Mesh {
        let low = Point::new(7.0, -3.0, 1.0);
        let vertex = |offset: Vector| Vertex { position: low + offset, normal: Vector::x(), ..Vertex::default() };
        let along_axes = (0..3).map(|axis| Vector::ith(axis, size[axis]));
        Mesh { vertices: [Vector::zeros()].into_iter().chain(along_axes).map(vertex).collect(), ..Mesh::default() }
    }

    fn placed(size: [f32; 3], known: Known) -> Vector {
        let mut mesh = corner_of_box(size);
        stand_on_ground(&mut mesh, known);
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
            let up = Axis::by_extent(&corner_of_box(size))[0];
            assert!((placed(size, Known { up, ..Y_UP }) - Vector::new(4.9, 1.5, 2.0)).norm() < 1e-4, "{size:?}");
        }
    }

    #[test]
    fn other_units_are_scaled_and_a_given_up_axis_wins() {
        let van = placed([200.0, 80.0, 100.0], Known { up: Axis::Z, ..Y_UP });
        assert!((van - Vector::new(4.6, 2.3, 1.84)).norm() < 1e-4, "{van}");
    }

    #[test]
    fn a_files_declaration_counts_if_it_suits_a_car_and_a_given_length_wins() {
        let declared = Known { metres_y_up: true, ..Y_UP };
        for (size, length_m, expected) in [
            ([2.0, 2.8, 7.0], None, [7.0, 2.8, 2.0]),
            ([200.0, 150.0, 460.0], None, [4.6, 1.5, 2.0]),
            ([2.0, 2.8, 7.0], Some(3.5), [3.5, 1.4, 1.0]),
        ] {
            assert!((placed(size, Known { length_m, ..declared }) - Vector::from(expected)).norm() < 1e-4, "{size:?}");
        }
    }

    #[test]
    fn axes_are_parsed_in_either_case() {
        assert_eq!("Z".parse::<Axis>().unwrap(), Axis::Z);
        assert!("up".parse::<Axis>().unwrap_err().to_string().contains("x, y or z"));
    }
}
