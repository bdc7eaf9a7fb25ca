//! Whole runs: their folders, their evaluation, and resuming them.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::sync::Mutex;

use camouflage_data::{Scene, Split, ViewId};
use camouflage_detect::Detector;
use camouflage_metrics::{Results, SCORE_FLOOR, Texture};
use camouflage_render::{Filter, Sampling, Size, from_rgb8, read_image, to_rgb8};
use camouflage_study::*;
use candle_core::{Device::Cpu, Tensor, safetensors};
use tempfile::tempdir;

use crate::fixture::{SCENE, Tiny, config, study};

fn run_with(config: &Config, detector: &Tiny, folder: &Path, on_progress: OnProgress) -> Result<Outcome> {
    let study = study(config, detector);
    study.run(study.recipe()?, &RunFolder::open(folder)?, on_progress)
}

fn run(config: &Config, folder: &Path) -> Result<Outcome> {
    run_with(config, &Tiny::new(), folder, &|_| Continue(()))
}

fn with_views(views: usize) -> Config {
    let mut config = config();
    config.training.views = views;
    config
}

fn assert_same_run(a: &Path, b: &Path) {
    for file in [RunFolder::CONFIG, RunFolder::TEXTURE, RunFolder::RESULTS] {
        assert!(fs::read(a.join(file)).unwrap() == fs::read(b.join(file)).unwrap(), "{file} differs");
    }
}

#[test]
fn a_run_fills_its_folder_and_its_config_reruns_it() {
    let (first, second) = (tempdir().unwrap(), tempdir().unwrap());
    let (config, seen) = (Config { seed: 5, ..config() }, Mutex::new(Vec::new()));
    let record = |progress: Progress| {
        seen.lock().unwrap().push((progress.stage == Stage::Training, progress.done, progress.total));
        Continue(())
    };
    let outcome = run_with(&config, &Tiny::new(), first.path(), &record).unwrap();
    let expected =
        [[0, 4, 8, 12].map(|done| (true, done, 12)).to_vec(), [0, 1, 2].map(|done| (false, done, 2)).to_vec()];
    assert_eq!(seen.into_inner().unwrap(), expected.concat());

    for file in [RunFolder::CHECKPOINT, RunFolder::REPORT, RunFolder::INPUTS, "control.png", "model.obj", "model.mtl"] {
        assert!(first.path().join(file).is_file(), "{file} is missing");
    }
    let written = fs::read_to_string(first.path().join(RunFolder::RESULTS)).unwrap();
    assert_eq!(Results::from_json(&written).unwrap(), outcome.results);
    assert_eq!((outcome.results.losses.len(), outcome.results.summary.unwrap().clean.views), (3, 2));

    run(&Config::read(&first.path().join(RunFolder::CONFIG)).unwrap(), second.path()).unwrap();
    assert_same_run(first.path(), second.path());
}

#[test]
fn evaluation_shows_the_exported_file_on_the_chosen_split() {
    for split in [Split::Validation, Split::Test] {
        let (mut config, folder) = (config(), tempdir().unwrap());
        config.evaluation.split = split;
        let Outcome { results, images, .. } = run(&config, folder.path()).unwrap();

        let view = SCENE.view(ViewId { seed: config.seed, split, index: 1 }, 3).unwrap();
        let texture = read_image(&folder.path().join(RunFolder::TEXTURE)).unwrap();
        let sampling = Sampling::new(view.frame.samples(), Size::of(&texture).unwrap(), Filter::Area).unwrap();
        let expected = view.frame.composite(&sampling.sample(&texture).unwrap()).unwrap();
        assert!(images[1].optimized == to_rgb8(&expected).unwrap());
        assert!(images[1].clean == to_rgb8(&view.frame.clean_image().unwrap()).unwrap());
        assert!(images[1].control != images[1].clean && images[1].control != images[1].optimized);

        assert_eq!(results.views[1].targets[0].bounds, view.targets[0]);
        for texture in Texture::ALL {
            let detections = Tiny::new().detect(&from_rgb8(&images[1][texture]).unwrap(), SCORE_FLOOR).unwrap();
            assert_eq!(results.views[1].detections[texture], detections);
        }
    }
}

