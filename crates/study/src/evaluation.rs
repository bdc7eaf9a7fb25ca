//! Showing the detector the same unseen views with each texture.

use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::Detector;
use camouflage_metrics::{ByTexture, Pose, SCORE_FLOOR, Target, Texture, View};
use camouflage_render::{Filter, Sampling, Size, from_rgb8, to_rgb8};
use candle_core::Tensor;
use image::RgbImage;

use crate::parallel::map_views;
use crate::{OnProgress, Progress, Result, Stage, finite};

/// Samples along each side of a pixel. With area filtering, detail finer than a pixel averages out
/// as it does in a camera, so a texture cannot win by aliasing.
const SAMPLES_PER_AXIS: usize = 3;
/// The first views keep their images, whatever their scores.
const PICTURED_VIEWS: usize = 6;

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
    /// How many views.
    pub views: usize,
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
    /// Scores the clean object and two textures. They have one size, and are 8-bit as exported.
    pub fn run(&self, control: &RgbImage, optimized: &RgbImage, on_progress: OnProgress) -> Result<Evaluated> {
        let (control, optimized) = (from_rgb8(control)?, from_rgb8(optimized)?);
        let progress = Progress { stage: Stage::Evaluation, done: 0, total: self.views, loss: None };
        progress.report(on_progress)?;

        // Held while reporting, so that counts arrive in order.
        let progress = Mutex::new(progress);
        let scored = map_views(self.views, |index| {
            let (view, images) = self.view(index, &control, &optimized)?;
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.done += 1;
            progress.report(on_progress)?;
            Result::Ok((view, (index < PICTURED_VIEWS).then_some(images)))
        })?;
        let (views, images): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        Ok(Evaluated { views, images: images.into_iter().flatten().collect() })
    }

    fn view(&self, index: usize, control: &Tensor, optimized: &Tensor) -> Result<(View, ByTexture<RgbImage>)> {
        let id = ViewId { seed: self.seed, split: self.split, index };
        let camouflage_data::View { frame, targets, pose, .. } = self.scene.view(id, SAMPLES_PER_AXIS)?;
        let sampling = Sampling::new(frame.samples(), Size::of(optimized)?, Filter::Area)?;
        let images = ByTexture::try_from_fn(|texture| {
            to_rgb8(&match texture {
                Texture::Clean => frame.clean_image()?,
                Texture::Control => frame.composite(&sampling.sample(control)?)?,
                Texture::Optimized => frame.composite(&sampling.sample(optimized)?)?,
            })
        })?;
        let detections = ByTexture::try_from_fn(|texture| {
            let predictions = self.detector.predict(&from_rgb8(&images[texture])?, None)?;
            finite::check_predictions(&predictions, index)?;
            Result::Ok(self.detector.detections(&predictions, SCORE_FLOOR)?)
        })?;

        let pose = pose.map(|pose| Pose {
            elevation_deg: pose.elevation.0,
            azimuth_deg: pose.azimuth.0,
            distance_m: pose.distance_m,
        });
        let targets = targets.into_iter().map(|bounds| Target::new(self.class, bounds)).collect();
        Ok((View { pose, targets, detections, ..View::default() }, images))
    }
}
