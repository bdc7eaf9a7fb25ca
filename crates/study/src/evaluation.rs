//! Showing the detector the same unseen views with each texture.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::{Detector, Region, Request, Surroundings};
use camouflage_metrics::{ByTexture, Detection, SCORE_FLOOR, View};
use camouflage_render::from_rgb8;
use candle_core::Tensor;
use image::RgbImage;
use rayon::prelude::*;

use crate::parallel::{map_all, map_groups};
use crate::reuse::differing_region;
use crate::shot::Shot;
use crate::{Error, OnProgress, Progress, Result, Stage, finite};

/// The first views keep their images, whatever their scores.
pub(crate) const PICTURED_VIEWS: usize = 6;

/// Which views are scored, and by what.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// The source of views.
    pub scene: &'a dyn Scene,
    /// The judge.
    pub detector: &'a dyn Detector,
    /// The targets' class, as an index into the detector's.
    pub class: usize,
    /// Picks the views.
    pub seed: u64,
    /// [`Split::Validation`] for choosing settings, [`Split::Test`] for reporting.
    pub split: Split,
    /// How many views. No photo of a data set is shown twice, so there may be fewer.
    pub views: usize,
}

/// What an [`Evaluation`] shows beside the clean object. Each is 8-bit, as exported, and of any size.
#[derive(Clone, Debug)]
pub struct Textures {
    /// One or more untrained patterns of the same kind.
    pub controls: Vec<RgbImage>,
    /// The trained pattern.
    pub optimized: RgbImage,
    /// The same with hard edges, as it would be printed.
    pub hard_edged: Option<RgbImage>,
}

/// What the detector made of the evaluation views.
#[derive(Clone, Debug, Default)]
pub struct Evaluated {
    /// Each view's pose, targets and detections.
    pub views: Vec<View>,
    /// The first few views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
}

impl Evaluation<'_> {
    /// Scores the clean object, one control and the trained texture.
    pub fn run(&self, control: &RgbImage, optimized: &RgbImage, on_progress: OnProgress) -> Result<Evaluated> {
        let textures = Textures { controls: vec![control.clone()], optimized: optimized.clone(), hard_edged: None };
        self.compare(&textures, on_progress)
    }

    /// Scores the clean object and all of `textures`.
    pub fn compare(&self, textures: &Textures, on_progress: OnProgress) -> Result<Evaluated> {
        let paints = Paints::new(textures)?;
        let total = self.views.min(self.scene.distinct_views(self.split).unwrap_or(usize::MAX));
        let scored = detect_views(self.detector, 0..total, on_progress, |index| self.view(index, &paints))?;
        let (views, images): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        Ok(Evaluated { views, images: images.into_iter().flatten().collect() })
    }

    fn view(&self, index: usize, paints: &Paints) -> Result<Shown<'static, (View, Option<ByTexture<RgbImage>>)>> {
        let id = ViewId { seed: self.seed, split: self.split, index };
        let mut shot = Shot::new(self.scene, id, self.class)?;
        let more = paints.more_controls.iter().chain(&paints.hard_edged).map(Some);
        let textures = [None, Some(&paints.control), Some(&paints.optimized)].into_iter().chain(more);
        let images = textures.map(|texture| shot.image(texture)).collect::<Result<Vec<_>>>()?;
        let pictures = (index < PICTURED_VIEWS).then(|| first_three(&mut images.iter().cloned()));
        let (Shot { pose, targets, .. }, controls) = (shot, paints.more_controls.len());
        Ok(Shown::new(images, move |found| {
            let mut found = found.into_iter();
            let (detections, more_controls) = (first_three(&mut found), found.by_ref().take(controls).collect());
            Ok((View { pose, targets, detections, more_controls, hard_edged: found.next() }, pictures))
        }))
    }
}

fn first_three<T: Default>(items: &mut impl Iterator<Item = T>) -> ByTexture<T> {
    ByTexture::from_fn(|_| items.next().unwrap_or_default())
}

/// A view's images, and what makes its result from the detections in each.
pub(crate) struct Shown<'a, T> {
    images: Vec<RgbImage>,
    finish: Box<Finish<'a, T>>,
}

