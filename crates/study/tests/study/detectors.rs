//! Defences, and several detectors in one training.

use camouflage_detect::{Detector, Predictions, Region, Result};
use camouflage_study::{BuiltInDefense, Config, Defended, Defense, OtherDetector};
use candle_core::{Device::Cpu, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::fixture::{SIDE, Tiny, config, study, values};

fn noise(seed: u64, height: usize, width: usize) -> Tensor {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let levels = (0..height * width * 3).map(|_| rng.random::<f32>());
    Tensor::from_iter(levels, &Cpu).unwrap().reshape((height, width, 3)).unwrap()
}

fn defense(text: &str) -> BuiltInDefense {
    text.parse().unwrap()
}

fn dot(a: &Tensor, b: &Tensor) -> f32 {
    values(&(a * b).unwrap()).iter().sum()
}

/// The gradient of the defended image's product with `weights`.
fn pulled_back(text: &str, image: &Tensor, weights: &Tensor) -> Tensor {
    let image = Var::from_tensor(image).unwrap();
    let product = (defense(text).apply(&image).unwrap() * weights).unwrap().sum_all().unwrap();
    product.backward().unwrap().remove(&image).unwrap()
}

#[test]
fn a_defence_is_written_with_its_strength() {
    for (text, shown) in [("jpeg", "jpeg:75"), ("Blur: 1.5", "blur:1.5"), ("blur", "blur:1"), ("bits", "bits:4")] {
        assert_eq!((defense(text).to_string(), defense(shown)), (shown.into(), defense(text)));
    }
    for text in ["", "median", "jpeg:", "jpeg:0", "jpeg:101", "blur:nan", "blur:1e9", "bits:9", "bits:2.5"] {
        assert!(text.parse::<BuiltInDefense>().unwrap_err().to_string().contains("jpeg[:QUALITY]"), "{text}");
    }
    let stored = Config::default().to_toml().unwrap();
    assert!(!["defense", "also", "weather"].iter().any(|key| stored.contains(key)), "{stored}");
}

#[test]
fn jpeg_and_rounding_are_real_and_pass_the_gradient_through() {
    let (image, weights) = (noise(0, 19, 13), noise(1, 19, 13));
    let change = |text| (defense(text).apply(&image).unwrap() - &image).unwrap();
    let [coarse, fine] = ["jpeg:20", "jpeg:95"].map(change).map(|change| dot(&change, &change));
    assert!(fine > 0.0 && coarse > 10.0 * fine, "{coarse} {fine}");
    for (rounded, value) in values(&defense("bits:2").apply(&image).unwrap()).into_iter().zip(values(&image)) {
        assert!((rounded - (value * 3.0).round() / 3.0).abs() < 1e-6);
    }
    for text in ["jpeg", "bits:2"] {
        assert_eq!(values(&pulled_back(text, &image, &weights)), values(&weights));
    }
}

#[test]
fn the_blur_is_a_gaussian_with_its_true_adjoint() {
    let point = Tensor::ones((1, 1, 3), candle_core::DType::F32, &Cpu).unwrap();
    let point = point.pad_with_zeros(0, 8, 8).unwrap().pad_with_zeros(1, 7, 7).unwrap();
    let spread = defense("blur:2").apply(&point).unwrap().to_vec3::<f32>().unwrap();
    assert!((spread[9][9][1] - (-5f32 / 8.0).exp() / (8.0 * std::f32::consts::PI)).abs() < 2e-4);

    for (text, height, width) in [("blur:0.7", 9, 14), ("blur:4", 5, 3), ("blur", 1, 1)] {
        let (image, weights) = (noise(2, height, width), (noise(3, height, width) - 0.5).unwrap());
        let forward = dot(&defense(text).apply(&image).unwrap(), &weights);
        assert!((forward - dot(&image, &pulled_back(text, &image, &weights))).abs() < 1e-4, "{text}");
    }
}

#[test]
fn behind_a_blur_the_gradient_is_exact_in_the_painted_region() {
    let (tiny, image) = (Tiny::new(), Var::from_tensor(&noise(4, SIDE, SIDE)).unwrap());
    let gradient = |painted| {
        let log_odds = Defended::new(&tiny, defense("blur:2")).predict(&image, painted).unwrap().log_odds;
        let gradient = log_odds.sum_all().unwrap().backward().unwrap().remove(&image).unwrap();
        values(&gradient.narrow(0, 28, 6).unwrap().narrow(1, 25, 10).unwrap())
    };
    assert_eq!(gradient(Some(Region::new(28..34, 25..35))), gradient(None));
    assert_eq!(gradient(Some(Region::ALL)), gradient(None));
}

/// [`Tiny`] with other class numbers, and its gradient multiplied by `steepness`.
struct Reordered {
    tiny: Tiny,
    classes: Vec<String>,
    steepness: f64,
}

impl Reordered {
    fn new(steepness: f64) -> Self {
        Self { tiny: Tiny::new(), classes: ["bus", "boat", "Car", "truck"].map(String::from).into(), steepness }
    }
}

impl Detector for Reordered {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        let image = (((image - image.detach())? * self.steepness)? + image.detach())?;
        let mut predictions = self.tiny.predict(&image, painted)?;
        let with_boat = predictions.log_odds.pad_with_zeros(1, 0, 1)?;
        predictions.log_odds = with_boat.index_select(&Tensor::new(&[2u32, 3, 0, 1], &Cpu)?, 1)?;
        Ok(predictions)
    }
}

/// The first loss, and the texture after one step.
fn one_step(normalize: bool, others: &[&dyn Detector]) -> (f32, Vec<f32>) {
    let (mut config, tiny) = (config(), Tiny::new());
    (config.training.method, config.training.normalize) = (camouflage_study::Method::Adam, normalize);
    let study = study(&config, &tiny).also_against(others).unwrap();
    let mut trainer = study.trainer(study.recipe().unwrap()).unwrap();
    (trainer.step().unwrap().unwrap().loss, values(trainer.pattern().parameters()))
}

#[test]
fn classes_are_matched_by_name_and_no_detector_drowns_another() {
    for normalize in [false, true] {
        let (loss, alone) = one_step(normalize, &[]);
        let other = Reordered::new(1.0);
        assert!((one_step(normalize, &[&other]).0 - loss).abs() < 1e-5);
        assert_eq!(other.tiny.calls(), config().training.batch);

        // Two that agree outvote one that pulls the other way a thousand times as hard.
        let (_, together) = one_step(normalize, &[&other, &Reordered::new(-1000.0)]);
        let (_, outvoted) = one_step(normalize, &[&Reordered::new(-1e-3), &Reordered::new(-1e-3)]);
        let agreement = |texture: &[f32]| texture.iter().zip(&alone).map(|(a, b)| (a - 0.5) * (b - 0.5)).sum::<f32>();
        assert!(agreement(&together) > 0.0 && agreement(&outvoted) < 0.0);
    }
}

#[test]
fn further_detectors_must_be_given_and_know_the_classes() {
    let (mut config, tiny) = (config(), Tiny::new());
    let no_bus =
        Reordered { classes: ["tram", "boat", "car", "truck"].map(String::from).into(), ..Reordered::new(1.0) };
    assert!(study(&config, &tiny).also_against(&[&no_bus]).err().unwrap().to_string().contains("bus"));

    config.detector.also.push(OtherDetector::named("other.pt"));
    let study = study(&config, &tiny);
    assert!(study.trainer(study.recipe().unwrap()).err().unwrap().to_string().contains("also_against"));
}
