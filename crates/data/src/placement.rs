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
        let found = Self::ALL
            .into_iter()
            .find(|axis| axis.to_string().eq_ignore_ascii_case(name));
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
    let scale = if LENGTHS_IN_METRES.contains(&length) {
        1.0
    } else {
        TYPICAL_LENGTH_M / length
    };
    let turn =
        Matrix3::from_columns(&[forward.unit(), up.unit(), forward.unit().cross(&up.unit())])
            .transpose();
    let mut foot = nalgebra::center(&low, &high);
    foot[up as usize] = low[up as usize];
    for vertex in &mut mesh.vertices {
        vertex.position = Point::from(turn * (vertex.position - foot) * scale);
        vertex.normal = turn * vertex.normal;
    }
}
