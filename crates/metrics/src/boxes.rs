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
    /// The bits of its edges, by which a set can hold it.
    pub fn to_bits(self) -> [u32; 4] {
        [self.left, self.top, self.right, self.bottom].map(f32::to_bits)
    }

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
        self.precise_area() as f32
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

    /// Whether every edge is a finite number.
    pub fn is_finite(self) -> bool {
        [self.left, self.top, self.right, self.bottom].iter().all(|edge| edge.is_finite())
    }

    /// Intersection over union, from 0 to 1. It is 0 if either box is empty.
    pub fn iou(self, other: Self) -> f32 {
        self.precise_iou(other) as f32
    }

    /// Whether half or more of its own area lies inside `region`.
    pub fn is_mostly_inside(self, region: Self) -> bool {
        self.share_inside(region) >= 0.5
    }

    /// Scoring compares IoU with thresholds, so it works in f64 as pycocotools does.
    pub(crate) fn precise_iou(self, other: Self) -> f64 {
        let shared = self.intersection(other).precise_area();
        if shared > 0.0 { shared / (self.precise_area() + other.precise_area() - shared) } else { 0.0 }
    }

    /// The share of this box that lies inside `region`.
    pub(crate) fn share_inside(self, region: Self) -> f64 {
        let shared = self.intersection(region).precise_area();
        if shared > 0.0 { shared / self.precise_area() } else { 0.0 }
    }

    fn precise_area(self) -> f64 {
        let extent = |low: f32, high: f32| (f64::from(high) - f64::from(low)).max(0.0);
        extent(self.left, self.right) * extent(self.top, self.bottom)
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

/// One labelled object: what a detector should report.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// An index into the detector's class names.
    pub class: usize,
    /// Where the object is, in pixels of the source image.
    pub bounds: PixelBox,
    /// A region of many objects (COCO's `iscrowd`). It need not be found, and detections inside it are excused.
    pub crowd: bool,
}

impl Target {
    /// A single object, not a crowd.
    pub fn new(class: usize, bounds: PixelBox) -> Self {
        Self { class, bounds, crowd: false }
    }
}
