//! Showing the detector the same unseen views with each texture.

use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::Detector;
use camouflage_metrics::{ByTexture, Detection, SCORE_FLOOR, View};
use camouflage_render::from_rgb8;
use candle_core::Tensor;
use image::RgbImage;

use crate::parallel::map_views;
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
        let scored = count_views(total, on_progress, |index| {
            let (view, images) = self.view(index, &paints)?;
            Ok((view, (index < PICTURED_VIEWS).then_some(images)))
        })?;
        let (views, images): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        Ok(Evaluated { views, images: images.into_iter().flatten().collect() })
    }

    fn view(&self, index: usize, paints: &Paints) -> Result<(View, ByTexture<RgbImage>)> {
        let id = ViewId { seed: self.seed, split: self.split, index };
        let mut shot = Shot::new(self.scene, id, self.class)?;
        let images = ByTexture {
            clean: shot.image(None)?,
            control: shot.image(Some(&paints.control))?,
            optimized: shot.image(Some(&paints.optimized))?,
        };
        let detections = ByTexture::try_from_fn(|texture| detect(self.detector, &images[texture], index))?;
        let mut found_with = |texture| detect(self.detector, &shot.image(Some(texture))?, index);
        let more_controls = paints.more_controls.iter().map(&mut found_with).collect::<Result<_>>()?;
        let hard_edged = paints.hard_edged.as_ref().map(found_with).transpose()?;
        Ok((View { pose: shot.pose, targets: shot.targets, detections, more_controls, hard_edged }, images))
    }
}

/// Works through `0..total` on all threads, and reports each finished view.
pub(crate) fn count_views<T: Send>(
    total: usize,
    on_progress: OnProgress,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let progress = Progress { stage: Stage::Evaluation, done: 0, total, loss: None };
    progress.report(on_progress)?;
    // Held while reporting, so that counts arrive in order.
    let progress = Mutex::new(progress);
    map_views(total, |index| {
        let result = work(index)?;
        let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.done += 1;
        progress.report(on_progress).map(|()| result)
    })
}

/// All that the detector reports for an image of this view, down to the score floor.
pub(crate) fn detect(detector: &dyn Detector, image: &RgbImage, view: usize) -> Result<Vec<Detection>> {
    let predictions = detector.predict(&from_rgb8(image)?, None)?;
    finite::check_predictions(&predictions, view)?;
    Ok(detector.detections(&predictions, SCORE_FLOOR)?)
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
