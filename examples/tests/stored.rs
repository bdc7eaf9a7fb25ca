//! The run folders of earlier versions, in `stored/`, open whole and resume.
//!
//! Each holds what that version wrote with the golden Darknet model, with the model's path made relative and
//! the line ends taken out of `results.json`. `project-0.1.0` has whole paths, as it was written in `/project`.
//! Add a folder when a format changes, and leave the others as they are.

mod common;

use camouflage_metrics::{Results, View};

use crate::common::Folder;

fn opens_and_resumes(command: &str, version: &str) {
    let folder = Folder::new();
    folder.copy_in(format!("examples/tests/stored/{command}-{version}"), "run");
    let stored = folder.results("run");
    folder.write("again.json", stored.to_json().unwrap());
    let again = folder.json("again.json");
    for (key, value) in folder.json("run/results.json").as_object().unwrap() {
        assert!(again[key] == *value, "`{key}` was not read whole");
    }

    assert!(folder.run("inspect run", 0).contains("optimised"));

    // The checkpoint gives the stored losses as they are, and a texture with the stored scores.
    folder.run(&format!("{command} --resume run"), 0);
    let resumed = folder.results("run");
    assert!(resumed.losses == stored.losses);
    assert!(stored.run.settings.iter().all(|(key, value)| resumed.run.settings[key] == *value));
    let best = |results: &Results| results.views[0].detections.optimized[0].score;
    assert!((best(&resumed) - best(&stored)).abs() < 1e-4);
    assert!(folder.results("run/earlier-001") == stored);

    // It goes on as an unbroken run does, but for another processor's rounding in the stored steps.
    folder.run(&format!("{command} --config run/config.toml --views 16 --out whole"), 0);
    folder.run(&format!("{command} --resume run --views 16"), 0);
    let [continued, whole] = ["run", "whole"].map(|run| folder.results(run).losses);
    assert_eq!([continued.len(), whole.len()], [4; 2]);
    for (ours, unbroken) in continued.iter().zip(&whole) {
        assert!((ours.loss - unbroken.loss).abs() < 1e-3, "{continued:?} against {whole:?}");
    }
}

#[test]
fn a_vehicle_run_of_0_1_0() {
    opens_and_resumes("vehicle", "0.1.0");
}

#[test]
fn the_first_voronoi_run() {
    opens_and_resumes("voronoi", "0.1.0");
}

/// Runs, evaluations and a study of 0.1.0, after their paths were mended for their new place.
fn project() -> Folder {
    let folder = Folder::new();
    folder.copy_in("examples/tests/stored/project-0.1.0", "");
    folder.copy_in("datasets/samples/label-pngs/photos", "backdrops");
    for name in ["tile", "patch", "patch/undefended", "scored/darknet"].map(|run| format!("{run}/config.toml")) {
        folder.write(&name, folder.text(&name).replace("/project/", &folder.path("").display().to_string()));
    }
    folder
}

/// The same detections with each texture, but for another processor's rounding.
fn assert_close(ours: &Results, stored: &Results) {
    let best = |results: &Results| {
        let View { detections, more_controls, hard_edged, targets, .. } = &results.views[0];
        let all = [&detections.clean, &detections.control, &detections.optimized].into_iter().chain(more_controls);
        // Version 0.1.0 kept no false alarms.
        let ranked =
            |found: &Vec<_>| Vec::from_iter(found.iter().filter(|it| results.rules.is_ranked(it, targets)).copied());
        Vec::from_iter(all.chain(hard_edged).map(|found| ranked(found).iter().take(5).map(|it| it.score).sum::<f32>()))
    };
    let (ours, stored) = (best(ours), best(stored));
    assert!(stored[1] != stored[2] && ours.len() == stored.len());
    assert!(ours.iter().zip(&stored).all(|(a, b)| (a - b).abs() < 1e-5), "{ours:?} against {stored:?}");
}

#[test]
fn runs_of_0_1_0_are_scored_beside_their_own_controls_and_resume() {
    let folder = project();
    for (command, run, scored) in [("vehicle", "tile", "darknet"), ("voronoi", "patch", "darknet+bits-3")] {
        let stored = folder.results(run);
        assert!(folder.output(&format!("evaluate {run} --out {run}-again"), 0).1.contains("version 0.1.0"));
        assert_close(&folder.results(&format!("{run}-again/{scored}")), &stored);

        folder.run(&format!("{command} --resume {run}"), 0);
        assert_close(&folder.results(run), &stored);
        folder.run(&format!("{command} --resume {run} --views 8"), 0);
        let longer = folder.results(run);
        assert!(longer.losses.len() == 2 && longer.losses[0] == stored.losses[0] && longer.gradient_views.is_none());
    }
    let folder = project();
    folder.write("tile/config.toml", folder.text("tile/config.toml").replace("batch = 4", "batch = 2"));
    folder.refuses("vehicle --resume tile", 1, "trained with `training.batch = 4`");
}

#[test]
fn evaluations_and_exports_of_0_1_0_open() {
    let folder = project();
    assert!(folder.run("inspect patch", 0).contains("unaware  bits:3"));
    folder.run("evaluate scored/darknet --defense bits:3 --out again", 0);
    assert_close(&folder.results("again/darknet+bits-3"), &folder.results("patch"));
    std::fs::copy(folder.path("picture.png"), folder.path("patch/texture.png")).unwrap();
    folder.refuses("evaluate scored/darknet", 1, "texture.png: it has changed");

    let labels = folder.json("views/coco/instances.json")["annotations"].take();
    let found = labels.as_array().unwrap().iter().map(|label| {
        serde_json::json!({"image_id": label["image_id"], "category_id": 3, "bbox": label["bbox"], "score": 0.9})
    });
    folder.write("found.json", serde_json::Value::from_iter(found));
    folder.run("evaluate --results found.json --data views --out theirs", 0);
    assert_eq!(folder.results("theirs/found").summary.unwrap().optimized.measures.ap, 1.0);
}

#[test]
fn a_study_of_0_1_0_reports_its_figures_under_that_version() {
    let folder = project();
    let call = "reproduce vehicle --config study.toml --detector darknet.toml --kin truck --tables table-4 --out study";
    let rows = |file: &str| folder.json(&format!("study/{file}"))["tables"][0]["rows"].take();
    let stored = rows("study.json");
    for _ in 0..2 {
        let tables = folder.run(&format!("{call} --report-only"), 0);
        assert!(tables.contains("other detectors (measured by version 0.1.0)\n") && !tables.contains("unfinished"));
        assert!(rows("study.json") == stored && !folder.text("study/report.html").contains("/project"));
    }

    let (tables, messages) = folder.output(call, 0);
    assert!(messages.contains("4 trainings") && !tables.contains("0.1.0"), "{messages}");
    assert!(rows("version-0.1.0/study.json") == stored);
}
