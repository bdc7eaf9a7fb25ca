//! Voronoi runs on the built-in figures.

use std::fs;
use std::ops::ControlFlow::Continue;
use std::path::Path;

use camouflage_data::{PeopleScene, Scene, Split, ViewId};
use camouflage_render::{Size, read_rgb8};
use camouflage_study::*;
use camouflage_voronoi::{Edges, Palette, Pattern as Diagram};
use candle_core::{Device::Cpu, Tensor};
use tempfile::tempdir;

use crate::fixture::{SIDE, Tiny, values};

fn settings(method: Method, views: i64) -> Settings {
    let small = Settings::new(Kind::Voronoi).set("detector.size", SIDE as i64).set("detector.class", "car");
    let small = small.set("evaluation.views", 2).set("pattern.texture_size", 32).set("training.views", views);
    match small.set("training.method", method.to_string()) {
        small if method == Method::Pixels => small,
        small => small.set("pattern.seeds", 24).set("pattern.temperature", 0.01),
    }
}

fn config(method: Method, views: i64) -> Config {
    let alike = settings(method, views).set("training.batch", 4).set("scene.tile_m", 0.4).set("scene.cloth", "flat");
    if method == Method::Pixels { alike } else { alike.set("pattern.edges", "seamless") }.config().unwrap()
}

fn scene(config: &Config) -> PeopleScene {
    PeopleScene::new(config.people.as_ref().unwrap(), "person", SIDE).unwrap()
}

fn run(config: &Config, folder: &Path) -> Result<Outcome> {
    let (scene, detector) = (scene(config), Tiny::new());
    let study = Study::new(config, &scene, &detector)?;
    study.run(study.recipe()?, &RunFolder::open(folder)?, &|_| Continue(()))
}

fn read(text: &str) -> Result<Config> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("run.toml"), text).unwrap();
    Settings::read(Kind::Voronoi, &folder.path().join("run.toml"))?.config()
}

/// The tiny detector's car is red, so the least red colour hides best.
#[test]
fn recolouring_picks_the_best_colour_and_the_papers_method_keeps_them() {
    let trained = |method, views| {
        let (config, detector) = (config(method, views), Tiny::new());
        let scene = scene(&config);
        let study = Study::new(&config, &scene, &detector).unwrap();
        let recipe = Recipe {
            objective: Box::new(TopLogit { classes: vec![0] }),
            combination: Box::new(Mean),
            ..study.recipe().unwrap()
        };
        let mut trainer = study.trainer(recipe).unwrap();
        while trainer.step().unwrap().is_some() {}
        trainer.pattern().diagram().unwrap().unwrap()
    };
    let start = trained(Method::Paper, 0);
    assert_eq!(trained(Method::Recolour, 0), start);
    assert_eq!(trained(Method::Recolour, 48).colours(), [0; 24]);
    let moved = trained(Method::Paper, 12);
    assert!(moved.colours() == start.colours() && moved.seeds() != start.seeds());
}

#[test]
fn the_seeds_gradient_through_a_view_matches_finite_differences() {
    let frame =
        scene(&Config::of(Kind::Voronoi)).view(ViewId { seed: 0, split: Split::Train, index: 0 }, 1).unwrap().frame;
    let start = || Diagram::random(6, Palette::default(), 0.05, Edges::Seamless, 1).unwrap();
    for make in [VoronoiCells::moving, VoronoiCells::recolouring] {
        let cells = make(start(), Size::square(32)).unwrap();
        let loss = || frame.composite(cells.colour(&frame).unwrap().colours()).unwrap();
        let weights = Tensor::from_iter((0..SIDE * SIDE * 3).map(|at| (at as f32).sin()), &Cpu).unwrap();
        let loss = || {
            (loss().flatten_all().unwrap() * &weights)
                .unwrap()
                .to_dtype(candle_core::DType::F64)
                .unwrap()
                .sum_all()
                .unwrap()
        };
        let gradient = values(loss().backward().unwrap().get(cells.parameters()).unwrap());
        let (at, columns) = (values(cells.parameters()), cells.parameters().dims()[1]);
        let largest = gradient.iter().fold(0f32, |most, value| most.max(value.abs()));
        for entry in (0..at.len()).filter(|entry| entry % columns < 2) {
            let moved = |step: f32| {
                let mut moved = at.clone();
                moved[entry] += step;
                cells.parameters().set(&Tensor::from_vec(moved, (6, columns), &Cpu).unwrap()).unwrap();
                loss().to_scalar::<f64>().unwrap() as f32
            };
            let slope = (moved(5e-4) - moved(-5e-4)) / 1e-3;
            assert!(largest > 0.1 && (slope - gradient[entry]).abs() < 0.02 * largest, "{slope} {gradient:?}");
        }
    }
}

