//! Views that the detector sees more than once: with several textures, or in a later epoch.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use camouflage_data::{Scene, Split, View, ViewId};
use camouflage_detect::{Region, Surroundings};
use camouflage_render::Frame;
use image::RgbImage;

/// The passes over a view that its memory has to pay for itself in. It does not follow the schedule,
/// so that an extended run equals one that was as long from the start.
const PASSES: usize = 4;
/// How far a redrawn object may reach beyond its box, in pixels.
const FRINGE: f32 = 2.0;

/// Each repeated view has an equal share of the memory. So whether it is kept does not depend on the
/// views before it, and a resumed run rounds as an unbroken one does.
#[derive(Default)]
pub(crate) struct Reuse(Mutex<HashMap<[usize; 2], Arc<Surroundings>>>);

impl Reuse {
    /// The memory of this view for the detector at `place`, whose views share `bytes`, if it was seen before.
    pub fn surroundings(&self, scene: &dyn Scene, id: ViewId, place: usize, bytes: usize) -> Option<Arc<Surroundings>> {
        let (number, share) = (scene.repeats(id)?, bytes.checked_div(scene.distinct_views(Split::Train)?)?);
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Some(kept.entry([number, place]).or_insert_with(|| Surroundings::new(PASSES, share).into()).clone())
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
