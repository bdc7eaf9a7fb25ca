//! A way of your own to combine gradients, as a row beside the baselines of a study.
//!
//! Run it with `cargo run --release --example own_combination -- [DETECTOR [PRESET]]`. The defaults, a tiny model with
//! random weights and `smoke`, only show that it runs. Ctrl-C stops it, and the same command continues.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::ensure;
use camouflage_report::{study_files, study_text};
use camouflage_study::{Combination, Grid, Kind, Result, Share, StudyFile, StudyOptions, Variant, ViewGradient};
use candle_core::Tensor;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");

/// Each view has one vote on each value's direction.
struct Vote;

impl Combination for Vote {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        let gradients: Vec<_> = batch.iter().map(|view| &view.gradient).collect();
        Ok(Tensor::stack(&gradients, 0)?.sign()?.mean(0)?)
    }
}

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (detector, preset) = (arguments.next().unwrap_or(TINY.into()), arguments.next().unwrap_or("smoke".into()));

    // The row `vote` is the paper's method with `Vote` in place of LPGD. It gets the same tuning, seeds and views.
    let mut study = StudyFile::preset(Kind::Vehicle, &preset)?;
    study.add_variant(Variant::new("vote").combination(|_| Ok(Vote)), "paper")?;
    let mut options = StudyOptions { tables: Some(vec!["table-6".into()]), ..StudyOptions::default() };
    options.base.insert("detector.name".into(), detector.into());
    options.base.insert("detector.kin".into(), vec!["truck"].into());
    let grid = Grid::new(study, options, Path::new("runs/own-combination"), &mut |_| ())?;

    let (share, stop) = (Share::default(), Arc::new(AtomicBool::new(false)));
    signal_hook::flag::register(signal_hook::consts::SIGINT, stop.clone())?;
    grid.run(&share, &|stage, progress| {
        eprint!("\r{:60}", format!("{stage:?}, {:?}: {} of {}", progress.stage, progress.done, progress.total));
        if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;

    let (results, folder) = (grid.results()?, grid.report_folder(&share)?);
    study_files(&results)?.iter().try_for_each(|(name, contents)| folder.write(name, contents))?;
    println!("\n{}\nThe report is in {}", study_text(&results), folder.path().display());
    // The first column is the detector that was trained against. The others need weights of their own.
    let own = results.tables[0].rows.iter().find(|row| row.label == "vote");
    ensure!(own.is_some_and(|row| row.cells[0].is_some()), "the row is unfinished");
    Ok(())
}
