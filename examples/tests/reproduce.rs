//! `camouflage reproduce`, as a user runs it, on a small golden model.

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use camouflage_metrics::{Measure, Results, StudyResults, StudyTable};
use camouflage_render::{Filter, Size};
use camouflage_study::{
    Basis, Combination, Error, FreeTexels, Grid, Kind, Progress, Share, Start, StudyFile, StudyOptions, StudyStage,
    Variant, ViewGradient,
};
use candle_core::Tensor;

use crate::common::Folder;

const TINY: &str = "--detector darknet.toml --kin truck";
const STUDY: &str = r#"
format_version = 1
command = "vehicle"
seeds = [0, 1]
tuning = { rates = [0.03, 0.3], views = 2, evaluation_views = 2 }

[base]
detector.size = 64
training = { views = 4, batch = 2, texture_size = 32, min_iou = 0.0 }
evaluation.views = 3

[runs]
adam = { training.method = "adam" }
lpgd = { training.method = "lpgd" }
twin = { training.method = "adam", label = "=<b>50% & \"more\"_" }

[tables]
all = { rows = ["adam", "lpgd", "twin"] }
curve = { rows = ["adam", "twin"], across = "training.views", values = [3, 4, 6], plot = true }
"#;

impl Folder {
    /// One that holds `study.toml` too.
    fn with_study() -> Self {
        let folder = Self::new();
        folder.write("study.toml", STUDY);
        folder
    }

    fn study(&self, flags: &str) -> (String, String) {
        self.output(&format!("reproduce vehicle --config study.toml {TINY} {flags}"), 0)
    }

    fn study_results(&self, out: &str) -> StudyResults {
        serde_json::from_str(&self.text(&format!("{out}/study.json"))).unwrap()
    }

    /// When each file of the runs and the scores was written.
    fn work(&self, out: &str) -> BTreeMap<PathBuf, SystemTime> {
        let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let files =
            ["runs", "study-scores"].into_iter().flat_map(|part| list(self.path(out).join(part))).flat_map(list);
        let root = self.path(out);
        files
            .map(|file| (file.strip_prefix(&root).unwrap().into(), file.metadata().unwrap().modified().unwrap()))
            .collect()
    }

    /// The same textures and the same detections.
    fn assert_same_work(&self, one: &str, other: &str) {
        assert!(self.work(one).keys().eq(self.work(other).keys()));
        for file in
            self.work(one).keys().filter(|file| file.ends_with("texture.png") || file.starts_with("study-scores"))
        {
            let [one, other] = [one, other].map(|out| fs::read(self.path(out).join(file)).unwrap());
            assert!(one == other, "{file:?} differs");
        }
    }
}

fn golden(case: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden").join(case)
}

fn table<'a>(results: &'a StudyResults, name: &str) -> &'a StudyTable {
    results.tables.iter().find(|table| table.name == name).unwrap()
}

#[test]
fn the_smoke_presets_fill_every_table() {
    let folder = Folder::with_study();
    let (stdout, stderr) = folder.output(&format!("reproduce vehicle --preset smoke {TINY}"), 0);
    assert!(stderr.find("Expected time").unwrap() < stderr.find("Tuning").unwrap(), "{stderr}");
    assert!(["Table 6", "Figure 7b", "RAUCA-style", "Reported, not measured"].iter().all(|it| stdout.contains(it)));
    let results = folder.study_results("runs/vehicle-smoke");
    assert!(results.not_run.iter().all(|line| line.contains("no weights were given")), "{:?}", results.not_run);
    assert_eq!(table(&results, "table-4").rows[2].cells.iter().flatten().count(), 1);
    let views = table(&results, "table-2").rows[0].cells.iter().map(|cell| cell.as_ref().unwrap().views);
    assert_eq!(Vec::from_iter(views), [2, 2, 2, 1, 1, 8]);
    assert!(folder.text("runs/vehicle-smoke/figure-7a.svg").starts_with("<svg xmlns"));

    let other = golden("ultralytics-v8-v9/model.pt");
    fs::copy(other, folder.path("yolov9t.pt")).unwrap();
    folder.output("reproduce voronoi --preset smoke --detector darknet.toml --transfer yolov9t.pt", 0);
    let results = folder.study_results("runs/voronoi-smoke");
    let not_run = [
        "experiment-3-1: the input `backgrounds` was not given",
        "experiment-3-2: no weights were given for YOLOv10, YOLO11, YOLO12",
        "experiment-5-2: the input `backgrounds` was not given",
    ];
    assert_eq!(results.not_run, not_run);
    let swap = table(&results, "experiment-4-1");
    let labels = ["clean", "control", "bracken, paper's method", "dune, paper's method"];
    assert_eq!(Vec::from_iter(swap.rows.iter().map(|row| &row.label)), labels);
    assert_eq!(swap.rows[3].cells[1].as_ref().unwrap().values[&Measure::ApRise].seeds, [0.0; 2]);
    assert_eq!(table(&results, "experiment-4-2-hue").rows.len(), 2 + 5);
}

