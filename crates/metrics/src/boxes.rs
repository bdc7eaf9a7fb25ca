//! Boxes in an image, and what a detector says about them.

use serde::{Deserialize, Serialize};

/// An axis-aligned box in pixels, with the origin at the image's top left corner and y down.
///
/// Edges are continuous coordinates: the first pixel spans 0 to 1. A box whose edges are crossed is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PixelBox {
    /// The smallest x.
    pub left: f32,
    /// The smallest y.
    pub top: f32,
    /// The largest x.
    pub right: f32,
    /// The largest y.
    pub bottom: f32,
}

impl PixelBox {
    /// The box with COCO's `[x, y, width, height]`.
    pub fn from_coco([x, y, width, height]: [f32; 4]) -> Self {
        Self { left: x, top: y, right: x + width, bottom: y + height }
    }

    /// COCO's `[x, y, width, height]`.
    pub fn to_coco(self) -> [f32; 4] {
        [self.left, self.top, self.width(), self.height()]
    }

    /// The extent along x, never negative.
    pub fn width(self) -> f32 {
        (self.right - self.left).max(0.0)
    }

    /// The extent along y, never negative.
    pub fn height(self) -> f32 {
        (self.bottom - self.top).max(0.0)
    }

    /// The area in square pixels.
    pub fn area(self) -> f32 {
        self.width() * self.height()
    }

    /// The part that lies in both boxes, which is empty if they are apart.
    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// Intersection over union, from 0 to 1. It is 0 if either box is empty.
    pub fn iou(self, other: Self) -> f32 {
        let shared = self.intersection(other).area();
        if shared > 0.0 { shared / (self.area() + other.area() - shared) } else { 0.0 }
    }
}

/// One object that a detector reports.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// An index into the detector's class names.
    pub class: usize,
    /// The detector's confidence, from 0 to 1.
    pub score: f32,
    /// Where the object is, in pixels of the source image.
    pub bounds: PixelBox,
}
