//! `camouflage dataset`.

use std::path::PathBuf;

use camouflage_detect::Executor;
use camouflage_study::{Changes, Kind, Loader, PaintFiles, Parts, RunFolder, Settings};

use crate::files::new_folder;
use crate::flags::{self, CAR, CLASS, PEOPLE, SCENE, SEED, SIZE};
use crate::progress::{Display, show_notes};
use crate::streams::put;

/// Write a COCO training set of a car or people in many textures, for hardening a detector
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage dataset runs/vehicle-001 runs/vehicle-002 --views 5000 --out hardening")]
#[command(args = flags::args(&[SEED, SIZE, CLASS, SCENE, CAR, PEOPLE], &[Kind::Vehicle, Kind::Voronoi], Some("the first run's")))]
pub struct Arguments {
    /// Runs, whose textures are worn. The first one's scene is used, and flags override it
    #[arg(value_name = "RUN_FOLDER")]
    runs: Vec<PathBuf>,
    /// A car's paint: a PNG or JPEG file in the mesh's UV space, or FCA's texture.npy; repeat it for several
    #[arg(long, value_name = "FILE", conflicts_with_all = ["pattern", "people"])]
    texture: Vec<PathBuf>,
    /// What people wear: a pattern.json, or an image as the tile or patch; repeat it for several
    #[arg(long, value_name = "FILE")]
    pattern: Vec<PathBuf>,
    /// Show people although no run or pattern is given [default: a car]
    #[arg(long, conflicts_with = "runs")]
    people: bool,
    /// Controls: untrained patterns of the first texture's kind
    #[arg(long, value_name = "N", default_value_t = 8)]
    controls: usize,
    /// Images in all. The clean object, the textures and the controls take turns
    #[arg(long, value_name = "N", default_value_t = 1000)]
    views: usize,
    /// A new or empty folder [default: runs/dataset-001, or the next number]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(arguments: Arguments, changes: Changes) -> anyhow::Result<()> {
    let Arguments { runs, texture, pattern, people, controls, views, out } = arguments;
    out.as_deref().map(RunFolder::check_unused).transpose()?;
    let mut worn = runs.iter().map(|folder| Settings::of_run(folder)).collect::<Result<Vec<_>, _>>()?;
    let on_people = people || !pattern.is_empty() || flags::first_given(PEOPLE, &changes).is_some();
    let settings =
        worn.first().cloned().unwrap_or(Settings::new(if on_people { Kind::Voronoi } else { Kind::Vehicle }));
    flags::check_scene(settings.kind(), &changes)?;
    worn.extend(
        texture.into_iter().chain(pattern).map(|it| Settings::new(settings.kind()).with_paint(PaintFiles::of(it))),
    );

    let mut no_download = |_: camouflage_detect::Download| ();
    let mut loader = Loader::new(Parts::default(), &Executor::cpu(), &mut no_download);
    let set = loader.training_set(&settings.change(changes), &worn, controls, views);
    show_notes(loader.notes());
    let (set, display, folder) = (set?, Display::new()?, new_folder(out, "dataset")?);
    let labels = set.write(&folder, &|progress| display.show_as("Writing", progress))?;
    let textures = Vec::from_iter(set.textures()).join(", ");
    put(format!("labels    {}\nimages    {views}\ntextures  {textures}", labels.display()))
}
