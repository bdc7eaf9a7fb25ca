//! Each family of detectors against what its own framework computed, as kept in `tests/golden` by
//! `tests/peers/golden.py`. Set `GOLDEN` to check only the cases whose names contain it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use camouflage_detect::{Detector, Executor, Head, Options, Region, load};
use camouflage_metrics::{Detection, PixelBox};
use candle_core::{Device, IndexOp, Tensor, Var};

/// For scores and boxes: the largest error, as a share of the largest value.
const OUTPUT_TOLERANCE: f32 = 1e-3;
/// Relative L2 errors: against the framework, and between our own windowed and dense passes.
const GRADIENT_TOLERANCE: f32 = 0.02;
const WINDOW_TOLERANCE: f32 = 1e-4;

#[derive(serde::Deserialize)]
struct Settings {
    detector: PathBuf,
    size: usize,
    head: Option<Head>,
    classes: Vec<String>,
    min_score: f32,
}

struct Case {
    settings: Settings,
    detector: Box<dyn Detector>,
    picture: Tensor,
    expected: HashMap<String, Tensor>,
}

impl Case {
    fn read(folder: &Path, executor: &Executor) -> Result<Self> {
        let settings: Settings = serde_json::from_slice(&std::fs::read(folder.join("case.json"))?)?;
        let mut options = Options::with_size(settings.size);
        (options.executor, options.head) = (executor.clone(), settings.head);
        Ok(Self {
            detector: load(&folder.join(&settings.detector).to_string_lossy(), &options, &mut |_| ())?.detector,
            picture: camouflage_render::read_image(&folder.join("picture.png"))?,
            expected: candle_core::safetensors::load(folder.join("expected.safetensors"), &Device::Cpu)?,
            settings,
        })
    }

    fn check_outputs(&self) -> Result<()> {
        ensure!(self.detector.classes() == self.settings.classes, "its classes are {:?}", self.detector.classes());
        let predictions = self.detector.predict(&self.picture, None)?;
        let largest = |tensor: &Tensor| tensor.abs()?.max_all()?.to_scalar::<f32>();
        let boxes = predictions.class_boxes.unwrap_or(predictions.boxes);
        for (name, actual) in [("scores", scores(&predictions.log_odds)?), ("boxes", boxes)] {
            let expected = &self.expected[name];
            let difference = (actual - expected)?;
            let error = largest(&difference)? / largest(expected)?;
            ensure!(error <= OUTPUT_TOLERANCE && norm(&difference)?.is_finite(), "its {name} are off by {error}");
        }
        Ok(())
    }

    fn check_detections(&self) -> Result<()> {
        let found = self.detector.detect(&self.picture, self.settings.min_score)?;
        let expected = self.expected["detections"].to_vec2::<f32>()?;
        ensure!(found.len() == expected.len(), "it has {} detections, not {}", found.len(), expected.len());
        for row in expected {
            let is_twin = |&Detection { class, score, bounds: PixelBox { left, top, right, bottom } }: &Detection| {
                let mut corners = [left, top, right, bottom].into_iter().zip(&row[2..]);
                class as f32 == row[0] && (score - row[1]).abs() <= 1e-3 && corners.all(|(a, b)| (a - b).abs() <= 0.5)
            };
            ensure!(found.iter().any(is_twin), "it lacks the detection {row:?}");
        }
        Ok(())
    }

    fn check_gradient(&self) -> Result<()> {
        let dense = self.gradient(None)?;
        let error = relative_error(&dense, &self.expected["gradient"])?;
        ensure!(error <= GRADIENT_TOLERANCE, "its gradient is off by {error}");

        // About the strongest pixel, so that the window holds more than zeros.
        let strongest = dense.abs()?.sum(2)?.flatten_all()?.argmax(0)?.to_scalar::<u32>()? as usize;
        let (height, width, _) = dense.dims3()?;
        let about = |centre: usize, length: usize| centre.saturating_sub(7)..length.min(centre + 12);
        let window = Region::new(about(strongest / width, height), about(strongest % width, width));
        let inside = |gradient: &Tensor| gradient.i((window.rows(), window.columns()));
        let error = relative_error(&inside(&self.gradient(Some(window))?)?, &inside(&dense)?)?;
        ensure!(error <= WINDOW_TOLERANCE, "its gradient in {window:?} differs from the dense one by {error}");
        Ok(())
    }

    /// The gradient of the highest score of all.
    fn gradient(&self, painted: Option<Region>) -> Result<Tensor> {
        let picture = Var::from_tensor(&self.picture)?;
        let best = self.detector.predict(&picture, painted)?.log_odds.max_all()?;
        scores(&best)?.backward()?.remove(&picture).context("no gradient reaches the picture")
    }
}

fn scores(log_odds: &Tensor) -> Result<Tensor> {
    Ok((log_odds.neg()?.exp()? + 1.0)?.recip()?)
}

fn norm(tensor: &Tensor) -> Result<f32> {
    Ok(tensor.sqr()?.sum_all()?.to_scalar::<f32>()?.sqrt())
}

fn relative_error(actual: &Tensor, expected: &Tensor) -> Result<f32> {
    Ok(norm(&(actual - expected)?)? / norm(expected)?)
}

fn check_every_case(executor: &Executor) -> Result<()> {
    let wanted = std::env::var("GOLDEN").unwrap_or_default();
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("golden"))?;
    let mut cases = entries.collect::<std::io::Result<Vec<_>>>()?;
    cases.retain(|entry| entry.path().is_dir() && entry.file_name().to_string_lossy().contains(&wanted));
    ensure!(!cases.is_empty(), "there is no case to check");

    let check = |folder: &Path| {
        let case = Case::read(folder, executor)?;
        case.check_outputs()?;
        case.check_detections()?;
        case.check_gradient()
    };
    let faults = cases.iter().filter_map(|entry| {
        check(&entry.path()).err().map(|error| format!("{}: {error:#}", entry.file_name().display()))
    });
    let faults = Vec::from_iter(faults);
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn the_cpu_executor_matches_the_frameworks() -> Result<()> {
    check_every_case(&Executor::cpu())
}

#[test]
fn the_candle_executor_matches_the_frameworks() -> Result<()> {
    check_every_case(&Executor::candle(Device::Cpu))
}
