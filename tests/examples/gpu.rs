//! Our side of `tests/peers/gpu.py`. It prints a JSON object of figures.
//!
//! Usage: `gpu check|time DEVICE DETECTOR SIZE PICTURE.npy`, with a (SIZE, SIZE, 3) picture.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use camouflage_data::VehicleScene;
use camouflage_detect::{Detector, Options, Predictions, Request, load};
use camouflage_study::{Config, Method, TrainingConfig, VehicleStudy};
use candle_core::{Tensor, Var};
use serde_json::{Value, json};

/// Each time is the median of so many, after one that uploads the weights and the tables.
const ROUNDS: usize = 5;
const TRAINING_BATCH: usize = 8;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [task, device, detector, size, picture] = &arguments[..] else {
        bail!("usage: gpu check|time DEVICE DETECTOR SIZE PICTURE.npy");
    };
    let (size, picture) = (size.parse()?, Tensor::read_npy(picture)?);
    let on =
        |device: &str| anyhow::Ok(load(detector, &Options::on(&device.parse()?, Some(size)), &mut |_| ())?.detector);
    let figures = match task.as_str() {
        "check" => check(&*on(device)?, &*on("cpu")?, &picture)?,
        "time" => time(&*on(device)?, size, &picture)?,
        _ => bail!("the task is check or time, not {task}"),
    };
    println!("{figures}");
    Ok(())
}

/// Each picture's predictions, and the gradient of its highest log-odds.
fn pass(detector: &dyn Detector, pictures: &[Tensor]) -> Result<Vec<(Predictions, Tensor)>> {
    let tracked = |picture| Ok(Request::new(Var::from_tensor(picture)?.into_inner(), None));
    let images = pictures.iter().map(tracked).collect::<Result<Vec<_>>>()?;
    let predictions = detector.predict_batch(&images)?;
    let highest = |Predictions { log_odds, .. }: &Predictions| {
        let place = log_odds.detach().flatten_all()?.argmax(0)?.to_scalar::<u32>()? as usize;
        log_odds.get(place / log_odds.dim(1)?)?.get(place % log_odds.dim(1)?)
    };
    let highest = predictions.iter().map(highest).collect::<Result<Vec<_>, _>>()?;
    let mut gradients = Tensor::stack(&highest, 0)?.sum_all()?.backward()?;
    let gradients = images.iter().map(|it| gradients.remove(&it.image).context("no gradient reaches the picture"));
    predictions.into_iter().zip(gradients).map(|(predictions, gradient)| Ok((predictions, gradient?))).collect()
}

/// The worst errors of a batch and a lone picture that the device runs at once, as it does in training.
fn check(device: &dyn Detector, cpu: &dyn Detector, picture: &Tensor) -> Result<Value> {
    let pictures = [picture.clone(), picture.flip(&[0])?, picture.flip(&[1])?];
    let (batch, lone) = std::thread::scope(|scope| {
        let batch = scope.spawn(|| pass(device, &pictures[..2]));
        let lone = pass(device, &pictures[2..]);
        (batch.join().expect("the pass panicked"), lone)
    });
    let largest = |tensor: &Tensor| tensor.abs()?.max_all()?.to_scalar::<f32>();
    let norm = |tensor: &Tensor| tensor.sqr()?.sum_all()?.sqrt()?.to_scalar::<f32>();
    let mut worst = [0f32; 4];
    for ((actual, gradient), picture) in batch?.into_iter().chain(lone?).zip(pictures) {
        let (expected, true_gradient) = pass(cpu, &[picture])?.remove(0);
        let ([scores, boxes], [true_scores, true_boxes]) = (outputs(&actual)?, outputs(&expected)?);
        let (scores, boxes, gradient) =
            ((scores - &true_scores)?, (boxes - &true_boxes)?, (gradient - &true_gradient)?);
        let errors = [
            largest(&scores)? / largest(&true_scores)?,
            largest(&boxes)? / largest(&true_boxes)?,
            largest(&boxes)?,
            norm(&gradient)? / norm(&true_gradient)?,
        ];
        // A maximum passes over NaN, and a norm does not.
        ensure!((norm(&scores)? + norm(&boxes)? + errors.iter().sum::<f32>()).is_finite(), "an error is not finite");
        worst = std::array::from_fn(|place| worst[place].max(errors[place]));
    }
    Ok(json!({"scores": worst[0], "boxes": worst[1], "pixels": worst[2], "gradient": worst[3]}))
}

/// The scores and the boxes. Rounding can swap an R-CNN's proposals, so each of its columns is sorted.
fn outputs(predictions: &Predictions) -> Result<[Tensor; 2]> {
    let scores = (predictions.log_odds.detach().neg()?.exp()? + 1.0)?.recip()?;
    let sorted = |rows: &Tensor| anyhow::Ok(rows.detach().flatten_from(1)?.t()?.contiguous()?.sort_last_dim(true)?.0);
    Ok(match &predictions.class_boxes {
        Some(boxes) => [sorted(&scores)?, sorted(boxes)?],
        None => [scores, predictions.boxes.detach()],
    })
}

/// Seconds for each image, and for each whole training view with the paper's method.
fn time(detector: &dyn Detector, size: usize, picture: &Tensor) -> Result<Value> {
    let batch = |count| seconds_each(count, || pass(detector, &vec![picture.clone(); count]).map(drop));
    let mut config = Config::default();
    (config.detector.size, config.detector.kin) = (size, Vec::new());
    let training = &mut config.training;
    *training = TrainingConfig { whole_frames: true, ..TrainingConfig::on_car(Method::Paper) };
    // With random weights no box need lie on the car, and then no backward pass would run.
    training.min_iou = 0.0;
    // The last timed step renders ahead too.
    (training.batch, training.views) = (TRAINING_BATCH, TRAINING_BATCH * (ROUNDS + 2));
    let scene = VehicleScene::new(&config.scene, size)?;
    let study = VehicleStudy::new(&config, &scene, detector)?;
    let mut trainer = study.trainer(study.recipe()?)?;
    let view = seconds_each(TRAINING_BATCH, || Ok(trainer.step().map(drop)?))?;
    Ok(json!({"batch 1": batch(1)?, "batch 8": batch(8)?, "training view": view}))
}

fn seconds_each(count: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..ROUNDS).map(timed).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[ROUNDS / 2].as_secs_f64() / count as f64)
}
