//! `camouflage print`.

use std::io::Write;
use std::path::PathBuf;

use camouflage_data::Scene;
use camouflage_render::{Model, Paper, PrintSheet, Scale, write_new};
use camouflage_study::{Changes, PaintFiles, RunFolder};

use crate::files::check_free;
use crate::flags::{self, CAR, SCENE, choice};
use crate::inspect::{mesh_options, open_car};
use crate::progress::show_notes;
use crate::streams::put;

/// Lay out a painted car's surface on paper, at a true scale
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage print runs/vehicle-001 --scale 1:24 --out sheet.pdf")]
#[command(args = flags::args(&[CAR, SCENE], &[], None))]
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
    #[arg(long, default_value = "a4", value_parser = choice::<Paper>)]
    paper: Paper,
    /// The file to write. It must not exist yet
    #[arg(long, value_name = "FILE.pdf")]
    out: PathBuf,
}

pub fn run(Arguments { source, texture, scale, paper, out }: Arguments, changes: Changes) -> anyhow::Result<()> {
    check_free(&out)?;
    let scene = open_car(&mesh_options(&RunFolder::finished_file(&source, Model::EXPORTED_MESH)?, changes)?)?;
    show_notes(&scene.notes());
    let texture = texture.map(|path| PaintFiles::import(scene.model(), &path)).transpose()?;
    let PrintSheet { pdf, pages, charts, distortion } = scene.model().print_sheet(texture.as_ref(), scale, paper)?;
    write_new(&out, |file| file.write_all(&pdf))?;
    put(format!("sheet       {}\nscale       {scale}\ncharts      {charts}\npages       {pages}", out.display()))?;
    put(format!("distortion  {distortion}"))
}
