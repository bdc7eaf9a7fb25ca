//! `camouflage inspect` on data sets.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::tempdir;

fn inspect(folder: &Path, sample: &str, flags: &[&str]) -> Output {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../datasets/samples").join(sample);
    let mut command = Command::new(env!("CARGO_BIN_EXE_camouflage"));
    command.current_dir(folder).arg("inspect").arg(sample).args(flags).output().unwrap()
}

#[test]
fn it_counts_the_photos_and_draws_them_in_a_new_file() {
    let folder = tempdir().unwrap();
    let taken = folder.path().join("label-pngs-1.png");
    fs::write(&taken, "the user's").unwrap();
    let text = String::from_utf8(inspect(folder.path(), "label-pngs", &[]).stdout).unwrap();
    for line in ["photos      5", "  validation  1", "garments    clothes", "picture     label-pngs-2.png"] {
        assert!(text.lines().any(|printed| printed == line), "{text}");
    }
    for (out, code) in [("label-pngs-1.png", 1), ("sheet.jpg", 2)] {
        assert_eq!(inspect(folder.path(), "label-pngs", &["--out", out]).status.code(), Some(code));
    }
    assert_eq!(fs::read_to_string(taken).unwrap(), "the user's");
    let sheet = image::open(folder.path().join("label-pngs-2.png")).unwrap().into_rgb8();
    assert!(sheet.pixels().filter(|pixel| pixel.0 == [0, 255, 0]).count() > 1000);
}

#[test]
fn a_class_that_the_set_lacks_is_a_wrong_call() {
    let folder = tempdir().unwrap();
    let output = inspect(folder.path(), "coco/annotations/instances_val.json", &["--class", "car"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("it has: person"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
