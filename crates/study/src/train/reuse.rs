//! Views that the detector sees more than once: with several textures, or in a later epoch.

use camouflage_data::{Scene, Split, View, ViewId};
use camouflage_detect::{Detector, Region, Request, Surroundings};
use camouflage_render::Frame;
use image::RgbImage;

use crate::Result;

/// The passes over a view that its memory has to pay for itself in. It does not follow the schedule,
/// so that an extended run equals one that was as long from the start.
const PASSES: usize = 4;
/// How far a redrawn object may reach beyond its box, in pixels.
const FRINGE: f32 = 2.0;

/// How much more than the first view any other may keep, at the least.
const HEADROOM: f64 = 1.25;
/// Bounds the list where the first view keeps nothing.
const MOST_VIEWS: usize = 100_000;

/// What one detector keeps. Whether a view is kept follows from its number, and not from the views before
/// it, so a resumed run rounds as an unbroken one does.
pub(crate) struct Reuse(Vec<Surroundings>);

impl Reuse {
    /// Shares `bytes` equally among all views, or among as many as leaves each enough.
    pub fn new(detector: &dyn Detector, scene: &dyn Scene, seed: u64, bytes: usize) -> Result<Self> {
        let first = scene.view(ViewId { seed, split: Split::Train, index: 0 }, 1)?;
        let trial = Surroundings::new(usize::MAX, usize::MAX);
        let mut request = Request::new(first.frame.clean_image()?, Some(changing_region(&first)));
        request.surroundings = Some(&trial);
        detector.predict_batch(&[request])?;

        let fitting = (bytes as f64 / (trial.bytes() as f64 * HEADROOM)) as usize;
        let count = scene.distinct_views(Split::Train).unwrap_or(0).min(fitting).min(MOST_VIEWS);
        Ok(Self((0..count).map(|_| Surroundings::new(PASSES, bytes / count)).collect()))
    }

    /// The memory of a view that has been seen before.
    pub fn surroundings(&self, scene: &dyn Scene, id: ViewId) -> Option<&Surroundings> {
        self.0.get(scene.repeats(id)?)
    }
}

/// Where an image's gradient is needed.
pub(crate) fn painted_region(frame: &Frame) -> Region {
    frame.painted_rect().map_or(Region::EMPTY, |rect| Region::new(rect.top..rect.bottom, rect.left..rect.right))
}

/// Where a view can differ from its [repeats](Scene::repeats).
pub(crate) fn changing_region(view: &View) -> Region {
    let span = |from: f32, to: f32| (from - FRINGE) as usize..(to + FRINGE).ceil() as usize;
    let targets = view.targets.iter().map(|it| Region::new(span(it.top, it.bottom), span(it.left, it.right)));
    targets.fold(painted_region(&view.frame), Region::union)
}

/// The smallest region outside which several images of one size are equal.
pub(crate) fn differing_region(images: &[RgbImage]) -> Option<Region> {
    let (first, others) = images.split_first()?;
    if others.is_empty() || others.iter().any(|other| other.dimensions() != first.dimensions()) {
        return None;
    }
    let length = 3 * first.width() as usize;
    let rows = others.iter().flat_map(|other| first.chunks(length).zip(other.chunks(length)).enumerate());
    let differing = rows.filter(|(_, (a, b))| a != b).filter_map(|(row, (a, b))| {
        let differs = || a.iter().zip(b).map(|(a, b)| a != b);
        Some(Region::new(row..row + 1, differs().position(|it| it)? / 3..differs().rposition(|it| it)? / 3 + 1))
    });
    Some(differing.fold(Region::EMPTY, Region::union))
}
