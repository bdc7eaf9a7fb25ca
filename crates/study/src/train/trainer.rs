//! From a batch of views to a step of the pattern.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use camouflage_data::{Scene, Split, View, ViewId};
use camouflage_detect::{Detector, Predictions, Request, Resizing};
use camouflage_metrics::LossPoint;
use candle_core::{Context, DType, Device, Tensor};
use rayon::prelude::*;

use super::average::Average;
use super::backprop::{Probe, differentiate, through_detector};
use super::crop::{Crop, takes_crops};
use super::descent::Descent;
use super::renumbered::Renumbered;
use super::reuse::{Reuse, changing_region, painted_region};
use super::revisit::Revisits;
use crate::parallel::{map_all, map_groups};
use crate::parts::{Colouring, Observation, Pattern, Recipe, ViewGradient, is_nonzero, with_length};
use crate::train::{Precision, Schedule, finite};
use crate::{Error, Result};

/// A longer training is given up once so many views have brought no gradient.
const PATIENCE_VIEWS: usize = 256;

/// Optimises a pattern, one batch at a time. It touches no file, unless it is [saved](Self::save).
///
/// The result depends on the seed alone, whatever the number of threads.
pub struct Trainer<'a> {
    scene: Arc<dyn Scene + 'a>,
    /// All have the first one's classes.
    detectors: Vec<Arc<dyn Detector + 'a>>,
    recipe: Recipe,
    schedule: Schedule,
    /// What a checkpoint must have been trained with.
    pub(crate) settings: BTreeMap<String, String>,
    descent: Descent,
    revisits: Revisits,
    average: Average,
    /// The last step's parameters, once the pattern holds their average instead.
    last: Option<Tensor>,
    losses: Vec<LossPoint>,
    /// For each detector, the views in which it gave a gradient. Empty after a checkpoint that did not count them.
    gradient_views: Vec<usize>,
    /// Views of the next step, by their indices, which were rendered while a device was busy.
    ahead: Mutex<HashMap<usize, View>>,
    /// For each detector, once a view comes back.
    reuse: Vec<Reuse>,
}

