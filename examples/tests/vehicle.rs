//! `camouflage vehicle`, as a user runs it.

mod common;

use std::fs;
use std::path::Path;

use camouflage_metrics::Results;
use tempfile::tempdir;

/// Runs the command in `folder`, checks its exit code, and returns its stdout and stderr.
fn vehicle(folder: &Path, arguments: &str, threads: usize, code: i32) -> (String, String) {
    let mut command = common::command(folder, &format!("vehicle {arguments}"));
    common::output(command.env("RAYON_NUM_THREADS", threads.to_string()), code)
}

#[test]
fn help_gives_the_defaults_and_an_example() {
    let (help, _) = vehicle(tempdir().unwrap().path(), "--help", 1, 0);
    for expected in ["[default: layered]", "[default: detr-resnet-50]", "[default: for a car, truck or bus", "Example:"]
    {
        assert!(help.contains(expected), "{help}");
    }
}

#[test]
fn bad_input_is_named_and_leaves_nothing_behind() {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("earlier")).unwrap();
    fs::create_dir(path("empty")).unwrap();
    fs::write(path("earlier/texture.png"), "kept").unwrap();
    fs::write(path("typo.toml"), "[training]\nraduis = 4").unwrap();
    fs::write(path("zero.toml"), "[training]\nbatch = 0").unwrap();
    fs::write(path("broken.obj"), "v 0 0 0\nf 1 2 3").unwrap();

    for (arguments, code, expected) in [
        ("--method sgd", 2, "expected one of `layered`"),
        ("--batch 0", 2, "`training.batch`"),
        ("--radius 3", 2, "`training.radius` (--radius) has no effect on the method layered"),
        ("--method voronoi --start noise", 2, "(--start) has no effect"),
        ("--method pixels", 2, "a method for a car"),
        ("--size 8", 2, "size must be from"),
        ("--split train", 2, "`evaluation.split`"),
        ("--up z", 2, "--mesh"),
        ("--config typo.toml", 2, "raduis"),
        ("--config zero.toml", 2, "`training.batch`"),
        ("--config zero.toml --batch 2", 2, "no detector"),
        ("--config missing.toml", 2, "missing.toml"),
        ("--out earlier", 2, "earlier is in use"),
        ("--mesh missing.obj", 1, "missing.obj"),
        ("--mesh broken.obj", 1, "broken.obj"),
        ("--paint chrome-plating", 1, "chrome-plating"),
        ("--paint-mask earlier/texture.png", 1, "texture.png"),
        ("--backgrounds earlier", 1, "texture.png"),
        ("--backgrounds empty", 1, "cannot take backgrounds"),
    ] {
        // With no such detector, a mistake that slips through starts no download.
        // Without a size, the scene would have to wait for the detector's own.
        let size = if arguments.contains("--size") { "" } else { "--size 64" };
        let (stdout, stderr) = vehicle(folder.path(), &format!("{arguments} {size} --detector none"), 1, code);
        assert!(stdout.is_empty() && stderr.contains(expected), "{arguments}: {stderr}");
    }
    assert!(vehicle(folder.path(), "--resume earlier", 1, 2).1.contains("config.toml"));
    assert!(vehicle(folder.path(), "--resume earlier --radius 2", 1, 2).1.contains("cannot be used with"));
    assert!(!path("runs").exists());
    assert_eq!(fs::read_to_string(path("earlier/texture.png")).unwrap(), "kept");
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn a_run_is_the_same_when_rerun_or_resumed_on_other_threads() {
    let folder = tempdir().unwrap();
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    let small = "--size 160 --texture-size 128 --batch 2 --seed 3";
    let (table, progress) = vehicle(folder.path(), &format!("{small} --views 6 --eval-views 2"), 2, 0);
    assert!(["clean", "control"].iter().all(|row| table.contains(row)), "{table}");
    assert!(progress.contains("Training: 4/6 views"), "{progress}");

    let results = Results::from_json(str::from_utf8(&read("runs/vehicle-001/results.json")).unwrap()).unwrap();
    assert_eq!(results.summary.unwrap().optimized.views, 2);
    assert!(results.losses.iter().any(|step| step.loss > 0.0), "nothing was learnt, so any two runs would agree");
    let report = String::from_utf8(read("runs/vehicle-001/report.html")).unwrap();
    assert_eq!(report.matches("data:image/png").count(), 1 + 2 * 3);

    vehicle(folder.path(), "--config runs/vehicle-001/config.toml", 1, 0);
    vehicle(folder.path(), &format!("{small} --views 3 --eval-views 0 --out short"), 3, 0);
    assert!(read("short/texture.png") != read("runs/vehicle-001/texture.png"));
    vehicle(folder.path(), "--resume short --views 6 --eval-views 2", 3, 0);
    for file in ["config.toml", "texture.png", "results.json", "model.obj", "model.mtl"] {
        let first = read(&format!("runs/vehicle-001/{file}"));
        assert!(first == read(&format!("runs/vehicle-002/{file}")), "{file} differs in the rerun");
        assert!(first == read(&format!("short/{file}")), "{file} differs in the resumed run");
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn settings_that_do_not_fit_the_detector_are_wrong_calls() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("other.toml"), "detector.sha256 = 'ab'").unwrap();
    for (arguments, expected) in [("--kin truck,lorry", "\"lorry\""), ("--config other.toml", "`detector.sha256`")] {
        let (_, stderr) = vehicle(folder.path(), &format!("{arguments} --size 64 --views 0 --eval-views 0"), 2, 2);
        assert!(stderr.contains(expected), "{stderr}");
    }
    assert!(!folder.path().join("runs").exists());
}