#[test]
fn work_is_done_once_and_equals_an_ordinary_runs() {
    let folder = Folder::with_study();
    assert!(folder.study("--out a --dry-run").0.contains("images to score"));
    assert!(!folder.path("a").exists());
    folder.study("--out a");
    let first = folder.work("a");
    assert_eq!(first.keys().filter(|file| file.ends_with("texture.png")).count(), 2 * 2 + 2 * (3 + 1));
    assert_eq!(first.keys().filter(|file| file.ends_with("clean.json")).count(), 1);
    assert!(folder.study("--out a").1.contains("0 trainings (0 views) and 0 images"));
    assert_eq!(folder.work("a"), first);

    // The snapshot after 6 views is what one unbroken run gives, and is scored as that run scores it.
    let config = |file: &&PathBuf| {
        let text = || folder.text(&format!("a/{}", file.display()));
        file.ends_with("config.toml") && text().contains("views = 6") && text().contains("seed = 0")
    };
    let config = Path::new("a").join(first.keys().find(config).unwrap());
    folder.output(&format!("vehicle --config {} --eval-views 3 --out alone", config.display()), 0);
    assert!(
        fs::read(folder.path("alone/texture.png")).unwrap()
            == fs::read(folder.path("").join(config.with_file_name("texture.png"))).unwrap()
    );
    let alone = Results::from_json(&folder.text("alone/results.json")).unwrap();
    assert!(alone.losses.iter().any(|step| step.loss > 0.0));
    let name = config.parent().unwrap().file_name().unwrap();
    let scores = first.keys().find(|file| file.file_stem() == Some(name)).unwrap();
    let scores: serde_json::Value = serde_json::from_str(&folder.text(&format!("a/{}", scores.display()))).unwrap();
    assert!(alone.views.iter().any(|view| !view.detections.optimized.is_empty()));
    for (view, seen) in alone.views.iter().zip(scores["entries"].as_array().unwrap()) {
        assert_eq!(view.detections.optimized, serde_json::from_value::<Vec<_>>(seen["detections"].clone()).unwrap());
    }

    // One more view for each of 11 paints, and one more row that needs no training.
    folder.write(
        "study.toml",
        STUDY.replace("[tables]", "file.texture = 'alone/texture.png'\n[tables]\nown.rows = ['file']"),
    );
    assert!(folder.study("--out a --eval-views 4").1.contains("0 trainings (0 views) and 15 images"));

    // Other weights under the same name share nothing.
    let mut weights = fs::read(folder.path("darknet.weights")).unwrap();
    let last = weights.len() - 4;
    weights[last] ^= 1;
    fs::write(folder.path("darknet.weights"), weights).unwrap();
    assert!(folder.study("--out a --report-only").0.contains("all: 5 cells are unfinished"));
}

#[test]
fn shards_write_their_own_files_and_add_up_to_the_whole() {
    let folder = Folder::with_study();
    folder.study("--out whole");
    let mut written = BTreeMap::new();
    for shard in 1..=3 {
        folder.study(&format!("--out apart-{shard} --shard {shard}/3"));
        for (file, _) in folder.work(&format!("apart-{shard}")) {
            assert_eq!(written.insert(file, shard), None);
        }
    }
    assert!(written.keys().eq(folder.work("whole").keys()));

    let early = format!("reproduce vehicle --config study.toml {TINY} --out staged --stage training");
    assert!(folder.output(&early, 2).1.contains("until all its shards have finished"));
    for stage in ["tuning", "training"] {
        std::thread::scope(|scope| {
            for shard in 1..=2 {
                let flags = format!("--out staged --stage {stage} --shard {shard}/2");
                let folder = &folder;
                scope.spawn(move || folder.study(&flags));
            }
        });
    }
    folder.study("--out staged --report-only");
    folder.assert_same_work("whole", "staged");
    assert_eq!(folder.study_results("whole"), folder.study_results("staged"));
}

#[test]
#[cfg(unix)]
fn a_stopped_study_continues_and_says_so() {
    let folder = Folder::with_study();
    let one = "format_version = 1\nextends = 'smoke'\nseeds = [0]\nbase.training.views = 200\n\
               runs.adam.training.learning_rate = 0.1\ntables.table-5.rows = ['adam']";
    folder.write("study.toml", one);
    let flags = format!("reproduce vehicle --config study.toml {TINY} --tables table-5 --out stopped");
    let mut child = folder.command(&flags).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.starts_with("Training")).unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert!(lines.filter(|line| line.contains("same command")).count() == 1);
    assert_eq!(child.wait().unwrap().code(), Some(1));

    assert!(folder.output(&flags, 0).0.contains("Stopped and resumed: adam."));
    assert!(!folder.study("--tables table-5 --out unbroken").0.contains("resumed"));
    folder.assert_same_work("stopped", "unbroken");
}

