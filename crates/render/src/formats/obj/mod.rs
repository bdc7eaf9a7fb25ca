//! Wavefront OBJ and MTL files. Their v axis points up, so it is flipped on the way in and out.

mod exported;
mod library;
mod polygon;
mod read;
mod tidy;
pub(crate) mod write;

pub(crate) use exported::{Export, read_export};
pub(crate) use read::read;
