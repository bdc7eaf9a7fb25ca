//! The size at which a detector is run, crops, and the table of conditions.

mod common;

use crate::common::Folder;

const DETR: &str = "--detector detr/model.safetensors --kin --texture-size 48";

fn with_models() -> Folder {
    let folder = Folder::new();
    folder.copy_in("tests/golden/transformers-detr", "detr");
    folder.copy_in("tests/golden/ultralytics-v8-v9", "yolo");
    folder.copy_in("datasets/samples", "sets");
    folder.write("any.toml", "training.min_iou = 0.0");
    folder
}

/// The pictures' size and the network's, as the results give them.
fn sizes(folder: &Folder, run: &str) -> [String; 2] {
    let settings = folder.results(run).run.settings;
    ["camera", "input"].map(|key| settings.get(key).cloned().unwrap_or_default())
}

#[test]
fn each_detector_has_its_own_size_unless_told_otherwise() {
    let folder = with_models();
    let call = format!("vehicle {DETR} --views 0 --eval-views 1");
    let table = folder.run(&format!("{call} --out own"), 0);
    assert!(table.contains("Measured at 800x800.") && sizes(&folder, "own") == ["800x800"; 2]);
    assert_eq!(folder.run("evaluate own --out again", 0), table);

    for (number, (flags, name, expected)) in [
        ("--detector yolo/model.pt", "model", ["800x800", "640x640"]),
        ("--camera 128x72", "model", ["128x72", "1333x750, enlarged from 128x72"]),
        ("--size 96", "model", ["", "96x96"]),
        ("--size 96 --camera 200x100", "model", ["200x100", "96x48"]),
    ]
    .into_iter()
    .enumerate()
    {
        folder.run(&format!("evaluate own {flags} --out {number}"), 0);
        assert_eq!(sizes(&folder, &format!("{number}/{name}")), expected, "{flags}");
    }
    folder.run("evaluate 2/model --detector yolo/model.pt --out kept", 0);
    assert_eq!(sizes(&folder, "kept/model")[1], "96x96");
    folder.run("evaluate --texture own/texture.png --detector yolo/model.pt --kin --eval-views 1 --out theirs", 0);
    assert_eq!(sizes(&folder, "theirs/model"), ["640x640"; 2]);

    // Photos get all that the detector takes, and not the size of the figures that a run was trained on.
    folder.run(&format!("voronoi {DETR} --views 0 --eval-views 0 --out worn"), 0);
    folder.run("evaluate worn --data sets/yolo --placement patch --eval-views 1 --out real", 0);
    assert_eq!(sizes(&folder, "real/model")[0], "1333x1333");

    let photos = folder.run("evaluate --photos sets/yolo --class person --detector detr/model.safetensors --out p", 0);
    assert!(photos.contains("800 pixels on the shorter side and at most 1333 on the longer"), "{photos}");
    folder.refuses(&format!("{call} --camera wide"), 2, "such as 1280x720");
    folder.refuses(&format!("{call} --camera 16x9"), 2, "from 32 to 2048");
}

#[test]
fn a_run_on_crops_that_averages_and_revisits_resumes_bit_for_bit() {
    let folder = with_models();
    let call = format!("vehicle {DETR} --config any.toml --size 128 --eval-views 0");
    for (name, flags) in [("whole", "--views 84"), ("halves", "--views 75"), ("frames", "--views 84 --whole-frames")] {
        folder.run(&format!("{call} {flags} --out {name}"), 0);
    }
    folder.run("vehicle --resume halves --views 84", 0);
    let [whole, halves, frames] = ["whole", "halves", "frames"].map(|run| folder.image(&format!("{run}/texture.png")));
    assert!(whole == halves && whole != frames);

    for (key, value) in [("average", "0.0"), ("revisit", "0.0"), ("zooms", "[1.0, 1.0]")] {
        folder.write("any.toml", format!("training = {{ min_iou = 0.0, {key} = {value} }}"));
        folder.run(&format!("{call} --views 84 --out {key}"), 0);
        assert!(folder.image(&format!("{key}/texture.png")) != whole, "{key}");
    }
    assert!(folder.results("average").losses == folder.results("whole").losses);
    folder.write("any.toml", "training.zooms = [2.0, 1.0]");
    folder.refuses(&call, 2, "two rising numbers");
}