#[test]
fn a_label_stays_text_in_every_format() {
    let folder = Folder::with_study();
    folder.study("--out a --report-only");
    for page in ["a/report.html", "a/curve.svg"].map(|name| folder.text(name)) {
        assert!(page.contains("=&lt;b&gt;50% &amp;") && !page.contains("<b>50"));
    }
    assert!(folder.text("a/all.csv").contains(r#","'=<b>50% & ""more""_","#));
    assert!(folder.text("a/all.tex").contains(r#"=$<$b$>$50\% \& "more"\_ &"#));
}

#[test]
fn mistakes_are_named_before_any_work() {
    let folder = Folder::with_study();
    for (from, to, expected) in [
        ("format_version = 1", "format_version = 2", "format_version = 1"),
        ("\"vehicle\"", "\"voronoi\"", "reproduce voronoi"),
        ("[0, 1]", "[1, 1]", "different `seeds`"),
        ("method = \"lpgd\"", "metod = \"lpgd\"", "metod"),
        ("method = \"lpgd\"", "method = \"lpgd\", rates = [0.1]", "equal tuning"),
        ("[0.03, 0.3]", "[0.03, 3.0]", "training.learning_rate"),
        ("\"lpgd\", \"twin\"", "\"lgpd\"", "`lgpd`"),
        ("all =", "\"../all\" =", "names files"),
        ("\"training.views\"", "\"views\"", "`across` must be"),
        ("\"training.views\"", "\"hue\"", "no palette"),
    ] {
        folder.write("wrong.toml", STUDY.replace(from, to));
        let (_, stderr) = folder.output(&format!("reproduce vehicle --config wrong.toml {TINY}"), 2);
        assert!(stderr.contains("wrong.toml") && stderr.contains(expected), "{to}: {stderr}");
    }
    for (flags, expected) in [
        ("--shard 0/2", "from 1 to N"),
        ("--preset desktop", "laptop"),
        ("--out .", "no study"),
        ("--input inria=.", "would not be used"),
        ("--tables table-9", "table-9"),
    ] {
        assert!(folder.output(&format!("reproduce vehicle {TINY} {flags}"), 2).1.contains(expected), "{flags}");
    }
    assert!(!folder.path("runs").exists());

    for paper in ["vehicle", "voronoi"] {
        let (stdout, _) = folder.output(&format!("reproduce {paper} --preset paper {TINY} --size 64 --report-only"), 0);
        assert!(stdout.contains("the input `data` was not given"), "{stdout}");
    }
    folder.output(&format!("reproduce vehicle --preset curves {TINY} --size 64 --report-only"), 0);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn das_and_a_folder_of_real_weights() {
    let folder = Folder::with_study();
    let weights = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("weights");
    folder.write("das.toml", "format_version = 1\nextends = 'smoke'\nseeds = [0]\ngroups.methods = ['das']");
    fs::create_dir(folder.path("weights")).unwrap();
    for file in fs::read_dir(weights).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path("weights").join(file.file_name())).unwrap();
    }
    let study = "reproduce vehicle --config das.toml --tables table-4 \
                 --detector weights/yolov8n-dequantized.pt --weights weights";
    assert!(folder.output(study, 1).1.contains("Save this description"));
    let description = "weights = 'yolox_nano.onnx'\n[onnx]\nlayout = 'yolox'\nresize = 'top-left'\n\
                       channels = 'bgr'\nwhite = 255\nmean = [0, 0, 0]\nstd = [1, 1, 1]";
    folder.write("weights/yolox_nano.toml", description);
    assert!(folder.output(study, 0).0.contains("yolox_nano (at its own size)"));
    let results = folder.study_results("runs/vehicle-das");
    let das = &table(&results, "table-4").rows[2];
    assert_eq!((das.label.as_str(), das.cells.iter().flatten().count()), ("DAS-style", 7));
    assert!(!results.not_run[0].contains("YOLOX"));
}

#[test]
fn a_defence_is_judged_by_an_aware_texture_too() {
    let folder = Folder::new();
    let defended = "defended = { rows = ['adam'], across = 'detector.defense', values = ['bits:1', 'blur:2'] }";
    folder.write("study.toml", format!("{STUDY}{defended}"));
    let (stdout, _) = folder.study("--tables defended --seeds 0 --out a");
    assert!(stdout.contains("flatters it"), "{stdout}");
    let results = folder.study_results("a");
    let rows = &table(&results, "defended").rows;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.label.as_str())), ["clean", "control", "Adam", "Adam, aware"]);
    assert!(rows.iter().flat_map(|row| &row.cells).all(Option::is_some));

    let configs = folder.work("a").into_keys().filter(|file| file.ends_with("config.toml"));
    let configs: Vec<_> = configs.map(|file| fs::read_to_string(folder.path("a").join(file)).unwrap()).collect();
    for defense in ["bits:1", "blur:2"] {
        assert_eq!(configs.iter().filter(|config| config.contains(defense)).count(), 1);
    }
}

