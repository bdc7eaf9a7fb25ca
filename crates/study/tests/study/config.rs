//! Reading and checking settings.

use std::fs;

use camouflage_study::{Config, Method, Result, VehicleStudy};
use tempfile::tempdir;

use crate::fixture::{SCENE, Tiny};

fn read(text: &str) -> Result<Config> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("run.toml"), text).unwrap();
    Config::read(&folder.path().join("run.toml"))
}

#[test]
fn missing_keys_take_their_defaults() {
    let mut expected = Config::default();
    expected.training.method = Method::Lpgd;
    assert_eq!(read("[training]\nmethod = 'lpgd'").unwrap(), expected);
    assert_eq!(read(&expected.to_toml().unwrap()).unwrap(), expected);
    expected.check().unwrap();
}

#[test]
fn paths_start_from_the_files_folder() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run.toml");
    fs::write(folder.path().join("weights"), "").unwrap();
    fs::write(&path, "scene.mesh = 'car.obj'\ndetector.name = 'weights'").unwrap();
    let config = Config::read(&path).unwrap();
    assert_eq!(config.scene.mesh.unwrap(), folder.path().join("car.obj"));
    assert_eq!(config.detector.name, folder.path().join("weights").to_str().unwrap());
    assert_eq!(read("detector.name = 'hf:owner/repo/file'").unwrap().detector.name, "hf:owner/repo/file");
}

#[test]
fn mistakes_are_named() {
    for (text, expected) in [
        ("sede = 1", "unknown field `sede`"),
        ("training.raduis = 1", "unknown field `raduis`"),
        ("training.method = 'sgd'", "unknown variant `sgd`"),
        ("training.views = -1", "training.views"),
        ("format_version = 2\nnew_key = 1", "`format_version` is 2"),
        ("training.batch = 0", "`training.batch`"),
        ("training.texture_size = 100000", "`training.texture_size`"),
        ("training.radius = nan", "`training.radius`"),
        ("training.learning_rate = 0", "`training.learning_rate`"),
        ("training.margin = inf", "`training.margin`"),
        ("training.min_iou = 1.5", "`training.min_iou`"),
        ("training.samples_per_axis = 0", "`training.samples_per_axis`"),
        ("evaluation.split = 'train'", "`evaluation.split`"),
        ("detector.class = 'auto'", "no class \"auto\""),
        ("detector.kin = ['lorry']", "no class \"lorry\""),
    ] {
        let checked = read(text).and_then(|config| VehicleStudy::new(&config, &SCENE, &Tiny::new()).map(drop));
        let message = checked.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_first_weights_are_pinned() {
    let mut detector = Config::default().detector;
    detector.pin_companions(&[]).unwrap();
    detector.companions_sha256 = Some(vec!["ef".into()]);
    assert!(detector.pin_companions(&[]).unwrap_err().to_string().starts_with("`detector.companions_sha256`"));
    detector.pin("ab").unwrap();
    detector.pin("ab").unwrap();
    assert!(detector.pin("cd").unwrap_err().to_string().starts_with("`detector.sha256`"));
    assert_eq!(detector.sha256.as_deref(), Some("ab"));
}
