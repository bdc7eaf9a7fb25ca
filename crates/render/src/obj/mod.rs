//! Wavefront OBJ and MTL files. Their v axis points up, so it is flipped on the way in and out.

mod library;
mod read;
mod tidy;
mod write;

pub(crate) use read::read;
pub(crate) use write::{PAINT_TEXTURE, write_obj};
