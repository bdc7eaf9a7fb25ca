//! The run folders of earlier versions, in `stored/`, open whole and resume.
//!
//! Each holds what that version wrote with the golden Darknet model, with the model's path made relative and
//! the line ends taken out of `results.json`. Add a folder when a format changes, and leave the others as they are.

mod common;

use camouflage_metrics::Results;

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
    assert!(resumed.losses == stored.losses && resumed.run.settings == stored.run.settings);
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
