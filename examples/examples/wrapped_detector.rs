//! A detector of your own in a study: a loaded one that is shown each image in grey.
//!
//! Run it with `cargo run --release --example wrapped_detector -- [DETECTOR]`. The default is a tiny model with random
//! weights.

use std::ops::ControlFlow;

use anyhow::ensure;
use camouflage_detect::{Detector, Options, Predictions, Region, Result, load};
use camouflage_study::{Grid, Kind, Parts, Share, StudyFile, StudyOptions};
use candle_core::Tensor;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");
/// The size of the views in the preset `smoke`.
const SIZE: usize = 64;

struct ColourBlind(Box<dyn Detector>);

impl Detector for ColourBlind {
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    // The predictions carry the inner detector's suppression with them, so nothing more is needed.
    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        let grey = image.mean_keepdim(2)?.broadcast_as(image.shape())?.contiguous()?;
        self.0.predict(&grey, painted)
    }
}

fn main() -> anyhow::Result<()> {
    let name = std::env::args().nth(1).unwrap_or(TINY.into());
    let inner = load(&name, &Options::with_size(SIZE), &mut |_| ())?.detector;

    // The textures are trained against the wrapped detector, and then also scored on the bare one.
    let mut options = StudyOptions {
        parts: Parts::default().detector("colour-blind", ColourBlind(inner)),
        transfer: vec![name],
        tables: Some(vec!["table-6".into()]),
        ..StudyOptions::default()
    };
    options.base.insert("detector.name".into(), "colour-blind".into());
    options.base.insert("detector.kin".into(), vec!["truck"].into());

    let study = StudyFile::preset(Kind::Vehicle, "smoke")?;
    let grid = Grid::new(study, options, "runs/wrapped-detector".as_ref(), &mut |_| ())?;
    grid.run(&Share::default(), &|_, _| ControlFlow::Continue(()))?;
    let (results, folder) = grid.report(&Share::default())?;
    println!("{}\nThe report is in {}", camouflage_report::study_text(&results), folder.path().display());

    let table = &results.tables[0];
    ensure!(table.columns[0] == "colour-blind (trained on)", "it was trained on another detector");
    ensure!(table.rows.iter().all(|row| row.cells[..2].iter().all(Option::is_some)), "the table is unfinished");
    Ok(())
}
