//! All that a GPU would run, on candle's CPU device: batches against single images against the CPU executor.

use std::ops::ControlFlow;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use camouflage_data::VehicleScene;
use camouflage_detect::{Detector, Predictions, Region, Request};
use camouflage_metrics::{Detection, View};
use camouflage_render::to_rgb8;
use camouflage_study::{
    Combination, Defended, Mean, Objective, Observation, Recipe, Textures, VehicleStudy, ViewGradient,
};
use candle_core::{Device, IndexOp, Tensor, Var};

use crate::{MODELS, SIZE, check_close, config, golden, open};

#[test]
fn a_batch_gives_each_image_its_own_predictions_and_gradient() -> Result<()> {
    for case in MODELS {
        let picture = camouflage_render::read_image(&golden(case).join("picture.png"))?;
        // Two sizes in turn. The last image's predictions are not read.
        let pictures = [picture.clone(), picture.i((..40, ..))?, picture.flip(&[1])?, picture.flip(&[0])?];
        let pictures = pictures.iter().map(Var::from_tensor).collect::<Result<Vec<_>, _>>()?;
        let painted = [Region::new(0..40, 10..60), Region::new(0..40, 0..60), Region::new(20..50, 30..60)];
        let image =
            |(place, picture): (usize, &Var)| Request::new(picture.as_tensor().clone(), painted.get(place).copied());
        let images = Vec::from_iter(pictures.iter().enumerate().map(image));
        let loss = |it: &Predictions| it.log_odds.mean_all()? + (it.boxes.mean_all()? * 0.01)?;

        let (device, cpu) = (open(case, "candle-cpu")?, open(case, "cpu")?);
        ensure!(device.batch_size().is_some() && cpu.batch_size().is_none());
        let untracked = Vec::from_iter(images.iter().map(|it| Request::new(it.image.detach(), None)));
        for batched in [&device, &cpu] {
            let (batch, inferred) = (batched.predict_batch(&images)?, batched.predict_batch(&untracked)?);
            let gradients = (loss(&batch[0])? + loss(&batch[1])? + loss(&batch[2])?)?.backward()?;
            ensure!(
                gradients.get(&images[3].image).context("no gradient")?.abs()?.max_all()?.to_scalar::<f32>()? == 0.0
            );
            for (alone, (place, painted)) in
                [&device, &cpu].into_iter().flat_map(|it| painted.into_iter().enumerate().map(move |at| (it, at)))
            {
                let image = &images[place].image;
                let expected = alone.predict(image, Some(painted))?;
                let inside = |gradient: Option<&Tensor>| gradient.unwrap().i((painted.rows(), painted.columns()));
                for actual in [&batch[place], &inferred[place]] {
                    check_close(&actual.log_odds, &expected.log_odds, 1e-4).context(case)?;
                    check_close(&actual.boxes, &expected.boxes, 1e-4).context(case)?;
                }
                let own = loss(&expected)?.backward()?;
                check_close(&inside(gradients.get(image))?, &inside(own.get(image))?, 5e-3).context(case)?;
            }
        }
    }
    Ok(())
}

/// A detector that takes batches of this size, if any, and notes the size of each.
struct Batched(Box<dyn Detector>, Option<usize>, Mutex<Vec<usize>>);

impl Batched {
    /// Two images at a time on the device, one at a time there, and the CPU executor.
    fn ways(case: &str) -> Result<[Self; 3]> {
        let way = |device, size| Ok::<_, anyhow::Error>(Self(open(case, device)?, size, Mutex::default()));
        Ok([way("candle-cpu", Some(2))?, way("candle-cpu", None)?, way("cpu", None)?])
    }

    fn largest_batch(&self) -> Option<usize> {
        self.2.lock().unwrap().iter().copied().max()
    }
}

impl Detector for Batched {
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        self.0.predict(image, painted)
    }

    fn predict_batch(&self, images: &[Request]) -> camouflage_detect::Result<Vec<Predictions>> {
        self.2.lock().unwrap().push(images.len());
        self.0.predict_batch(images)
    }

    fn batch_size(&self) -> Option<usize> {
        self.1
    }

    fn detections(&self, predictions: &Predictions, min_score: f32) -> camouflage_detect::Result<Vec<Detection>> {
        self.0.detections(predictions, min_score)
    }
}