#[test]
fn a_run_exports_the_pattern_that_it_scores() {
    let folder = tempdir().unwrap();
    let results = run(&config(Method::Recolour, 8), folder.path()).unwrap().results;
    assert!(results.controls.len() == 3 && results.hard_edged.is_some() && results.ap_drop.is_some());
    let view = &results.views[0];
    assert!(view.more_controls[0] != view.more_controls[1] && view.more_controls[0] != view.detections.control);

    let diagram = Diagram::read(&folder.path().join(RunFolder::PATTERN)).unwrap();
    let picture = |name| read_rgb8(&folder.path().join(name)).unwrap();
    assert!(picture(RunFolder::TEXTURE) == diagram.soft_image(32, 32).unwrap());
    assert!(picture(RunFolder::PATTERN_PNG) == diagram.hard_image(1024, 1024).unwrap());
    assert!(fs::read_to_string(folder.path().join(RunFolder::PATTERN_SVG)).unwrap().contains("width=\"400mm\""));
}

#[test]
fn every_method_resumes_to_the_result_of_an_unbroken_run() {
    for method in [Method::Recolour, Method::Paper, Method::Pixels] {
        let (unbroken, extended) = (tempdir().unwrap(), tempdir().unwrap());
        run(&config(method, 6), extended.path()).unwrap();
        let mut longer = Config::read(&extended.path().join(RunFolder::CONFIG)).unwrap();
        longer.training.views = 12;
        let results = [&unbroken, &extended].map(|folder| run(&longer, folder.path()).unwrap().results);
        assert!(results[0] == results[1] && results[0].losses.len() == 3, "{method:?}");
        let kept = extended.path().join("earlier-001").join(RunFolder::PATTERN);
        assert_eq!(kept.exists(), method != Method::Pixels);
    }
}

#[test]
fn the_papers_schedules_follow_the_placement() {
    for (placement, first, tenth_views) in [("patch", 0.01, 250), ("garment", 0.001, 300)] {
        let config = settings(Method::Paper, 1000).set("scene.placement", placement).config().unwrap();
        let detector = Tiny::new();
        let scene = scene(&config);
        let study = Study::new(&config, &scene, &detector).unwrap();
        let schedule = study.trainer(study.recipe().unwrap()).unwrap().schedule();
        let rates = [0, tenth_views - 1, tenth_views, 999].map(|views| schedule.learning_rate_at(views));
        assert_eq!((rates, schedule.weight_decay), ([first, first, first / 10.0, first / 1000.0], 0.01));
    }
}

#[test]
fn a_partial_file_is_still_about_people_and_mistakes_are_named() {
    let mut expected = Config::of(Kind::Voronoi);
    expected.detector.size = 64;
    assert_eq!(read("[detector]\nsize = 64").unwrap(), expected);
    for (text, expected) in [
        ("detector.sise = 1", "unknown field `sise`"),
        ("pattern.palette = 'mauve'", "mauve"),
        ("training.method = 'layered'", "recolour, paper or pixels"),
        ("pattern.seeds = 1", "`pattern.seeds`"),
        ("pattern.temperature = 0", "`pattern.temperature`"),
        ("training.learning_rate = nan", "`training.learning_rate`"),
        (&Config::default().to_toml().unwrap(), "are for `camouflage vehicle`"),
    ] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_old_runs_schedule_follows_a_new_length_unless_it_was_chosen() {
    let (folder, unstarted) = (tempdir().unwrap(), tempdir().unwrap());
    run(&settings(Method::Paper, 10).set("training.learning_rate", 0.02).config().unwrap(), folder.path()).unwrap();
    run(&config(Method::Paper, 0), unstarted.path()).unwrap();
    let longer = |settings: Result<Settings>| {
        let training = settings.unwrap().set("training.views", 100).config().unwrap().training;
        (training.tenth_views, training.learning_rate)
    };
    assert_eq!(longer(Settings::read(Kind::Voronoi, &folder.path().join(RunFolder::CONFIG))), (30, 0.02));
    assert_eq!(longer(Settings::resume(Kind::Voronoi, folder.path())), (3, 0.02));
    assert_eq!(longer(Settings::resume(Kind::Voronoi, unstarted.path())), (30, 0.001));
}