/// Takes the first view's gradient, and counts its batches.
struct First(Arc<AtomicUsize>);

impl Combination for First {
    fn combine(&self, batch: &[ViewGradient]) -> camouflage_study::Result<Tensor> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(batch[0].gradient.clone())
    }
}

/// The table `all` of `study.toml`, as `Folder::study` would run it into `a`, with a variant beside `adam`.
fn grid_with(folder: &Folder, variant: Variant) -> camouflage_study::Result<Grid> {
    let mut file = StudyFile::read(Kind::Vehicle, &folder.path("study.toml"))?;
    file.add_variant(variant, "adam")?;
    let mut options = StudyOptions { tables: Some(vec!["all".into()]), ..StudyOptions::default() };
    options.base.insert("detector.name".into(), "darknet.toml".into());
    options.base.insert("detector.kin".into(), vec!["truck"].into());
    Grid::new(file, options, &folder.path("a"), &mut |_| ())
}

#[test]
fn a_variant_joins_a_stored_study_and_is_known_by_its_revision() {
    let (folder, share, batches) = (Folder::with_study(), Share::default(), Arc::new(AtomicUsize::new(0)));
    let grid = |revision| {
        let batches = batches.clone();
        let variant = Variant::new("first").revision(revision).combination(move |_| Ok(First(batches.clone())));
        grid_with(&folder, variant).unwrap()
    };
    folder.study("--tables all --out a");
    let built_in = folder.work("a");

    // Each of two rates takes a batch. The first seed then continues the winner for one, and the second takes two.
    let stop = |stage, progress: Progress| match (stage, progress.done) {
        (StudyStage::Training, 2) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(matches!(grid(1).run(&share, &stop), Err(Error::Stopped)));
    let stopped_at = batches.load(Ordering::Relaxed);
    grid(1).run(&share, &|_, _| ControlFlow::Continue(())).unwrap();
    assert_eq!((stopped_at, batches.load(Ordering::Relaxed)), (3, 5));

    let (results, work) = (grid(1).results().unwrap(), folder.work("a"));
    let rows = &table(&results, "all").rows;
    assert_eq!(Vec::from_iter(rows[..4].iter().map(|row| row.label.as_str())), ["clean", "control", "Adam", "first"]);
    assert!(results.not_run.is_empty() && table(&results, "learning-rates").rows.iter().any(|it| it.label == "first"));
    assert!(built_in.iter().all(|(file, written)| work[file] == *written));
    assert_eq!([1, 2].map(|revision| grid(revision).forecast(&share).unwrap().trainings), [0, 4]);

    // The command scores such a run, but would train it with the wrong parts.
    let own =
        work.keys().filter_map(|file| file.parent()?.to_str()).find(|run| run.starts_with("runs/first-")).unwrap();
    folder.run(&format!("evaluate a/{own} --eval-views 1 --out scored"), 0);
    folder.refuses(&format!("vehicle --resume a/{own}"), 2, "the variant \"first\"");
    assert!(folder.run(&format!("inspect a/{own}"), 0).contains("[variant]"));

    for (name, problem) in [("adam", "another name"), ("../up", "a-z")] {
        assert!(grid_with(&folder, Variant::new(name)).err().unwrap().to_string().contains(problem));
    }
}

#[test]
fn a_variant_with_a_pattern_has_its_own_control() {
    let folder = Folder::with_study();
    let coarse = |basis: Basis| FreeTexels::new(basis.scene, Size::square(8), Filter::Area, Start::Grey, basis.seed);
    let grid = grid_with(&folder, Variant::new("coarse").pattern(coarse)).unwrap();
    grid.run(&Share::default(), &|_, _| ControlFlow::Continue(())).unwrap();
    let results = grid.results().unwrap();
    let labels = Vec::from_iter(table(&results, "all").rows[1..5].iter().map(|row| row.label.as_str()));
    assert_eq!(labels, ["shared control", "Adam", "control for coarse", "coarse"]);
    assert!(results.not_run.is_empty());
}