/// Reads the predictions, the image and the parameters, each view differently. Every third reads no prediction.
struct Everything;

impl Objective for Everything {
    fn loss(&self, seen: &Observation) -> camouflage_study::Result<Tensor> {
        let direct = ((seen.image.sqr()?.mean_all()? + seen.parameters.sqr()?.mean_all()?)? * (seen.index + 1) as f64)?;
        let found = (seen.predictions.log_odds.tanh()?.mean_all()? * 30.0)? + seen.predictions.boxes.mean_all()?;
        Ok(if seen.index % 3 == 2 { (direct * 0.1)? } else { ((direct * 0.1)? + found?)? })
    }
}

/// The mean, which also sends out each gradient that it is given.
struct Watched(std::sync::mpsc::Sender<ViewGradient>);

impl Combination for Watched {
    fn combine(&self, batch: &[ViewGradient]) -> camouflage_study::Result<Tensor> {
        batch.iter().for_each(|view| self.0.send(view.clone()).unwrap());
        Mean.combine(batch)
    }
}

#[test]
fn training_in_batches_gives_each_view_and_detector_its_own_gradient() -> Result<()> {
    let config = config();
    let scene = VehicleScene::new(&config.scene, SIZE)?;
    let train = |(first, second): (&Batched, &Batched)| -> Result<Vec<ViewGradient>> {
        let (first, (sender, receiver)) = (Defended::new(first, "blur".parse()?), std::sync::mpsc::channel());
        let study = VehicleStudy::new(&config, &scene, &first)?.also_against(&[second])?;
        let (objective, combination) = (Box::new(Everything), Box::new(Watched(sender)));
        let mut trainer = study.trainer(Recipe { objective, combination, ..study.recipe()? })?;
        while trainer.step()?.is_some() {}
        Ok(receiver.try_iter().collect())
    };
    let (firsts, seconds) = (Batched::ways("darknet-narrow")?, Batched::ways("mmdet-narrow-yolox")?);
    let runs = firsts.iter().zip(&seconds).map(train).collect::<Result<Vec<_>>>()?;
    ensure!([&firsts[0], &seconds[0]].map(Batched::largest_batch) == [Some(2); 2]);
    for other in &runs[1..] {
        ensure!(runs[0].len() == 2 * config.training.views && other.len() == runs[0].len());
        for (place, (actual, expected)) in runs[0].iter().zip(other).enumerate() {
            ensure!(actual.pose == expected.pose && (actual.loss / expected.loss - 1.0).abs() < 1e-3, "loss {place}");
            check_close(&actual.gradient, &expected.gradient, 0.02).context(place)?;
        }
    }
    Ok(())
}

#[test]
fn an_evaluation_in_batches_finds_the_same_in_each_view_and_texture() -> Result<()> {
    let config = config();
    let scene = VehicleScene::new(&config.scene, SIZE)?;
    let plain = |colour: [f32; 3]| to_rgb8(&Tensor::new(&[[colour]], &Device::Cpu).unwrap()).unwrap();
    let controls = vec![plain([1.0, 0.0, 0.0]), plain([0.0, 1.0, 0.0])];
    let textures = Textures { controls, optimized: plain([0.0, 0.0, 1.0]), hard_edged: Some(plain([1.0; 3])) };
    let score_sums = |view: &View| {
        let named = [&view.detections.clean, &view.detections.control, &view.detections.optimized];
        let all = named.into_iter().chain(&view.more_controls).chain(&view.hard_edged);
        Vec::from_iter(all.map(|found| found.iter().take(10).map(|it| it.score).sum::<f32>()))
    };
    let evaluate = |detector: &Batched| -> Result<Tensor> {
        let study = VehicleStudy::new(&config, &scene, detector)?;
        let views = study.evaluation().compare(&textures, &|_| ControlFlow::Continue(()))?.views;
        Ok(Tensor::new(Vec::from_iter(views.iter().map(score_sums)), &Device::Cpu)?)
    };
    let ways = Batched::ways("darknet-narrow")?;
    let batched = evaluate(&ways[0])?;
    ensure!(batched.dims() == [7, 5] && ways[0].largest_batch() == Some(2));
    ensure!(check_close(&batched.roll(1, 1)?, &batched, 1e-3).is_err(), "the textures must score differently");
    ways[1..].iter().try_for_each(|way| check_close(&batched, &evaluate(way)?, 1e-5))
}
