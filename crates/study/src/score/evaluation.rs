//! Rendering views, painting them, and showing them to a detector.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::{Detector, Request, Surroundings};
use camouflage_metrics::{Detection, Pose, SCORE_FLOOR, Target};
use camouflage_render::from_rgb8;
use candle_core::Tensor;
use image::RgbImage;
use rayon::prelude::*;

use super::shot::Shot;
use crate::parallel::{map_all, map_groups};
use crate::progress::{OnProgress, Progress, Stage};
use crate::train::{differing_region, finite};
use crate::{Error, Result};

/// Which views are scored, and by what.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// The source of views.
    pub scene: &'a dyn Scene,
    /// The judge. With none, the views are only drawn.
    pub detector: Option<&'a dyn Detector>,
    /// The targets' class, as an index into the detector's.
    pub class: usize,
    /// Picks the views.
    pub seed: u64,
    /// [`Split::Validation`] for choosing settings, [`Split::Test`] for reporting.
    pub split: Split,
    /// How many views. No photo of a data set is shown twice, so there may be fewer.
    pub views: usize,
}

/// One view with each of its paints.
pub(crate) struct Shown {
    pub index: usize,
    pub pose: Option<Pose>,
    pub targets: Vec<Target>,
    pub images: Vec<RgbImage>,
    /// For each image, all that the detector reports down to the score floor.
    pub detections: Vec<Vec<Detection>>,
}

impl Evaluation<'_> {
    /// The views' indices.
    pub(crate) fn indices(&self) -> Range<usize> {
        0..self.views.min(self.scene.distinct_views(self.split).unwrap_or(usize::MAX))
    }

    pub(crate) fn id(&self, index: usize) -> ViewId {
        ViewId { seed: self.seed, split: self.split, index }
    }

    /// Renders each of these views once, shows it with each of its `paints`, and returns what `keep` makes of it.
    /// A paint is a (height, width, 3) texture, or `None` for the clean object.
    pub(crate) fn score<'p, I: IntoIterator<Item = Option<&'p Tensor>>, T: Send>(
        &self,
        indices: Range<usize>,
        paints: impl Fn(usize) -> I + Sync,
        on_progress: OnProgress,
        keep: impl Fn(Shown) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let progress = Progress { stage: Stage::Evaluation, done: 0, total: indices.len(), loss: None };
        progress.report(on_progress)?;
        // Held while reporting, so that counts arrive in order.
        let progress = Mutex::new(progress);
        map_groups(indices.len(), self.detector.and_then(Detector::batch_size), |group| {
            let mut views = map_all(indices.start + group.start..indices.start + group.end, |index| {
                let mut shot = Shot::new(self.scene, self.id(index), self.class)?;
                let images = paints(index).into_iter().map(|paint| shot.image(paint)).collect::<Result<_>>()?;
                Ok::<_, Error>(Shown { index, pose: shot.pose, targets: shot.targets, images, detections: Vec::new() })
            })?;
            if let Some(detector) = self.detector {
                let mut found = detect(detector, &views)?.into_iter();
                views.iter_mut().for_each(|view| view.detections.extend(found.by_ref().take(view.images.len())));
            }
            let kept = views.into_iter().map(&keep).collect::<Result<Vec<_>>>()?;
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.done += kept.len();
            progress.report(on_progress).map(|()| kept)
        })
    }
}

/// The detections in each image of each view. The images of one view share what the paint does not reach.
fn detect(detector: &dyn Detector, views: &[Shown]) -> Result<Vec<Vec<Detection>>> {
    let kept = Vec::from_iter(views.iter().map(|view| Surroundings::new(view.images.len(), usize::MAX)));
    let mut images = Vec::new();
    for (view, surroundings) in views.iter().zip(&kept) {
        let changing = differing_region(&view.images);
        images.extend(view.images.iter().map(|image| (view.index, image, changing, surroundings)));
    }
    let mut found = Vec::new();
    for batch in images.chunks(detector.batch_size().unwrap_or(1).max(1)) {
        let requests = map_all(batch, |&(_, image, changing, surroundings)| {
            let mut request = Request::new(from_rgb8(image)?, changing);
            (request.only_reported, request.surroundings) = (true, changing.map(|_| surroundings));
            Ok::<_, Error>(request)
        })?;
        let predictions = detector.predict_batch(&requests)?;
        if predictions.len() != requests.len() {
            return Err(Error::Recipe("a detector must give one set of predictions for each request"));
        }
        found.extend(map_all(batch.par_iter().zip(predictions), |(&(index, ..), predictions)| {
            finite::check_predictions(&predictions, index)?;
            Ok::<_, Error>(detector.detections(&predictions, SCORE_FLOOR)?)
        })?);
    }
    Ok(found)
}
