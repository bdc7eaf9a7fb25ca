//! `camouflage reproduce`.

use std::path::{Path, PathBuf, absolute};

use camouflage_detect::{Executor, detectors_in};
use camouflage_report::study_text;
use camouflage_study::{Changes, Error, Forecast, Grid, Kind, Share, Stage, StudyFile, StudyOptions, StudyStage};

use crate::flags::{self, *};
use crate::progress::{Display, show_downloads};
use crate::streams::{put, say};
use crate::{Device, files};

/// Run a paper's tables and figures as a grid of runs, and write one report
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage reproduce vehicle --preset laptop --weights checkpoints\n\
                        Finished work is kept: to continue, give the same command again.")]
#[command(args = flags::args(&[VIEWS, EVALUATION_VIEWS, SIZE, HEAD, CLASS, KIN, SCENE, CAR, PEOPLE], &[], Some("the study's")))]
pub struct Arguments {
    /// vehicle or voronoi
    #[arg(value_parser = choice::<Kind>)]
    paper: Kind,
    /// smoke (seconds), laptop (a few hours), paper (the paper's sizes), or for vehicles curves
    #[arg(long, value_name = "NAME", default_value = "laptop", conflicts_with = "config")]
    preset: String,
    /// A study of your own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The study's folder: a new one, or an earlier study's, whose work is reused [default: runs/PAPER-PRESET]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make only these tables and figures [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    tables: Option<Vec<String>>,
    /// The seeds of each run [default: the study's]
    #[arg(long, visible_alias = "seed", value_name = "N,...", value_delimiter = ',')]
    seeds: Option<Vec<u32>>,
    /// A data set that the study names as "$NAME"; repeat it for several
    #[arg(long, value_name = "NAME=DIR", value_parser = input)]
    input: Vec<(String, PathBuf)>,
    #[command(flatten)]
    device: Device,

    /// The one to train against: a built-in name, a path, or hf:owner/repo/file [default: detr-resnet-50]
    #[arg(long, help_heading = "Detector")]
    detector: Option<String>,
    /// Another detector to score on; repeat it for several [default: none]
    #[arg(long, help_heading = "Detector", value_name = "DETECTOR")]
    transfer: Vec<String>,
    /// Score on each checkpoint in this folder too
    #[arg(long, help_heading = "Detector", value_name = "DIR")]
    weights: Option<PathBuf>,

    /// Print the expected time, and stop
    #[arg(long, help_heading = "Work")]
    dry_run: bool,
    /// Write the report from what is finished, and run nothing
    #[arg(long, help_heading = "Work", conflicts_with_all = ["dry_run", "shard", "stage"])]
    report_only: bool,
    /// Do only the I-th of N parts, counted from 1. All shards take the same other flags [default: 1/1]
    #[arg(long, help_heading = "Work", value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Do only one stage, which splits more evenly: tuning, and once that is finished, training [default: both]
    #[arg(long, help_heading = "Work", value_parser = choice::<StudyStage>)]
    stage: Option<StudyStage>,
}

pub fn run(arguments: Arguments, changes: Changes) -> anyhow::Result<()> {
    let Arguments { paper, ref preset, ref config, dry_run, report_only, shard, stage, .. } = arguments;
    let (file, name) = match config {
        Some(path) => (StudyFile::read(paper, path)?, path.file_stem().unwrap_or_default().to_string_lossy()),
        None => (StudyFile::preset(paper, preset)?, preset.into()),
    };
    let out = arguments.out.clone().unwrap_or_else(|| Path::new("runs").join(format!("{}-{name}", paper.name())));
    let options = arguments.options(changes, &file)?;
    let grid = Grid::new(file, options, &out, &mut show_downloads()?)?;
    grid.notes().iter().for_each(|note| say(with_flags(note)));
    say(format!("Study folder: {}", out.display()));

    let (shard, shards) = shard.unwrap_or((1, 1));
    let machine = hostname::get().unwrap_or_default().to_string_lossy().into_owned();
    let share = Share { shard, shards, stage, machine };
    if !report_only {
        let Forecast { trainings, training_views, images, time } = grid.forecast(&share)?;
        let time = if time.as_secs() < 600 {
            format!("{} s", time.as_secs())
        } else {
            format!("{}:{:02} h", time.as_secs() / 3600, time.as_secs() / 60 % 60)
        };
        let forecast = format!(
            "Expected time: {time}, for {trainings} trainings ({training_views} views) and {images} images to score"
        );
        if dry_run {
            return put(forecast);
        }
        say(forecast);
        work(&grid, &share)?;
    }

    let (results, folder) = grid.report(&share)?;
    files::announce_report(folder.path());
    put(study_text(&results))
}

fn work(grid: &Grid, share: &Share) -> anyhow::Result<()> {
    let display = Display::new()?;
    let outcome = grid.run(share, &|stage, progress| {
        let name = match (stage, progress.stage) {
            (StudyStage::Tuning, Stage::Training) => "Tuning",
            (StudyStage::Tuning, Stage::Evaluation) => "Validating",
            (StudyStage::Training, Stage::Training) => "Training",
            (StudyStage::Training, Stage::Evaluation) => "Evaluating",
        };
        display.show_as(name, progress)
    });
    if let Err(Error::Stopped) = outcome {
        say("To continue, give the same command again.");
    }
    Ok(outcome?)
}

impl Arguments {
    /// A cluster's login node has no card, and neither a forecast nor a report needs one.
    fn executor(&self) -> anyhow::Result<Executor> {
        if self.report_only {
            return Ok(Executor::cpu());
        }
        match self.device.open() {
            Err(error) if self.dry_run => {
                say(format!("Note: the expected time is that of this machine's CPU ({error})"));
                Ok(Executor::cpu())
            }
            opened => opened,
        }
    }

    fn options(self, mut changes: Changes, file: &StudyFile) -> anyhow::Result<StudyOptions> {
        let (executor, seeds, tables) = (self.executor()?, self.seeds, self.tables);
        let mut options = StudyOptions { seeds, tables, executor, ..StudyOptions::default() };
        check_scene(self.paper, &changes)?;
        changes.extend(self.detector.map(|name| ("detector.name".into(), anchored(name).into())));
        options.change(flags::anchored(changes)?, file);
        for (name, folder) in self.input {
            options.inputs.insert(name, absolute(folder)?);
        }
        let found = self.weights.as_deref().map(detectors_in).transpose()?.unwrap_or_default();
        options.transfer = self.transfer.into_iter().chain(found).map(anchored).collect();
        Ok(options)
    }
}

/// A detector's name, or its absolute path if it is a file's.
fn anchored(name: String) -> String {
    absolute(&name).ok().filter(|path| path.exists()).map_or(name, |path| path.display().to_string())
}

fn input(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(name, folder)| (name.into(), folder.into())).ok_or("write it as NAME=DIR")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(shard, shards)| shard.parse().ok().zip(shards.parse().ok()));
    numbers.filter(|&(shard, shards)| (1..=shards).contains(&shard)).ok_or("write it as I/N, with I from 1 to N")
}
