//! The plain square and the torus.

use serde::{Deserialize, Serialize};

/// What happens at the sides of the unit square.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edges {
    /// The paper's plain square. Copies laid side by side show a seam.
    #[default]
    Open,
    /// A torus: a distance is the shortest one that may cross the sides, so copies join up.
    /// Seeds may lie anywhere, and are wrapped into the square.
    Seamless,
}

impl Edges {
    /// Where the seeds act.
    pub(crate) fn place(self, seeds: &[[f32; 2]]) -> Vec<[f64; 2]> {
        let place = |coordinate: f32| match self {
            Self::Open => f64::from(coordinate),
            Self::Seamless => f64::from(coordinate).rem_euclid(1.0),
        };
        seeds.iter().map(|seed| seed.map(place)).collect()
    }

    /// The shortest step along one axis from a point of the square to a placed seed.
    #[inline(always)]
    pub(crate) fn offset(self, point: f64, seed: f64) -> f64 {
        let offset = seed - point;
        if self == Self::Seamless && offset.abs() > 0.5 { offset - 1f64.copysign(offset) } else { offset }
    }
}
