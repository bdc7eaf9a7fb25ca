//! `camouflage vehicle` and `camouflage voronoi`.

use std::path::PathBuf;

use camouflage_study::{Changes, Error, Kind, Loader, Parts, RunFolder, Settings};
use camouflage_voronoi::Palette;
use clap::Arg;

use crate::flags::{self, *};
use crate::progress::{Display, show_downloads, show_notes};
use crate::streams::{put, say};
use crate::{Device, files, wrong_call};

/// A palette is extracted from this many of the photos' pixels.
const PALETTE_PIXELS: usize = 50_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's folder, which must be new or empty [default: the command's name and a number, under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take the settings from a file, such as an earlier run's config.toml. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Continue the run in this folder. Only --views, --eval-views, --split and --assets may change
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "config", "detector"])]
    resume: Option<PathBuf>,
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file; repeat it to train against several, and evaluate the first [default: detr-resnet-50]
    #[arg(long, help_heading = "Detector")]
    detector: Vec<String>,
    #[command(flatten)]
    device: Device,
}

#[derive(clap::Args)]
pub struct OnPeople {
    #[command(flatten)]
    run: Arguments,
    /// Extract the palette from a photo, or a folder of photos
    #[arg(long, help_heading = "Training", value_name = "PHOTOS", conflicts_with_all = ["pattern.palette", "resume"])]
    palette_from: Option<PathBuf>,
    /// The number of colours to extract
    #[arg(long, help_heading = "Training", value_name = "N", default_value_t = 5, requires = "palette_from")]
    colours: usize,
}

pub fn flags(kind: Kind) -> Vec<Arg> {
    let (scene, training) = if kind == Kind::Vehicle { (CAR, CAR_TRAINING) } else { (PEOPLE, PEOPLE_TRAINING) };
    let bound = flags::args(&[SEED, DEFENSE, SIZE, CLASS, KIN, scene, SCENE, training, TRAINING], &[kind], None);
    let free = flags::args(&[VIEWS, EVALUATION_VIEWS, SPLIT], &[kind], None);
    // An older run may need a folder to be allowed before it can go on.
    let bind = |flag: Arg| if flag.get_id() == "scene.assets" { flag } else { flag.conflicts_with("resume") };
    free.into_iter().chain(bound.into_iter().map(bind)).collect()
}

pub fn run_on_people(arguments: OnPeople, mut changes: Changes) -> anyhow::Result<()> {
    if let Some(photos) = arguments.palette_from {
        let pixels = camouflage_data::sample_pixels(&photos, PALETTE_PIXELS)?;
        let palette = Palette::extract(&pixels, arguments.colours).map_err(wrong_call)?;
        say(format!("Palette: {palette}"));
        changes.insert("pattern.palette".into(), palette.to_string().into());
    }
    run(Kind::Voronoi, arguments.run, changes)
}

pub fn run(kind: Kind, arguments: Arguments, mut changes: Changes) -> anyhow::Result<()> {
    let Arguments { out, config, resume, detector, device } = arguments;
    out.as_deref().map(RunFolder::check_unused).transpose()?;
    let settings = match (&resume, config) {
        (Some(folder), _) => Settings::resume(kind, folder)?,
        (None, Some(file)) => Settings::read(kind, &file)?,
        (None, None) => Settings::new(kind),
    };
    let resumed = resume.as_deref().map(RunFolder::open).transpose()?;
    if let Some((first, others)) = detector.split_first() {
        let others = others.iter().map(|name| toml::Table::from_iter([("name".into(), name.as_str().into())]));
        changes.extend([
            ("detector.name".into(), first.as_str().into()),
            ("detector.also".into(), Vec::from_iter(others).into()),
        ]);
    }

    let mut on_download = show_downloads()?;
    let mut loader = Loader::new(Parts::default(), &device.open()?, &mut on_download);
    let study = loader.study(&settings.change(changes));
    show_notes(loader.notes());
    let (study, display) = (study?, Display::new()?);
    study.check_memory()?;

    // The folder is made last, so that a mistake leaves none behind.
    let folder = resumed.map_or_else(|| files::new_folder(out, kind.name()), |it| Ok(files::announced(it)))?;
    let outcome = study.complete(&folder, &|progress| display.show(progress));
    if let Err(Error::Stopped | Error::Write { .. } | Error::Render(camouflage_render::Error::Write { .. })) = outcome
        && folder.path().join(RunFolder::CONFIG).exists()
    {
        say(format!("To continue: camouflage {} --resume {:?}", kind.name(), folder.path()));
    }
    let outcome = outcome?;
    files::announce_report(folder.path());
    put(outcome)
}
