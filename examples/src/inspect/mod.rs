//! `camouflage inspect`.

mod carla;
mod checkpoint;
mod dataset;
pub mod mesh;
mod run;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use camouflage_data::Split;

use crate::exit::wrong_call;
use crate::files::{check_free, first_free, has_extension};

const SPLITS: [Split; 3] = [Split::Train, Split::Validation, Split::Test];
const EXAMPLES: &str = "Examples:
  camouflage inspect car.obj --paint Body
  camouflage inspect yolov8n.pt
  camouflage inspect datasets/samples/label-pngs
  camouflage inspect runs/vehicle-001";

/// Show what was read from a mesh, a checkpoint, a data set or a run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// An OBJ, glTF or GLB mesh, a data set, a run's folder, or anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
    file: String,
    /// Where to write the picture. It must not exist yet [default: a new file in the current folder]
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
    #[command(flatten)]
    dataset: dataset::Flags,
    #[command(flatten)]
    car: crate::car::CarFlags,
}

pub fn run(Arguments { file, out, dataset, car }: Arguments) -> anyhow::Result<()> {
    match Path::new(&file) {
        path if mesh::recognises(path) => mesh::show(path, car, out),
        path if run::recognises(path) => run::show(path),
        path if camouflage_data::CarlaFolder::recognises(path) => carla::show(path, car),
        path if dataset::recognises(path) => dataset::show(path, dataset, out),
        _ => checkpoint::show(&file),
    }
}

/// `--out`, or else a name in the current folder. No file has it yet.
fn picture_path(out: Option<PathBuf>, inspected: &Path) -> anyhow::Result<PathBuf> {
    let name = inspected.file_stem().unwrap_or("inspect".as_ref()).to_string_lossy();
    let out = out.unwrap_or_else(|| first_free(|number| format!("{name}-{number}.png")));
    ensure!(has_extension(&out, &["png"]), wrong_call(format!("--out must end in .png, unlike {}", out.display())));
    check_free(&out).map(|()| out)
}
