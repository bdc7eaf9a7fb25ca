//! The one training loop.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use camouflage_data::{Scene, Split, View, ViewId};
use camouflage_detect::{Detector, Predictions, Request};
use camouflage_metrics::LossPoint;

use candle_core::{Context, DType, Device, Tensor};
use rayon::prelude::*;

use crate::backprop::{differentiate, through_detector};
use crate::descent::Descent;
use crate::ensemble::Renumbered;
use crate::gradients::with_length;
use crate::parallel::{map_all, map_groups};
use crate::reuse::{Reuse, changing_region, painted_region};
use crate::{
    Calibration, Colouring, Combination, Error, Objective, Observation, Pattern, Result, ViewGradient, finite,
};

/// A method, as a choice of parts.
pub struct Recipe {
    /// What is optimised.
    pub pattern: Box<dyn Pattern>,
    /// The loss of a view.
    pub objective: Box<dyn Objective>,
    /// What is done to each view's gradient.
    pub calibration: Box<dyn Calibration>,
    /// How a batch's gradients become one.
    pub combination: Box<dyn Combination>,
}

/// Which views are trained on, and how fast.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Picks the views.
    pub seed: u64,
    /// Training views in all. The last batch may be short.
    pub views: usize,
    /// Views in a step: the paper's k.
    pub batch: usize,
    /// Adam's first step size.
    pub learning_rate: f64,
    /// The step size is a half after this many views, a third after twice as many, and so on. With 0
    /// it stays. It does not depend on `views`, so that a run can be extended.
    pub halving_views: usize,
    /// The step size is also divided by ten each time that this many views have passed. With 0 it is not.
    pub tenth_views: usize,
    /// AdamW's decay: each step takes this share of each parameter away, times the step size.
    pub weight_decay: f64,
    /// Samples along each side of a pixel. 1 is the paper's point sampling.
    pub samples_per_axis: usize,
    /// The memory in which the detectors keep what the paint does not reach in views that the scene
    /// [repeats](Scene::repeats). It changes the speed, and the result only by rounding.
    pub kept_bytes: usize,
}

impl Default for Schedule {
    /// No views, one at a time, with plain Adam at a constant rate of 0.1.
    fn default() -> Self {
        Self {
            seed: 0,
            views: 0,
            batch: 1,
            learning_rate: 0.1,
            halving_views: 0,
            tenth_views: 0,
            weight_decay: 0.0,
            samples_per_axis: 1,
            kept_bytes: 2 << 30,
        }
    }
}

impl Schedule {
    /// The step size after this many views.
    pub fn learning_rate_at(&self, views: usize) -> f64 {
        let halvings = if self.halving_views == 0 { 0.0 } else { views as f64 / self.halving_views as f64 };
        let tenths = views.checked_div(self.tenth_views).unwrap_or(0);
        self.learning_rate / (1.0 + halvings) / 10f64.powf(tenths as f64)
    }
}

/// Optimises a pattern, one batch at a time. It touches no file.
///
/// The result depends on the seed alone, whatever the number of threads.
pub struct Trainer<'a> {
    scene: &'a dyn Scene,
    /// Gives the views in place of `scene`.
    own_scene: Option<Box<dyn Scene>>,
    detector: &'a dyn Detector,
    others: Vec<Renumbered<'a>>,
    recipe: Recipe,
    schedule: Schedule,
    descent: Descent,
    losses: Vec<LossPoint>,
    /// Views of the next step, by their indices, which were rendered while a device was busy.
    ahead: Mutex<HashMap<usize, View>>,
    /// For each detector, once a view comes back.
    reuse: Vec<Reuse>,
}

/// A training view, in the pattern's present colours.
struct Painted {
    index: usize,
    view: View,
    colouring: Colouring,
    image: Tensor,
}

impl<'a> Trainer<'a> {
    /// Starts from the pattern's present parameters.
    pub fn new(scene: &'a dyn Scene, detector: &'a dyn Detector, recipe: Recipe, schedule: Schedule) -> Result<Self> {
        if schedule.batch == 0 {
            return Err(Error::setting("batch", "1 or more", 0));
        }
        let descent = Descent::new(&*recipe.pattern, schedule.weight_decay)?;
        let (own_scene, others, losses, ahead, reuse) = Default::default();
        Ok(Self { scene, own_scene, detector, others, recipe, schedule, descent, losses, ahead, reuse })
    }

