//! `camouflage evaluate`.

mod detectors;
mod photos;

use std::io::{Write, stdout};
use std::path::PathBuf;

use camouflage_data::Split;
use camouflage_metrics::Labelling;
use camouflage_render::encode_png;
use camouflage_report::{detector_table, text_table};
use camouflage_study::{
    DefenseResults, Exhibit, ExhibitConfig, Kind, PaintFiles, RunFolder, SceneOptions, Worn, write_coco_results,
};
use camouflage_voronoi::Palette;

use self::detectors::DetectorsFlags;
use crate::exit::wrong_call;
use crate::flags::{choice, set};
use crate::run::{Display, defense, new_folder, write_report};
use crate::scene::SceneFlags;

const EXAMPLES: &str = "Examples:
  camouflage evaluate runs/vehicle-001 --detector yolov8n.pt --detector detr-resnet-50
  camouflage evaluate --mesh car.obj --texture theirs.png
  camouflage evaluate --photos prints --class person
  camouflage evaluate runs/voronoi-001 --export-coco --out views
  camouflage evaluate --results found.json --data views";

/// The flags that only a scene has.
const OF_SCENES: [&str; 7] = ["run", "texture", "pattern", "palette", "eval_views", "split", "export_coco"];

/// Score an existing texture, pattern or folder of photos on one or more detectors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Arguments {
    /// A run, to score its texture or pattern in its scene. Flags override its settings; the folder is left as it is
    #[arg(value_name = "RUN_FOLDER")]
    run: Option<PathBuf>,
    /// A car's paint: a PNG or JPEG file in the mesh's UV space, or FCA's texture.npy [default: that of a run's model.obj]
    #[arg(long, value_name = "FILE", conflicts_with = "pattern")]
    texture: Option<PathBuf>,
    /// What people wear: a pattern.json, or an image as the tile or patch
    #[arg(long, value_name = "FILE")]
    pattern: Option<PathBuf>,
    /// Repaint a Voronoi pattern and its controls [default: its own colours]
    #[arg(long, value_name = "NAME|HEX,...")]
    palette: Option<Palette>,
    /// Photos of a printed object with COCO or YOLO labels. Each sub-folder gets a row
    #[arg(long, value_name = "DIR", conflicts_with_all = OF_SCENES)]
    photos: Option<PathBuf>,
    /// A COCO results file from any detector, for the exported views or the annotation file that --data names; repeat it for several parts
    #[arg(long, value_name = "FILE.json", requires = "data", conflicts_with_all = OF_SCENES)]
    #[arg(conflicts_with_all = ["photos", "detectors", "size", "defense"])]
    results: Vec<PathBuf>,
    /// targets-only (detections away from the labels are ignored) or complete (they are false) [default: targets-only for --photos, complete for --results]
    #[arg(long, value_parser = |name: &str| choice::<Labelling>(&name.replace('-', "_")))]
    labelling: Option<Labelling>,
    /// Also write the views as a COCO data set, and the detections as COCO results. Only a --detector that is named runs
    #[arg(long, conflicts_with = "defense")]
    export_coco: bool,

    /// A new or empty folder, which gets one for each detector [default: runs/evaluate-001, or the next number]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Evaluation views [default: the run's, or 200]
    #[arg(long, value_name = "N")]
    eval_views: Option<usize>,
    /// test, or validation while tuning [default: the run's, or test]
    #[arg(long, value_parser = choice::<Split>)]
    split: Option<Split>,
    /// Fixes the views, the controls and the intervals [default: the run's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    detectors: DetectorsFlags,
    #[command(flatten)]
    scene: SceneFlags,
}

pub fn run(mut arguments: Arguments) -> anyhow::Result<()> {
    arguments.out.as_deref().map(RunFolder::check_unused).transpose()?;
    let has_results = !arguments.results.is_empty();
    if arguments.photos.is_none() && !has_results {
        return score_in_scene(arguments);
    }
    if let Some(flag) = arguments.scene.given().find(|&flag| !(has_results && flag == "data")) {
        return Err(wrong_call(format!("--{flag} describes a scene, and --photos and --results have none")));
    }
    match (arguments.photos.take(), arguments.scene.data.clone()) {
        (Some(photos), _) => photos::score_photos(photos, arguments),
        (None, labels) => photos::score_results(&labels.unwrap_or_default(), arguments),
    }
}

