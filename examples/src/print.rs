//! `camouflage print`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::ensure;
use camouflage_render::{Model, Paper, PrintSheet, Scale, Size, write_new};

use crate::car::{self, CarFlags};
use crate::files::check_free;
use crate::flags::choice;
use crate::inspect::mesh::{VIEW_SIDE, mesh_options};

/// The size to which a texture is resampled if it is not in the model's atlas.
const RESAMPLED: Size = Size::square(2048);

/// Lay out a painted car's surface on paper, at a true scale
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage print runs/vehicle-001 --scale 1:24 --out sheet.pdf")]
pub struct Arguments {
    /// A vehicle run's folder, or a mesh
    #[arg(value_name = "RUN_FOLDER|MESH")]
    source: PathBuf,
    /// The paint: a PNG or JPEG file in the mesh's UV space, or FCA's texture.npy [default: the run's, or the mesh's own colours]
    #[arg(long, value_name = "FILE")]
    texture: Option<PathBuf>,
    /// The size of the print to that of the car, such as 1:24 or 1:1
    #[arg(long, value_name = "1:N")]
    scale: Scale,
    /// a4, a3, letter, or single for one page that is cut to fit
    #[arg(long, default_value = "a4", value_parser = |name: &str| choice::<Paper>(&name.to_lowercase()))]
    paper: Paper,
    /// The file to write. It must not exist yet
    #[arg(long, value_name = "FILE.pdf")]
    out: PathBuf,
    #[command(flatten)]
    car: CarFlags,
}

pub fn run(Arguments { source, texture, scale, paper, out, car }: Arguments) -> anyhow::Result<()> {
    check_free(&out)?;
    let mesh = if source.is_dir() { source.join(Model::EXPORTED_MESH) } else { source.clone() };
    ensure!(
        !source.is_dir() || mesh.exists(),
        "{} holds no {}; give the folder of a vehicle run that has finished training",
        source.display(),
        Model::EXPORTED_MESH
    );
    let scene = car::open(&mesh_options(&mesh, car)?, VIEW_SIDE)?;
    let texture = texture.map(|path| scene.model().import_texture(&path, RESAMPLED)).transpose()?;
    let PrintSheet { pdf, pages, charts, distortion } = scene.model().print_sheet(texture.as_ref(), scale, paper)?;
    write_new(&out, |file| file.write_all(&pdf))?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "sheet       {}\nscale       {scale}\ncharts      {charts}\npages       {pages}", out.display())?;
    writeln!(stdout, "distortion  {distortion}")?;
    Ok(())
}
