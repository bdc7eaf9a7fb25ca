//! `camouflage evaluate` and `dataset`, as a user runs them, on a small golden model.

mod common;

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use camouflage_metrics::{Labelling, Results};
use camouflage_study::PhotoResults;
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use crate::common::Folder;

const CAR: &str = "--detector darknet.toml --kin truck --size 64 --eval-views 3 --seed 5";
const PEOPLE: &str = "--detector darknet.toml --size 64 --eval-views 3 --seed 5";

impl Folder {
    /// A car's run and its table. It is trained, so that its texture is not the control.
    fn car_run(&self) -> String {
        self.run(&format!("vehicle {CAR} --views 2 --texture-size 64 --start noise --out car"), 0)
    }

    fn people_run(&self, name: &str, method: &str) -> String {
        let seeds = if method == "pixels" { "" } else { "--seeds 24" };
        self.run(&format!("voronoi {PEOPLE} --views 4 {seeds} --texture-size 48 --method {method} --out {name}"), 0)
    }
}

/// Every detection of every view is the same, and there are enough of them to tell textures apart.
fn assert_same(ours: &Results, run: &Results) {
    assert!(run.views.iter().any(|view| view.detections.optimized != view.detections.control));
    assert!(ours.views == run.views && ours.summary == run.summary && ours.hard_edged == run.hard_edged);
}

#[test]
fn a_cars_run_gets_its_own_scores_again_and_so_does_its_exported_mesh() {
    let folder = Folder::new();
    let table = folder.car_run();
    let files =
        || Vec::from_iter(fs::read_dir(folder.path("car")).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap()));
    let (run, before) = (folder.results("car"), files());

    assert_eq!(folder.run("evaluate car", 0), table);
    assert_same(&folder.results("runs/evaluate-001/darknet"), &run);
    assert!(folder.text("runs/evaluate-001/darknet/report.html").contains("data:image/png"));
    assert!(files() == before);

    let table = folder.run("evaluate runs/evaluate-001/darknet --detector darknet.toml --detector darknet.toml", 0);
    assert!(["darknet  ", "darknet-001  optimised"].iter().all(|row| table.contains(row)), "{table}");
    assert_same(&folder.results("runs/evaluate-002/darknet-001"), &run);

    folder.run(&format!("evaluate --texture car/texture.png {CAR} --out texture"), 0);
    assert_same(&folder.results("texture/darknet"), &run);

    folder.run(&format!("evaluate --mesh car/model.obj {CAR} --out mesh"), 0);
    for (ours, run) in folder.results("mesh/darknet").views.iter().zip(&run.views) {
        assert!(ours.targets == run.targets && ours.detections.optimized == run.detections.optimized);
    }

    RgbImage::new(64, 64).save(folder.path("car/texture.png")).unwrap();
    assert!(folder.run("evaluate texture/darknet", 1).contains("has changed"));
}

#[test]
fn a_pattern_gets_its_runs_scores_again_and_takes_another_palette_or_placement() {
    let folder = Folder::new();
    for method in ["recolour", "paper", "pixels"] {
        let table = folder.people_run(method, method);
        assert_eq!(folder.run(&format!("evaluate {method} --out {method}-again"), 0), table);
        assert_same(&folder.results(&format!("{method}-again/darknet")), &folder.results(method));
    }
    let run = folder.results("recolour");
    folder.run(&format!("evaluate --pattern recolour/pattern.json {PEOPLE} --out file"), 0);
    for (ours, run) in folder.results("file/darknet").views.iter().zip(&run.views) {
        assert!(ours.hard_edged.is_some() && ours.targets == run.targets);
    }

    folder.run("evaluate recolour --palette ff00ff,ff00fe --placement patch --export-coco --out pink", 0);
    let pink =
        |name: &str| folder.image(name).pixels().filter(|Rgb([r, g, b])| *r.min(b) > g.saturating_add(128)).count();
    assert_eq!(pink("pink/texture.png"), 48 * 48);
    assert_eq!(pink("pink/coco/images/clean/000001.png"), 0);
    for image in ["control/000004", "optimized/000007", "control-3/000013", "hard-edged/000016"] {
        assert!(pink(&format!("pink/coco/images/{image}.png")) > 0, "{image}");
    }
    assert!(!folder.path("pink/darknet").exists());
    folder.refuses("evaluate pixels --palette ff00ff,000000", 2, "only a pattern.json");
}

