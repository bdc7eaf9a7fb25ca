//! Labels under other names, from a model, or from Ultralytics; the kin of a class; and the notes on all of it.

mod common;

use std::fs;
use std::ops::ControlFlow;

use camouflage_detect::{Detector, Executor, Predictions, Region};
use camouflage_metrics::{PhotoResults, Results};
use camouflage_study::{Kind, Loader, Parts, RunFolder, Settings};
use candle_core::Tensor;
use common::Folder;
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

const DETECTOR: &str = "--detector darknet.toml --size 64";

fn photos(folder: &Folder, name: &str) -> PhotoResults {
    PhotoResults::from_json(&folder.text(&format!("{name}/photos.json"))).unwrap()
}

fn grey_photo(folder: &Folder, name: &str, grey: u8) {
    RgbImage::from_pixel(64, 64, Rgb([grey; 3])).save(folder.new_file(name)).unwrap();
}

#[test]
fn labels_join_a_data_sets_names_to_the_class_and_notes_reach_the_results() {
    let folder = Folder::new();
    for number in 0..5 {
        grey_photo(&folder, &format!("set/{number}.webp"), 40 * number);
        folder.write(
            &format!("set/{number}.txt"),
            "0 0.3 0.5 0.3 0.8\n0 0.3 0.5 0.3 0.8\n1 0.7 0.5 0.3 0.8\n2 0.5 0.9 1 0.2",
        );
    }
    folder.write("set/classes.txt", "pedestrian\nrider\nperson");
    let train = format!("voronoi --data set {DETECTOR} --views 0 --texture-size 16 --seeds 4");
    folder.refuses(&format!("{train} --labels walker"), 2, "`detector.labels` (--labels)");
    folder.refuses(&format!("voronoi {DETECTOR} --labels rider"), 2, "without labelled photos");
    folder.refuses(&format!("voronoi {DETECTOR} --patch-size 0.2"), 2, "(--placement) to be `patch`");
    folder.refuses(&format!("{train} --model-labelled"), 2, "has label files");
    folder.refuses(&format!("evaluate --photos set {DETECTOR} --model-labelled"), 2, "need labels");

    let note = "repeated rows, left out: 5";
    folder.run(&format!("{train} --labels pedestrian,rider --patch-size 0.2 --out run"), 0);
    folder.run("evaluate run --detector darknet.toml --out again", 0);
    for results in ["run", "again/darknet"].map(|name| folder.results(name)) {
        assert!(results.views[0].targets.len() == 2 && results.notes.contains(&note.into()));
        assert_eq!(results.run.settings["scene.patch_size"], "0.2");
    }
    folder.run(&format!("evaluate --photos set {DETECTOR} --class person --labels pedestrian,rider --out photos"), 0);
    let scored = photos(&folder, "photos/darknet");
    assert!(scored.summary.targets == 10 && scored.notes == [note] && scored.rules.kin.is_empty());
    assert!(folder.text("photos/darknet/report.html").contains(note));
}

#[test]
fn default_kin_follow_the_class_and_the_detector() {
    let folder = Folder::new();
    folder.write("one.toml", "weights = 'darknet.weights'\nclasses = ['tank', 'car', 'tree']");
    let kin = |name: &str| {
        let rules = folder.results(name).rules;
        Vec::from_iter(rules.kin.iter().map(|&class| rules.class_names[class].clone()))
    };
    let run = "vehicle --size 64 --texture-size 16 --views 0 --eval-views 1";
    folder.refuses(&format!("{run} --detector one.toml --kin truck"), 2, "\"truck\"");
    for (flags, out, expected) in [
        ("darknet.toml", "car", &["truck"][..]),
        ("darknet.toml --class truck", "truck", &["car"]),
        ("darknet.toml --class person", "person", &[]),
        ("one.toml", "one", &[]),
    ] {
        folder.run(&format!("{run} --detector {flags} --out {out}"), 0);
        assert_eq!(kin(out), expected);
    }
    folder.run("evaluate car --detector one.toml --detector darknet.toml --out both", 0);
    assert_eq!([kin("both/one"), kin("both/darknet")], [vec![], vec!["truck"]]);
    folder.run("evaluate car --class person --out other", 0);
    assert!(kin("other/darknet").is_empty());

    // A stored run keeps its kin, also in a file that PowerShell has saved again.
    let text = folder.text("person/config.toml").replace("kin = []", "kin = ['truck']");
    let bytes = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    fs::write(folder.path("person/config.toml"), bytes).unwrap();
    folder.run("evaluate person --out stored", 0);
    assert_eq!(kin("stored/darknet"), ["truck"]);
}

