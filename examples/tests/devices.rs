//! `--device`, as a user gives it.

mod common;

use common::Folder;

const DETECTOR: &str = "--detector darknet.toml --size 64 --kin truck";

#[test]
#[cfg(not(feature = "cuda"))]
fn a_device_that_is_not_built_in_is_refused_before_any_work() {
    let folder = Folder::new();
    let commands = ["vehicle", "voronoi", "evaluate --texture picture.png", "reproduce vehicle", "detect picture.png"];
    for command in commands.into_iter().chain(["saliency picture.png --out gradient.npy"]) {
        folder.refuses(&format!("{command} --device cuda:1"), 2, "cargo install --path examples --features cuda");
    }
}

#[test]
fn a_study_is_forecast_and_reported_without_its_device() {
    let (folder, study) = (Folder::new(), format!("reproduce vehicle --preset smoke {DETECTOR} --out study"));
    let (forecast, messages) = folder.output(&format!("{study} --device cuda:99 --dry-run"), 0);
    assert!(forecast.starts_with("Expected time") && messages.contains("this machine's CPU"), "{messages}");
    folder.refuses(&format!("{study} --device gpu --dry-run"), 2, "is not cpu, cuda");
    folder.run(&format!("{study} --device cuda:99 --report-only"), 0);
    assert!(folder.path("study/report.html").exists());
}

#[test]
fn a_run_resumes_on_another_device() {
    let folder = Folder::new();
    let settings = format!("{DETECTOR} --texture-size 32 --batch 4 --eval-views 3 --precision full");
    folder.run(&format!("vehicle {settings} --views 8 --out whole"), 0);
    folder.run(&format!("vehicle {settings} --views 4 --out parts"), 0);
    folder.run("vehicle --resume parts --views 8 --device candle-cpu", 0);
    assert_eq!(folder.text("parts/config.toml"), folder.text("whole/config.toml"));
    let [whole, parts] = ["whole", "parts"].map(|run| folder.image(&format!("{run}/texture.png")));
    let differing = whole.iter().zip(parts.iter()).filter(|(a, b)| a.abs_diff(**b) > 1).count();
    assert!(differing <= whole.len() / 100, "{differing} values differ");
}
