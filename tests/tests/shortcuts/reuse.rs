//! Skipping unread classes, and what a view's paint does not reach.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use camouflage_data::VehicleScene;
use camouflage_detect::{Region, Request, Surroundings};
use camouflage_study::{RunFolder, VehicleStudy};
use candle_core::{IndexOp, Tensor, Var};

use crate::{MODELS, SIZE, check_close, config, golden, open, open_on};

#[test]
fn a_request_gives_the_plain_log_odds_and_gradient() -> Result<()> {
    for case in MODELS {
        let (detector, picture) =
            (open(case, "cpu")?, camouflage_render::read_image(&golden(case).join("picture.png"))?);
        let (painted, classes) = (Region::new(8..20, 30..44), [detector.classes().len() - 1, 0]);
        let surroundings = Surroundings::new(100, usize::MAX);
        for shade in [0.2f32, 0.9] {
            let paint = (picture.i((painted.rows(), painted.columns()))? * f64::from(shade))?;
            let image = Var::from_tensor(&picture.slice_assign(&[painted.rows(), painted.columns(), 0..3], &paint)?)?;
            let plain = Request::new(image.as_tensor().clone(), Some(painted));
            let mut frugal = plain.clone();
            (frugal.classes, frugal.surroundings) = (Some(&classes[..]), Some(&surroundings));
            let run = |request| -> Result<[Tensor; 3]> {
                let predictions = detector.predict_batch(&[request])?.remove(0);
                let log_odds = predictions.log_odds_of(&classes)?;
                let gradient = log_odds.mean_all()?.backward()?.remove(&image).context("no gradient")?;
                Ok([log_odds, predictions.boxes, gradient])
            };
            for ((actual, expected), tolerance) in run(frugal)?.iter().zip(run(plain)?).zip([1e-4, 1e-4, 5e-3]) {
                check_close(actual, &expected, tolerance).context(case)?;
            }
        }
        ensure!(surroundings.bytes() > 0, "{case} kept nothing");
    }
    Ok(())
}

#[test]
fn later_epochs_do_less_work_learn_the_same_and_resume_bit_for_bit() -> Result<()> {
    let mut config = config();
    (config.training.epoch_views, config.training.batch, config.evaluation.views) = (NonZeroUsize::new(4), 2, 0);
    (config.training.min_iou, config.training.margin) = (0.0, 20.0);
    let (scene, executor) = (VehicleScene::new(&config.scene, SIZE)?, "cpu".parse()?);
    let detector = open_on("darknet-narrow", &executor)?;

    // Trains up to each number of views in turn, and gives the losses, the checkpoint and the work done.
    let mut train = |kept_mib, stops: &[usize]| -> Result<_> {
        let (temporary, before) = (tempfile::tempdir()?, executor.operations());
        let folder = RunFolder::create(temporary.path())?;
        let mut losses = Vec::new();
        for &views in stops {
            (config.training.views, config.training.kept_mib) = (views, kept_mib);
            let study = VehicleStudy::new(&config, &scene, &*detector)?;
            let results = study.run(study.recipe()?, &folder, &|_| ControlFlow::Continue(()))?.results;
            losses = results.losses.iter().map(|point| point.loss).collect();
        }
        Ok((losses, std::fs::read(folder.path().join(RunFolder::TEXTURE))?, executor.operations() - before))
    };
    let (kept, plain, resumed) = (train(None, &[24])?, train(Some(0), &[24])?, train(None, &[14, 24])?);
    ensure!(kept.2 < plain.2, "{} operations against {}", kept.2, plain.2);
    ensure!(kept.0.len() == 12 && kept.0.iter().zip(&plain.0).all(|(a, b)| (a - b).abs() < 1e-3));
    ensure!((&kept.0, &kept.1) == (&resumed.0, &resumed.1));
    Ok(())
}

#[test]
fn detecting_skips_the_head_that_only_training_uses() -> Result<()> {
    let (case, executor) = ("ultralytics-v10-to-12", "cpu".parse()?);
    let (detector, picture) =
        (open_on(case, &executor)?, camouflage_render::read_image(&golden(case).join("picture.png"))?);
    let expected = detector.detections(&detector.predict(&picture, None)?, 0.0)?;
    let whole = executor.operations();
    ensure!(!expected.is_empty() && detector.detect(&picture, 0.0)? == expected);
    ensure!(executor.operations() - whole < whole);
    Ok(())
}
