//! The folder that keeps a study's trainings and scores.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use camouflage_metrics::{Detection, LabelledImage, Pose, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keys::lookup;
use super::paint::{Paint, Training};
use super::setup::{Setup, VIEWS};
use crate::{Error, Result, RunFolder};

const FORMAT_VERSION: u64 = 1;
const RUNS: &str = "runs";
/// It also marks the folder as a study's.
const SCORES: &str = "study-scores";
const TIMING: &str = "timing.json";

/// What a detector made of one paint in one view.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seen {
    pub pose: Option<Pose>,
    pub targets: Vec<Target>,
    /// Those that the measuring rules keep.
    pub detections: Vec<Detection>,
}

impl Seen {
    pub fn image(&self) -> LabelledImage<'_> {
        LabelledImage { targets: &self.targets, detections: &self.detections }
    }
}

/// One stretch of a training, as it was timed.
#[derive(Serialize, Deserialize)]
pub(super) struct Sitting {
    pub machine: String,
    /// As `I/N`.
    pub shard: String,
    /// Whether an earlier sitting was cut off.
    pub resumed: bool,
    pub from_view: usize,
    pub to_view: usize,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format_version: u64,
    entries: T,
}

pub(super) struct Store(PathBuf);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        // In this order, since another shard may be making the folder right now.
        match RunFolder::check_unused(folder) {
            Err(Error::FolderInUse(_)) if folder.join(SCORES).is_dir() => Ok(()),
            Err(Error::FolderInUse(path)) => {
                Err(Error::Config { path, problem: "it holds files, but no study: choose another --out".into() })
            }
            other => other,
        }?;
        Ok(Self(folder.to_owned()))
    }

    /// Makes a folder in the study's, if it is missing.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<RunFolder> {
        let path = self.0.join(name);
        for path in [&self.0.join(SCORES), &path] {
            fs::create_dir_all(path).map_err(|error| Error::write(path, error))?;
        }
        Ok(RunFolder::resume(&path))
    }

    pub fn run_folder(&self, training: &Training) -> PathBuf {
        self.0.join(RUNS).join(training.name())
    }

    /// A run that was since continued by hand no longer counts.
    pub fn is_trained(&self, training: &Training) -> bool {
        trained_views(&self.run_folder(training)) == Some(training.views())
    }

    /// The folder of the longest finished run that `training` can continue, and its views.
    pub fn forerunner(&self, training: &Training) -> Option<(usize, PathBuf)> {
        let lineage = training.lineage() + "-";
        let runs = fs::read_dir(self.0.join(RUNS)).ok()?.flatten();
        let related = runs.filter(|run| run.file_name().to_string_lossy().starts_with(&lineage)).map(|run| run.path());
        let saved = related.filter(|run| run.join(RunFolder::CHECKPOINT).exists());
        saved.filter_map(|run| Some((trained_views(&run).filter(|&views| views < training.views())?, run))).max()
    }

    /// The training's folder. A new one starts with the checkpoint of its forerunner.
    pub fn prepare(&self, training: &Training) -> Result<RunFolder> {
        let folder = self.folder(Path::new(RUNS).join(training.name()))?;
        if let Some((_, earlier)) = self.forerunner(training)
            && !folder.path().join(RunFolder::CHECKPOINT).exists()
        {
            let path = earlier.join(RunFolder::CHECKPOINT);
            folder.write(RunFolder::CHECKPOINT, fs::read(&path).map_err(|error| Error::input(&path, error))?)?;
        }
        Ok(folder)
    }

    pub fn sittings(&self, training: &Training) -> Result<Vec<Sitting>> {
        read(&self.run_folder(training).join(TIMING))
    }

    pub fn add_sitting(&self, training: &Training, sitting: Sitting) -> Result<()> {
        let mut sittings = self.sittings(training)?;
        sittings.push(sitting);
        write(&RunFolder::resume(&self.run_folder(training)), TIMING, &sittings)
    }

    /// The first views of `test`, as far as they have been scored.
    pub fn scores(&self, test: &Setup, paint: &Paint) -> Result<Vec<Seen>> {
        read(&self.0.join(SCORES).join(test.views_hash()).join(paint.name() + ".json"))
    }

    /// Exactly the views that `test` asks for, once they are all scored.
    pub fn finished_scores(&self, test: &Setup, paint: &Paint) -> Result<Option<Vec<Seen>>> {
        let (mut seen, views) = (self.scores(test, paint)?, test.evaluation()?.views);
        seen.truncate(views);
        Ok((seen.len() == views).then_some(seen))
    }

    pub fn save_scores(&self, test: &Setup, paint: &Paint, seen: &[Seen]) -> Result<()> {
        write(&self.folder(Path::new(SCORES).join(test.views_hash()))?, &(paint.name() + ".json"), seen)
    }
}

/// The training views of a finished run.
fn trained_views(run: &Path) -> Option<usize> {
    let settings = fs::read_to_string(run.join(RunFolder::CONFIG)).ok()?.parse().ok()?;
    run.join(RunFolder::RESULTS).exists().then_some(lookup(&settings, VIEWS)?.as_integer()? as usize)
}

/// A missing file has no entries.
fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.map_err(|error| Error::input(path, error))?,
    };
    let problem = match serde_json::from_slice(&bytes) {
        Ok(Versioned { format_version: FORMAT_VERSION, entries }) => return Ok(entries),
        Ok(other) => format!("its format version is {}, and this program reads {FORMAT_VERSION}", other.format_version),
        Err(error) => error.to_string(),
    };
    Err(Error::input(path, format!("{problem}; remove the file and run the study again")))
}

fn write<T: Serialize>(folder: &RunFolder, name: &str, entries: &[T]) -> Result<()> {
    let json = serde_json::to_vec(&Versioned { format_version: FORMAT_VERSION, entries });
    folder.write(name, json.map_err(|error| Error::write(&folder.path().join(name), error))?)
}