/// A training view, in the pattern's present colours.
struct Painted {
    /// Its turn.
    index: usize,
    /// Its name in the scene, which is an earlier turn's if it comes back.
    id: ViewId,
    view: View,
    crop: Option<Crop>,
    /// What the detectors see of the view.
    shown: View,
    colouring: Colouring,
    image: Tensor,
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
        Ok(Self {
            scene: Arc::new(scene),
            detectors: vec![Arc::new(detector)],
            descent: Descent::new(&*recipe.pattern, schedule.weight_decay)?,
            average: Average::default(),
            last: None,
            revisits: Revisits::default(),
            recipe,
            schedule,
            settings: schedule.settings(),
            losses: Vec::new(),
            gradient_views: vec![0],
            ahead: Mutex::default(),
            reuse: Vec::new(),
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
        self.detectors.push(Arc::new(Renumbered::new(other, self.detectors[0].classes())));
        self.gradient_views.push(0);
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
        self.prepare_reuse(first..first + count)?;
        let mut batch = self.batch(first, count, true)?;
        // Views that are won have a gradient too. Dropping it must not make a training look as if it had none.
        if self.gradient_views() == Some(0) && batch.iter().all(|(_, is_given)| !is_given) {
            batch = self.batch(first, count, false)?;
        }
        let (batch, given): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let gradient = self.recipe.combination.combine(&batch)?;
        finite::check(&gradient, "the gradient", first)?;

        self.descent.step(&*self.recipe.pattern, gradient, self.schedule.learning_rate_at(first))?;
        if self.schedule.average > 0.0 {
            self.average.add(self.recipe.pattern.parameters(), self.losses.len() + 1, self.schedule.average)?;
        }

        for (number, views) in self.gradient_views.iter_mut().enumerate() {
            *views += given.iter().skip(number).step_by(self.detectors.len()).filter(|&&is_given| is_given).count();
        }
        if self.schedule.revisit > 0.0 {
            let is_new = |index| !Revisits::goes_back(self.id(index), self.schedule.revisit);
            let weight = |(index, own): (usize, &[ViewGradient])| {
                own.iter().filter(|_| is_new(index)).map(|view| view.weight as f32).fold(0.0, f32::max)
            };
            let weights = Vec::from_iter((first..).zip(batch.chunks(self.detectors.len())).map(weight));
            self.revisits.weights.extend(weights);
        }
        let loss = batch.iter().map(|view| view.loss).sum::<f32>() / batch.len() as f32;
        self.losses.push(LossPoint { views: first + count, loss });
        Ok(self.losses.last().copied())
    }

    /// Fails once a training without any gradient has ended, or is given up.
    pub(crate) fn check_gradient(&self) -> Result<()> {
        let views = self.views_done();
        let is_over = views > 0 && views >= self.schedule.views.min(PATIENCE_VIEWS);
        if is_over && self.gradient_views() == Some(0) { Err(Error::NoGradient { views }) } else { Ok(()) }
    }

    /// The number of views trained on so far.
    pub fn views_done(&self) -> usize {
        self.losses.last().map_or(0, |point| point.views)
    }

    /// How many of those gave the pattern a gradient through the detector, or through the one that gave fewest.
    /// `None` after a checkpoint of version 0.1.0, which did not count them.
    pub fn gradient_views(&self) -> Option<usize> {
        self.gradient_views.iter().copied().min()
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
        self.detectors.iter().map(|detector| &**detector as &dyn Detector)
    }

    /// The views that share a pass, if any detector runs on a device.
    fn batch_size(&self) -> Option<usize> {
        self.detectors().filter_map(Detector::batch_size).min().filter(|_| self.recipe.objective.reads_predictions())
    }

    /// The first detector's rule, if views are cropped. That takes detectors which all follow a crop's scale.
    fn cropping(&self) -> Option<Resizing> {
        let are_flexible = self.detectors().all(takes_crops);
        let crops = !self.schedule.whole_frames && self.recipe.objective.reads_predictions() && are_flexible;
        self.detectors[0].resizing().filter(|_| crops)
    }

    fn prepare_reuse(&mut self, mut indices: Range<usize>) -> Result<()> {
        let is_wanted = self.reuse.is_empty() && self.recipe.objective.reads_predictions() && self.cropping().is_none();
        if is_wanted && indices.any(|index| self.scene.repeats(self.id(index)).is_some()) {
            let bytes = self.schedule.kept_bytes / self.detectors.len();
            let reuse = self.detectors().map(|detector| Reuse::new(detector, &self.scene, self.schedule.seed, bytes));
            self.reuse = reuse.collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn id(&self, index: usize) -> ViewId {
        ViewId { seed: self.schedule.seed, split: Split::Train, index }
    }

    fn render(&self, id: ViewId) -> Result<View> {
        Ok(self.scene.view(id, self.schedule.samples_per_axis)?)
    }

    /// A view that fails is left to its own step, which reports the error.
    fn render_ahead(&self, indices: Range<usize>) {
        let indices = (indices.start..indices.end.min(self.schedule.views)).into_par_iter();
        let new = indices.filter(|&index| !Revisits::goes_back(self.id(index), self.schedule.revisit));
        let views: Vec<_> = new.filter_map(|index| Some((index, self.render(self.id(index)).ok()?))).collect();
        self.ahead.lock().unwrap_or_else(PoisonError::into_inner).extend(views);
    }

    fn paint(&self, index: usize) -> Result<Painted> {
        let ready = self.ahead.lock().unwrap_or_else(PoisonError::into_inner).remove(&index);
        let id = self.revisits.view(self.id(index), self.schedule.revisit);
        let view = ready.map_or_else(|| self.render(id), Ok)?;
        let colouring = self.recipe.pattern.colour_view(&view, self.id(index))?;
        let crop = self.cropping().map(|resizing| Crop::draw(&view, self.id(index), &resizing, self.schedule.zooms));
        let shown = crop.map_or_else(|| Ok(view.clone()), |crop| crop.of(&view))?;
        let image = shown.frame.composite(colouring.colours())?;
        Ok(Painted { index, id, view, crop, shown, colouring, image })
    }

    /// The [gradients](Self::gradients) of `count` views from the `first`.
    fn batch(&self, first: usize, count: usize, skips_won: bool) -> Result<Vec<(ViewGradient, bool)>> {
        let batch_size = self.batch_size();
        map_groups(count, batch_size, |group| {
            let views = map_all(group.clone(), |offset| self.paint(first + offset))?;
            let next = first + count + group.start..first + count + group.end;
            match batch_size {
                Some(_) => rayon::join(|| self.gradients(&views, skips_won), || self.render_ahead(next)).0,
                None => self.gradients(&views, skips_won),
            }
        })
    }

    /// One for each view and detector, view by view, and whether the detector has a share in it.
    fn gradients(&self, views: &[Painted], skips_won: bool) -> Result<Vec<(ViewGradient, bool)>> {
        let by_detector =
            self.detectors().enumerate().map(|(place, detector)| self.against(place, detector, views, skips_won));
        let by_detector = by_detector.collect::<Result<Vec<_>>>()?;
        Ok((0..views.len()).flat_map(|view| by_detector.iter().map(move |own| own[view].clone())).collect())
    }

    /// One for each view, from the detector with this number.
    fn against(
        &self,
        number: usize,
        detector: &dyn Detector,
        views: &[Painted],
        skips_won: bool,
    ) -> Result<Vec<(ViewGradient, bool)>> {
        let Recipe { pattern, objective, calibration, .. } = &self.recipe;
        let parameters = pattern.parameters();
        let loss = |place: usize, predictions: &Predictions| {
            let Painted { index, ref shown, ref image, .. } = views[place];
            finite::check_predictions(predictions, index)?;
            let (targets, frame) = (&shown.targets, Some(&shown.frame));
            let loss =
                objective.loss(&Observation { predictions, targets, image, parameters, frame, index, skips_won })?;
            finite::check(&loss, "the loss", index).map(|()| loss)
        };
        // A loss may have a gradient of its own, such as a penalty's, which would hide that the detector gives none.
        let probes = Vec::from_iter(views.iter().map(|_| Probe::default()));
        let differentiated = if objective.reads_predictions() {
            let requests = views.iter().zip(&probes).map(|(Painted { id, crop, shown, image, .. }, probe)| {
                let kept = self.reuse.get(number).and_then(|reuse| reuse.surroundings(&self.scene, *id));
                let painted = if kept.is_some() { changing_region(shown) } else { painted_region(&shown.frame) };
                let mut request = Request::new(probe.on(image)?, Some(painted));
                (request.classes, request.surroundings) = (objective.classes(), kept);
                request.part = crop.zip(detector.resizing()).map(|(crop, resizing)| crop.part(&resizing));
                request.reduced_precision = self.schedule.precision == Precision::Reduced;
                Ok(request)
            });
            through_detector(detector, &requests.collect::<Result<Vec<_>>>()?, loss)?
        } else {
            map_all(0..views.len(), |place| differentiate(&loss(place, &no_predictions(detector)?)?))?
        };
        map_all((views, differentiated, probes), |(Painted { view, colouring, .. }, (loss, gradients), probe)| {
            let gradient = colouring.gradient(parameters, gradients)?;
            let is_given = (probe.has_gradient() || !objective.reads_predictions()) && is_nonzero(&gradient)?;
            let raw = ViewGradient { gradient, loss, weight: objective.weight(loss), pose: view.pose };
            let gradient = calibration.calibrate(&raw, view, colouring)?;
            let gradient = if self.detectors.len() == 1 { gradient } else { with_length(&gradient, 1.0)? };
            Ok((ViewGradient { gradient, ..raw }, is_given))
        })
    }

    /// All that later steps depend on. Views need no state: each follows from the seed and its index.
    pub(super) fn state(&self) -> candle_core::Result<HashMap<String, Tensor>> {
        let parameters = self.last.as_ref().unwrap_or(self.pattern().parameters());
        let mut state = self.descent.state(parameters)?;
        state.extend(self.average.mean.clone().map(|mean| ("average".into(), mean)));
        let views = self.losses.iter().map(|point| point.views as i64);
        let losses = self.losses.iter().map(|point| point.loss);
        state.insert("views".into(), Tensor::from_iter(views, &Device::Cpu)?);
        state.insert("losses".into(), Tensor::from_iter(losses, &Device::Cpu)?);
        let counts = self.gradient_views.iter().map(|&views| views as i64);
        if self.schedule.revisit > 0.0 {
            state.insert("weights".into(), Tensor::new(&self.revisits.weights[..], &Device::Cpu)?);
        }
        state.insert("gradient_views".into(), Tensor::from_iter(counts, &Device::Cpu)?);
        Ok(state)
    }

    pub(super) fn restore(&mut self, state: &HashMap<String, Tensor>) -> candle_core::Result<()> {
        let views = state.get("views").context("it has no `views`")?.to_vec1::<i64>()?;
        let losses = state.get("losses").context("it has no `losses`")?.to_vec1()?;
        let point = |(views, loss)| LossPoint { views: views as usize, loss };
        self.losses = views.into_iter().zip(losses).map(point).collect();
        self.gradient_views = match state.get("gradient_views") {
            Some(counts) => counts.to_vec1::<i64>()?.into_iter().map(|views| views as usize).collect(),
            // Without a count, Adam's moments still tell whether there was any gradient.
            None if is_nonzero(state.get("0.second_moment").context("it has no `0.second_moment`")?)? => Vec::new(),
            None => vec![0; self.detectors.len()],
        };
        self.revisits.weights = state.get("weights").map_or(Ok(Vec::new()), Tensor::to_vec1)?;
        (self.average.mean, self.last) = (state.get("average").cloned(), None);
        self.descent.restore(&*self.recipe.pattern, state)
    }
}

fn no_predictions(detector: &dyn Detector) -> Result<Predictions> {
    let none = |columns| Tensor::zeros((0, columns), DType::F32, &Device::Cpu);
    Ok(Predictions::new(none(detector.classes().len())?, none(4)?))
}
