//! The detectors that a training faces, and each one's gradient for a view.

use std::sync::Arc;

use camouflage_data::{Scene, ViewId};
use camouflage_detect::{Detector, Predictions, Request, Resizing};
use candle_core::{DType, Device, Tensor};

use super::backprop::{Probe, differentiate, through_detector};
use super::crop::takes_crops;
use super::renumbered::Renumbered;
use super::reuse::{Reuse, changing_region, painted_region};
use super::views::Painted;
use crate::Result;
use crate::parallel::map_all;
use crate::parts::{Observation, Recipe, ViewGradient, is_nonzero, with_length};
use crate::train::{Precision, Schedule, finite};

pub(super) struct Opponents<'a> {
    /// All have the first one's classes.
    detectors: Vec<Arc<dyn Detector + 'a>>,
    /// For each detector, once a view comes back.
    reuse: Vec<Reuse>,
    scene: Arc<dyn Scene + 'a>,
    precision: Precision,
}

impl<'a> Opponents<'a> {
    pub fn new(first: Arc<dyn Detector + 'a>, scene: Arc<dyn Scene + 'a>, precision: Precision) -> Self {
        Self { detectors: vec![first], reuse: Vec::new(), scene, precision }
    }

    pub fn add(&mut self, other: Arc<dyn Detector + 'a>) {
        self.detectors.push(Arc::new(Renumbered::new(other, self.detectors[0].classes())));
    }

    pub fn count(&self) -> usize {
        self.detectors.len()
    }

    /// The views that share a pass, if any detector runs on a device.
    pub fn batch_size(&self) -> Option<usize> {
        self.detectors.iter().filter_map(|detector| detector.batch_size()).min()
    }

    /// The first detector's rule, if all of them follow a crop's scale.
    pub fn cropping(&self) -> Option<Resizing> {
        self.detectors[0].resizing().filter(|_| self.detectors.iter().all(|detector| takes_crops(&**detector)))
    }

    /// Sets memory aside for whole frames, once any of the `coming` ones has been seen before.
    pub fn prepare_reuse(&mut self, mut coming: impl Iterator<Item = ViewId>, schedule: &Schedule) -> Result<()> {
        if self.reuse.is_empty() && coming.any(|id| self.scene.repeats(id).is_some()) {
            let bytes = schedule.kept_bytes / self.count();
            let reuse = self.detectors.iter().map(|detector| Reuse::new(detector, &self.scene, schedule.seed, bytes));
            self.reuse = reuse.collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// One for each view and detector, view by view, and whether the detector has a share in it.
    pub fn gradients(&self, recipe: &Recipe, views: &[Painted], skips_won: bool) -> Result<Vec<(ViewGradient, bool)>> {
        let by_detector = (0..self.count()).map(|number| self.against(number, recipe, views, skips_won));
        let by_detector = by_detector.collect::<Result<Vec<_>>>()?;
        Ok((0..views.len()).flat_map(|view| by_detector.iter().map(move |own| own[view].clone())).collect())
    }

    /// One for each view, from the detector with this number.
    fn against(
        &self,
        number: usize,
        recipe: &Recipe,
        views: &[Painted],
        skips_won: bool,
    ) -> Result<Vec<(ViewGradient, bool)>> {
        let Recipe { pattern, objective, calibration, .. } = recipe;
        let (detector, parameters) = (&*self.detectors[number], pattern.parameters());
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
                request.reduced_precision = self.precision == Precision::Reduced;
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
}

fn no_predictions(detector: &dyn Detector) -> Result<Predictions> {
    let none = |columns| Tensor::zeros((0, columns), DType::F32, &Device::Cpu);
    Ok(Predictions::new(none(detector.classes().len())?, none(4)?))
}
