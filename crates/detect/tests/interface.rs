//! The `Detector` trait as its users see it: wrappers, hints and origins.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use camouflage_detect::camouflage_metrics::Detection;
use camouflage_detect::{
    Detector, Executor, Loaded, Options, Origin, Part, Predictions, Region, Request, Result, load, saliency,
};
use candle_core::{Device, Tensor, Var};
use rand::{Rng, SeedableRng};

const TINY: &str = "tiny-detector/darknet.toml";

/// Passes on its detector's predictions after an edit.
struct Wrapper<D>(D, fn(Predictions) -> Predictions);

impl<D: Detector> Detector for Wrapper<D> {
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        self.0.predict(image, painted).map(self.1)
    }
}

fn open(name: &str, size: usize) -> Loaded {
    load(name, &Options::with_size(size), &mut |_| ()).unwrap()
}

/// The tiny model of each family.
fn families() -> Vec<(PathBuf, Box<dyn Detector>)> {
    let cases = std::fs::read_dir("../../tests/golden").unwrap().map(|entry| entry.unwrap().path());
    let read = |folder: PathBuf| {
        let case: serde_json::Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let file = folder.join(case["detector"].as_str().unwrap());
        (folder, open(file.to_str().unwrap(), case["size"].as_u64().unwrap() as usize).detector)
    };
    cases.filter(|folder| folder.is_dir()).map(read).collect()
}

fn picture() -> Tensor {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    Tensor::from_vec((0..48 * 64 * 3).map(|_| random.random::<f32>()).collect(), (48, 64, 3), &Device::Cpu).unwrap()
}

fn without_rule(predictions: Predictions) -> Predictions {
    Predictions::new(predictions.log_odds, predictions.boxes)
}

#[test]
fn a_wrapper_reports_what_its_detector_does() -> Result<()> {
    let edit = |mut predictions: Predictions| {
        predictions.log_odds = predictions.log_odds.copy().unwrap();
        predictions
    };
    let mut with_rule = 0;
    for (case, detector) in families() {
        let expected = detector.detect(&picture(), 0.0)?;
        assert!(!expected.is_empty(), "{case:?}");
        assert_eq!(Wrapper(&detector, edit).detect(&picture(), 0.0)?, expected, "{case:?}");
        with_rule += usize::from(Wrapper(&detector, without_rule).detect(&picture(), 0.0)? != expected);
    }
    assert!(with_rule >= 8, "the rule mattered for only {with_rule} models");
    Ok(())
}

#[test]
fn a_column_is_its_class_whatever_was_requested() -> Result<()> {
    for (case, detector) in families() {
        let all = detector.predict(&picture(), None)?.log_odds;
        let mut request = Request::new(picture(), None);
        request.classes = Some(&[1]);
        let some = detector.predict_batch(&[request])?.remove(0);
        let held = some.log_odds.dim(1)?;
        let error = (&some.log_odds - all.narrow(1, 0, held)?)?.abs()?.max_all()?.to_scalar::<f32>()?;
        assert!(held >= 2 && error < 1e-3, "{case:?} holds {held} columns, off by {error}");
        assert!(some.log_odds_of(&[1]).is_ok() && some.log_odds_of(&[held]).is_err(), "{case:?}");
    }
    Ok(())
}

#[test]
fn reduced_precision_is_close_and_only_for_those_who_ask() -> Result<()> {
    for (case, detector) in families() {
        let run = |reduced_precision| -> Result<Vec<f32>> {
            let image = Var::from_tensor(&picture())?;
            let mut request = Request::new(image.as_tensor().clone(), None);
            request.reduced_precision = reduced_precision;
            let loss = detector.predict_batch(&[request])?[0].log_odds.mean_all()?;
            Ok(loss.backward()?.remove(&image).unwrap().flatten_all()?.to_vec1()?)
        };
        let (before, reduced, after) = (run(false)?, run(true)?, run(false)?);
        assert!(before == after && (before != reduced) == Executor::cpu().has_reduced_precision(), "{case:?}");
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
        let cosine = dot(&before, &reduced) / (dot(&before, &before) * dot(&reduced, &reduced)).sqrt();
        // Random weights are more sensitive than trained ones.
        assert!(cosine > 0.8, "{case:?} has a cosine of {cosine}");
    }
    Ok(())
}

