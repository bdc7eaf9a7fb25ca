//! The choice between a detector's two heads, from the flag to what a run records.

mod common;

use std::fs;

use crate::common::Folder;

const RUN: &str = "vehicle --detector model.pt --size 64 --texture-size 32 --views 0 --eval-views 2";

fn with_two_heads() -> Folder {
    let folder = Folder::new();
    folder.copy_in("tests/golden/ultralytics-v10-to-12", "");
    folder
}

fn head_of(folder: &Folder, run: &str) -> Option<String> {
    folder.results(run).run.settings.get("detector.head").cloned()
}

#[test]
fn inspect_and_detect_name_the_head() {
    let folder = with_two_heads();
    assert!(folder.run("inspect model.pt", 0).contains("head        one-to-many\n"));
    let detect = |flags: &str| folder.output(&format!("detect --size 96 --min-score 0.05 picture.png {flags}"), 0);
    let [usual, many, one] =
        ["", "--head one-to-many", "--head one-to-one"].map(|head| detect(&format!("--detector model.pt {head}")));
    assert!(usual.0 == many.0 && many.0 != one.0);
    assert!(usual.1.contains("one-to-many head") && one.1.is_empty(), "{usual:?} {one:?}");
    assert!(detect("--detector darknet.toml --head one-to-one").1.contains("--head has no effect"));
    assert!(folder.run("detect --head both picture.png", 2).contains("one-to-many"));
}

#[test]
fn a_run_keeps_its_head_and_results_name_it() {
    let folder = with_two_heads();
    assert!(folder.run(&format!("{RUN} --out usual"), 0).contains("64x64, with the one-to-many head"));
    folder.run(&format!("{RUN} --head one-to-one --out one"), 0);
    folder.run("evaluate one --out again", 0);
    folder.run("evaluate one --head one-to-many --out other", 0);
    let heads = ["usual", "one", "again/model", "other/model"].map(|run| head_of(&folder, run).unwrap());
    assert_eq!(heads, ["one-to-many", "one-to-one", "one-to-one", "one-to-many"]);
    let [usual, one, again, other] = ["usual", "one", "again/model", "other/model"].map(|it| folder.results(it).views);
    assert!(one == again && usual == other && usual != one);

    let (_, notes) = folder.output("evaluate usual --detector darknet.toml --head one-to-one --out plain", 0);
    assert!(notes.contains("(--head) has no effect on darknet.toml"), "{notes}");
    assert_eq!(head_of(&folder, "plain/darknet"), None);
    assert!(folder.run(&format!("{RUN} --head both"), 2).contains("one-to-many"));
}

#[test]
fn a_run_of_0_1_0_keeps_the_one_to_one_head_of_its_own_detector() {
    let folder = with_two_heads();
    folder.run(&format!("{RUN} --out run"), 0);
    let version = format!("program_version = {:?}", camouflage_study::PROGRAM_VERSION);
    folder.write("run/config.toml", folder.text("run/config.toml").replace(&version, "program_version = '0.1.0'"));
    fs::copy(folder.path("model.pt"), folder.path("moved.pt")).unwrap();
    folder.copy_in("tests/golden/ultralytics-26-seg", "other");

    folder.run("evaluate run --out same", 0);
    folder.run("evaluate run --detector moved.pt --detector other/model.pt --out named", 0);
    folder.run("evaluate run --head one-to-many --out chosen", 0);
    // Resuming writes the settings anew, under this version.
    folder.run("vehicle --resume run", 0);
    folder.run("evaluate run --out later", 0);
    for (runs, head) in [
        (&["same/model", "named/moved", "run", "later/model"][..], "one-to-one"),
        (&["named/model", "chosen/model"], "one-to-many"),
    ] {
        runs.iter().for_each(|run| assert_eq!(head_of(&folder, run).unwrap(), head, "{run}"));
    }
}
