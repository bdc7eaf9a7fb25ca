//! `camouflage inspect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use camouflage_data::{CarlaFolder, Dataset, DatasetOptions, Error, Part, Scene, Split, VehicleOptions, VehicleScene};
use camouflage_detect::{Companion, Loaded};
use camouflage_metrics::{DefenseResults, Labelling, Results};
use camouflage_render::{Mesh, write_png};
use camouflage_report::{defense_table, text_table};
use camouflage_study::{Changes, Kind, RunFolder, Settings, read_text};

use crate::files::{check_free, first_free, has_extension, write_picture};
use crate::flags::{self, CAR, SCENE, with_flags};
use crate::progress::show_downloads;
use crate::streams::put;
use crate::wrong_call;

const SPLITS: [Split; 3] = [Split::Train, Split::Validation, Split::Test];
const EXAMPLES: &str = "Examples:
  camouflage inspect car.obj --paint Body
  camouflage inspect yolov8n.pt
  camouflage inspect datasets/samples/label-pngs
  camouflage inspect runs/vehicle-001";

/// Show what was read from a mesh, a checkpoint, a data set or a run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args = flags::args(&[CAR, SCENE], &[], None))]
pub struct Arguments {
    /// An OBJ, glTF or GLB mesh, a data set, a run's folder, or anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
    file: String,
    /// Where to write the picture. It must not exist yet [default: a new file in the current folder]
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
    /// The class whose boxes are read from a data set
    #[arg(long, value_name = "NAME", default_value_t = DatasetOptions::default().class)]
    class: String,
    /// The data set's names for --class, such as pedestrian [default: the class's own name]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    labels: Vec<String>,
    /// The labels of a data set that take the pattern: names, or hex colours for 3DPeople [default: cloth garments]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    garments: Vec<String>,
}

pub fn run(Arguments { file, out, class, labels, garments }: Arguments, changes: Changes) -> anyhow::Result<()> {
    let path = Path::new(&file);
    // A data set may have a `config.toml` too, but none that this program wrote.
    let settings = read_text(&path.join(RunFolder::CONFIG)).unwrap_or_default();
    let is_dataset = if path.is_dir() {
        !path.join("model.safetensors").exists()
    } else {
        has_extension(path, &["json", "yaml", "yml"])
    };
    match path {
        _ if camouflage_render::MeshReader::recognises(path) => {
            mesh(&mesh_options(path, changes)?, &picture_path(out, path)?)
        }
        _ if settings.lines().any(|line| line.starts_with("program_version")) => {
            no_picture(out, "a run").and_then(|()| run_folder(path, &settings))
        }
        _ if CarlaFolder::recognises(path) => carla(path, changes, out),
        _ if is_dataset => dataset(path, &DatasetOptions { class, labels, garments }, &picture_path(out, path)?),
        _ => no_picture(out, "a detector").and_then(|()| checkpoint(&file)),
    }
}

fn line(title: impl ToString, text: impl ToString) -> anyhow::Result<()> {
    put(format!("{:<11} {}", title.to_string(), text.to_string()))
}

/// `--out`, or else a name in the current folder. No file has it yet.
fn picture_path(out: Option<PathBuf>, inspected: &Path) -> anyhow::Result<PathBuf> {
    let name = inspected.file_stem().unwrap_or("inspect".as_ref()).to_string_lossy();
    let out = out.unwrap_or_else(|| first_free(|number| format!("{name}-{number}.png")));
    ensure!(has_extension(&out, &["png"]), wrong_call(format!("--out must end in .png, unlike {}", out.display())));
    check_free(&out).map(|()| out)
}

fn no_picture(out: Option<PathBuf>, of: &str) -> anyhow::Result<()> {
    ensure!(out.is_none(), wrong_call(format!("there is no picture of {of}; leave out --out")));
    Ok(())
}

/// The options of a command whose mesh is its argument.
pub fn mesh_options(mesh: &Path, changes: Changes) -> anyhow::Result<VehicleOptions> {
    ensure!(
        !changes.contains_key("scene.mesh"),
        wrong_call(format!("the mesh is {} already; leave out --mesh", mesh.display()))
    );
    Ok(VehicleOptions { mesh: Some(mesh.into()), ..Settings::new(Kind::Vehicle).change(changes).config()?.scene })
}

/// No view is drawn, so any size will do.
pub fn open_car(options: &VehicleOptions) -> Result<VehicleScene, Error> {
    VehicleScene::new(options, 320)
}

fn mesh(options: &VehicleOptions, out: &Path) -> anyhow::Result<()> {
    match open_car(options) {
        Ok(scene) => {
            describe(scene.model().mesh(), &[], &scene.notes())?;
            write_png(out, &scene.model().overview()?)?;
            line("picture", out.display())?;
            line("", "six sides and the atlas; the paint region is chequered in orange")
        }
        // The materials are what the user must see to choose a region.
        Err(Error::Render(problem @ camouflage_render::Error::Mesh { .. })) => {
            let (mesh, notes) = options.placed_mesh()?;
            let (picture, colours) = mesh.material_overview()?;
            describe(&mesh, &colours, &notes)?;
            write_png(out, &picture)?;
            line("picture", out.display())?;
            line("", "six sides, with the materials in the colours above")?;
            ensure!(options.paint.is_empty() && options.paint_mask.is_none() && options.paint_faces.is_none(), problem);
            line("paint", with_flags(format!("none: {problem}")))
        }
        Err(error) => Err(error.into()),
    }
}

