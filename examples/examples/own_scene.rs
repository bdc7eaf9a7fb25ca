//! A scene of your own in a study: a poster on a wall, at any place and size.
//!
//! Run it with `cargo run --release --example own_scene -- [DETECTOR]`. The default is a tiny model with random weights.

use std::ops::ControlFlow;

use anyhow::ensure;
use camouflage_data::rand::Rng;
use camouflage_data::{Result, Scene, View, ViewId};
use camouflage_metrics::PixelBox;
use camouflage_render::{Frame, Mask, Patch, Picture, Rgb, Size};
use camouflage_study::{Grid, Kind, Parts, Share, StudyFile, StudyOptions};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");
const SIDE: f32 = 64.0;

struct Poster;

impl Scene for Poster {
    // A view follows from its id alone, so the splits share none and any thread can make it.
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
        let mut rng = id.rng();
        let wall = Picture::filled(Size::square(SIDE as usize), rng.random());
        let side = rng.random_range(0.4..0.8) * SIDE;
        let [left, top] = [(); 2].map(|()| rng.random_range(0.0..SIDE - side));
        let (right, bottom) = (left + side, top + side);
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]].map(Into::into);
        let poster = Patch { corners, gain: Rgb::repeat(rng.random_range(0.7..1.0)), lift: Rgb::zeros() };
        let frame = Frame::with_patches(&wall, &[poster], samples_per_axis)?;
        Ok(View { frame, targets: vec![PixelBox { left, top, right, bottom }], crowds: vec![], pose: None })
    }

    fn paint_mask(&self, texture: Size) -> Result<Mask> {
        Ok(Mask::filled(texture, true))
    }

    // The poster is a metre wide.
    fn texels_per_metre(&self, texture: Size) -> f32 {
        texture.width as f32
    }
}

fn main() -> anyhow::Result<()> {
    // Settings call the scene by the name that it is given here.
    let parts = Parts::default().scene("poster", Poster);
    let mut options = StudyOptions { parts, tables: Some(vec!["experiment-2".into()]), ..StudyOptions::default() };
    options.base.insert("scene.name".into(), "poster".into());
    options.base.insert("detector.name".into(), std::env::args().nth(1).unwrap_or(TINY.into()).into());

    let study = StudyFile::preset(Kind::Voronoi, "smoke")?;
    let grid = Grid::new(study, options, "runs/own-scene".as_ref(), &mut |_| ())?;
    grid.run(&Share::default(), &|_, _| ControlFlow::Continue(()))?;
    let (results, folder) = grid.report(&Share::default())?;
    println!("{}\nThe report is in {}", camouflage_report::study_text(&results), folder.path().display());
    ensure!(results.not_run.is_empty() && results.settings.contains_key("custom.poster"), "the poster was not scored");
    Ok(())
}