#[test]
fn exported_views_are_those_that_were_scored_and_their_results_come_back() {
    let folder = Folder::new();
    folder.people_run("run", "recolour");
    let table = folder.run("evaluate run --detector darknet.toml --export-coco --out views", 0);
    let ours = folder.results("views/darknet");

    // A detector that runs elsewhere sees the files, and reports everything by COCO's ids.
    let mut found = Vec::new();
    for image in folder.json("views/coco/instances.json")["images"].as_array().unwrap() {
        let file = format!("views/coco/images/{}", image["file_name"].as_str().unwrap());
        let printed =
            folder.run(&format!("detect --detector darknet.toml --size 64 --min-score 0.001 --json {file}"), 0);
        for it in serde_json::from_str::<Vec<Value>>(&printed).unwrap() {
            let category = json!({"person": 1, "car": 3, "truck": 8})[it["label"].as_str().unwrap()].clone();
            found.push(
                json!({"image_id": image["id"], "category_id": category, "bbox": it["bbox"], "score": it["score"]}),
            );
        }
    }
    folder.write("found.json", format!("\u{feff}{:#}", json!(found)).replace('\n', "\r\n"));
    let unknown_size = table.replace("Measured at 64x64.", "Measured at a size that the results do not tell.");
    assert_eq!(folder.run("evaluate --results found.json --data views --out theirs", 0), unknown_size);
    let theirs = folder.results("theirs/found");
    let scores = |results: &Results| {
        let kept = results.views.iter().flat_map(|view| view.more_controls[1].iter().chain(&view.detections.optimized));
        Vec::from_iter(kept.map(|detection| detection.score))
    };
    assert!(!scores(&ours).is_empty() && scores(&ours) == scores(&theirs));
    assert!(theirs.summary == ours.summary && theirs.hard_edged == ours.hard_edged);
    assert_eq!(folder.text("theirs/found/report.html").matches("data:image/png").count(), 1 + 3 * 3);

    let names = ["clean", "control", "control-2", "control-3", "optimized", "hard-edged"];
    let parts = names.map(|name| format!("--results views/darknet/coco-results/{name}.json"));
    assert_eq!(folder.run(&format!("evaluate {} --data views/coco --out parts", parts.join(" ")), 0), unknown_size);
    folder.refuses(&format!("evaluate {} --data views", parts[..5].join(" ")), 1, "images/hard-edged");
    folder.refuses(&format!("evaluate {0} {0} --data views", parts[0]), 1, "one detector at a time");
    assert_eq!(folder.json("views/coco/annotations/control.json")["annotations"][0]["id"], 1);
}

#[test]
fn results_are_scored_against_any_annotations_and_unknown_ids_are_named() {
    let folder = Folder::new();
    let bbox = [10, 10, 40, 20];
    let images = json!([{"id": "a", "file_name": "10m/a.jpg"}, {"id": "b", "file_name": "5m/b.jpg"}]);
    let annotations = ["a", "b"].map(|image| json!({"image_id": image, "category_id": 7.0, "bbox": bbox}));
    let categories = json!([{"id": 7, "name": "Car"}, {"id": 9, "name": "truck"}]);
    folder.write("labels.json", json!({"images": images, "annotations": annotations, "categories": categories}));
    let found = |image: &str, category: u8, score: f32| json!({"image_id": image, "category_id": category, "bbox": bbox, "score": score});

    folder.write("found.json", json!([found("a", 7, 0.9), found("b", 9, 0.8)]));
    folder.run("evaluate --results found.json --data labels.json --out out", 0);
    let results: PhotoResults = serde_json::from_value(folder.json("out/found/photos.json")).unwrap();
    let all = results.summary.measures;
    assert_eq!((all.found, all.found_any, all.ap50), (0.5, 1.0, 51.0 / 101.0));
    let groups = results.groups.iter().map(|group| (group.name.as_str(), group.summary.unwrap().measures.found));
    assert_eq!(Vec::from_iter(groups), [("5m", 0.0), ("10m", 1.0)]);

    for (results, expected) in [
        (json!([found("a", 7, 0.9), found("c", 7, 0.9)]), "image ids that are not in labels.json: \"c\""),
        (json!([found("a", 7, 0.9), found("a", 2, 0.9)]), "category ids that are not in labels.json: 2"),
        (json!([found("a", 9, 0.9)]), "no result has the category id 7"),
        (json!([found("a", 7, 90.0)]), "from 0 to 1"),
        (json!({"annotations": []}), "not a COCO results file"),
    ] {
        folder.write("bad.json", results);
        folder.refuses("evaluate --results bad.json --data labels.json", 1, expected);
    }
    folder.refuses("evaluate --results found.json --data labels.json --class person", 2, "Car, truck");
}