    /// Shows each view to these detectors too. The objective sees their classes under the first detector's
    /// numbers, matched by name.
    ///
    /// The combination then gets a gradient for each view and detector. Each has a length of 1, since the
    /// detectors' own differ by orders of magnitude and the longest would drown the rest.
    pub fn also_against(mut self, others: &[&'a dyn Detector]) -> Self {
        self.others.extend(others.iter().map(|&other| Renumbered::new(other, self.detector.classes())));
        self
    }

    /// Trains in a scene that was made for this trainer alone.
    pub(crate) fn in_scene(self, scene: Box<dyn Scene>) -> Self {
        Self { own_scene: Some(scene), ..self }
    }

    /// Trains on the next batch, or returns `None` once the schedule's views are used up.
    /// After an error, the parameters are as they were before the call.
    pub fn step(&mut self) -> Result<Option<LossPoint>> {
        let first = self.views_done();
        let count = self.schedule.batch.min(self.schedule.views.saturating_sub(first));
        if count == 0 {
            return Ok(None);
        }
        self.prepare_reuse(first..first + count)?;
        let batch_size = self.batch_size();
        let batch = map_groups(count, batch_size, |group| {
            let views = map_all(group.clone(), |offset| self.paint(first + offset))?;
            let next = first + count + group.start..first + count + group.end;
            match batch_size {
                Some(_) => rayon::join(|| self.gradients(&views), || self.render_ahead(next)).0,
                None => self.gradients(&views),
            }
        })?;
        let gradient = self.recipe.combination.combine(&batch)?;
        finite::check(&gradient, "the gradient", first)?;

        self.descent.step(&*self.recipe.pattern, gradient, self.schedule.learning_rate_at(first))?;

        let loss = batch.iter().map(|view| view.loss).sum::<f32>() / batch.len() as f32;
        self.losses.push(LossPoint { views: first + count, loss });
        Ok(self.losses.last().copied())
    }

    /// The number of views trained on so far.
    pub fn views_done(&self) -> usize {
        self.losses.last().map_or(0, |point| point.views)
    }

    /// The mean loss of each step so far.
    pub fn losses(&self) -> &[LossPoint] {
        &self.losses
    }

    /// The pattern in its present state.
    pub fn pattern(&self) -> &dyn Pattern {
        &*self.recipe.pattern
    }

    /// The schedule that it follows.
    pub fn schedule(&self) -> Schedule {
        self.schedule
    }

    fn detectors(&self) -> impl Iterator<Item = &dyn Detector> {
        std::iter::once(self.detector).chain(self.others.iter().map(|other| other as &dyn Detector))
    }

    /// The views that share a pass, if any detector runs on a device.
    fn batch_size(&self) -> Option<usize> {
        self.detectors().filter_map(Detector::batch_size).min().filter(|_| self.recipe.objective.reads_predictions())
    }

    fn prepare_reuse(&mut self, mut indices: Range<usize>) -> Result<()> {
        let is_wanted = self.reuse.is_empty() && self.recipe.objective.reads_predictions();
        if is_wanted && indices.any(|index| self.scene().repeats(self.id(index)).is_some()) {
            let bytes = self.schedule.kept_bytes / (1 + self.others.len());
            let reuse = self.detectors().map(|detector| Reuse::new(detector, self.scene(), self.schedule.seed, bytes));
            self.reuse = reuse.collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn id(&self, index: usize) -> ViewId {
        ViewId { seed: self.schedule.seed, split: Split::Train, index }
    }

    fn scene(&self) -> &dyn Scene {
        self.own_scene.as_deref().unwrap_or(self.scene)
    }

    fn render(&self, index: usize) -> Result<View> {
        Ok(self.scene().view(self.id(index), self.schedule.samples_per_axis)?)
    }

    /// A view that fails is left to its own step, which reports the error.
    fn render_ahead(&self, indices: Range<usize>) {
        let indices = (indices.start..indices.end.min(self.schedule.views)).into_par_iter();
        let views: Vec<_> = indices.filter_map(|index| Some((index, self.render(index).ok()?))).collect();
        self.ahead.lock().unwrap_or_else(PoisonError::into_inner).extend(views);
    }

    fn paint(&self, index: usize) -> Result<Painted> {
        let ready = self.ahead.lock().unwrap_or_else(PoisonError::into_inner).remove(&index);
        let view = ready.map_or_else(|| self.render(index), Ok)?;
        let colouring = self.recipe.pattern.colour_view(&view, self.id(index))?;
        let image = view.frame.composite(colouring.colours())?;
        Ok(Painted { index, view, colouring, image })
    }

    /// One for each view and detector, view by view.
    fn gradients(&self, views: &[Painted]) -> Result<Vec<ViewGradient>> {
        let by_detector = self.detectors().enumerate().map(|(place, detector)| self.against(place, detector, views));
        let by_detector = by_detector.collect::<Result<Vec<_>>>()?;
        Ok((0..views.len()).flat_map(|view| by_detector.iter().map(move |own| own[view].clone())).collect())
    }

    /// One for each view, from the detector with this number.
    fn against(&self, number: usize, detector: &dyn Detector, views: &[Painted]) -> Result<Vec<ViewGradient>> {
        let Recipe { pattern, objective, calibration, .. } = &self.recipe;
        let parameters = pattern.parameters();
        let loss = |place: usize, predictions: &Predictions| {
            let Painted { index, ref view, ref image, .. } = views[place];
            finite::check_predictions(predictions, index)?;
            let (targets, frame) = (&view.targets, Some(&view.frame));
            let loss = objective.loss(&Observation { predictions, targets, image, parameters, frame, index })?;
            finite::check(&loss, "the loss", index).map(|()| loss)
        };
        let differentiated = if objective.reads_predictions() {
            let requests = views.iter().map(|Painted { index, view, image, .. }| {
                let kept = self.reuse.get(number).and_then(|reuse| reuse.surroundings(self.scene(), self.id(*index)));
                let painted = if kept.is_some() { changing_region(view) } else { painted_region(&view.frame) };
                let mut request = Request::new(image.clone(), Some(painted));
                (request.classes, request.surroundings) = (objective.classes(), kept);
                request
            });
            through_detector(detector, &Vec::from_iter(requests), loss)?
        } else {
            map_all(0..views.len(), |place| differentiate(&loss(place, &no_predictions(detector)?)?))?
        };
        map_all((views, differentiated), |(Painted { view, colouring, .. }, (loss, gradients))| {
            let raw = ViewGradient { gradient: colouring.gradient(parameters, gradients)?, loss, pose: view.pose };
            let gradient = calibration.calibrate(&raw, view, colouring)?;
            let gradient = if self.others.is_empty() { gradient } else { with_length(&gradient, 1.0)? };
            Ok(ViewGradient { gradient, ..raw })
        })
    }

    /// All that later steps depend on. Views need no state: each follows from the seed and its index.
    pub(crate) fn state(&self) -> candle_core::Result<HashMap<String, Tensor>> {
        let mut state = self.descent.state(self.pattern())?;
        let views = self.losses.iter().map(|point| point.views as i64);
        let losses = self.losses.iter().map(|point| point.loss);
        state.insert("views".into(), Tensor::from_iter(views, &Device::Cpu)?);
        state.insert("losses".into(), Tensor::from_iter(losses, &Device::Cpu)?);
        Ok(state)
    }

    pub(crate) fn restore(&mut self, state: &HashMap<String, Tensor>) -> candle_core::Result<()> {
        let views = state.get("views").context("it has no `views`")?.to_vec1::<i64>()?;
        let losses = state.get("losses").context("it has no `losses`")?.to_vec1()?;
        let point = |(views, loss)| LossPoint { views: views as usize, loss };
        self.losses = views.into_iter().zip(losses).map(point).collect();
        self.descent.restore(&*self.recipe.pattern, state)
    }
}

fn no_predictions(detector: &dyn Detector) -> Result<Predictions> {
    let none = |columns| Tensor::zeros((0, columns), DType::F32, &Device::Cpu);
    Ok(Predictions::new(none(detector.classes().len())?, none(4)?))
}
