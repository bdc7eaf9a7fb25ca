//! `camouflage inspect MESH` and `camouflage print`, as a user runs them.

mod common;

use std::fs;
use std::path::Path;

use camouflage_data::{VehicleOptions, VehicleScene};
use camouflage_render::{Picture, Size};
use tempfile::tempdir;

use crate::common::CAR_WITHOUT_UVS as CAR;

/// Runs the command in `folder`, checks its exit code, and checks that stdout or stderr has each phrase.
#[track_caller]
fn check(folder: &Path, arguments: &str, code: i32, phrases: &[&str]) {
    let (stdout, stderr) = common::output(&mut common::command(folder, arguments), code);
    let text = stdout + &stderr;
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
}

#[test]
fn inspect_shows_the_region_or_else_the_materials() {
    let folder = tempdir().unwrap();
    let (check, path) = (|a, b, c| check(folder.path(), a, b, c), |name: &str| folder.path().join(name));
    fs::write(path("car.obj"), CAR).unwrap();
    check("inspect car.obj --out a.png", 0, &["8.00 m² red      roof", "4.00 m² blue     side", "--paint"]);
    check("inspect car.obj --paint side --out b.png", 0, &["4.00 m long", "painting `side`", "new atlas"]);
    check("inspect car.obj --paint door --out c.png", 1, &["`door`", "blue     side"]);
    check("inspect car.obj --out car.obj", 2, &[".png"]);
    check("inspect car.obj --mesh car.obj", 2, &["leave out --mesh"]);
    let width = |name| image::image_dimensions(path(name)).unwrap().0;
    assert_eq!(["a.png", "b.png", "c.png"].map(width), [1024, 1984, 1024]);
}

#[test]
fn print_takes_a_run_or_a_mesh_and_overwrites_nothing() {
    let folder = tempdir().unwrap();
    let (check, path) = (|a, b, c| check(folder.path(), a, b, c), |name: &str| folder.path().join(name));
    fs::write(path("car.obj"), CAR).unwrap();
    fs::create_dir(path("run")).unwrap();
    check("print run --scale 1:24 --out a.pdf", 1, &["model.obj"]);

    let paint = vec!["side".into(), "roof".into()];
    let scene = VehicleScene::new(&VehicleOptions { mesh: Some(path("car.obj")), paint, ..Default::default() }, 64);
    let texture = Picture::filled(Size::square(32), [1.0, 0.0, 0.0]).into_tensor().unwrap();
    scene.unwrap().model().export(&path("run"), &texture).unwrap();
    check("print run --scale 1:24 --out a.pdf", 0, &["charts      2", "true to 0.0 %"]);
    let sheet = fs::read(path("a.pdf")).unwrap();
    check("print run --scale 1:12 --out a.pdf", 1, &["exists already"]);
    assert!(sheet.starts_with(b"%PDF") && fs::read(path("a.pdf")).unwrap() == sheet);

    let both =
        "print car.obj --paint side --paint roof --texture run/texture.png --scale 1:1 --paper single --out b.pdf";
    check(both, 0, &["pages       1"]);
    check("print car.obj --paint side --texture run/texture.png --scale 1:1 --out c.pdf", 1, &["model.obj of its run"]);
    check("print run --scale 24 --out c.pdf", 2, &["such as 1:24"]);
    check("print run --scale 1:24 --paper a5 --out c.pdf", 2, &["letter"]);
    assert!(!path("c.pdf").exists());
}
