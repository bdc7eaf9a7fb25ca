//! What the training commands share: their settings' origin, their folder, Ctrl-C and the report.

pub mod defense;
mod flags;
mod progress;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use camouflage_metrics::ByTexture;
use camouflage_render::encode_png;
use camouflage_report::{DefenseScores, Pictures, Sample, html_page_with_defense, text_table};
use camouflage_study::{
    DetectorConfig, Detectors, Error, EvaluationConfig, Kind, OnProgress, Outcome, PROGRAM_VERSION, Recipe, RunConfig,
    RunFolder, Study,
};
use image::RgbImage;

pub use self::flags::{Budget, Folders, Subject};
pub use self::progress::Display;
use crate::loading;

/// The contents of one command's `config.toml`.
pub trait Settings: RunConfig + Default + Send + Sync + 'static {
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

    /// Runs the study and reports. The folder is made last, so that a mistake leaves none behind.
    pub fn run<C: Settings>(self, mut config: C, scene: &C::Scene, detectors: &Detectors) -> anyhow::Result<()> {
        let (study, recipe) = prepare(&config, scene, detectors)?;
        let bare = detectors.behind(None);
        let unaware = match config.shared().detector.defense.take() {
            Some(defense) => Some((defense, prepare(&config, scene, &bare)?)),
            None => None,
        };

        let display = Display::new()?;
        let folder = match self.resume {
            Some(path) => announce(RunFolder::resume(&path)),
            None => new_folder(self.out, C::KIND.name())?,
        };
        let on_progress: OnProgress = &|progress| display.show(progress);
        let reported = study.run(recipe, &folder, on_progress).map_err(anyhow::Error::from).and_then(|outcome| {
            let compared = match unaware {
                Some((defense, unaware)) => {
                    defense::compare(defense, (&outcome, study.evaluation()), unaware, &folder, on_progress)?
                }
                None => None,
            };
            report(&outcome, Some(texture_png(&folder)?), compared.as_ref(), &folder)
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

/// A study that has passed its checks and lacks only a folder, and its parts.
type Prepared<'a, C> = (Study<'a, C>, Recipe);

fn prepare<'a, C: RunConfig>(
    config: &C,
    scene: &'a C::Scene,
    detectors: &'a Detectors,
) -> Result<Prepared<'a, C>, Error> {
    let study = Study::new(config, scene, detectors.first())?
        .with_executor(detectors.executor())
        .also_against(&detectors.others())?;
    study.recipe().map(|recipe| (study, recipe))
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

/// Loads the detectors that the settings name, and records their files' hashes in them.
pub fn load_detectors(config: &mut DetectorConfig, device: &loading::Device) -> anyhow::Result<Detectors> {
    let names = [config.name.as_str()].into_iter().chain(config.also.iter().map(|other| other.name.as_str()));
    let names = Vec::from_iter(names).join(", ");
    Ok(Detectors::load_on(&device.executor, config, &mut loading::show_downloads(&names)?)?)
}

fn texture_png(folder: &RunFolder) -> anyhow::Result<Vec<u8>> {
    let texture = folder.path().join(RunFolder::TEXTURE);
    std::fs::read(&texture).with_context(|| format!("cannot read {}", texture.display()))
}

/// Writes `report.html`, and prints the tables.
pub fn report(
    outcome: &Outcome,
    texture_png: Option<Vec<u8>>,
    defense: Option<&DefenseScores>,
    folder: &RunFolder,
) -> anyhow::Result<()> {
    write_report(outcome, texture_png, defense, folder)?;
    let table = text_table(&outcome.results);
    Ok(match defense {
        Some(scores) => writeln!(std::io::stdout(), "With {}:\n{table}\n\n{}", scores.defense, scores.text_table()),
        None => writeln!(std::io::stdout(), "{}", table.trim_end()),
    }?)
}

pub fn write_report(
    outcome: &Outcome,
    texture_png: Option<Vec<u8>>,
    defense: Option<&DefenseScores>,
    folder: &RunFolder,
) -> anyhow::Result<()> {
    let sample = |(view, images): (usize, &ByTexture<RgbImage>)| {
        let (width_px, height_px) = images.clean.dimensions();
        let pngs = ByTexture::try_from_fn(|texture| encode_png(&images[texture]))?;
        anyhow::Ok(Sample { view, width_px, height_px, pngs })
    };
    // A data set's photos need not hold anything to find.
    let shown = outcome.images.iter().enumerate().filter(|&(view, _)| !outcome.results.views[view].targets.is_empty());
    let samples = shown.map(sample).collect::<Result<_, _>>()?;
    write_page(html_page_with_defense(&outcome.results, &Pictures { texture_png, samples }, defense)?, folder)
}

pub fn write_page(page: String, folder: &RunFolder) -> anyhow::Result<()> {
    folder.write(RunFolder::REPORT, page)?;
    eprintln!("Report: {}", folder.path().join(RunFolder::REPORT).display());
    Ok(())
}