type Finish<'a, T> = dyn FnOnce(Vec<Vec<Detection>>) -> Result<T> + Send + 'a;

impl<'a, T> Shown<'a, T> {
    pub fn new(images: Vec<RgbImage>, finish: impl FnOnce(Vec<Vec<Detection>>) -> Result<T> + Send + 'a) -> Self {
        Self { images, finish: Box::new(finish) }
    }
}

/// Shows the detector each view's images, in batches if it takes them, and reports each finished view.
pub(crate) fn detect_views<'a, T: Send>(
    detector: &dyn Detector,
    views: Range<usize>,
    on_progress: OnProgress,
    show: impl Fn(usize) -> Result<Shown<'a, T>> + Sync,
) -> Result<Vec<T>> {
    let batch_size = detector.batch_size();
    count_groups(views.len(), batch_size, on_progress, |group| {
        let indices = views.start + group.start..views.start + group.end;
        let shown = map_all(indices.clone(), &show)?;
        let kept: Vec<_> = shown.iter().map(|view| Surroundings::new(view.images.len(), usize::MAX)).collect();
        let mut images = Vec::new();
        for ((index, view), surroundings) in indices.zip(&shown).zip(&kept) {
            let changing = differing_region(&view.images);
            images.extend(view.images.iter().map(|image| Sight { index, image, changing, surroundings }));
        }
        let mut found = Vec::new();
        for batch in images.chunks(batch_size.unwrap_or(1).max(1)) {
            found.extend(detect(detector, batch)?);
        }
        let mut found = found.into_iter();
        shown.into_iter().map(|view| (view.finish)(found.by_ref().take(view.images.len()).collect())).collect()
    })
}

/// One of the images of a view, which differ only in the `changing` region.
struct Sight<'a> {
    index: usize,
    image: &'a RgbImage,
    changing: Option<Region>,
    surroundings: &'a Surroundings,
}

/// All that the detector reports for each image, down to the score floor.
fn detect(detector: &dyn Detector, images: &[Sight]) -> Result<Vec<Vec<Detection>>> {
    let requests = map_all(images, |sight| {
        let mut request = Request::new(from_rgb8(sight.image)?, sight.changing);
        (request.only_reported, request.surroundings) = (true, sight.changing.map(|_| sight.surroundings));
        Ok::<_, Error>(request)
    })?;
    map_all(images.par_iter().zip(detector.predict_batch(&requests)?), |(sight, predictions)| {
        finite::check_predictions(&predictions, sight.index)?;
        Ok(detector.detections(&predictions, SCORE_FLOOR)?)
    })
}

/// Works through `0..total` on all threads, and reports each finished view.
pub(crate) fn count_views<T: Send>(
    total: usize,
    on_progress: OnProgress,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    count_groups(total, None, on_progress, |group| group.map(&work).collect())
}

/// [`map_groups`], with reports.
fn count_groups<T: Send>(
    total: usize,
    batch_size: Option<usize>,
    on_progress: OnProgress,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let progress = Progress { stage: Stage::Evaluation, done: 0, total, loss: None };
    progress.report(on_progress)?;
    // Held while reporting, so that counts arrive in order.
    let progress = Mutex::new(progress);
    map_groups(total, batch_size, |group| {
        let results = work(group)?;
        let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.done += results.len();
        progress.report(on_progress).map(|()| results)
    })
}

/// [`Textures`], ready for sampling.
struct Paints {
    control: Tensor,
    more_controls: Vec<Tensor>,
    optimized: Tensor,
    hard_edged: Option<Tensor>,
}

impl Paints {
    fn new(textures: &Textures) -> Result<Self> {
        let (control, more) = textures.controls.split_first().ok_or(Error::Recipe("an evaluation needs a control"))?;
        Ok(Self {
            control: from_rgb8(control)?,
            more_controls: more.iter().map(from_rgb8).collect::<camouflage_render::Result<_>>()?,
            optimized: from_rgb8(&textures.optimized)?,
            hard_edged: textures.hard_edged.as_ref().map(from_rgb8).transpose()?,
        })
    }
}
