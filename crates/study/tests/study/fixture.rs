//! A study small enough to run in a moment.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use camouflage_data::{VehicleOptions, VehicleScene};
use camouflage_detect::{Detector, Predictions, Region, Result};
use camouflage_study::{Config, Method, VehicleStudy};
use candle_core::{Device::Cpu, Tensor};

pub const SIDE: usize = 64;

pub static SCENE: LazyLock<VehicleScene> =
    LazyLock::new(|| VehicleScene::new(&VehicleOptions::default(), SIDE).unwrap());

pub fn config() -> Config {
    let mut config = Config::default();
    (config.detector.size, config.evaluation.views) = (SIDE, 2);
    let training = &mut config.training;
    training.method = Method::Paper;
    (training.views, training.batch, training.learning_rate) = (12, 4, 0.1);
    (training.texture_size, training.radius, training.min_iou) = (96, 4.0, 0.3);
    config
}

pub fn study<'a>(config: &Config, detector: &'a Tiny) -> VehicleStudy<'a> {
    VehicleStudy::new(config, &*SCENE, detector).unwrap()
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// Boxes of several shapes around the image's centre. Each scores a car by its mean red, a truck
/// by its green and a bus by its blue, so a black car is hidden best.
pub struct Tiny {
    classes: Vec<String>,
    calls: AtomicUsize,
    sound_calls: usize,
}

impl Tiny {
    pub fn new() -> Self {
        Self::failing_after(usize::MAX)
    }

    /// Gives NaN once it has seen this many images.
    pub fn failing_after(sound_calls: usize) -> Self {
        Self { classes: ["car", "truck", "bus"].map(String::from).to_vec(), calls: AtomicUsize::new(0), sound_calls }
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }
}

impl Detector for Tiny {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        // Like a real detector, it gives no true gradient outside the region.
        let region = painted.unwrap_or(Region::ALL);
        let inside =
            |pixel: usize| region.rows().contains(&(pixel / SIDE)) && region.columns().contains(&(pixel % SIDE));
        let inside = Tensor::from_iter((0..SIDE * SIDE).map(|pixel| f32::from(inside(pixel))), &Cpu)?;
        let image = ((image - image.detach())?.broadcast_mul(&inside.reshape((SIDE, SIDE, 1))?)? + image.detach())?;

        let (mut means, mut boxes) = (Vec::new(), Vec::new());
        for (width, height) in [(10, 8), (16, 6), (16, 16), (28, 10), (28, 22), (48, 20)] {
            let (left, top) = ((SIDE - width) / 2, (SIDE - height) / 2);
            means.push(image.narrow(0, top, height)?.narrow(1, left, width)?.mean((0, 1))?);
            boxes.push([left, top, left + width, top + height].map(|edge| edge as f32).to_vec());
        }
        let sound = self.calls.fetch_add(1, Ordering::Relaxed) < self.sound_calls;
        let log_odds = Tensor::stack(&means, 0)?.affine(10.0, if sound { -3.0 } else { f64::NAN })?;
        Ok(Predictions::new(log_odds, Tensor::new(boxes, &Cpu)?))
    }
}