fn score_in_scene(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { run, texture, pattern, palette, export_coco, out, detectors, scene, .. } = arguments;
    if arguments.labelling.is_some() {
        return Err(wrong_call("a scene knows its own labelling; --labelling is for --photos and --results"));
    }
    let mut config = match &run {
        Some(folder) => ExhibitConfig::of_run(folder)?,
        None if pattern.is_some() || texture.is_none() && scene.means_people() => ExhibitConfig::people(),
        None => ExhibitConfig::car(),
    };
    // The folder of an earlier evaluation names a defence too, but holds no training.
    let as_trained = run.is_some_and(|run| run.join(RunFolder::CHECKPOINT).exists())
        && (texture.is_none() && pattern.is_none() && palette.is_none());
    let of_run = config.detector.defense.take();
    let chosen = detectors.defense.or(of_run);
    let worn = if as_trained && chosen == of_run { Worn::Aware } else { Worn::Unaware };
    let command = if matches!(config.scene, SceneOptions::Car(_)) { Kind::Vehicle } else { Kind::Voronoi };
    set(&mut config.paint, texture.or(pattern).map(PaintFiles::of));
    set(&mut config.paint.palette, palette);
    set(&mut config.seed, arguments.seed);
    set(&mut config.evaluation.views, arguments.eval_views);
    set(&mut config.evaluation.split, arguments.split);
    detectors.apply(&mut config.detector);
    scene.apply(&mut config.scene)?;
    choose_paint(&mut config)?;

    // The quick checks come before any download.
    config.check()?;
    let (settings, scene) = (config.detector.clone(), scene.open(&config)?);
    let exhibit = Exhibit::new(config, scene)?;
    let judges =
        if export_coco && detectors.detectors.is_empty() { Vec::new() } else { detectors.load(&settings, chosen)? };

    let (display, out, mut scored) = (Display::new()?, new_folder(out, "evaluate")?, Vec::new());
    exhibit.save(&out)?;
    if export_coco {
        let folder = out.subfolder("coco")?;
        exhibit.export_coco(&folder, &|progress| display.show_as("Writing", progress))?;
        eprintln!("COCO data set: {}", folder.path().display());
    }
    for judge in judges {
        let (name, folder) = judge.folder(&out)?;
        let outcome =
            exhibit.score(&judge.settings, judge.detector.first(), &folder, &|progress| display.show(progress))?;
        if export_coco {
            write_coco_results(&outcome.results, &folder.subfolder("coco-results")?)?;
        }
        let compared = judge.settings.defense.zip(scored.last()).and_then(|(defense, (_, without))| {
            let results = DefenseResults::of_texture(defense, worn, without, &outcome.results)?;
            Some(defense::record(&results, defense::caveat(defense, worn, command), &folder))
        });
        write_report(
            &outcome,
            Some(encode_png(&exhibit.textures().optimized)?),
            compared.transpose()?.as_ref(),
            &folder,
        )?;
        scored.push((name, outcome.results));
    }
    let table = match &scored[..] {
        [] => return Ok(()),
        [(_, only)] => text_table(only),
        several => detector_table(&Vec::from_iter(several.iter().map(|(name, results)| (name.as_str(), results)))),
    };
    let caveat = chosen.map(|defense| format!("\n{}", defense::caveat(defense, worn, command)));
    Ok(writeln!(stdout(), "{}{}", table.trim_end(), caveat.unwrap_or_default())?)
}

/// A mesh that a run exported brings its texture along.
fn choose_paint(config: &mut ExhibitConfig) -> anyhow::Result<()> {
    let exported = match &config.scene {
        SceneOptions::Car(car) => car.mesh.as_deref().and_then(PaintFiles::exported_with),
        SceneOptions::People(_) => None,
    };
    if exported.is_some() {
        eprintln!(
            "Note: this mesh wears its run's texture, so its clean row does too; the run's folder gives the true one"
        );
    }
    if config.paint.texture.is_none() && config.paint.pattern.is_none() {
        let nothing = || wrong_call("name what to score: a run's folder, --texture, --pattern, --photos or --results");
        config.paint.texture = exported.ok_or_else(nothing)?.texture;
    }
    Ok(())
}