#[test]
fn a_papers_method_is_its_recipe_and_names_each_departure() {
    let folder = with_models();
    let run = |name: &str, call: &str| {
        folder.run(&format!("{call} {DETR} --size 64 --views 0 --eval-views 1 --out {name}"), 0);
        folder.results(name)
    };
    let recipe = |name: &str, method: &str| {
        let settings = run(name, &format!("vehicle --method {method}")).run.settings;
        ["normalize", "halving_views", "samples_per_axis", "average", "revisit"]
            .map(|key| settings[&format!("training.{key}")].clone())
    };
    assert!([recipe("a", "paper"), recipe("b", "adam")] == [["false", "0", "1", "0.0", "0.0"]; 2]);
    assert_eq!([recipe("c", "paper-plus"), recipe("s", "surface")], [["true", "1200", "2", "0.0", "0.0"]; 2]);
    assert!(!run("d", "vehicle --method paper --whole-frames --precision full").notes.concat().contains("departs"));
    let notes = run("e", "vehicle --method paper --learning-rate 0.2").notes;
    let departures =
        "learning_rate = 0.2, crops at several scales in place of whole frames, bfloat16 where it is faster.";
    assert!(notes.concat().ends_with(departures), "{notes:?}");
    assert!(run("h", "voronoi --method paper --shading").notes.concat().contains("scene.shading = true"));

    let settings = [run("f", "voronoi"), run("g", "voronoi --method paper")].map(|results| results.run.settings);
    let worn = settings.map(|all| ["scene.cloth", "pattern.edges"].map(|key| all[key].clone()));
    assert_eq!(worn, [["draped", "seamless"], ["flat", "open"]]);
}

#[test]
fn epochs_are_counted_from_the_training_split() {
    let folder = with_models();
    let call = format!("voronoi {DETR} --config epochs.toml --size 64 --eval-views 0");
    let views = |epochs: usize, flags: &str| {
        folder.write("epochs.toml", format!("training = {{ epochs = {epochs}, min_iou = 0.0 }}"));
        let out = format!("run-{epochs}");
        folder.run(&format!("{call} --data sets/inria {flags} --out {out}"), 0);
        folder.results(&out).losses.last().unwrap().views
    };
    assert!(views(3, "") == 3 * views(1, "") && views(5, "--views 3") == 3);
    folder.refuses(&call, 2, "views are endless");
}

#[test]
fn conditions_change_what_the_detector_sees_and_share_one_table() {
    let folder = with_models();
    folder.run(&format!("vehicle {DETR} --size 96 --views 0 --eval-views 2 --out car"), 0);
    let table = folder.run("evaluate car --conditions --out all", 0);
    assert!(table.ends_with(&folder.text("all/model/conditions.txt")) && !table.contains("Not run"));
    assert!(folder.results("all/model").views == folder.results("car").views);

    let names = folder.list("all/model/conditions");
    let mut seen = vec![folder.results("car").views];
    for name in &names {
        let views = folder.results(&format!("all/model/conditions/{name}")).views;
        assert!(!seen.contains(&views) && table.contains(&format!("\n{name} ")), "{name}");
        seen.push(views);
    }
    let input = |name: &str| sizes(&folder, &format!("all/model/conditions/{name}"))[1].clone();
    assert!(names.len() == 15 && [input("half-size"), input("double-size")] == ["48x48", "192x192"]);
    let far = folder.results("all/model/conditions/double-distance").views[0].pose.unwrap();
    assert_eq!(far.distance_m, 2.0 * seen[0][0].pose.unwrap().distance_m);

    folder.run(&format!("voronoi {DETR} --size 48 --views 0 --eval-views 1 --out people"), 0);
    let table = folder.run("evaluate people --conditions --out worn", 0);
    assert!(table.contains("Not run: fog: the scene has no weather") && table.contains("Not run: half-size"));
}
