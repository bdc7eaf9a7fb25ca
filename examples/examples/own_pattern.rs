//! A pattern of your own in the training loop: stripes, of which only the colours are trained.
//!
//! Run it with `cargo run --release --example own_pattern -- [DETECTOR]`. The default is a tiny model with random weights.

use std::ops::RangeInclusive;

use anyhow::ensure;
use camouflage_data::VehicleScene;
use camouflage_render::{Filter, Frame, Sampling, Size};
use camouflage_study::{Colouring, Config, Detectors, Pattern, Result, Variant, VehicleStudy};
use candle_core::{Device, Tensor, Var};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector/darknet.toml");
const STRIPES: usize = 32;

/// One colour for each row of the texture: (stripes, 1, 3).
struct Stripes(Var);

fn texture(colours: &Tensor) -> Result<Tensor> {
    Ok(colours.broadcast_as((STRIPES, STRIPES, 3))?.contiguous()?)
}

fn untrained() -> Result<Tensor> {
    let levels = (0..STRIPES * 3).map(|index| if index % 5 < 2 { 0.9f32 } else { 0.1 });
    Ok(Tensor::from_iter(levels, &Device::Cpu)?.reshape((STRIPES, 1, 3))?)
}

impl Pattern for Stripes {
    fn parameters(&self) -> &Var {
        &self.0
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        0.0..=1.0
    }

    // Candle differentiates these colours back to the parameters.
    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        let sampling = Sampling::new(frame.samples(), Size::square(STRIPES), Filter::Area)?;
        Ok(Colouring::new(sampling.sample(&texture(&self.0)?)?))
    }

    fn bake(&self) -> Result<Tensor> {
        texture(&self.0.detach())
    }

    fn control(&self) -> Result<Tensor> {
        texture(&untrained()?)
    }
}

fn main() -> anyhow::Result<()> {
    let mut config = Config::default();
    config.detector.name = std::env::args().nth(1).unwrap_or(TINY.into());
    (config.detector.size, config.detector.kin) = (160, vec![]);
    (config.training.views, config.training.min_iou) = (48, 0.0);
    let scene = VehicleScene::new(&config.scene, config.detector.size)?;
    let detectors = Detectors::load(&mut config.detector, &mut |_| ())?;

    let stripes = Variant::new("stripes").pattern(|_| Ok(Stripes(Var::from_tensor(&untrained()?)?)));
    let study = VehicleStudy::new(&config, &scene, detectors.first())?.with_variant(stripes)?;

    // `study.run` would also fill a run folder, and score the stripes beside their control.
    let mut trainer = study.trainer(study.recipe()?)?;
    while trainer.step()?.is_some() {}

    // A second training starts with the same views, so its first loss is that of the trained stripes on them.
    let recipe = study.recipe()?;
    recipe.pattern.parameters().set(trainer.pattern().parameters())?;
    let (before, after) = (trainer.losses()[0].loss, study.trainer(recipe)?.step()?.map_or(f32::NAN, |step| step.loss));
    println!("the loss of the first batch went from {before:.4} to {after:.4}");
    ensure!(after < before, "it did not fall");
    Ok(())
}
