//! Wavefront OBJ and MTL files. Their v axis points up, so it is flipped on the way in and out.

mod read;
mod write;

pub use read::read_obj;
pub(crate) use write::{PAINT_TEXTURE, write_obj};
