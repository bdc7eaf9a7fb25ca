//! Meshes and cameras: what is seen, what lies in shadow, and how a surface lies flat.

pub(crate) mod atlas;
mod camera;
mod ground_map;
mod mesh;
pub(crate) mod raster;
mod removal;
pub(crate) mod scan;
pub(crate) mod shadow;
pub(crate) mod twins;
pub(crate) mod unwrap;

pub use camera::{Camera, Degrees};
pub use mesh::{Face, Material, Mesh, Vertex};
