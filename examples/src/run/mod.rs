//! What the training commands share: their settings' origin, their folder, Ctrl-C and the report.

mod flags;
mod progress;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use camouflage_detect::Detector;
use camouflage_metrics::ByTexture;
use camouflage_render::encode_png;
use camouflage_report::{Pictures, Sample, html_page, text_table};
use camouflage_study::{
    DetectorConfig, Error, EvaluationConfig, Kind, OnProgress, Outcome, PROGRAM_VERSION, RunFolder,
};
use image::RgbImage;

pub use self::flags::{Budget, Folders, Subject};
pub use self::progress::Display;
use crate::loading;

/// The contents of one command's `config.toml`.
pub trait Settings: Default + Send + Sync + 'static {
    const KIND: Kind;

    fn read(path: &Path) -> Result<Self, Error>;
    fn shared(&mut self) -> Shared<'_>;
}

/// The settings that every run has.
pub struct Shared<'a> {
    pub program_version: &'a str,
    pub seed: &'a mut u64,
    pub detector: &'a mut DetectorConfig,
    pub views: &'a mut usize,
    pub evaluation: &'a mut EvaluationConfig,
}

impl Folders {
    /// The settings that flags then override: a file's, a resumed run's, or the defaults.
    pub fn settings<C: Settings>(&self) -> anyhow::Result<C> {
        self.out.as_deref().map(RunFolder::check_unused).transpose()?;
        let file = self.config.clone().or(self.resume.as_ref().map(|folder| folder.join(RunFolder::CONFIG)));
        let mut config = file.as_deref().map(C::read).transpose()?.unwrap_or_default();
        let version = config.shared().program_version;
        if version != PROGRAM_VERSION {
            eprintln!("These settings come from version {version}, so results may differ.");
        }
        Ok(config)
    }

    /// Makes the folder, runs `study` in it, and reports. Call it last, so that a mistake leaves no folder behind.
    pub fn run<C: Settings>(
        self,
        study: impl FnOnce(&RunFolder, OnProgress) -> Result<Outcome, Error>,
    ) -> anyhow::Result<()> {
        let display = Display::new()?;
        let folder = match self.resume {
            Some(path) => announce(RunFolder::resume(&path)),
            None => new_folder(self.out, C::KIND.name())?,
        };
        let reported =
            study(&folder, &|progress| display.show(progress)).map_err(anyhow::Error::from).and_then(|outcome| {
                let texture = folder.path().join(RunFolder::TEXTURE);
                let texture_png =
                    std::fs::read(&texture).with_context(|| format!("cannot read {}", texture.display()))?;
                report(&outcome, Some(texture_png), &folder)
            });
        if let Some(Error::Stopped | Error::Write { .. } | Error::Render(camouflage_render::Error::Write { .. })) =
            reported.as_ref().err().and_then(anyhow::Error::downcast_ref)
            && folder.path().join(RunFolder::CONFIG).exists()
        {
            eprintln!("To continue: camouflage {} --resume {:?}", C::KIND.name(), folder.path());
        }
        reported
    }
}

/// Makes the folder `out`, or else a numbered one for the command under `runs/`.
pub fn new_folder(out: Option<PathBuf>, command: &str) -> Result<RunFolder, Error> {
    out.map_or_else(|| RunFolder::create_numbered(Path::new("runs"), command), |path| RunFolder::create(&path))
        .map(announce)
}

fn announce(folder: RunFolder) -> RunFolder {
    eprintln!("Run folder: {}", folder.path().display());
    folder
}

/// Loads the detector that the settings name, and records its files' hashes in them.
pub fn load_detector(config: &mut DetectorConfig) -> anyhow::Result<Box<dyn Detector>> {
    let loaded = loading::load(&config.name, Some(config.size))?;
    config.pin(&loaded.sha256)?;
    config.pin_companions(&loaded.companions)?;
    Ok(loaded.detector)
}

/// Writes `report.html`, and prints the table.
pub fn report(outcome: &Outcome, texture_png: Option<Vec<u8>>, folder: &RunFolder) -> anyhow::Result<()> {
    write_report(outcome, texture_png, folder)?;
    Ok(writeln!(std::io::stdout(), "{}", text_table(&outcome.results).trim_end())?)
}

pub fn write_report(outcome: &Outcome, texture_png: Option<Vec<u8>>, folder: &RunFolder) -> anyhow::Result<()> {
    let sample = |(view, images): (usize, &ByTexture<RgbImage>)| {
        let (width_px, height_px) = images.clean.dimensions();
        let pngs = ByTexture::try_from_fn(|texture| encode_png(&images[texture]))?;
        anyhow::Ok(Sample { view, width_px, height_px, pngs })
    };
    let samples = outcome.images.iter().enumerate().map(sample).collect::<Result<_, _>>()?;
    write_page(html_page(&outcome.results, &Pictures { texture_png, samples })?, folder)
}

pub fn write_page(page: String, folder: &RunFolder) -> anyhow::Result<()> {
    folder.write(RunFolder::REPORT, page)?;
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
