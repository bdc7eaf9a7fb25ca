//! Frames, which lack only their paint, and those that are made from a flat picture.

mod cutout;
mod drape;
mod folds;
mod frame;
mod garment;
mod painter;
mod swatch;
mod warp;

pub use drape::Drape;
pub use frame::Frame;
pub use garment::Cloth;
pub use painter::Painter;
pub use swatch::Swatch;
pub use warp::Patch;
