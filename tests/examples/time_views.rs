//! Prints, as a JSON list of one, the mean seconds of a whole training view with the paper's method:
//! rendering, the detector's forward and backward pass, NGC, LPGD and Adam.
//!
//! Usage: `time_views DETECTOR SIZE VIEWS`.

use std::time::Instant;

use anyhow::bail;
use camouflage_data::VehicleScene;
use camouflage_detect::{Options, load};
use camouflage_study::{Config, VehicleStudy};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [detector, size, views] = &arguments[..] else {
        bail!("usage: time_views DETECTOR SIZE VIEWS");
    };
    let (mut config, views) = (Config::default(), views.parse::<usize>()?);
    config.detector.size = size.parse()?;
    config.training.method = camouflage_study::Method::Paper;
    config.training.views = config.training.batch + views;
    let scene = VehicleScene::new(&config.scene, config.detector.size)?;
    let detector = load(detector, &Options::with_size(config.detector.size), &mut |_| ())?.detector;
    let study = VehicleStudy::new(&config, &scene, &*detector)?;
    let mut trainer = study.trainer(study.recipe()?)?;

    // The first step packs the weights.
    trainer.step()?;
    let start = Instant::now();
    while trainer.step()?.is_some() {}
    println!("[{}]", start.elapsed().as_secs_f64() / views as f64);
    Ok(())
}