#[test]
fn photos_are_grouped_by_folder_and_scored_in_their_own_pixels() {
    let folder = Folder::new();
    let (width, height) = folder.image("picture.png").dimensions();
    let size = width.max(height);
    let printed =
        folder.run(&format!("detect --detector darknet.toml --size {size} --min-score 0.01 --json picture.png"), 0);
    let best = &serde_json::from_str::<Value>(&printed).unwrap()[0];
    let [x, y, w, h] = [0, 1, 2, 3].map(|place| best["bbox"][place].as_f64().unwrap());
    let (across, down) = (f64::from(width), f64::from(height));
    let label = format!("0 {} {} {} {}", (x + w / 2.0) / across, (y + h / 2.0) / down, w / across, h / down);

    let doubled =
        image::imageops::resize(&folder.image("picture.png"), 2 * width, 2 * height, image::imageops::Nearest);
    doubled.save(folder.new_file("photos/10m/a.png")).unwrap();
    fs::copy(folder.path("picture.png"), folder.new_file("photos/5m&co/a.png")).unwrap();
    folder.write("photos/10m/a.txt", "0 0.5 0.25 0.02 0.02");
    folder.write("photos/5m&co/a.txt", label);
    folder.write("photos/classes.txt", best["label"].as_str().unwrap());

    let call = format!(
        "evaluate --photos photos --detector darknet.toml --size {size} --class {} --kin",
        best["label"].as_str().unwrap()
    );
    let table = folder.run(&format!("{call} --out own"), 0);
    assert!(["5m&co", "10m", " all "].iter().all(|row| table.contains(row)), "{table}");
    folder.run(&format!("{call} --labelling complete --out complete"), 0);
    let [own, complete] = ["own", "complete"]
        .map(|out| serde_json::from_value::<PhotoResults>(folder.json(&format!("{out}/darknet/photos.json"))).unwrap());
    assert_eq!(Vec::from_iter(own.groups.iter().map(|group| group.summary.unwrap().measures.ap50)), [1.0, 0.0]);
    assert!((own.photos[0].targets[0].bounds.left - 0.98 * width as f32).abs() < 0.01);
    assert_eq!(own.rules.labelling, Labelling::TargetsOnly);
    assert!(own.photos[0].detections.len() < complete.photos[0].detections.len());
    let page = folder.text("own/darknet/report.html");
    assert!(page.matches("data:image/png").count() == 2 && page.contains("5m&amp;co"));
    assert!(folder.text("own/darknet/config.toml").contains("sha256"));

    // A photo with nothing to find is scored, and takes no place among the pictures.
    fs::copy(folder.path("picture.png"), folder.path("photos/10m/0-empty.png")).unwrap();
    folder.run(&format!("{call} --out more"), 0);
    assert!(folder.text("more/darknet/photos.json").contains("0-empty"));
    assert!(!folder.text("more/darknet/report.html").contains("0-empty"));
}

