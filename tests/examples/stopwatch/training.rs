//! Whole training views: rendering, the detector's two passes, calibration, combination and Adam.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use camouflage_data::View;
use camouflage_study::{Calibration, Colouring, Config, Method, Recipe, TrainingConfig, VehicleStudy, ViewGradient};
use candle_core::Tensor;
use serde::Deserialize;

use crate::objective::{NeverWon, check_nonzero};
use crate::stand_in::StandIn;
use crate::stopwatch::Stopwatch;
use crate::views::{street, view_from};

/// What is left out takes the default of `camouflage vehicle`.
#[derive(Deserialize)]
pub struct Train {
    detector: String,
    size: usize,
    /// Views in a lap: a whole number of batches.
    views: usize,
    method: Option<Method>,
    texture_size: Option<usize>,
    /// Whether a lap is an epoch from the third on. If not, no view is seen twice.
    #[serde(default)]
    repeated: bool,
    /// Whether a [`StandIn`] takes the detector's place.
    #[serde(default)]
    stand_in: bool,
}

impl Train {
    pub fn run(self, watch: &Stopwatch) -> Result<()> {
        let mut config = Config::default();
        config.detector.size = self.size;
        config.training = TrainingConfig::on_car(self.method.unwrap_or(config.training.method));
        // The peer sees whole frames, so crops would flatter us.
        (config.training.whole_frames, config.training.revisit) = (true, 0.0);
        config.training.views = u32::MAX as usize;
        config.training.texture_size = self.texture_size.unwrap_or(config.training.texture_size);
        config.training.epoch_views = NonZeroUsize::new(self.views).filter(|_| self.repeated);
        ensure!(self.views.is_multiple_of(config.training.batch), "a lap must be a whole number of batches");

        let scene = street(self.size)?;
        let mut detector = watch.detector(&self.detector, self.size)?;
        if self.stand_in {
            detector = Box::new(StandIn::record(&*detector, &view_from(&scene, 10.0)?.frame.clean_image()?)?);
        }
        let study = VehicleStudy::new(&config, &scene, &*detector)?;
        let recipe = study.recipe()?;
        let objective = Box::new(NeverWon::new(&*detector)?);
        let calibration = Box::new(Checked(recipe.calibration));
        let mut trainer = study.trainer(Recipe { objective, calibration, ..recipe })?;

        let mut train = |views| {
            (0..views / config.training.batch).try_for_each(|_| trainer.step()?.map(drop).context("the views ran out"))
        };
        // The first step packs the weights, and the second epoch stores the activations.
        train(if self.repeated { 2 * self.views } else { config.training.batch })?;
        watch.serve(self.views, || train(self.views))
    }
}

/// Sees each view's gradient, and fails if one is zero.
struct Checked(Box<dyn Calibration>);

impl Calibration for Checked {
    fn calibrate(&self, raw: &ViewGradient, view: &View, colouring: &Colouring) -> camouflage_study::Result<Tensor> {
        check_nonzero(&raw.gradient).map_err(candle_core::Error::msg)?;
        self.0.calibrate(raw, view, colouring)
    }
}
