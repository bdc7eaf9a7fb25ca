//! Boxes, average precision, detection rates and intervals.

mod boxes;
mod nms;

pub use boxes::{Detection, PixelBox};
pub use nms::non_maximum_suppression;
