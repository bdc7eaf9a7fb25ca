//! `camouflage inspect`.

mod carla;
mod checkpoint;
mod dataset;
pub mod mesh;

use std::path::{Path, PathBuf};

/// Show what was read from a mesh, a checkpoint or a data set
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  camouflage inspect car.obj --paint Body\n  camouflage inspect yolov8n.pt\n  camouflage inspect datasets/samples/label-pngs")]
pub struct Arguments {
    /// An OBJ, glTF or GLB mesh, a data set, or anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
    file: String,
    /// Where to write the picture [default: a new file in the current folder]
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

/// `--out`, or else a name in the current folder that no file has yet.
fn picture_path(out: Option<PathBuf>, inspected: &Path) -> PathBuf {
    let name = inspected.file_stem().unwrap_or("inspect".as_ref()).to_string_lossy();
    let mut numbered = (1..).map(|number| PathBuf::from(format!("{name}-{number}.png")));
    out.or_else(|| numbered.find(|path| path.symlink_metadata().is_err())).expect("some number is free")
}
