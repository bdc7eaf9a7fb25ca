//! How long the work that is left will take on this machine.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow::Continue;
use std::time::{Duration, Instant};

use super::identity::Setup;
use super::work::TEXTURES_AT_ONCE;
use super::{Grid, Share};
use crate::Result;

/// The work that is left of a [`Share`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// Unfinished trainings, those for tuning included.
    pub trainings: usize,
    /// The views that they lack.
    pub training_views: usize,
    /// The images that detectors have yet to score.
    pub images: usize,
    /// The time that both are expected to take.
    pub time: Duration,
}

impl Grid {
    /// Times one step of each method and a few images on each detector that has work left. It writes nothing.
    pub fn forecast(&self, share: &Share) -> Result<Forecast> {
        let needs = self.plan.needs_of(share)?;
        let backlog = self.backlog(needs.iter())?;
        let mut seconds = 0.0;

        // Scoring comes first, since a detector's first call also prepares it.
        let mut speeds = HashMap::new();
        for (test, paints) in &backlog.scorings {
            let (a_view, an_image) = match speeds.entry(format!("{:?}", test.config.detector)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => *place.insert(scoring_seconds(test)?),
            };
            for paints in paints.chunks(TEXTURES_AT_ONCE) {
                let lacking = paints.iter().map(|(_, views)| views.len());
                seconds +=
                    a_view * lacking.clone().max().unwrap_or(0) as f64 + an_image * lacking.sum::<usize>() as f64;
            }
        }
        let mut speeds = HashMap::new();
        for (training, views) in &backlog.trainings {
            let config = &training.setup.config;
            let kind = (training.setup.method(), config.training.texture_size, format!("{:?}", config.detector));
            let (a_run, a_view) = match speeds.entry(kind) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(_) if *views == 0 => continue,
                Entry::Vacant(place) => *place.insert(training_seconds(&training.setup)?),
            };
            seconds += a_run + a_view * *views as f64;
        }
        let (trainings, time) =
            (backlog.trainings.len(), Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        Ok(Forecast { trainings, training_views: backlog.training_views(), images: backlog.images(), time })
    }
}

/// The seconds to render a view, and to paint and score an image of it, with all threads at work.
fn scoring_seconds(test: &Setup) -> Result<(f64, f64)> {
    let threads = rayon::current_num_threads();
    let texture = test.pattern()?.control()?;
    let seconds = |images: usize| -> Result<f64> {
        let start = Instant::now();
        test.evaluation().score(0..threads, |_| vec![Some(&texture); images], &|_| Continue(()), |_| Ok(()))?;
        Ok(start.elapsed().as_secs_f64() / threads as f64)
    };
    let (_warm_up, a_view, with_two) = (seconds(1)?, seconds(0)?, seconds(2)?);
    Ok((a_view, (with_two - a_view).max(0.0) / 2.0))
}

/// The seconds to set a training up, and for each of its views.
fn training_seconds(setup: &Setup) -> Result<(f64, f64)> {
    let batch = setup.config.training.batch.min(2 * rayon::current_num_threads());
    let setup = setup.with(|config| (config.training.batch, config.training.views) = (batch, 2 * batch));
    let start = Instant::now();
    let mut trainer = setup.trainer(setup.recipe()?)?;
    let a_run = start.elapsed().as_secs_f64();
    let mut step = || -> Result<f64> {
        let start = Instant::now();
        trainer.step()?;
        Ok(start.elapsed().as_secs_f64() / batch as f64)
    };
    // The very first step also prepares the detector's backward pass.
    Ok((a_run, step()?.min(step()?)))
}
