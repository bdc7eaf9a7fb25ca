//! Training on the part of a view around its objects, at the scale at which the network sees the whole view.

use std::ops::RangeInclusive;

use camouflage_data::{View, ViewId};
use camouflage_detect::{Part, Resizing};
use camouflage_metrics::PixelBox;
use camouflage_render::{PixelRect, Size};
use rand::Rng;

use super::reuse::changing_region;
use crate::Result;

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(default)
}

/// Sides are multiples of this, in the network's pixels. That is the networks' stride, so less would save nothing.
const STRIDE: usize = 32;
/// Keeps a crop's random numbers apart from those of its view.
const STREAM: u64 = 7;

/// A part of a view, and how much smaller than usual it is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Crop {
    rect: PixelRect,
    whole: Size,
    zoom: f64,
}

impl Crop {
    /// A crop that holds the paint and the targets. It follows from `id` alone.
    pub fn draw(view: &View, id: ViewId, resizing: &Resizing) -> Self {
        let (mut rng, whole, held) = (id.rng(), view.frame.size(), changing_region(view));
        rng.set_stream(STREAM);
        let zooms: RangeInclusive<f64> = knob("ZLO", 0.4)..=knob("ZHI", 0.9);
        let zoom = if rng.random_bool(knob("ZSHARE", 0.35)) {
            rng.random_range(zooms.start().ln()..=zooms.end().ln()).exp()
        } else {
            1.0
        };
        let scaled = resizing.scaled([whole.height, whole.width]);
        let is_whole = rng.random_bool(knob("WHOLE", 0.0));
        let more = rng.random::<f64>() * knob("MORE", 0.0);
        let mut span = |held: std::ops::Range<usize>, side: usize, scaled: usize| {
            let (start, end) = (held.start.min(side), held.end.min(side));
            if is_whole {
                return (0, side);
            }
            let scale = zoom * scaled as f64 / side as f64;
            let wanted = end.saturating_sub(start) as f64 * scale * knob("GROW", 1.3) + knob("PAD", 64.0) + more;
            let length = (((wanted as usize).next_multiple_of(STRIDE) as f64 / scale).round() as usize).clamp(1, side);
            let first = rng.random_range(end.saturating_sub(length)..=start.min(side - length));
            // Half way to the middle, so that the object keeps some surroundings on both sides.
            let first = (first + ((start + end) / 2).saturating_sub(length / 2).min(side - length)) / 2;
            (first, first + length)
        };
        let (top, bottom) = span(held.rows(), whole.height, scaled[0]);
        let (left, right) = span(held.columns(), whole.width, scaled[1]);
        Self { rect: PixelRect { left, top, right, bottom }, whole, zoom }
    }

    /// The view in the crop's pixels.
    pub fn of(self, view: &View) -> Result<View> {
        let (across, down) = (self.rect.left as f32, self.rect.top as f32);
        let moved = |boxes: &[PixelBox]| {
            Vec::from_iter(boxes.iter().map(|it| PixelBox {
                left: it.left - across,
                top: it.top - down,
                right: it.right - across,
                bottom: it.bottom - down,
            }))
        };
        let frame = view.frame.crop(self.rect)?;
        Ok(View { frame, targets: moved(&view.targets), crowds: moved(&view.crowds), pose: view.pose })
    }

    /// How a network with this rule is to see it.
    pub fn part(self, resizing: &Resizing) -> Part {
        let (whole, size) = ([self.whole.height, self.whole.width], self.rect.size());
        let scaled = resizing.scaled(whole);
        let scale = |pair: [usize; 2]| {
            [0, 1].map(|axis| ((pair[axis] * scaled[axis]) as f64 * self.zoom / whole[axis] as f64).round() as usize)
        };
        let size = scale([size.height, size.width]).map(|side| side.max(1));
        if knob("PLACED", 1.0) == 0.0 {
            return Part { size, before: [0; 2], whole: size };
        }
        Part { size, before: scale([self.rect.top, self.rect.left]), whole: scale(whole).map(|side| side.max(1)) }
    }
}
