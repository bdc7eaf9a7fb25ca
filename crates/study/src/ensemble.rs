//! Several detectors in one training.

use std::sync::Arc;

use camouflage_detect::{Detector, Download, Executor, Options, Predictions, Region, Request, load};
use camouflage_metrics::Labelling;
use candle_core::Tensor;

use crate::{Defended, Defense, DetectorConfig, Error, Result};

/// The log-odds of a class that a detector does not know.
const NEVER: f32 = -50.0;

/// All the detectors that a [`DetectorConfig`] names, each behind its defence. Clones share their weights.
#[derive(Clone)]
pub struct Detectors {
    bare: Vec<Arc<dyn Detector>>,
    defended: Vec<Arc<dyn Detector>>,
    executor: Executor,
}

impl Detectors {
    /// Loads them, records their files' hashes in `config`, and checks that each knows the class and its kin.
    ///
    /// # Errors
    /// Also if `config` holds the hashes of other files.
    pub fn load(config: &mut DetectorConfig, on_download: &mut dyn FnMut(Download)) -> Result<Self> {
        Self::load_on(&Executor::cpu(), config, on_download)
    }

    /// Like [`Self::load`], for detectors that `executor` runs.
    pub fn load_on(
        executor: &Executor,
        config: &mut DetectorConfig,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Self> {
        Self::load_with(config, Some(config.size), executor, on_download)
    }

    /// With no `size`, each has its usual one.
    pub(crate) fn load_with(
        config: &mut DetectorConfig,
        size: Option<usize>,
        executor: &Executor,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Self> {
        let options = Options::on(executor, size);
        let first = load(&config.name, &options, on_download)?;
        config.pin(&first.sha256)?;
        config.pin_companions(&first.companions)?;
        let mut bare: Vec<Arc<dyn Detector>> = vec![first.detector.into()];
        for other in &mut config.also {
            let loaded = load(&other.name, &options, on_download)?;
            other.pin(&loaded)?;
            bare.push(loaded.detector.into());
        }
        for detector in &bare {
            config.rules(&**detector, Labelling::TargetsOnly)?;
        }
        Ok(Self { bare, defended: Vec::new(), executor: options.executor }.behind(config.defense))
    }

    /// The same detectors behind another defence, or none.
    pub fn behind(&self, defense: Option<Defense>) -> Self {
        let wrap = |bare: &Arc<dyn Detector>| match defense {
            Some(defense) => Arc::new(Defended::new(bare.clone(), defense)),
            None => bare.clone(),
        };
        Self { defended: self.bare.iter().map(wrap).collect(), ..self.clone() }
    }

    /// What runs them.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// The one that is trained against and evaluated.
    pub fn first(&self) -> &dyn Detector {
        &*self.defended[0]
    }

    /// Those that are only trained against.
    pub fn others(&self) -> Vec<&dyn Detector> {
        self.defended[1..].iter().map(|detector| &**detector).collect()
    }
}

impl DetectorConfig {
    /// Refuses further detectors that lack the class or its kin, or that are fewer than these settings name.
    pub(crate) fn check_others(&self, others: &[&dyn Detector]) -> Result<()> {
        if others.len() < self.also.len() {
            return Err(Error::Recipe("the settings name further detectors: give them to `also_against`"));
        }
        others.iter().try_for_each(|&other| self.rules(other, Labelling::TargetsOnly).map(drop))
    }
}

/// A detector whose classes are renumbered as another's, by name, so that one objective serves both.
/// All else that an objective may ask, such as whether the classes compete, stays the detector's own.
pub(crate) struct Renumbered<'a> {
    detector: &'a dyn Detector,
    classes: &'a [String],
    /// The detector's column for each of `classes`. One past its last stands for a class that it lacks.
    columns: Vec<u32>,
}

impl<'a> Renumbered<'a> {
    pub fn new(detector: &'a dyn Detector, classes: &'a [String]) -> Self {
        let column = |name: &String| detector.class_index(name).unwrap_or(detector.classes().len()) as u32;
        Self { detector, classes, columns: classes.iter().map(column).collect() }
    }

    /// Picks the columns of a (predictions, classes, ...) tensor, with `missing` as that of an unknown class.
    fn pick(&self, by_class: &Tensor, missing: &Tensor) -> candle_core::Result<Tensor> {
        let columns = Tensor::new(&self.columns[..], by_class.device())?;
        Tensor::cat(&[by_class, missing], 1)?.contiguous()?.index_select(&columns, 1)
    }

    fn renumber(&self, mut predictions: Predictions) -> camouflage_detect::Result<Predictions> {
        let Predictions { log_odds, boxes, class_boxes, .. } = &mut predictions;
        *log_odds = self.pick(log_odds, &Tensor::full(NEVER, (log_odds.dim(0)?, 1), log_odds.device())?)?;
        if let Some(class_boxes) = class_boxes {
            *class_boxes = self.pick(class_boxes, &boxes.unsqueeze(1)?)?;
        }
        Ok(predictions)
    }
}

impl Detector for Renumbered<'_> {
    fn classes(&self) -> &[String] {
        self.classes
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        self.renumber(self.detector.predict(image, painted)?)
    }

    fn predict_batch(&self, requests: &[Request]) -> camouflage_detect::Result<Vec<Predictions>> {
        let mut requests = requests.to_vec();
        requests.iter_mut().for_each(|request| request.classes = None);
        self.detector.predict_batch(&requests)?.into_iter().map(|predictions| self.renumber(predictions)).collect()
    }

    fn batch_size(&self) -> Option<usize> {
        self.detector.batch_size()
    }
}
