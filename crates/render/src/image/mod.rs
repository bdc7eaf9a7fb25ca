//! Grids of pixels, their files, and the bridge to tensors.

pub(crate) mod affine;
pub(crate) mod files;
pub(crate) mod grid;
pub mod lanes;
pub(crate) mod levels;

pub use files::{ImageHeader, check_image, encode_png, read_image, read_mask, read_rgb8, write_png};
pub use grid::{Grid, MAX_SIDE, Mask, Picture, PixelRect, Size};
pub use levels::{from_rgb8, to_rgb8};