/// Sees a person from this x to 60 in every bright picture.
struct Bright(Vec<String>, f32);

impl Detector for Bright {
    fn classes(&self) -> &[String] {
        &self.0
    }

    fn predict(&self, image: &Tensor, _: Option<Region>) -> camouflage_detect::Result<Predictions> {
        let boxes = Tensor::new(&[[self.1, 2.0, 60.0, 62.0]], image.device())?;
        Ok(Predictions::new(image.mean_all()?.affine(4.0, -1.0)?.reshape((1, 1))?, boxes))
    }
}

#[test]
fn model_labelled_boxes_stay_as_the_first_detector_gave_them() {
    let folder = Folder::new();
    (0..9).for_each(|number| grey_photo(&folder, &format!("people/{number}.png"), 200 + number));
    grey_photo(&folder, "people/dark.png", 0);
    let (go_on, mut on_download) = (|_| ControlFlow::Continue(()), |_: camouflage_detect::Download| ());
    let parts = |left| {
        let [first, second] = [left, 20.0].map(|left| Bright(vec!["person".into()], left));
        Parts::default().detector("first", first).detector("second", second).revision(1)
    };
    let lefts = |results: &Results| Vec::from_iter(results.views.iter().map(|view| view.targets[0].bounds.left));
    let settings = Settings::new(Kind::Voronoi)
        .set("scene.data", folder.path("people").to_str().unwrap())
        .set("scene.model_labelled", true)
        .set("detector.name", "first")
        .set("detector.size", 64)
        .set("pattern.texture_size", 16)
        .set("pattern.seeds", 4)
        .set("training.views", 2);
    let study = Loader::new(parts(10.0), &Executor::cpu(), &mut on_download).study(&settings).unwrap();
    let results = study.complete(&RunFolder::create(&folder.path("run")).unwrap(), &go_on).unwrap().results;
    assert_eq!(lefts(&results), [10.0, 10.0]);
    assert!(results.notes[0].contains("model-labelled: the 9 targets") && results.notes[1].ends_with("in them: 1"));
    assert!(folder.text("run/report.html").contains("model-labelled"));

    // The first detector's boxes have moved too, as they may on another device.
    let mut loader = Loader::new(parts(14.0), &Executor::cpu(), &mut on_download);
    let mut resume = || {
        let study = loader.study(&Settings::resume(Kind::Voronoi, &folder.path("run"))?.set("training.views", 4))?;
        study.complete(&RunFolder::open(&folder.path("run"))?, &go_on)
    };
    assert_eq!(lefts(&resume().unwrap().results), [10.0, 10.0]);
    grey_photo(&folder, "people/new.png", 255);
    let refusal = resume().err().unwrap().to_string();
    assert!(refusal.contains("new.png"), "{refusal}");
    fs::remove_file(folder.path("people/new.png")).unwrap();

    for (source, out) in [("run", "a"), ("run/earlier-001", "b"), ("a/second", "c")] {
        let exhibit = loader.exhibit(&Settings::of_run(&folder.path(source)).unwrap(), Some(&["second".into()]));
        exhibit.unwrap().write(&RunFolder::create(&folder.path(out)).unwrap(), false, &go_on).unwrap();
        let results = folder.results(&format!("{out}/second"));
        assert!(lefts(&results) == [10.0, 10.0] && results.notes[0].contains("what first found"));
    }
    fs::remove_file(folder.path("run/model-labels.json")).unwrap();
    let lost = loader.exhibit(&Settings::of_run(&folder.path("run")).unwrap(), Some(&[]));
    let refusal = lost.err().unwrap().to_string();
    assert!(refusal.contains("other model-labelled boxes"), "{refusal}");
}

/// The box of the object in the photo with this number.
fn bbox(photo: usize) -> Value {
    json!([20 * photo, 8, 16, 32])
}