#[test]
fn a_training_set_shares_no_pose_or_backdrop_with_an_evaluation() {
    let folder = Folder::new();
    // Each backdrop has a colour that nothing else in a view has.
    let colours = Vec::from_iter((0..10).map(|number| Rgb([250, 3, 150 + 10 * number])));
    for (number, &colour) in colours.iter().enumerate() {
        RgbImage::from_pixel(8, 8, colour).save(folder.new_file(&format!("backdrops/{number}.png"))).unwrap();
    }
    RgbImage::from_pixel(32, 32, Rgb([0, 200, 0])).save(folder.path("green.png")).unwrap();
    let seen = |set: &str| {
        let (mut poses, mut backdrops) = (HashSet::new(), HashSet::new());
        for image in folder.json(&format!("{set}/instances.json"))["images"].as_array().unwrap() {
            poses.extend(image.get("camera_pose").map(Value::to_string));
            let picture = folder.image(&format!("{set}/images/{}", image["file_name"].as_str().unwrap()));
            backdrops.extend(picture.rows().next().unwrap().filter(|pixel| colours.contains(pixel)).copied());
        }
        (poses, backdrops)
    };

    for (paint, posed) in [("texture", true), ("pattern", false)] {
        let scene = format!("--{paint} green.png --backgrounds backdrops --size 48");
        let printed = folder.run(&format!("dataset {scene} --controls 2 --views 16 --out {paint}"), 0);
        assert!(printed.contains("clean, texture-1, control-1, control-2"), "{printed}");
        let labels = folder.json(&format!("{paint}/instances.json"));
        assert_eq!(labels["annotations"].as_array().unwrap().len(), 16);
        assert_eq!(labels["annotations"][0]["category_id"], if posed { 3 } else { 1 });
        let (poses, backdrops) = seen(paint);
        assert!(poses.len() == if posed { 16 } else { 0 } && backdrops.len() > 2);

        for split in ["validation", "test"] {
            folder.run(
                &format!("evaluate {scene} --export-coco --eval-views 8 --split {split} --out {paint}-{split}"),
                0,
            );
            let (other_poses, other_backdrops) = seen(&format!("{paint}-{split}/coco"));
            assert!(other_poses.len() == poses.len() / 2 && !other_backdrops.is_empty());
            assert!(poses.is_disjoint(&other_poses) && backdrops.is_disjoint(&other_backdrops));
        }
    }

    folder.car_run();
    folder.people_run("people", "recolour");
    assert!(
        folder.run("dataset car car --controls 0 --views 3 --out cars", 0).contains("clean, texture-1, texture-2\n")
    );
    assert!(folder.run("inspect cars --class car --out cars.png", 0).contains("photos      3"));
    folder.refuses("dataset car people", 2, "another object");
    folder.refuses("dataset people --views 3", 2, "at least 10");
}

#[test]
fn help_gives_examples_and_bad_input_leaves_nothing_behind() {
    let folder = Folder::new();
    for (command, default) in [("evaluate", "[default: the run's, or 200]"), ("dataset", "[default: 1000]")] {
        let help = folder.run(&format!("{command} --help"), 0);
        assert!([default, "Example", "--mesh", "--placement"].iter().all(|text| help.contains(text)), "{help}");
    }
    folder.write("unfinished/config.toml", "seed = 1");
    for (arguments, code, expected) in [
        ("", 2, "name what to score"),
        ("missing", 2, "give the folder of a run"),
        ("unfinished", 2, "--resume"),
        ("--texture missing.png", 1, "missing.png"),
        ("--texture picture.png --out unfinished", 2, "in use"),
        ("--texture picture.png --shading", 2, "--shading does not apply"),
        ("--pattern picture.png --mesh car.obj --cloth flat", 2, "--cloth does not apply"),
        ("--texture picture.png --split train", 2, "`evaluation.split`"),
        ("--texture picture.png --kin truck --detector none", 2, "none"),
        ("--pattern picture.png --class tank", 2, "tank"),
        ("--photos unfinished", 1, "no labels"),
        ("--photos unfinished --data x", 2, "(--data) describes a scene"),
        ("--results found.json --data x", 2, "cannot be used with"),
    ] {
        folder.refuses(&format!("evaluate --detector darknet.toml {arguments}"), code, expected);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_and_leaves_no_labels_for_half_a_set() {
    let folder = Folder::new();
    for call in ["dataset --views 1000000", "evaluate --pattern picture.png --export-coco --eval-views 1000000"] {
        let mut child = folder.command(&format!("{call} --size 32")).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        messages.find(|line| line.starts_with("Run folder")).unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
        assert!(messages.any(|line| line.contains("stopped")));
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
    for set in ["runs/dataset-001", "runs/evaluate-001/coco"] {
        assert!(folder.path(set).exists() && !folder.path(set).join("instances.json").exists());
    }
}
