//! Reading and checking settings.

use std::fs;

use camouflage_study::{Config, Kind, Method, Result, Settings, TrainingConfig, VehicleStudy};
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
    (expected.training, expected.detector.own_size) = (TrainingConfig::on_car(Method::Lpgd), true);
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
        let checked = read(text).and_then(|config| VehicleStudy::new(&config, &*SCENE, &Tiny::new()).map(drop));
        let message = checked.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_setting_without_an_effect_is_refused_from_a_flag_and_from_a_file() {
    let folder = tempdir().unwrap();
    let file = |text: &str| {
        fs::write(folder.path().join("run.toml"), text).unwrap();
        Settings::read(Kind::Vehicle, &folder.path().join("run.toml")).unwrap()
    };
    let (car, people) = (|| Settings::new(Kind::Vehicle), || Settings::new(Kind::Voronoi));
    for (settings, key) in [
        (car().set("training.radius", 3), "training.radius"),
        (car().set("training.method", "voronoi").set("training.start", "noise"), "training.start"),
        (car().set("training.method", "rauca").set("training.min_iou", 0.1), "training.min_iou"),
        (car().set("pattern.seeds", 9), "pattern.seeds"),
        (car().set("scene.name", "mine").set("scene.weather", "fog"), "scene.weather"),
        (people().set("training.method", "paper").set("training.margin", 1), "training.margin"),
        (file("training.radius = 8"), "training.radius"),
    ] {
        assert!(settings.config().unwrap_err().to_string().starts_with(&format!("`{key}` has no effect")));
    }

    let radius = |settings: Settings| settings.config().unwrap().training.radius;
    assert_eq!(radius(file("training.radius = 8").set("training.method", "ngc")), 8.0);
    // Another method drops what was only for the file's own, and so does a file of the version that wrote everything.
    assert_eq!(radius(file("training = { method = 'ngc', radius = 8 }").set("training.method", "adam")), 3.0);
    assert_eq!(radius(file("program_version = '0.1.0'\ntraining.radius = 8")), 3.0);
}
