//! The ways in which real detectors save work, each against the plain way.

mod batches;
mod reuse;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use camouflage_detect::{Detector, Executor, Options, load};
use camouflage_study::{Config, Method, Precision, TrainingConfig};
use candle_core::Tensor;

const SIZE: usize = 96;
/// One of each kind: with and without objectness, with a second head, with two stages, and with selected queries.
const MODELS: [&str; 5] =
    ["darknet-narrow", "transformers-detr", "ultralytics-v10-to-12", "mmdet-narrow-rcnn", "onnx-selecting"];

fn golden(case: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("golden").join(case)
}

fn open(case: &str, device: &str) -> Result<Box<dyn Detector>> {
    open_on(case, &device.parse()?)
}

fn open_on(case: &str, executor: &Executor) -> Result<Box<dyn Detector>> {
    let settings: serde_json::Value = serde_json::from_slice(&std::fs::read(golden(case).join("case.json"))?)?;
    let path = golden(case).join(settings["detector"].as_str().context("no detector")?);
    Ok(load(&path.to_string_lossy(), &Options::on(executor, Some(SIZE)), &mut |_| ())?.detector)
}

/// By the relative L2 error.
fn check_close(actual: &Tensor, expected: &Tensor, tolerance: f32) -> Result<()> {
    let norm = |tensor: &Tensor| Ok::<_, anyhow::Error>(tensor.sqr()?.sum_all()?.to_scalar::<f32>()?.sqrt());
    let (error, length) = (norm(&(actual - expected)?)?, norm(expected)?);
    ensure!(length > 0.0 && error <= tolerance * length, "off by {error} in {length}");
    Ok(())
}

fn config() -> Config {
    let mut config = Config::default();
    (config.detector.size, config.detector.kin) = (SIZE, Vec::new());
    let training = &mut config.training;
    *training =
        TrainingConfig { whole_frames: true, precision: Precision::Full, ..TrainingConfig::on_car(Method::PaperPlus) };
    (training.texture_size, training.learning_rate) = (32, 0.01);
    (training.views, training.batch, config.evaluation.views) = (12, 5, 7);
    config
}
