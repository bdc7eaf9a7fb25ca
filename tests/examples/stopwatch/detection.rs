//! A detector outside the training loop.

use anyhow::{Context, Result};
use camouflage_data::Split;
use camouflage_detect::Region;
use camouflage_metrics::PixelBox;
use camouflage_render::{Filter, Size, to_rgb8};
use camouflage_study::{Evaluation, FreeTexels, Objective, Observation, Pattern, Start, Textures, TrainingConfig};
use candle_core::{Device, Tensor, Var};
use serde::Deserialize;

use crate::objective::{NeverWon, check_nonzero};
use crate::stopwatch::Stopwatch;
use crate::views::{street, view_from};

/// The default of `camouflage detect`.
const MIN_SCORE: f32 = 0.25;

/// The detections in the input `image`. The answer is the highest score.
#[derive(Deserialize)]
pub struct Detect {
    detector: String,
    size: usize,
}

impl Detect {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let ([image], detector) = (watch.inputs(["image"])?, watch.detector(&self.detector, self.size)?);
        watch.repeat(|| {
            let best = detector.detect(&image, MIN_SCORE)?.first().context("nothing was detected")?.score;
            Ok(vec![("score".into(), Tensor::new(best, &Device::Cpu)?)])
        })
    }
}

/// A forward pass on a view of the car, and the loss's gradient in the window that the paint covers.
#[derive(Deserialize)]
pub struct Gradient {
    detector: String,
    size: usize,
    /// The view is cropped to this many rows around its middle.
    height: usize,
    distance_m: f32,
}

impl Gradient {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let (view, cut) = (view_from(&street(self.size)?, self.distance_m)?, (self.size - self.height) / 2);
        let image = Var::from_tensor(&view.frame.clean_image()?.narrow(0, cut, self.height)?)?;
        let paint = view.frame.painted_rect().context("no paint shows")?;
        let window = Region::new(paint.top.saturating_sub(cut)..paint.bottom - cut, paint.left..paint.right);
        let raised = |car: &PixelBox| PixelBox { top: car.top - cut as f32, bottom: car.bottom - cut as f32, ..*car };
        let targets: Vec<_> = view.targets.iter().map(raised).collect();

        let detector = watch.detector(&self.detector, self.size)?;
        let objective = NeverWon::new(&*detector)?;
        watch.repeat(|| {
            let predictions = detector.predict(&image, Some(window))?;
            let loss = objective.loss(&Observation::new(&predictions, &targets, &image, &image))?;
            check_nonzero(&loss.backward()?.remove(&image).context("the loss has no gradient")?)?;
            Ok(Vec::new())
        })
    }
}

/// A whole evaluation, rendering included, of the clean car, some controls and one more texture.
#[derive(Deserialize)]
pub struct Evaluate {
    detector: String,
    size: usize,
    controls: usize,
    /// Views in a lap. Each lap has new ones.
    views: usize,
}

impl Evaluate {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let (scene, detector) = (street(self.size)?, watch.detector(&self.detector, self.size)?);
        let texture = |start, seed| -> Result<_> {
            let size = Size::square(TrainingConfig::default().texture_size);
            let texels = FreeTexels::new(&scene, size, Filter::Area, start, seed)?;
            Ok(to_rgb8(&scene.model().bake(&texels.bake()?)?)?)
        };
        let controls = (0..self.controls as u64).map(|seed| texture(Start::Blocks, seed)).collect::<Result<_>>()?;
        let textures = Textures { controls, optimized: texture(Start::Noise, 0)?, hard_edged: None };

        let (class, mut seed) = (detector.class_index("car")?, 0);
        let mut evaluate = |views| {
            seed += 1;
            let evaluation =
                Evaluation { scene: &scene, detector: Some(&*detector), class, seed, split: Split::Test, views };
            evaluation.compare(&textures, &|_| std::ops::ControlFlow::Continue(()))?;
            Ok(())
        };
        evaluate(1)?;
        watch.serve(self.views, || evaluate(self.views))
    }
}
