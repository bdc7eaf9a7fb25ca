//! A defence of your own in a study, beside a built-in one. Each is also attacked by a texture that knows of it.
//!
//! Run it with `cargo run --release --example own_defense -- [DETECTOR]`. The default is a tiny model with random
//! weights.

use std::ops::ControlFlow;

use anyhow::ensure;
use camouflage_study::{Defense, Grid, Kind, Parts, Result, Share, StudyFile, StudyOptions};
use candle_core::Tensor;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");
const STUDY: &str = r#"
format_version = 1
extends = "smoke"
title = "Muted colours as a defence"

[tables.defences]
rows = ["layered"]
across = "detector.defense"
values = ["muted", "jpeg:50"]
"#;

/// Pulls each pixel halfway to its grey.
struct Muted;

impl Defense for Muted {
    // Candle differentiates this, so the aware texture is trained through it.
    fn apply(&self, image: &Tensor) -> Result<Tensor> {
        Ok((image.broadcast_add(&image.mean_keepdim(2)?)? / 2.0)?)
    }

    // This is optional, and lets the detector skip the gradient of unpainted pixels.
    fn gradient_reach_px(&self) -> Option<usize> {
        Some(0)
    }
}

fn main() -> anyhow::Result<()> {
    let parts = Parts::default().defense("muted", Muted);
    let mut options = StudyOptions { parts, tables: Some(vec!["defences".into()]), ..StudyOptions::default() };
    options.base.insert("detector.name".into(), std::env::args().nth(1).unwrap_or(TINY.into()).into());
    options.base.insert("detector.kin".into(), vec!["truck"].into());

    let study = StudyFile::from_text(Kind::Vehicle, STUDY)?;
    let grid = Grid::new(study, options, "runs/own-defense".as_ref(), &mut |_| ())?;
    grid.run(&Share::default(), &|_, _| ControlFlow::Continue(()))?;
    let (results, folder) = grid.report(&Share::default())?;
    println!("{}\nThe report is in {}", camouflage_report::study_text(&results), folder.path().display());

    let aware = results.tables[0].rows.iter().find(|row| row.label == "Layered, aware");
    ensure!(aware.is_some_and(|row| row.cells.iter().all(Option::is_some)), "no texture was trained against it");
    Ok(())
}
