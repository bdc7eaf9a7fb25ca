//! `evaluate RUN` gives the run's figures, or a study's, and never those of a run that is not finished.

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use camouflage_metrics::{Measure, StudyResults};
use serde_json::Value;

use crate::common::Folder;

const SMALL: &str = "--detector darknet.toml --kin truck --size 64 --texture-size 48 --views 4 --eval-views 2 --seed 3";

fn assert_repeats(folder: &Folder, call: &str) {
    let table = folder.run(&format!("{call} {SMALL} --out run"), 0);
    assert_eq!(folder.run("evaluate run --out again", 0), table, "{call}");
    let (run, again) = (folder.results("run"), folder.results("again/darknet"));
    assert!(run.views.iter().any(|view| view.detections.optimized != view.detections.control), "{call}");
    assert!(run.views == again.views && run.summary == again.summary, "{call}");
    assert!(run.gradient_views > Some(0) && folder.path("run/control.png").exists(), "{call}");
    folder.run("dataset run --controls 1 --views 3 --out set", 0);
    ["run", "again", "set"].into_iter().for_each(|name| fs::remove_dir_all(folder.path(name)).unwrap());
}

#[test]
fn every_method_on_a_car_is_scored_again_beside_its_own_control() {
    let folder = Folder::new();
    for method in
        ["layered", "voronoi", "surface", "paper", "paper-plus", "adam", "ngc", "lpgd", "fca", "rauca", "active", "dta"]
    {
        folder.write("any.toml", if method == "rauca" { "" } else { "training.min_iou = 0.0" });
        assert_repeats(&folder, &format!("vehicle --config any.toml --method {method}"));
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn so_is_das() {
    assert_repeats(&Folder::new(), "vehicle --method das");
}

#[test]
fn every_scene_is_scored_again() {
    let folder = Folder::new();
    folder.copy_in("datasets/samples", "sets");
    folder.write("car.obj", common::CAR_WITHOUT_UVS);
    folder.write("any.toml", "training.min_iou = 0.0");
    for call in [
        "vehicle --config any.toml --method dta --mesh car.obj --paint side --paint roof",
        "vehicle --config any.toml --weather fog,night --backgrounds sets/label-pngs/photos",
        "voronoi --config any.toml --seeds 24 --data sets/3dpeople --shading",
        "voronoi --method paper --seeds 24 --data sets/coco",
        "voronoi --method pixels --placement patch",
    ] {
        assert_repeats(&folder, call);
    }
}

#[test]
fn a_studys_run_gives_its_cells_figures() {
    for (kind, row) in [
        ("vehicle", "training.method = 'dta', scene.weather = 'night'"),
        ("vehicle", "training.method = 'voronoi'"),
        ("voronoi", "pattern.palette = 'dune'"),
    ] {
        let folder = Folder::new();
        let tables = "tables.own = { rows = ['own'], test.evaluation.views = 3, measures = ['ap', 'ap_drop'] }";
        let row = format!("runs.own = {{ training.learning_rate = 0.1, {row} }}");
        folder.write(
            "study.toml",
            format!("format_version = 1\nextends = 'smoke'\nseeds = [4]\nbase.seed = 7\n{row}\n{tables}"),
        );
        folder.run(
            &format!("reproduce {kind} --config study.toml --detector darknet.toml --kin truck --tables own --out a"),
            0,
        );
        let [run] = &folder.list("a/runs")[..] else { panic!("one training") };
        folder.run(&format!("evaluate a/runs/{run} --out again"), 0);

        let (again, views) = (folder.json("again/darknet/results.json"), &folder.list("a/study-scores")[0]);
        for (start, texture) in [("clean", "clean"), ("control", "control"), (run, "optimized")] {
            let file =
                folder.list(&format!("a/study-scores/{views}")).into_iter().find(|it| it.starts_with(start)).unwrap();
            let detections = |views: &Value, pointer: &str| {
                Vec::from_iter(views.as_array().unwrap().iter().map(|view| view.pointer(pointer).unwrap().clone()))
            };
            let cell = detections(&folder.json(&format!("a/study-scores/{views}/{file}"))["entries"], "/detections");
            assert!(cell.len() == 3 && cell.iter().any(|found| found[0].is_object()));
            assert!(cell == detections(&again["views"], &format!("/detections/{texture}")), "{kind} {row} {texture}");
        }
        let study = StudyResults::from_json(&folder.text("a/study.json")).unwrap();
        let (cell, again) = (study.tables[0].rows[2].cells[0].clone().unwrap(), folder.results("again/darknet"));
        assert_eq!(cell.values[&Measure::Ap].interval, Some(again.summary.unwrap().optimized.intervals.ap));
        assert_eq!(cell.values[&Measure::ApDrop].mean, again.ap_drop.unwrap().value);
    }
}

#[test]
fn a_run_that_is_being_resumed_is_neither_scored_nor_written_by_another_process() {
    for (kind, other) in [("vehicle", "print run --scale 1:24 --out a.pdf"), ("voronoi", "export run --out a.svg")] {
        let folder = Folder::new();
        folder.write("any.toml", "training.min_iou = 0.0");
        folder.run(&format!("{kind} {SMALL} --config any.toml --out run"), 0);
        let texture = folder.image("run/texture.png");
        let mut longer =
            folder.command(&format!("{kind} --resume run --views 100000000")).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(longer.stderr.take().unwrap()).lines().map(Result::unwrap);
        messages.find(|line| line.starts_with("Run folder")).unwrap();
        while !folder.text("run/config.toml").contains("100000000") {
            std::thread::yield_now();
        }
        let second = folder.command(&format!("{kind} --resume run --views 8")).output().unwrap();
        longer.kill().and_then(|()| longer.wait()).unwrap();
        assert!(second.status.code() == Some(1) && String::from_utf8_lossy(&second.stderr).contains("another process"));

        for call in ["evaluate run", "dataset run", other] {
            folder.refuses(call, 2, "not finished");
        }
        assert!(!folder.path("run/texture.png").exists() && folder.image("run/earlier-001/texture.png") == texture);
        folder.run("evaluate run/earlier-001 --out earlier", 0);
        assert!(folder.results("earlier/darknet").views == folder.results("run/earlier-001").views);
    }
}

#[test]
fn a_texture_that_got_no_gradient_is_no_result() {
    let folder = Folder::new();
    folder.write("exact.toml", "training = { min_iou = 1.0, loss = 'all' }");
    let message = folder.run(&format!("vehicle {SMALL} --config exact.toml --out run"), 1);
    assert!(message.contains("none of 4 training views gave a gradient"), "{message}");
    folder.run("vehicle --resume run", 1);
    assert!(!folder.path("run/results.json").exists() && !folder.path("run/texture.png").exists());
}
