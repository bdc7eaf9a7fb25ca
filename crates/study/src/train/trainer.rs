//! From one step of the pattern to the next.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use camouflage_data::Scene;
use camouflage_detect::Detector;
use camouflage_metrics::LossPoint;
use candle_core::{Device, Tensor};

use super::average::Average;
use super::batch::Batch;
use super::descent::Descent;
use super::history::History;
use super::opponents::Opponents;
use super::views::Views;
use crate::parts::{Pattern, Recipe};
use crate::train::{Schedule, finite};
use crate::{Error, Result};

/// A longer training is given up once so many views have brought no gradient.
const PATIENCE_VIEWS: usize = 256;

/// Optimises a pattern, one batch at a time. It touches no file, unless it is [saved](Self::save).
///
/// The result depends on the seed alone, whatever the number of threads.
pub struct Trainer<'a> {
    views: Views<'a>,
    opponents: Opponents<'a>,
    recipe: Recipe,
    schedule: Schedule,
    /// What a checkpoint must have been trained with.
    pub(crate) settings: BTreeMap<String, String>,
    descent: Descent,
    average: Average,
    /// The last step's parameters, once the pattern holds their average instead.
    last: Option<Tensor>,
    history: History,
}

impl<'a> Trainer<'a> {
    /// Starts from the pattern's present parameters.
    pub fn new(
        scene: impl Scene + 'a,
        detector: impl Detector + 'a,
        recipe: Recipe,
        schedule: Schedule,
    ) -> Result<Self> {
        if schedule.batch == 0 {
            return Err(Error::setting("batch", "1 or more", 0));
        }
        super::crop::check_zooms(schedule.zooms)?;
        let scene: Arc<dyn Scene + 'a> = Arc::new(scene);
        Ok(Self {
            views: Views::new(scene.clone(), schedule),
            opponents: Opponents::new(Arc::new(detector), scene, schedule.precision),
            descent: Descent::new(&*recipe.pattern, schedule.weight_decay)?,
            average: Average::default(),
            last: None,
            recipe,
            schedule,
            settings: schedule.settings(),
            history: History { losses: Vec::new(), gradient_views: vec![0] },
        })
    }

    /// Shows each view to these detectors too. The objective sees their classes under the first detector's
    /// numbers, matched by name.
    ///
    /// The combination then gets a gradient for each view and detector. Each has a length of 1, since the
    /// detectors' own differ by orders of magnitude and the longest would drown the rest.
    pub fn also_against(self, others: &[&'a dyn Detector]) -> Self {
        others.iter().fold(self, |trainer, &other| trainer.also(Arc::new(other)))
    }

    pub(crate) fn also(mut self, other: Arc<dyn Detector + 'a>) -> Self {
        self.opponents.add(other);
        self.history.gradient_views.push(0);
        self
    }

    /// Trains on the next batch, or returns `None` once the schedule's views are used up. The pattern then takes
    /// the [average](Schedule::average) of its late steps.
    /// After an error, the parameters are as they were before the call.
    ///
    /// # Errors
    /// [`Error::NoGradient`] in place of `None`, or after 256 views, if a detector has not given a gradient yet.
    pub fn step(&mut self) -> Result<Option<LossPoint>> {
        let first = self.views_done();
        let count = self.schedule.batch.min(self.schedule.views.saturating_sub(first));
        self.check_gradient()?;
        if count == 0 {
            if let (Some(mean), None) = (&self.average.mean, &self.last) {
                self.last = Some(self.pattern().parameters().detach().copy()?);
                self.pattern().parameters().set(mean)?;
            }
            return Ok(None);
        }
        let (turns, reads_predictions) = (first..first + count, self.recipe.objective.reads_predictions());
        let cropping = self.opponents.cropping().filter(|_| reads_predictions && !self.schedule.whole_frames);
        if reads_predictions && cropping.is_none() {
            self.opponents.prepare_reuse(turns.clone().map(|index| self.views.id(index)), &self.schedule)?;
        }
        let Self { views, opponents, recipe, .. } = &*self;
        let batch = Batch { views, opponents, recipe, cropping, turns: turns.clone() };
        let (mut gradient, mut seen) = batch.gradient(true)?;
        // Views that are won have a gradient too. Dropping it must not make a training look as if it had none.
        if self.gradient_views() == Some(0) && seen.iter().all(|it| !it.is_given) {
            (gradient, seen) = batch.gradient(false)?;
        }
        finite::check(&gradient, "the gradient", first)?;

        self.descent.step(&*self.recipe.pattern, gradient, self.schedule.learning_rate_at(first))?;
        if self.schedule.average > 0.0 {
            self.average.add(self.recipe.pattern.parameters(), self.losses().len() + 1, self.schedule.average)?;
        }
        for (index, own) in turns.zip(seen.chunks(self.opponents.count())) {
            self.views.weigh(index, own.iter().map(|it| it.weight as f32).fold(0.0, f32::max));
        }
        Ok(Some(self.history.add(&seen, self.opponents.count())))
    }

    /// Fails once a training without any gradient has ended, or is given up.
    pub(crate) fn check_gradient(&self) -> Result<()> {
        let views = self.views_done();
        let is_over = views > 0 && views >= self.schedule.views.min(PATIENCE_VIEWS);
        if is_over && self.gradient_views() == Some(0) { Err(Error::NoGradient { views }) } else { Ok(()) }
    }

    /// The number of views trained on so far.
    pub fn views_done(&self) -> usize {
        self.history.views_done()
    }

    /// How many of those gave the pattern a gradient through the detector, or through the one that gave fewest.
    /// `None` after a checkpoint of version 0.1.0, which did not count them.
    pub fn gradient_views(&self) -> Option<usize> {
        self.history.gradient_views.iter().copied().min()
    }

    /// The mean loss of each step so far.
    pub fn losses(&self) -> &[LossPoint] {
        &self.history.losses
    }

    /// The pattern in its present state.
    pub fn pattern(&self) -> &dyn Pattern {
        &*self.recipe.pattern
    }

    /// The schedule that it follows.
    pub fn schedule(&self) -> Schedule {
        self.schedule
    }

    /// All that later steps depend on. Views need no state: each follows from the seed and its index.
    pub(super) fn state(&self) -> candle_core::Result<HashMap<String, Tensor>> {
        let parameters = self.last.as_ref().unwrap_or(self.pattern().parameters());
        let mut state = self.descent.state(parameters)?;
        state.extend(self.average.mean.clone().map(|mean| ("average".into(), mean)));
        if self.schedule.revisit > 0.0 {
            state.insert("weights".into(), Tensor::new(&self.views.revisits.weights[..], &Device::Cpu)?);
        }
        self.history.save(&mut state).map(|()| state)
    }

    pub(super) fn restore(&mut self, state: &HashMap<String, Tensor>) -> candle_core::Result<()> {
        self.history = History::restored(state, self.opponents.count())?;
        self.views.revisits.weights = state.get("weights").map_or(Ok(Vec::new()), Tensor::to_vec1)?;
        (self.average.mean, self.last) = (state.get("average").cloned(), None);
        self.descent.restore(&*self.recipe.pattern, state)
    }
}
