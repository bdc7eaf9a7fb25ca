//! The folder that keeps a study's trainings and scores.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use camouflage_metrics::{Detection, LabelledImage, Pose, StudyResults, Target};
use camouflage_render::write_whole;
use camouflage_report::study_files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Share;
use super::identity::Setup;
use super::paint::{Paint, Training};
use crate::export::{RunFolder, inside};
use crate::hashes::hash_file;
use crate::methods::is_plain_name;
use crate::run::{Config, PROGRAM_VERSION};
use crate::{Error, Result};

const FORMAT_VERSION: u64 = 1;
const RUNS: &str = "runs";
/// It also marks the folder as a study's.
const SCORES: &str = "study-scores";
const CLAIMS: &str = ".claims";
const TIMING: &str = "timing.json";

/// What a detector made of one paint in one view.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seen {
    pub pose: Option<Pose>,
    pub targets: Vec<Target>,
    /// Those that the measuring rules keep.
    pub detections: Vec<Detection>,
    /// Whether they include the false alarms in a generated backdrop, which earlier versions dropped.
    #[serde(default)]
    pub has_false_alarms: bool,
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
    /// That of the trained texture which the entries are about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
    entries: T,
}

pub(super) struct Store(PathBuf);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        // In this order, since another shard may be making the folder right now.
        match RunFolder::check_unused(folder) {
            Err(Error::FolderInUse(_)) if folder.join(SCORES).is_dir() => Ok(()),
            Err(Error::FolderInUse(path)) => {
                Err(Error::Config { path, problem: "it holds files, but no study: choose another folder".into() })
            }
            other => other,
        }?;
        Ok(Self(folder.to_owned()))
    }

    /// Takes a folder in the study's, which is made if it is missing.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<RunFolder> {
        let scores = inside(&self.0, SCORES.as_ref())?;
        fs::create_dir_all(&scores).map_err(|error| Error::write(&scores, error))?;
        RunFolder::open(&inside(&self.0, name.as_ref())?)
    }

    /// Keeps other processes from working on the same share, while the value lives.
    pub fn claim(&self, share: &Share) -> Result<RunFolder> {
        self.folder(Path::new(CLAIMS).join(share.name()))
    }

    /// The folder's report and its version, if another version wrote it.
    pub fn earlier(&self) -> Option<(String, StudyResults)> {
        let results = StudyResults::from_json(&crate::text::read_text(&self.0.join("study.json")).ok()?).ok()?;
        let version = results.settings.get("program_version").filter(|version| *version != PROGRAM_VERSION)?;
        // Its tables' names become those of files.
        results.tables.iter().all(|table| is_plain_name(&table.name)).then(|| (version.clone(), results.clone()))
    }

    /// The folders of the shards whose reports another version wrote.
    pub fn earlier_shards(&self) -> Vec<String> {
        let names =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
        let mut names =
            Vec::from_iter(names.filter(|it| it.starts_with("shard-") && Self(self.0.join(it)).earlier().is_some()));
        names.sort();
        names
    }

    /// Copies that report to `version-N`, before anything replaces it.
    pub fn keep_earlier(&self) -> Result<()> {
        let Some((version, results)) = self.earlier() else { return Ok(()) };
        let folder = PathBuf::from(format!("version-{}", version.replace(['/', '\\'], "-")));
        study_files(&results)?
            .iter()
            .try_for_each(|(name, contents)| self.write_file(&folder.join(name), contents.as_bytes()))
    }

    pub fn run_folder(&self, training: &Training) -> PathBuf {
        self.0.join(RUNS).join(training.name())
    }

    /// Takes that folder.
    pub fn take_run(&self, training: &Training) -> Result<RunFolder> {
        self.folder(Path::new(RUNS).join(training.name()))
    }

    pub fn is_trained(&self, training: &Training) -> bool {
        trained_views(&self.run_folder(training)) == Some(training.views())
    }

    /// Whether someone has resumed its run by hand, to another length.
    fn is_diverted(&self, training: &Training) -> bool {
        planned_views(&self.run_folder(training)).is_some_and(|views| views != training.views())
    }

    /// The folder of the longest finished run that `training` can continue, and its views.
    pub fn forerunner(&self, training: &Training) -> Option<(usize, PathBuf)> {
        let lineage = training.lineage() + "-";
        let runs = fs::read_dir(self.0.join(RUNS)).ok()?.flatten();
        let related = runs.filter(|run| run.file_name().to_string_lossy().starts_with(&lineage)).map(|run| run.path());
        let saved = related.filter(|run| run.join(RunFolder::CHECKPOINT).exists());
        saved.filter_map(|run| Some((trained_views(&run).filter(|&views| views < training.views())?, run))).max()
    }

    /// The training's folder. A new one starts with the checkpoint of its forerunner. A run that was resumed by hand
    /// makes way, to `NAME-resumed-001`.
    pub fn prepare(&self, training: &Training) -> Result<RunFolder> {
        let mut folder = self.take_run(training)?;
        if self.is_diverted(training) {
            let name = |number| self.0.join(RUNS).join(format!("{}-resumed-{number:03}", training.name()));
            let aside = (1..).map(name).find(|path| !path.exists()).unwrap_or_default();
            fs::rename(folder.path(), &aside).map_err(|error| Error::write(&aside, error))?;
            folder = RunFolder::open(folder.path())?;
        }
        if let Some((_, earlier)) = self.forerunner(training)
            && !folder.path().join(RunFolder::CHECKPOINT).exists()
        {
            let path = earlier.join(RunFolder::CHECKPOINT);
            folder.write(RunFolder::CHECKPOINT, fs::read(&path).map_err(|error| Error::input(&path, error))?)?;
        }
        Ok(folder)
    }

    pub fn sittings(&self, training: &Training) -> Result<Vec<Sitting>> {
        if self.is_diverted(training) { Ok(Vec::new()) } else { read(&self.run_folder(training).join(TIMING), None) }
    }

    pub fn add_sitting(&self, training: &Training, sitting: Sitting) -> Result<()> {
        let mut sittings = self.sittings(training)?;
        sittings.push(sitting);
        self.write(&Path::new(RUNS).join(training.name()).join(TIMING), None, &sittings)
    }

    /// The first views of `test`, as far as they have been scored.
    pub fn scores(&self, test: &Setup, paint: &Paint) -> Result<Vec<Seen>> {
        read(&self.0.join(scores_file(test, paint)), self.texture_hash(paint)?)
    }

    /// Exactly the views that `test` asks for, once they are all scored.
    pub fn finished_scores(&self, test: &Setup, paint: &Paint) -> Result<Option<Vec<Seen>>> {
        let (mut seen, views) = (self.scores(test, paint)?, test.views());
        seen.truncate(views);
        Ok((seen.len() == views).then_some(seen))
    }

    pub fn save_scores(&self, test: &Setup, paint: &Paint, seen: &[Seen]) -> Result<()> {
        self.write(&scores_file(test, paint), self.texture_hash(paint)?, seen)
    }

    fn write<T: Serialize>(&self, name: &Path, sha256: Option<String>, entries: &[T]) -> Result<()> {
        let json = serde_json::to_vec(&Versioned { format_version: FORMAT_VERSION, sha256, entries });
        self.write_file(name, &json.map_err(|error| Error::write(&self.0.join(name), error))?)
    }

    /// It takes no lock, since shards write their own files into the same folders.
    fn write_file(&self, name: &Path, contents: &[u8]) -> Result<()> {
        let path = inside(&self.0, name)?;
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| Error::write(&path, error))?;
        Ok(write_whole(&path, |file| file.write_all(contents))?)
    }

    /// A run that is trained again, as on another machine, need not end with the same texture.
    fn texture_hash(&self, paint: &Paint) -> Result<Option<String>> {
        let run = paint.training().filter(|training| self.is_trained(training));
        run.map(|training| hash_file(&self.run_folder(training).join(RunFolder::TEXTURE))).transpose()
    }
}

/// Below the study's folder.
fn scores_file(test: &Setup, paint: &Paint) -> PathBuf {
    Path::new(SCORES).join(test.views_hash()).join(paint.name() + ".json")
}

fn planned_views(run: &Path) -> Option<usize> {
    Some(Config::read(&run.join(RunFolder::CONFIG)).ok()?.training.views)
}

/// The training views of a finished run.
fn trained_views(run: &Path) -> Option<usize> {
    run.join(RunFolder::RESULTS).exists().then(|| planned_views(run))?
}

/// A missing file has no entries, and neither has one that is about another `texture`.
fn read<T: DeserializeOwned>(path: &Path, texture: Option<String>) -> Result<Vec<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.map_err(|error| Error::input(path, error))?,
    };
    let problem = match serde_json::from_slice(&bytes) {
        Ok(Versioned { format_version: FORMAT_VERSION, sha256, entries }) => {
            return Ok(if texture.is_none() || texture == sha256 { entries } else { Vec::new() });
        }
        Ok(other) => format!("its format version is {}, and this program reads {FORMAT_VERSION}", other.format_version),
        Err(error) => error.to_string(),
    };
    Err(Error::input(path, format!("{problem}; remove the file and run the study again")))
}
