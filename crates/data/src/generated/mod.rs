//! What is made from random numbers alone: the car, the figures, the street and the poses.

pub(crate) mod car;
mod figures;
pub(crate) mod poses;
pub(crate) mod street;

pub use figures::Figures;
pub use poses::{DISTANCES_M, ELEVATIONS, Pose};
