//! Training on the part of a view around its objects, at the scale at which the network sees the whole view.

use std::ops::Range;

use camouflage_data::{View, ViewId};
use camouflage_detect::{Detector, Part, Resizing, SIZES};
use camouflage_metrics::PixelBox;
use camouflage_render::{PixelRect, Size};
use rand::Rng;

use super::reuse::changing_region;
use crate::{Error, Result};

/// A crop's side is this many times that of what it must hold, and so many of the network's pixels more.
const MARGIN: (f64, f64) = (1.15, 48.0);
/// This share of the views is shown at another scale.
const ZOOMED_SHARE: f64 = 0.55;
/// Sides are multiples of this, in the network's pixels. That is the networks' stride, so less would save nothing.
const STRIDE: usize = 32;
/// Keeps a crop's random numbers apart from those of its view.
const STREAM: u64 = 7;

/// Whether `detector` follows a crop's scale.
pub(crate) fn takes_crops(detector: &dyn Detector) -> bool {
    detector.resizing().is_some_and(|rule| rule.is_flexible())
}

pub(crate) fn check_zooms([least, most]: [f64; 2]) -> Result<()> {
    if 0.1 <= least && least <= most && most <= 4.0 {
        return Ok(());
    }
    Err(Error::setting("training.zooms", "two rising numbers from 0.1 to 4", format!("[{least}, {most}]")))
}

/// A part of a view, and its scale beside the usual one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Crop {
    rect: PixelRect,
    whole: Size,
    zoom: f64,
}

impl Crop {
    /// A crop that holds the paint and the targets. It follows from `id` alone. Any other scale is from `zooms`.
    pub fn draw(view: &View, id: ViewId, resizing: &Resizing, zooms: [f64; 2]) -> Self {
        let (mut rng, whole, held) = (id.rng(), view.frame.size(), changing_region(view));
        rng.set_stream(STREAM);
        let is_zoomed = rng.random_bool(ZOOMED_SHARE);
        let zoom = if is_zoomed { rng.random_range(zooms[0].ln()..=zooms[1].ln()).exp() } else { 1.0 };
        let scaled = resizing.scaled([whole.height, whole.width]);
        let zoom = zoom.min(*SIZES.end() as f64 / scaled[0].max(scaled[1]) as f64);
        let mut span = |held: Range<usize>, side: usize, scaled: usize| {
            let (start, end, scale) = (held.start.min(side), held.end.min(side), zoom * scaled as f64 / side as f64);
            let wanted = ((end - start) as f64 * scale * MARGIN.0 + MARGIN.1) as usize;
            let length = ((wanted.next_multiple_of(STRIDE) as f64 / scale).round() as usize).clamp(1, side);
            let anywhere = rng.random_range(end.saturating_sub(length)..=start.min(side - length));
            let centred = (start + end).saturating_sub(length).div_ceil(2).min(side - length);
            // Half way between the two, so that the object keeps some surroundings on both sides.
            let first = (anywhere + centred) / 2;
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
        Part { size, before: scale([self.rect.top, self.rect.left]), whole: scale(whole).map(|side| side.max(1)) }
    }
}

#[cfg(test)]
mod tests {
    use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene};
    use candle_core::{Device, Tensor};

    use super::*;

    #[test]
    fn a_crop_is_a_part_of_the_whole_image_at_the_networks_scale() {
        let scene = VehicleScene::with_camera(&VehicleOptions::default(), Size { width: 160, height: 100 }).unwrap();
        let (resizing, mut zoomed, mut area) = (Resizing::default(), 0, 0);
        for id in (0..40).map(|index| ViewId { seed: 2, split: Split::Train, index }) {
            let view = scene.view(id, 1).unwrap();
            let crop = Crop::draw(&view, id, &resizing, [0.35, 1.15]);
            let (shown, PixelRect { left, top, .. }, size) = (crop.of(&view).unwrap(), crop.rect, crop.rect.size());

            let colours = (0..3 * view.frame.samples().len()).map(|at| (at % 7) as f32 / 7.0);
            let colours = Tensor::from_iter(colours, &Device::Cpu).unwrap().reshape(((), 3)).unwrap();
            let whole = view.frame.composite(&colours).unwrap();
            let expected = whole.narrow(0, top, size.height).unwrap().narrow(1, left, size.width).unwrap();
            assert_eq!(
                shown.frame.composite(&colours).unwrap().to_vec3::<f32>().unwrap(),
                expected.to_vec3::<f32>().unwrap()
            );
            assert_eq!(shown.targets[0].left + left as f32, view.targets[0].left);
            assert!(shown.targets[0].top >= 0.0 && shown.targets[0].bottom <= size.height as f32);

            let part = crop.part(&resizing);
            if crop.zoom == 1.0 {
                let (size, before) = ([8 * size.height, 8 * size.width], [8 * top, 8 * left]);
                assert_eq!(part, Part { size, before, whole: [800, 1280] });
            }
            zoomed += usize::from(crop.zoom != 1.0);
            area += part.size[0] * part.size[1];
        }
        assert!((14..30).contains(&zoomed) && area < 40 * 800 * 1280 / 4);
    }
}
