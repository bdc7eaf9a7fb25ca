//! Scenes, detectors and defences of a program's own, and what the command makes of their runs.

mod common;

use std::ops::ControlFlow::Continue;

use camouflage_data::{Epochs, VehicleScene};
use camouflage_detect::{Detector, Executor, Options, Predictions, Region, load};
use camouflage_study::*;
use candle_core::Tensor;

use crate::common::Folder;

struct Darker(Box<dyn Detector>);

impl Detector for Darker {
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        self.0.predict(&(image * 0.5)?, painted)
    }
}

struct Inverted;

impl Defense for Inverted {
    fn apply(&self, image: &Tensor) -> Result<Tensor> {
        Ok(image.affine(-1.0, 1.0)?)
    }
}

fn tiny(folder: &Folder, size: usize) -> Box<dyn Detector> {
    load(folder.path("darknet.toml").to_str().unwrap(), &Options::with_size(size), &mut |_| ()).unwrap().detector
}

fn small(folder: &Folder) -> Settings {
    let text = "detector = { name = 'darknet.toml', size = 64, kin = [] }\nevaluation.views = 2\n\
                training = { views = 4, texture_size = 32, min_iou = 0.0 }";
    folder.write("small.toml", text);
    Settings::read(Kind::Vehicle, &folder.path("small.toml")).unwrap()
}

#[test]
fn a_run_records_the_parts_that_it_was_handed() {
    let folder = Folder::new();
    let config = small(&folder).config().unwrap();
    let street = VehicleScene::new(&config.scene, 64).unwrap();
    let run = |name: &str, scene: &dyn camouflage_data::Scene, detector: &dyn Detector| {
        let study = VehicleStudy::new(&config, scene, detector).unwrap();
        study.run(study.recipe().unwrap(), &RunFolder::create(&folder.path(name)).unwrap(), &|_| Continue(())).unwrap()
    };

    // Settings can name these, although the ones that were given did not.
    let fog = street.with_weather(Some("fog".parse().unwrap()));
    let outcome = run("known", &fog, &Defended::new(tiny(&folder, 64), "bits:3".parse().unwrap()));
    folder.run("evaluate known --out again", 0);
    assert!(folder.results("again/darknet+bits-3").views == outcome.results.views);

    let outcome = run("resized", &street, &tiny(&folder, 96));
    folder.run("evaluate resized --out larger", 0);
    let larger = folder.results("larger/darknet");
    assert!(larger.views == outcome.results.views && larger.run.settings["input"] == "96x96, enlarged from 64x64");

    run("wrapped", &street, &Darker(tiny(&folder, 64)));
    run("defended", &street, &Defended::with(tiny(&folder, 64), std::sync::Arc::new(Inverted)));
    for name in ["wrapped", "defended"] {
        folder.refuses(&format!("evaluate {name}"), 2, "only the program that has the detector");
        folder.refuses(&format!("vehicle --resume {name}"), 2, "only the program that has the detector");
        folder.run(&format!("evaluate {name} --detector darknet.toml --out {name}-bare"), 0);
    }
    run("passes", &Epochs { scene: &street, views: 2.try_into().unwrap() }, &tiny(&folder, 64));
    folder.refuses("evaluate passes", 2, "only the program that has the scene");

    let mut named = config.clone();
    named.detector.defense = Some("jpeg".into());
    assert!(VehicleStudy::new(&named, &street, &tiny(&folder, 64)).err().unwrap().to_string().contains("`Defended`"));
}

#[test]
fn named_parts_go_into_a_run_and_its_evaluation() {
    let folder = Folder::new();
    let parts = |revision| {
        let scene = VehicleScene::new(&Default::default(), 48).unwrap();
        let parts = Parts::default().scene("street", scene).detector("darker", Darker(tiny(&folder, 64)));
        parts.defense("inverted", Inverted).revision(revision)
    };
    let settings =
        small(&folder).set("scene.name", "street").set("detector.name", "darker").set("detector.defense", "inverted");
    let study = Loader::new(parts(1), &Executor::cpu(), &mut |_| ()).study(&settings).unwrap();
    let outcome = study.complete(&RunFolder::create(&folder.path("run")).unwrap(), &|_| Continue(())).unwrap();
    assert_eq!((outcome.images[0].clean.width(), outcome.defense.unwrap().rows.len()), (48, 7));
    assert!(folder.text("run/report.html").contains("with the defence inverted"));

    let of_run = Settings::of_run(&folder.path("run")).unwrap();
    let exhibit = |parts| Loader::new(parts, &Executor::cpu(), &mut |_| ()).exhibit(&of_run, Some(&[]));
    let out = RunFolder::create(&folder.path("again")).unwrap();
    assert_eq!(
        exhibit(parts(1)).unwrap().write(&out, false, &|_| Continue(())).unwrap().defense(),
        Some(("inverted", true))
    );
    assert!(folder.results("again/darker+inverted").views == outcome.results.views);
    assert!(folder.results("again/darker").views != outcome.results.views);
    assert!(exhibit(parts(2)).err().unwrap().to_string().contains("revision 1"));

    let undefended = small(&folder).set("detector.defense", "inverted");
    let study = Loader::new(parts(1), &Executor::cpu(), &mut |_| ()).study(&undefended).unwrap();
    study.complete(&RunFolder::create(&folder.path("other")).unwrap(), &|_| Continue(())).unwrap();
    folder.refuses("evaluate other --detector darknet.toml", 2, "only the program that has the defence");
    folder.run("evaluate other/undefended --out bare", 0);
}
