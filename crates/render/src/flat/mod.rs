//! Frames, which lack only their paint, and those that are made from a flat picture.

mod cutout;
mod frame;
mod garment;
mod painter;
mod warp;

pub use frame::Frame;
pub use garment::Cloth;
pub use painter::Painter;
pub use warp::Patch;