#[test]
fn ultralytics_results_are_matched_by_file_name_and_by_the_place_of_the_class() {
    let folder = Folder::new();
    // Both the stems and the places of the classes are also ids here, of other things.
    let images = [2, 3, 1].map(|stem| json!({"id": stem % 3 + 1, "file_name": format!("val/00{stem}.jpg")}));
    let label = |stem| json!({"image_id": stem % 3 + 1, "category_id": "0", "bbox": bbox(stem)});
    let categories = json!([{"id": 0, "name": "pedestrian"}, {"id": 1, "name": "dog"}]);
    folder.write(
        "labels.json",
        json!({"images": images, "annotations": ([1, 2, 3].map(label)), "categories": categories}),
    );
    for (out, category, has_names) in [("old", 0, false), ("later", 1, false), ("new", 1, true)] {
        let found = |stem| {
            let name = has_names.then(|| format!("00{stem}.jpg"));
            json!({"image_id": stem, "file_name": name, "category_id": category, "bbox": bbox(stem), "score": 0.9})
        };
        folder.write("predictions.json", json!([found(1), found(2)]));
        folder.run(
            &format!(
                "evaluate --results predictions.json --data labels.json --class person --labels pedestrian --out {out}"
            ),
            0,
        );
        let scored = photos(&folder, &format!("{out}/predictions"));
        assert_eq!(scored.summary.measures.found, 2.0 / 3.0);
        assert!(scored.notes[0].contains("file names") && scored.notes[0].contains("from 1") == (category == 1));
        assert!(scored.notes[1].contains("without any result") && scored.notes[1].ends_with(": 1"));
    }
    folder.write("small.json", json!([{"image_id": 1, "category_id": 0, "bbox": [0.1, 0.2, 0.3, 0.4], "score": 0.9}]));
    folder.refuses("evaluate --results small.json --data labels.json --class dog", 1, "fractions");
}

#[test]
fn results_are_neither_renumbered_for_their_name_nor_blamed_for_impossible_labels() {
    let folder = Folder::new();
    let label = |bbox| json!({"image_id": 9, "category_id": 1, "bbox": bbox});
    let labels = [bbox(0), bbox(1), bbox(2), bbox(3), bbox(3), json!([5, 5, 0, 9]), json!([200, 5, 9, 9])].map(label);
    let categories = json!([{"id": 1, "name": "truck"}, {"id": 2, "name": "train"}, {"id": 3, "name": "boat"}]);
    let images = json!([{"id": 9, "file_name": "a.jpg", "width": 100, "height": 50}]);
    folder.write("labels.json", json!({"images": images, "annotations": labels, "categories": categories}));
    let found =
        |place| json!({"image_id": 9, "category_id": 1 + usize::from(place > 0), "bbox": bbox(place), "score": 0.9});
    folder.write("found.json", json!([0, 1, 2, 3].map(found)));
    folder.run("evaluate --results found.json --data labels.json --class truck --out out", 0);
    let scored = photos(&folder, "out/found");
    assert!(scored.summary.measures.found == 0.25 && scored.notes[0].ends_with("inside their image: 3"));

    // As places among these classes, counted from 1, the trains would be trucks.
    let categories = json!([{"id": 0, "name": "car"}, {"id": 1, "name": "truck"}, {"id": 2, "name": "train"}]);
    folder.write("labels.json", json!({"images": images, "annotations": labels, "categories": categories}));
    folder.write("predictions.json", folder.text("found.json"));
    folder.refuses("evaluate --results predictions.json --data labels.json --class truck", 1, "contradict");
}

#[test]
fn ultralytics_results_are_scored_on_the_yolo_split_that_they_cover() {
    let folder = Folder::new();
    for name in ["train/a", "val/b", "val/c"] {
        grey_photo(&folder, &format!("set/images/{name}.png"), 0);
        folder.write(&format!("set/labels/{name}.txt"), "0 0.4375 0.375 0.25 0.5");
    }
    folder.write("set/data.yaml", "names: [car]");
    // A model that was trained on COCO has cars in its third place, and trucks in its eighth.
    let found = |stem, category: u8| json!({"image_id": stem, "category_id": category, "bbox": bbox(1), "score": 0.9});
    folder.write("predictions.json", json!([found("b", 3), found("c", 8)]));
    folder.run("evaluate --results predictions.json --data set/data.yaml --out out", 0);
    let PhotoResults { summary, notes, .. } = photos(&folder, "out/predictions");
    assert_eq!((summary.views, summary.measures.found, summary.measures.found_any), (2, 0.5, 1.0));
    assert!(notes[0].contains("only its 2 of the 3 photos") && notes[1].contains("COCO's"), "{notes:?}");
}
