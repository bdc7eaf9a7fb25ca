//! Stored work knows its inputs by their contents, wherever they lie.

mod common;

use std::fs;

use image::{Rgb, RgbImage};

use crate::common::Folder;

const SMALL: &str =
    "--config any.toml --detector darknet.toml --kin truck --size 64 --texture-size 32 --views 4 --eval-views 2";
const CAR: &str = "mtllib car.mtl\nv 0 0 0\nv 4 0 0\nv 4 1 0\nv 0 1 0\nv 4 1 -2\nv 0 1 -2\nvt 0 0\nvt 1 0\nvt 1 0.5\nvt 0 0.5\n\
                   vt 1 1\nvt 0 1\nusemtl body\nf 1/1 2/2 3/3 4/4\nf 4/4 3/3 5/5 6/6\n";
const STUDY: &str = "format_version = 1\nextends = 'smoke'\nseeds = [0]\ntables.own.rows = ['own']\n\
                     base.evaluation.views = 2\nruns.own.training.learning_rate = 0.1\n";

impl Folder {
    /// One with a textured and masked car, and ten backdrops.
    fn with_inputs() -> Self {
        let folder = Self::new();
        folder.write("any.toml", "training.min_iou = 0.0");
        folder.write("study.toml", STUDY);
        folder.write("car.obj", CAR);
        folder.write("car.mtl", "newmtl body\nmap_Kd skin.png\n");
        folder.picture("skin.png", 90);
        folder.picture("mask.png", 255);
        (0..10).for_each(|number| folder.picture(&format!("backdrops/{number}.png"), number));
        folder
    }

    fn picture(&self, name: &str, level: u8) {
        RgbImage::from_pixel(16, 16, Rgb([level; 3])).save(self.new_file(name)).unwrap();
    }

    /// Adds these photos to a YOLO set.
    fn photos(&self, numbers: std::ops::Range<u8>) {
        for number in numbers {
            self.picture(&format!("set/images/{number:03}.png"), number);
            self.write(&format!("set/labels/{number:03}.txt"), "0 0.5 0.5 0.6 0.8");
        }
    }

    /// Runs the study, and returns the work that it expected.
    fn study(&self, flags: &str) -> String {
        let call =
            format!("reproduce {flags} --config study.toml --detector darknet.toml --kin truck --tables own --out a");
        let messages = self.output(&call, 0).1;
        messages.lines().find_map(|line| Some(line.strip_prefix("Expected")?.split_once("for ")?.1)).unwrap().into()
    }
}

const SCENE: &str = "--mesh car.obj --paint-mask mask.png --backgrounds backdrops";
const NOTHING: &str = "0 trainings (0 views) and 0 images to score";

#[test]
fn a_changed_file_is_named_and_a_stray_one_is_not_noticed() {
    let folder = Folder::with_inputs();
    folder.run(&format!("vehicle {SMALL} {SCENE} --out run"), 0);
    for file in ["mask.png", "skin.png", "backdrops/2.png", "run/control.png"] {
        let before = fs::read(folder.path(file)).unwrap();
        folder.picture(file, 200);
        let calls = ["evaluate run", "evaluate run --weather fog", "vehicle --resume run --views 8"];
        for call in &calls[..if file.starts_with("run") { 2 } else { 3 }] {
            folder.refuses(call, 1, &format!("{file}: it has changed"));
        }
        fs::write(folder.path(file), before).unwrap();
    }
    folder.write("backdrops/.DS_Store", "stray");
    folder.write("backdrops/README.txt", "stray");
    folder.run("evaluate run --out same", 0);

    folder.picture("mask.png", 254);
    folder.refuses("dataset run", 1, "mask.png: it has changed");
    folder.run("evaluate run --paint-mask mask.png --out named", 0);
}

