//! `camouflage vehicle`.

mod flags;
mod progress;

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use camouflage_data::VehicleScene;
use camouflage_metrics::ByTexture;
use camouflage_report::{Pictures, Sample, html_page, text_table};
use camouflage_study::{Config, Error, Outcome, PROGRAM_VERSION, RunFolder, VehicleStudy};
use image::{ImageFormat, ImageResult, RgbImage};

use self::flags::{Budget, Settings};
use self::progress::Display;
use crate::loading;

/// Train a car's texture against a detector, evaluate it, and write a report
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage vehicle --mesh car.obj --paint Body --out runs/my-car")]
pub struct Arguments {
    /// The run's folder, which must be new or empty [default: runs/vehicle-001, then -002, ...]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take the settings from a file, such as an earlier run's config.toml. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Continue the run in this folder. Only --views, --eval-views and --split may change
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "config", "Settings"])]
    resume: Option<PathBuf>,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { out, config, resume, budget, settings } = arguments;
    let file = config.or(resume.as_ref().map(|folder| folder.join(RunFolder::CONFIG)));
    let mut config = file.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    if config.program_version != PROGRAM_VERSION {
        eprintln!("These settings come from version {}, so results may differ.", config.program_version);
    }
    budget.apply(&mut config);
    settings.apply(&mut config);
    config.anchor_paths(&std::env::current_dir()?);

    // The quick checks come before the download, and the folder after them all.
    config.check()?;
    out.as_deref().map(RunFolder::check_unused).transpose()?;
    let scene = VehicleScene::new(&config.scene, config.detector.size).map_err(Error::from)?;
    let loaded = loading::load(&config.detector.name, Some(config.detector.size))?;
    config.detector.pin(&loaded.sha256)?;
    config.detector.pin_companions(&loaded.companions)?;
    let study = VehicleStudy::new(&config, &scene, &*loaded.detector)?;
    let recipe = study.recipe()?;
    let folder = match (resume, out) {
        (Some(path), _) => RunFolder::resume(&path),
        (None, Some(path)) => RunFolder::create(&path)?,
        (None, None) => RunFolder::create_numbered(Path::new("runs"), "vehicle")?,
    };
    eprintln!("Run folder: {}", folder.path().display());

    let display = Display::new()?;
    let outcome = study.run(recipe, &folder, &|progress| display.show(progress))?;
    folder.write(RunFolder::REPORT, html_page(&outcome.results, &pictures(&outcome, &folder)?)?)?;
    writeln!(std::io::stdout(), "{}", text_table(&outcome.results).trim_end())?;
    eprintln!("Report: {}", folder.path().join(RunFolder::REPORT).display());
    Ok(())
}

/// Whether a setting was at fault, and not a file or the run.
pub fn is_wrong_call(error: &Error) -> bool {
    matches!(
        error,
        Error::Setting { .. }
            | Error::Config { .. }
            | Error::FolderInUse(_)
            | Error::Data(camouflage_data::Error::Setting(_))
            | Error::Detect(camouflage_detect::Error::UnknownClass { .. })
    )
}

fn pictures(outcome: &Outcome, folder: &RunFolder) -> anyhow::Result<Pictures> {
    let sample = |(view, images): (usize, &ByTexture<RgbImage>)| {
        let (width_px, height_px) = images.clean.dimensions();
        let pngs = ByTexture::try_from_fn(|texture| png(&images[texture]))?;
        Ok(Sample { view, width_px, height_px, pngs })
    };
    Ok(Pictures {
        texture_png: Some(std::fs::read(folder.path().join(RunFolder::TEXTURE))?),
        samples: outcome.images.iter().enumerate().map(sample).collect::<ImageResult<_>>()?,
    })
}

fn png(image: &RgbImage) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Png)?;
    Ok(bytes.into_inner())
}
