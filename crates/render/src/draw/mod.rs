//! Drawing a mesh into a frame, in light and weather.

mod ground_shadow;
mod lighting;
pub(crate) mod overview;
mod render;
mod shading;
mod weather;

pub use lighting::Lighting;
pub use render::Rendering;
pub use weather::{Conditions, Weather, Weathers};
