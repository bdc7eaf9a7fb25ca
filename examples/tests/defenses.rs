//! `--defense`, `--weather` and several `--detector`s, as a user gives them.

mod common;

use serde_json::json;

use crate::common::Folder;

const SMALL: &str = "--detector darknet.toml --kin truck --size 64 --texture-size 32 --batch 2 --eval-views 2";

#[test]
fn a_defended_run_stands_beside_an_undefended_one_and_both_resume() {
    let folder = Folder::new();
    for command in ["vehicle", "voronoi"] {
        folder.run(&format!("{command} {SMALL} --views 4 --out {command}-plain"), 0);
        folder.run(&format!("{command} {SMALL} --views 2 --defense bits:2 --out {command}"), 0);
        let table = folder.run(&format!("{command} --resume {command} --views 4"), 0);
        assert!(table.contains("unaware  bits:2") && table.contains("aware    bits:2"), "{table}");
        assert!(folder.text(&format!("{command}/report.html")).contains("with the defence bits:2"));
        assert!(folder.path(&format!("{command}/earlier-001/defense.json")).exists());
        assert!(folder.run(&format!("inspect {command}"), 0).contains("unaware  bits:2"));
        let texture = |run: &str| folder.image(&format!("{command}{run}/texture.png"));
        assert_eq!(texture("/undefended"), texture("-plain"));

        let scored = folder.run(&format!("evaluate {command}-plain --defense bits:2 --out {command}-scored"), 0);
        assert!(scored.contains("flatter") && scored.contains(&format!("camouflage {command} --defense bits:2")));
        assert!(!folder.run(&format!("evaluate {command} --out {command}-again"), 0).contains("flatter"));

        let summary =
            |run: &str, texture: &str| folder.json(&format!("{command}{run}/results.json"))["summary"][texture].take();
        let rows = [
            ("clean", false, summary("-plain", "clean")),
            ("clean", true, summary("", "clean")),
            ("control", false, summary("-plain", "control")),
            ("control", true, summary("", "control")),
            ("unaware", false, summary("-plain", "optimized")),
            ("unaware", true, summary("-scored/darknet+bits-2", "optimized")),
            ("aware", true, summary("", "optimized")),
        ];
        let rows = rows
            .map(|(texture, defended, summary)| json!({"texture": texture, "defended": defended, "summary": summary}));
        let stored = folder.json(&format!("{command}/defense.json"));
        assert_eq!((&stored["format_version"], &stored["rows"]), (&json!(1), &json!(rows)));
        assert_ne!(folder.results(command).views, folder.results(&format!("{command}-plain")).views);
    }
}

#[test]
fn further_detectors_and_the_weather_are_recorded_and_pinned() {
    let folder = Folder::new();
    folder.copy_in("tests/golden/darknet-narrow", "second");
    folder.run(&format!("vehicle {SMALL} --detector second/darknet.toml --weather fog,rain --views 2 --out run"), 0);
    let config = folder.text("run/config.toml");
    assert!(config.contains("[[detector.also]]") && config.contains("weather = \"fog,rain\""), "{config}");
    // Its paths hold from any folder.
    assert!(
        folder
            .command("vehicle --resume . --views 4")
            .current_dir(folder.path("run"))
            .output()
            .unwrap()
            .status
            .success()
    );

    folder.write("second/darknet.toml", folder.text("second/darknet.toml") + "\n# changed\n");
    folder.refuses("vehicle --resume run", 2, "detector.also.companions_sha256");
}

#[test]
fn wrong_calls_name_the_choices() {
    let folder = Folder::new();
    for (flags, expected) in [("--defense jpeg:0", "1 to 100"), ("--weather snow", "fog"), ("--detector none", "none")]
    {
        folder.refuses(&format!("vehicle {SMALL} {flags}"), 2, expected);
    }
    let detect =
        |flags: &str| folder.run(&format!("detect --detector darknet.toml --min-score 0 picture.png {flags}"), 0);
    assert_ne!(detect("--defense blur:3"), detect(""));
}
