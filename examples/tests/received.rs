//! A folder from someone else changes nothing outside itself.
#![cfg(unix)]

mod common;

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::Folder;

const SMALL: &str = "--detector darknet.toml --size 64 --kin truck --views 4 --eval-views 1";

fn with_own_files() -> Folder {
    let folder = Folder::new();
    folder.write("mine/config.toml", "mine");
    folder
}

fn assert_untouched(folder: &Folder) {
    assert_eq!((folder.list("mine"), folder.text("mine/config.toml")), (vec!["config.toml".into()], "mine".into()));
}

#[test]
fn a_resumed_run_follows_no_link() {
    let folder = with_own_files();
    folder.run(&format!("vehicle {SMALL} --texture-size 32 --defense blur --out run"), 0);
    for (name, target) in [("undefended", "mine"), (".lock", "mine/new"), ("undefended/.lock", "mine/new")] {
        let (link, results) = (folder.path(&format!("run/{name}")), folder.text("run/results.json"));
        fs::rename(&link, folder.path("aside")).unwrap();
        symlink(folder.path(target), &link).unwrap();
        folder.refuses("vehicle --resume run --views 8", 1, &format!("run/{name}: it is a link"));
        assert_eq!(folder.text("run/results.json"), results);
        fs::remove_file(&link).and_then(|()| fs::rename(folder.path("aside"), &link)).unwrap();
    }

    // A link in place of a file is replaced, and any other is the user's business.
    for name in ["model.obj", "model.mtl", "report.html", "texture.png", "data"] {
        fs::remove_file(folder.path(&format!("run/{name}"))).ok();
        symlink(folder.path("mine/config.toml"), folder.path(&format!("run/{name}"))).unwrap();
    }
    folder.run("vehicle --resume run --views 8", 0);
    assert!(!folder.path("run/model.mtl").is_symlink() && folder.path("run/data").is_symlink());
    assert_untouched(&folder);
}

#[test]
fn a_continued_study_follows_no_link_and_no_name_of_a_table() {
    let (folder, study) = (with_own_files(), format!("reproduce vehicle --preset smoke {SMALL} --out study"));
    folder.run(&format!("{study} --report-only"), 0);
    for name in ["runs", "study-scores", ".claims"] {
        let link = folder.path(&format!("study/{name}"));
        fs::remove_dir_all(&link).ok();
        symlink(folder.path("mine"), &link).unwrap();
        folder.refuses(&study, 1, &format!("study/{name}: it is a link"));
        fs::remove_file(&link).and_then(|()| fs::create_dir(&link)).unwrap();
    }

    let mut report = folder.json("study/study.json");
    report["settings"]["program_version"] = "0.1.0".into();
    report["tables"][0]["name"] = folder.path("mine/table").to_str().into();
    folder.write("study/study.json", report);
    folder.run(&format!("{study} --report-only"), 0);
    assert_untouched(&folder);
}
