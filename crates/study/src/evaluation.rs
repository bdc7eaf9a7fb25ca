//! Showing the detector the same unseen views with each texture.

use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::Detector;
use camouflage_metrics::{ByTexture, Pose, SCORE_FLOOR, Target, View};
use camouflage_render::{Filter, Sampling, Size, from_rgb8, to_rgb8};
use candle_core::Tensor;
use image::RgbImage;

use crate::parallel::map_views;
use crate::{Error, OnProgress, Progress, Result, Stage, finite};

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
        let progress = Progress { stage: Stage::Evaluation, done: 0, total, loss: None };
        progress.report(on_progress)?;

        // Held while reporting, so that counts arrive in order.
        let progress = Mutex::new(progress);
        let scored = map_views(total, |index| {
            let (view, images) = self.view(index, &paints)?;
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.done += 1;
            progress.report(on_progress)?;
            Result::Ok((view, (index < PICTURED_VIEWS).then_some(images)))
        })?;
        let (views, images): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        Ok(Evaluated { views, images: images.into_iter().flatten().collect() })
    }

    fn view(&self, index: usize, paints: &Paints) -> Result<(View, ByTexture<RgbImage>)> {
        let id = ViewId { seed: self.seed, split: self.split, index };
        let camouflage_data::View { frame, targets, crowds, pose } = self.scene.view(id, SAMPLES_PER_AXIS)?;
        let size = Size::of(&paints.optimized)?;
        let usual = Sampling::new(frame.samples(), size, Filter::Area)?;
        let paint = |texture: &Tensor| {
            let sampling = match Size::of(texture)? {
                other if other != size => Sampling::new(frame.samples(), other, Filter::Area)?,
                _ => usual.clone(),
            };
            to_rgb8(&frame.composite(&sampling.sample(texture)?)?)
        };
        let detect = |image: &RgbImage| {
            let predictions = self.detector.predict(&from_rgb8(image)?, None)?;
            finite::check_predictions(&predictions, index)?;
            Result::Ok(self.detector.detections(&predictions, SCORE_FLOOR)?)
        };

        let images = ByTexture {
            clean: to_rgb8(&frame.clean_image()?)?,
            control: paint(&paints.control)?,
            optimized: paint(&paints.optimized)?,
        };
        let objects = targets.into_iter().map(|bounds| Target::new(self.class, bounds));
        let crowds = crowds.into_iter().map(|bounds| Target { crowd: true, ..Target::new(self.class, bounds) });
        let view = View {
            pose: pose.map(|pose| Pose {
                elevation_deg: pose.elevation.0,
                azimuth_deg: pose.azimuth.0,
                distance_m: pose.distance_m,
            }),
            targets: objects.chain(crowds).collect(),
            detections: ByTexture::try_from_fn(|texture| detect(&images[texture]))?,
            more_controls: paints.more_controls.iter().map(|it| detect(&paint(it)?)).collect::<Result<_>>()?,
            hard_edged: paints.hard_edged.as_ref().map(|it| detect(&paint(it)?)).transpose()?,
        };
        Ok((view, images))
    }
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
