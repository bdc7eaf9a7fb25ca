//! A training loop of your own: any loss in candle's tensors, `loss.backward()`, and any optimiser.
//!
//! Run it with `cargo run --release --example own_loss -- [DETECTOR]`. The default is a tiny model with random weights.

use anyhow::ensure;
use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, ViewId};
use camouflage_detect::{Options, load};
use camouflage_render::{Filter, Sampling, Size};
use candle_core::{DType, Device, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW, ops::sigmoid};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");
const SIDE: usize = 160;

fn main() -> anyhow::Result<()> {
    let name = std::env::args().nth(1).unwrap_or(TINY.into());
    let detector = load(&name, &Options::with_size(SIDE), &mut |_| ())?.detector;
    let car = detector.class_index("car")?;
    let scene = VehicleScene::new(&VehicleOptions::default(), SIDE)?;
    let parameters = Var::zeros((64, 64, 3), DType::F32, &Device::Cpu)?;

    // The detector's soft maximum for a car, and a price for leaving grey.
    let loss_of = |split, index| {
        let frame = scene.view(ViewId { seed: 0, split, index }, 1)?.frame;
        let texture = sigmoid(&parameters)?;
        let colours = Sampling::new(frame.samples(), Size::of(&texture)?, Filter::Area)?.sample(&texture)?;
        let log_odds = detector.predict(&frame.composite(&colours)?, None)?.log_odds;
        let seen = log_odds.narrow(1, car, 1)?.flatten_all()?.log_sum_exp(0)?;
        anyhow::Ok((seen + (texture - 0.5)?.sqr()?.mean_all()? * 0.01)?)
    };
    let unseen = || -> anyhow::Result<f32> {
        (0..8).map(|index| Ok(loss_of(Split::Validation, index)?.to_scalar::<f32>()? / 8.0)).sum()
    };

    let before = unseen()?;
    let mut adam = AdamW::new(vec![parameters.clone()], ParamsAdamW { lr: 0.2, ..ParamsAdamW::default() })?;
    for index in 0..40 {
        adam.step(&loss_of(Split::Train, index)?.backward()?)?;
    }
    let after = unseen()?;
    println!("the loss on unseen views went from {before:.4} to {after:.4}");
    ensure!(after < before, "it did not fall");
    Ok(())
}
