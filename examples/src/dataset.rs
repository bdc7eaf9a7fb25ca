//! `camouflage dataset`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use camouflage_study::{ExhibitConfig, PaintFiles, RunFolder, SceneOptions, TrainingSet};

use crate::exit::wrong_call;
use crate::flags::set;
use crate::run::{Display, new_folder};
use crate::scene::SceneFlags;

/// Write a COCO training set of a car or people in many textures, for hardening a detector
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage dataset runs/vehicle-001 runs/vehicle-002 --views 5000 --out hardening")]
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
    /// The longer side of each image [default: the first run's, or 320]
    #[arg(long, value_name = "PIXELS")]
    size: Option<usize>,
    /// The objects' category [default: the first run's; else car or person]
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// Fixes the views and the controls [default: the first run's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// A new or empty folder [default: runs/dataset-001, or the next number]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    scene: SceneFlags,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { runs: folders, texture, pattern, people, controls, views, size, class, seed, out, scene } =
        arguments;
    out.as_deref().map(RunFolder::check_unused).transpose()?;
    let runs = folders.iter().map(|folder| ExhibitConfig::of_run(folder)).collect::<Result<Vec<_>, _>>()?;
    if let Some((folder, _)) = folders.iter().zip(&runs).find(|(_, run)| object(run) != object(&runs[0])) {
        let (folder, first) = (folder.display(), folders[0].display());
        return Err(wrong_call(format!("{folder} paints another object than {first}; make a set for each")));
    }
    let mut config = match runs.first() {
        Some(run) => run.clone(),
        None if people || !pattern.is_empty() || scene.means_people() => ExhibitConfig::people(),
        None => ExhibitConfig::car(),
    };
    set(&mut config.detector.size, size);
    set(&mut config.detector.class, class);
    set(&mut config.seed, seed);
    scene.apply(&mut config.scene)?;
    config.check()?;

    let files = texture.into_iter().chain(pattern).map(PaintFiles::of);
    let paints: Vec<_> = runs.into_iter().map(|run| run.paint).chain(files).collect();
    let scene = scene.open(&config)?;
    let set = TrainingSet::new(config, scene, &paints, controls, views)?;
    let (display, folder) = (Display::new()?, new_folder(out, "dataset")?);
    let labels = set.write(&folder, &|progress| display.show_as("Writing", progress))?;
    let textures = Vec::from_iter(set.textures()).join(", ");
    Ok(writeln!(stdout(), "labels    {}\nimages    {views}\ntextures  {textures}", labels.display())?)
}

/// What a run's texture fits: any people, or one car.
fn object(run: &ExhibitConfig) -> Option<Option<PathBuf>> {
    let SceneOptions::Car(car) = &run.scene else { return None };
    Some(car.mesh.as_ref().map(|mesh| mesh.canonicalize().unwrap_or_else(|_| mesh.clone())))
}