#[test]
fn own_predictions_can_ask_for_suppression() -> Result<()> {
    let boxes = Tensor::new(&[[0f32, 0.0, 10.0, 10.0], [1.0, 0.0, 11.0, 10.0], [20.0, 0.0, 30.0, 10.0]], &Device::Cpu)?;
    let predictions = Predictions::new(Tensor::new(&[[1f32], [3.0], [2.0]], &Device::Cpu)?, boxes);
    let detector = open(TINY, 64).detector;
    let lefts = |found: Vec<Detection>| Vec::from_iter(found.iter().map(|detection| detection.bounds.left));
    assert_eq!(lefts(detector.detections(&predictions, 0.5)?), [1.0, 20.0, 0.0]);
    assert_eq!(lefts(detector.detections(&predictions.with_nms(0.5), 0.5)?), [1.0, 20.0]);
    Ok(())
}

#[test]
fn pointers_keep_an_origin_and_wrappers_have_their_own() {
    let loaded = open(TINY, 64);
    let Origin { name, files, defense, .. } = Arc::new(&loaded.detector).origin();
    assert!(Path::new(&name).is_absolute() && Path::new(&name).ends_with(TINY) && defense.is_none());
    let files = files.unwrap();
    assert_eq!((files.sha256, files.size), (loaded.sha256, Some(64)));
    assert!(files.companions_sha256.iter().eq(loaded.companions.iter().map(|companion| &companion.sha256)));

    let wrapped = Box::new(Wrapper(loaded.detector, without_rule)).origin();
    assert!(wrapped.name.contains("Wrapper") && wrapped.files.is_none());
}

#[test]
fn a_saliency_can_be_saved_and_shown() -> Result<()> {
    let detector = open(TINY, 64).detector;
    let (saliency, file) = (saliency(&detector, &picture(), "car")?, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, saliency.to_npy()?).unwrap();
    assert_eq!(Tensor::read_npy(&file)?.to_vec3::<f32>()?, saliency.gradient.to_vec3::<f32>()?);
    assert_eq!(saliency.picture(&picture())?.max_all()?.to_scalar::<f32>()?, 1.0);
    Ok(())
}

#[test]
fn a_part_is_seen_at_its_own_size_and_place() -> Result<()> {
    let boxes = |detector: &dyn Detector, part: Option<Part>| {
        let mut request = Request::new(picture(), None);
        request.part = part;
        Ok::<_, camouflage_detect::Error>(detector.predict_batch(&[request])?.remove(0).boxes.to_vec2::<f32>()?)
    };
    let alone = |size| Some(Part { size, before: [0; 2], whole: size });
    for name in ["transformers-detr/model.safetensors", "ultralytics-v8-v9/model.pt", "mmdet-narrow-rcnn/model.pth"] {
        let [small, large] = [64, 128].map(|size| open(&format!("../../tests/golden/{name}"), size).detector);
        assert!(small.resizing().is_some_and(|rule| rule.is_flexible() && rule.scaled([48, 64]) == [48, 64]));
        assert_eq!(boxes(&small, alone([96, 128]))?, boxes(&large, None)?, "{name}");
        assert!(boxes(&small, alone([0, 128])).is_err());

        let within = boxes(&small, Some(Part { size: [96, 128], before: [64, 32], whole: [256, 256] }))?;
        assert_eq!(within == boxes(&large, None)?, !name.contains("detr"), "{name}");
    }
    assert!(open(&format!("../../examples/{TINY}"), 96).detector.resizing().is_some_and(|rule| !rule.is_flexible()));
    Ok(())
}
