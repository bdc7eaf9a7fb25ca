//! `camouflage evaluate`.

use std::path::PathBuf;

use camouflage_metrics::Labelling;
use camouflage_study::{
    Changes, ForeignResults, Kind, Loader, OnProgress, PaintFiles, Parts, RunFolder, Scores, Settings,
};
use camouflage_voronoi::Palette;

use crate::flags::{self, *};
use crate::progress::{Display, show_downloads, show_notes};
use crate::streams::{put, say};
use crate::{Device, files, wrong_call};

const EXAMPLES: &str = "Examples:
  camouflage evaluate runs/vehicle-001 --detector yolov8n.pt --detector detr-resnet-50
  camouflage evaluate runs/vehicle-001 --conditions --eval-views 40
  camouflage evaluate --mesh car.obj --texture theirs.png
  camouflage evaluate --photos prints --class person
  camouflage evaluate runs/voronoi-001 --export-coco --out views
  camouflage evaluate --results found.json --data views";

/// The arguments that only a scene has.
const OF_SCENES: [&str; 6] = ["run", "texture", "pattern", "palette", "export_coco", "conditions"];
const FLAGS: [&[Flag]; 11] = [SEED, EVALUATION_VIEWS, SPLIT, DEFENSE, SIZE, HEAD, CLASS, KIN, SCENE, CAR, PEOPLE];

/// Score an existing texture, pattern or folder of photos on one or more detectors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args = flags::args(&FLAGS, &[Kind::Vehicle, Kind::Voronoi], Some("the run's")))]
pub struct Arguments {
    /// A run, to score its texture or pattern in its scene. Flags override its settings; the folder is left as it is
    #[arg(value_name = "RUN_FOLDER")]
    run: Option<PathBuf>,
    /// A car's paint: a PNG or JPEG file in the mesh's UV space, or FCA's texture.npy. With --tile, an image that repeats over the car [default: that of a run's model.obj]
    #[arg(long, value_name = "FILE", conflicts_with = "pattern")]
    texture: Option<PathBuf>,
    /// A pattern.json, or an image as the tile or patch. People wear it, unless a run or a flag names a car
    #[arg(long, value_name = "FILE")]
    pattern: Option<PathBuf>,
    /// Repaint a Voronoi pattern and its controls [default: its own colours]
    #[arg(long, value_name = "NAME|HEX,...")]
    palette: Option<Palette>,
    /// Photos of a printed object with COCO, YOLO, Pascal VOC, KITTI or BDD100K labels. Each sub-folder gets a row
    #[arg(long, value_name = "DIR", conflicts_with_all = OF_SCENES)]
    photos: Option<PathBuf>,
    /// A COCO results file from any detector, for the exported views, the annotation file or the YOLO set that --data names; repeat it for several parts
    #[arg(long, value_name = "FILE.json", requires = "scene.data", conflicts_with_all = OF_SCENES)]
    #[arg(conflicts_with_all = ["photos", "detector"])]
    results: Vec<PathBuf>,
    /// targets-only (detections away from the labels are ignored) or complete (they are false) [default: targets-only for --photos, complete for --results]
    #[arg(long, value_parser = |name: &str| choice::<Labelling>(&name.replace('-', "_")))]
    labelling: Option<Labelling>,
    /// Also write the views as a COCO data set, and the detections as COCO results. Only a --detector that is named runs
    #[arg(long, conflicts_with = "detector.defense")]
    export_coco: bool,
    /// Also score at half and double the size, with JPEG, blur, noise, other exposures and white balances, in each weather, and from twice the distance
    #[arg(long, conflicts_with = "export_coco")]
    conditions: bool,
    /// A new or empty folder, which gets one for each detector [default: runs/evaluate-001, or the next number]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file; repeat it for several [default: the run's, or detr-resnet-50]
    #[arg(long, help_heading = "Detector")]
    detector: Vec<String>,
    #[command(flatten)]
    device: Device,
}

