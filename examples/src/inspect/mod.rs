//! `camouflage inspect`.

mod carla;
mod checkpoint;
mod dataset;
pub mod mesh;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use camouflage_data::Error;

use crate::saliency::has_extension;

/// Show what was read from a mesh, a checkpoint or a data set
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  camouflage inspect car.obj --paint Body\n  camouflage inspect yolov8n.pt\n  camouflage inspect datasets/samples/label-pngs"
)]
pub struct Arguments {
    /// An OBJ, glTF or GLB mesh, a data set, or anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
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
        path if camouflage_data::CarlaFolder::recognises(path) => carla::show(path, car),
        path if dataset::recognises(path) => dataset::show(path, dataset, out),
        _ => checkpoint::show(&file),
    }
}

/// `--out`, or else a name in the current folder. No file has it yet.
fn picture_path(out: Option<PathBuf>, inspected: &Path) -> anyhow::Result<PathBuf> {
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err();
    let name = inspected.file_stem().unwrap_or("inspect".as_ref()).to_string_lossy();
    let mut numbered = (1..).map(|number| PathBuf::from(format!("{name}-{number}.png")));
    let out = out.or_else(|| numbered.find(is_free)).expect("some number is free");
    ensure!(has_extension(&out, "png"), Error::Setting(format!("--out must end in .png, unlike {}", out.display())));
    ensure!(is_free(&out), "{} exists already; remove it or choose another --out", out.display());
    Ok(out)
}