/// `colours` has an entry for each material, or none.
fn describe(mesh: &Mesh, colours: &[&str], notes: &[String]) -> anyhow::Result<()> {
    let (low, high) = mesh.bounds();
    let size = high - low;
    line("triangles", mesh.present_faces().count())?;
    line("size", format!("{:.2} m long, {:.2} m wide, {:.2} m high\nmaterials", size.x, size.z, size.y))?;
    for (rank, (index, area)) in mesh.material_areas().into_iter().enumerate() {
        let material = &mesh.materials[index];
        let colour = colours.get(rank).map(|colour| format!("{colour:9}")).unwrap_or_default();
        let texture = material.texture.as_ref().map(|image| format!(" ({}x{} texture)", image.width(), image.height()));
        line(format!("{area:8.2} m²"), colour + &material.name + &texture.unwrap_or_default())?;
    }
    notes.iter().try_for_each(|note| line("note", with_flags(note)))
}

/// Counts the frames, and with `--mesh` holds the render against the masks as a run would.
fn carla(path: &Path, changes: Changes, out: Option<PathBuf>) -> anyhow::Result<()> {
    let (folder, mut options) =
        (CarlaFolder::open(path)?, Settings::new(Kind::Vehicle).change(changes).config()?.scene);
    line("layout", "CARLA, as for DAS, FCA and RAUCA")?;
    SPLITS.into_iter().try_for_each(|split| line(split, folder.count(split)))?;
    if options.mesh.is_none() {
        return no_picture(out, "CARLA frames without --mesh");
    }
    let out = picture_path(out, path)?;
    let show = |picture: &image::RgbImage| {
        write_picture(&out, picture)?;
        line("picture", out.display())?;
        line("", "the mask alone in red, the render alone in blue, and both in green")
    };
    options.data.get_or_insert(path.into());
    match open_car(&options) {
        Ok(scene) => {
            scene.notes().iter().try_for_each(|note| line("note", with_flags(note)))?;
            line("lowest IoU", format!("{:.3}", scene.mask_ious().iter().copied().fold(1.0, f32::min)))?;
            scene.mask_overlays()?.as_ref().map_or(Ok(()), show)?;
            line("", "a row of frames that are used, starting with the worst, and a row of any that are skipped")
        }
        Err(Error::Mismatch(mismatch)) => show(&mismatch.overlay).and(Err(anyhow!("{mismatch}"))),
        Err(error) => Err(error.into()),
    }
}

fn dataset(path: &Path, options: &DatasetOptions, out: &Path) -> anyhow::Result<()> {
    let dataset = Dataset::open(path, options)?;
    line("layout", &dataset)?;
    line("photos", dataset.entries().len())?;
    SPLITS.into_iter().try_for_each(|split| line(format!("  {split:<11}"), dataset.len(split)))?;
    match dataset.labelling() {
        Labelling::Complete => {
            line("labelling", format!("every {} is labelled; training skips photos without one", options.class))?
        }
        Labelling::TargetsOnly | Labelling::EmptyBackdrop => {
            line("labelling", "targets only; detections elsewhere are not scored")?
        }
    }
    for (part, title) in [(Part::Garment, "garments"), (Part::Body, "unpainted")] {
        let labels = dataset.mask_labels().iter().filter(|label| label.found && label.part == part);
        let names = Vec::from_iter(labels.map(|label| label.name.as_str()));
        if !names.is_empty() {
            line(title, names.join(", "))?;
        }
    }
    dataset.notes().iter().try_for_each(|note| line("note", with_flags(note)))?;
    write_picture(out, &dataset.contact_sheet()?)?;
    line("picture", out.display())?;
    line("", "a row for each split; objects green, crowds yellow, garments pink, bodies blue")
}

fn checkpoint(file: &str) -> anyhow::Result<()> {
    let Loaded { detector, path, sha256, companions, family, parameters, input, .. } =
        camouflage_detect::load(file, &Default::default(), &mut show_downloads()?)?;
    line("family", family)?;
    line("parameters", parameters)?;
    line("input", input)?;
    line("classes", format!("{}: {}", detector.classes().len(), detector.classes().join(", ")))?;
    let others = companions.into_iter().map(|Companion { path, sha256, .. }| ("also read", path, sha256));
    let show =
        |(title, path, sha256): (_, PathBuf, _)| line(title, path.display()).and_then(|()| line("  sha256", sha256));
    [("weights", path, sha256)].into_iter().chain(others).try_for_each(show)
}

fn run_folder(folder: &Path, settings: &str) -> anyhow::Result<()> {
    put(settings)?;
    if !folder.join(RunFolder::RESULTS).exists() {
        return put(format!("There is no {}: the run is unfinished, or scored photos.", RunFolder::RESULTS));
    }
    let show = |name: &str, table: fn(&str) -> Result<String, camouflage_metrics::Error>| {
        let path = folder.join(name);
        let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
        put(table(&text).map_err(|error| anyhow!("{}: {error}", path.display()))?)
    };
    show(RunFolder::RESULTS, |text| Ok(text_table(&Results::from_json(text)?)))?;
    if folder.join(RunFolder::DEFENSE).exists() {
        show(RunFolder::DEFENSE, |text| Ok(format!("\n{}", defense_table(&DefenseResults::from_json(text)?))))?;
    }
    Ok(())
}