#[test]
fn zero_views_skip_a_stage() {
    let (mut config, detector, folder) = (with_views(0), Tiny::new(), tempdir().unwrap());
    config.evaluation.views = 0;
    let results = run_with(&config, &detector, folder.path(), &|_| Continue(())).unwrap().results;
    assert!(results.summary.is_none() && results.losses.is_empty() && detector.calls() == 0);
}

#[test]
fn a_stopped_run_resumes_to_the_same_result_without_repeating_work() {
    let unbroken = tempdir().unwrap();
    run(&config(), unbroken.path()).unwrap();
    for (stage, done, views_left) in [(Stage::Training, 0, 12), (Stage::Training, 4, 8), (Stage::Evaluation, 1, 0)] {
        let (folder, detector) = (tempdir().unwrap(), Tiny::new());
        let stop = |at: Progress| if (at.stage, at.done) == (stage, done) { Break(()) } else { Continue(()) };
        assert!(matches!(run_with(&config(), &Tiny::new(), folder.path(), &stop), Err(Error::Stopped)));

        run_with(&config(), &detector, folder.path(), &|_| Continue(())).unwrap();
        assert_eq!(detector.calls(), views_left + 2 * Texture::ALL.len());
        assert_same_run(unbroken.path(), folder.path());
    }
}

#[test]
fn a_run_that_ended_on_a_short_batch_extends_like_an_unbroken_one() {
    let (unbroken, extended) = (tempdir().unwrap(), tempdir().unwrap());
    run(&with_views(14), unbroken.path()).unwrap();
    run(&with_views(6), extended.path()).unwrap();
    run(&with_views(14), extended.path()).unwrap();
    assert_same_run(unbroken.path(), extended.path());
}

#[test]
fn nan_from_the_detector_stops_either_stage_and_keeps_the_checkpoint() {
    let folder = tempdir().unwrap();
    run(&with_views(4), folder.path()).unwrap();
    let checkpoint = || fs::read(folder.path().join(RunFolder::CHECKPOINT)).unwrap();
    let good = checkpoint();
    for (views, sound_calls, failing_view) in [(12, 4, 8), (4, 0, 0)] {
        let failed = run_with(&with_views(views), &Tiny::failing_after(sound_calls), folder.path(), &|_| Continue(()));
        assert!(matches!(failed, Err(Error::NotFinite { view, .. }) if view == failing_view));
        assert!(checkpoint() == good);
    }
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_and_the_folder_left_alone() {
    let folder = tempdir().unwrap();
    run(&config(), folder.path()).unwrap();
    let recorded = fs::read(folder.path().join(RunFolder::CONFIG)).unwrap();
    let refused = |changed: &Config, expected: &str| {
        let message = run(changed, folder.path()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(fs::read(folder.path().join(RunFolder::CONFIG)).unwrap(), recorded);
    };
    refused(&with_views(8), "at least the checkpoint's 12");
    refused(&Config { seed: 1, ..config() }, "trained with `seed = 0`");
    let mut other = config();
    other.detector.sha256 = Some("ab".into());
    refused(&other, "trained without `detector.sha256 = ab`");

    let path = folder.path().join(RunFolder::CHECKPOINT);
    let mut state = safetensors::load(&path, &Cpu).unwrap();
    state.insert("format_version".into(), Tensor::new(2i64, &Cpu).unwrap());
    safetensors::save(&state, &path).unwrap();
    refused(&config(), "format version is 2");
    fs::write(&path, &fs::read(&path).unwrap()[..2000]).unwrap();
    refused(&config(), "cannot resume from");
}

#[test]
fn our_own_methods_learn_and_resume_to_the_result_of_an_unbroken_run() {
    for method in [Method::Layered, Method::Voronoi, Method::Surface] {
        let (unbroken, extended) = (tempdir().unwrap(), tempdir().unwrap());
        let run = |views, folder: &Path| {
            let mut config = with_views(views);
            config.training.method = method;
            run(&config, folder).unwrap();
            read_image(&folder.join(RunFolder::TEXTURE)).unwrap().mean_all().unwrap().to_scalar::<f32>().unwrap()
        };
        // The tiny detector misses dark cars.
        assert!(run(12, unbroken.path()) < run(0, extended.path()) - 0.005, "{method:?}");
        run(4, extended.path());
        run(12, extended.path());
        assert_same_run(unbroken.path(), extended.path());
        assert_eq!(unbroken.path().join(RunFolder::PATTERN_SVG).exists(), method == Method::Voronoi);
    }
}