type Work = Box<dyn FnOnce(&RunFolder, OnProgress) -> camouflage_study::Result<Scores>>;

pub fn run(arguments: Arguments, changes: Changes) -> anyhow::Result<()> {
    arguments.out.as_deref().map(RunFolder::check_unused).transpose()?;
    let mut on_download = show_downloads()?;
    let mut loader = Loader::new(Parts::default(), &arguments.device.open()?, &mut on_download);
    let prepared = prepare(&arguments, changes, &mut loader);
    show_notes(loader.notes());
    let ((kind, work), display) = (prepared?, Display::new()?);

    let out = files::new_folder(arguments.out, "evaluate")?;
    let scores = work(&out, &|progress| display.show(progress))?;
    if arguments.export_coco {
        say(format!("COCO data set: {}", out.path().join("coco").display()));
    }
    scores.names().iter().for_each(|name| files::announce_report(&out.path().join(name)));
    if !scores.names().is_empty() {
        put(&scores)?;
    }
    if let Some((defense, false)) = scores.defense() {
        put(format!("`camouflage {} --defense {defense}` does that.", kind.name()))?;
    }
    Ok(())
}

/// Loads and checks everything. It also tells which command would train such a paint.
fn prepare(arguments: &Arguments, mut changes: Changes, loader: &mut Loader) -> anyhow::Result<(Kind, Work)> {
    let &Arguments { ref run, ref texture, ref pattern, ref results, ref detector, labelling, export_coco, .. } =
        arguments;
    if !results.is_empty() {
        let labels =
            PathBuf::from(changes.remove("scene.data").as_ref().and_then(|it| it.as_str()).unwrap_or_default());
        let results = ForeignResults::read(&labels, results, changes, labelling)?;
        show_notes(results.notes());
        return Ok((Kind::Vehicle, Box::new(|out, _| results.write(out))));
    }
    if let Some(photos) = &arguments.photos {
        let kind = if changes.get("detector.class") == Some(&"person".into()) { Kind::Voronoi } else { Kind::Vehicle };
        let (settings, labelling) =
            (Settings::new(Kind::Vehicle).change(changes), labelling.unwrap_or(Labelling::TargetsOnly));
        let photos = loader.photos(&settings, photos, labelling, detector)?;
        return Ok((kind, Box::new(move |out, on_progress| photos.write(out, on_progress))));
    }
    if labelling.is_some() {
        return Err(wrong_call("a scene knows its own labelling; --labelling is for --photos and --results"));
    }
    let on_people = texture.is_none()
        && first_given(CAR, &changes).is_none()
        && (pattern.is_some() || first_given(PEOPLE, &changes).is_some());
    let new = Settings::new(if on_people { Kind::Voronoi } else { Kind::Vehicle });
    let mut settings = run.as_deref().map_or(Ok(new), Settings::of_run)?;
    let (file, on_car) = (texture.as_ref().or(pattern.as_ref()).cloned(), settings.kind() == Kind::Vehicle);
    let tile_m = (on_car && file.is_some()).then(|| changes.remove("scene.tile_m")?.as_float()).flatten();
    check_scene(settings.kind(), &changes)?;
    let is_wrapped = on_car && (pattern.is_some() || tile_m.is_some());
    let paint = file.map(|file| if is_wrapped { PaintFiles::wrapped(file, tile_m) } else { PaintFiles::of(file) });
    settings = paint.into_iter().fold(settings, Settings::with_paint);
    settings = arguments.palette.iter().cloned().fold(settings, Settings::with_palette).change(changes);
    let exhibit = loader.exhibit(&settings, (!export_coco || !detector.is_empty()).then_some(detector))?;
    let exhibit = if arguments.conditions { loader.under_conditions(exhibit)? } else { exhibit };
    Ok((settings.kind(), Box::new(move |out, on_progress| exhibit.write(out, export_coco, on_progress))))
}