#[test]
fn a_photo_that_was_trained_on_is_never_tested() {
    let folder = Folder::with_inputs();
    folder.run(&format!("vehicle {SMALL} --backgrounds backdrops --out car"), 0);
    fs::remove_file(folder.path("backdrops/0.png")).unwrap();
    for call in ["evaluate car", "vehicle --resume car"] {
        folder.refuses(call, 1, "0.png: it has been removed");
    }
    for call in ["car", "--texture car/texture.png --detector darknet.toml --kin truck"] {
        folder.refuses(&format!("evaluate {call} --backgrounds backdrops"), 1, "3.png: it would be tested");
    }

    folder.photos(100..130);
    folder.run(&format!("voronoi {SMALL} --data set --out people"), 0);
    folder.photos(0..70);
    for call in ["evaluate people", "voronoi --resume people"] {
        folder.refuses(call, 1, "has joined the files");
    }
    folder.refuses("evaluate people --data set", 1, "100.png: it would be tested");

    // The same photo under two names.
    fs::copy(folder.path("set/images/000.png"), folder.path("set/images/129.png")).unwrap();
    folder.refuses(&format!("voronoi {SMALL} --data set"), 1, "129.png: it would be tested");
}

#[test]
fn a_study_does_again_exactly_what_a_change_reaches() {
    let folder = Folder::with_inputs();
    let (car, all) = (format!("vehicle {SCENE}"), "1 trainings (4 views) and 6 images to score");
    assert_eq!(folder.study(&car), all);
    folder.write("backdrops/.DS_Store", "stray");
    assert_eq!(folder.study(&car), NOTHING);
    folder.picture("skin.png", 91);
    assert_eq!(folder.study(&car), all);

    folder.photos(0..10);
    assert_eq!(folder.study("voronoi --data set"), all);
    folder.write("set/labels/009.txt", "0 0.5 0.5 0.6 0.7");
    assert_eq!(folder.study("voronoi --data set"), "0 trainings (0 views) and 6 images to score");
    folder.write("set/labels/000.txt", "0 0.5 0.5 0.6 0.7");
    assert_eq!(folder.study("voronoi --data set"), "1 trainings (4 views) and 2 images to score");

    // The control follows the texture's size, and only the clean car stays.
    for (size, images) in [(32, 6), (48, 4)] {
        folder.write(
            "study.toml",
            format!("{STUDY}runs.own.training.method = 'voronoi'\nbase.training.texture_size = {size}"),
        );
        assert_eq!(folder.study("vehicle"), format!("1 trainings (4 views) and {images} images to score"));
    }
}

#[test]
fn a_studys_run_that_was_resumed_by_hand_makes_way() {
    let folder = Folder::with_inputs();
    folder.study("vehicle");
    let (run, tables) = (format!("a/runs/{}", folder.list("a/runs")[0]), folder.text("a/study.json"));
    let texture = folder.image(&format!("{run}/texture.png"));
    folder.run(&format!("vehicle --resume {run} --views 8"), 0);
    let longer = folder.image(&format!("{run}/texture.png"));

    assert_eq!(folder.study("vehicle"), "1 trainings (4 views) and 0 images to score");
    assert!(folder.text("a/study.json") == tables && folder.image(&format!("{run}/texture.png")) == texture);
    assert!(longer != texture && folder.image(&format!("{run}-resumed-001/texture.png")) == longer);
    assert_eq!(folder.study("vehicle"), NOTHING);
}

#[test]
fn a_project_can_be_moved_and_its_files_show_no_absolute_path() {
    let (folder, moved) = (Folder::with_inputs(), Folder::new());
    folder.run(&format!("vehicle {SMALL} {SCENE} --detector darknet.toml --out work/run"), 0);
    folder.run("evaluate work/run --export-coco --detector darknet.toml --out scored", 0);
    folder.run("dataset work/run --controls 0 --views 2 --out set", 0);
    folder.study(&format!("vehicle {SCENE}"));
    let place = folder.path("").display().to_string();
    let files = folder.files_below("");
    assert!(files.len() > 60);
    for file in files {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(&place), "{file:?}");
    }

    fs::remove_dir_all(moved.path("")).and_then(|()| fs::rename(folder.path(""), moved.path(""))).unwrap();
    assert_eq!(moved.study(&format!("vehicle {SCENE}")), NOTHING);
    moved.run("evaluate scored/darknet --out again", 0);
    moved.run("vehicle --resume work/run --views 8", 0);
    // So can a run alone.
    fs::rename(moved.path("work/run"), moved.new_file("kept/for/later/run")).unwrap();
    moved.run("vehicle --resume kept/for/later/run --views 12", 0);
}
