//! The painted part of a mesh, its place in a texture, and reading colours from there.

mod bake;
mod cubes;
pub(crate) mod footprint;
pub(crate) mod model;
pub(crate) mod paint;
pub(crate) mod sample;
mod sampling;
mod survey;
mod tiling;

pub use cubes::cube_taps;
pub use model::Model;
pub use paint::Paint;
pub use sample::{MAX_SAMPLES_PER_AXIS, PaintedSample};
pub use sampling::{Filter, Sampling};
pub use tiling::Tiling;
