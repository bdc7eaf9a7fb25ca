//! Defences that change an image before a detector sees it.

mod blur;
mod built_in;

use std::ops::Range;
use std::sync::Arc;

use camouflage_detect::{Detector, Origin, Predictions, Region, Request, Resizing};
use camouflage_metrics::Detection;
use candle_core::{Tensor, bail};

pub use self::built_in::BuiltInDefense;
use crate::Result;
use crate::parallel::map_all;

/// What is done to each image before a detector sees it.
pub trait Defense: Send + Sync {
    /// The defended image, of the same (height, width, 3) shape and differentiable back to `image`. A step without
    /// a useful gradient passes one straight through: `image - image.detach() + changed`.
    fn apply(&self, image: &Tensor) -> Result<Tensor>;

    /// If the gradient of a defended pixel reaches only the pixels within some distance, that distance.
    /// It lets the detector save work.
    fn gradient_reach_px(&self) -> Option<usize> {
        None
    }

    /// Whether a defended pixel's value also depends on those pixels alone. That saves more.
    fn is_local(&self) -> bool {
        false
    }
}

/// A detector behind a defence.
pub struct Defended<D> {
    detector: D,
    defense: Arc<dyn Defense>,
    /// That of a built-in defence.
    name: Option<String>,
}

impl<D> Defended<D> {
    /// Every image passes through `defense` on its way to `detector`.
    pub fn new(detector: D, defense: BuiltInDefense) -> Self {
        Self { detector, defense: Arc::new(defense), name: Some(defense.to_string()) }
    }

    /// The same for any defence.
    pub fn with(detector: D, defense: Arc<dyn Defense>) -> Self {
        Self { detector, defense, name: None }
    }

    /// What the detector is asked in place of `request`.
    fn before<'a>(&self, request: &Request<'a>) -> candle_core::Result<Request<'a>> {
        let mut defended = request.clone();
        defended.image = self.defense.apply(&request.image).map_err(candle_core::Error::wrap)?;
        if defended.image.dims() != request.image.dims() {
            bail!("a defence must keep the image's shape {:?}, or the boxes would not fit it", request.image.dims());
        }
        let (height, width, _) = defended.image.dims3()?;
        defended.painted = request.painted.zip(self.defense.gradient_reach_px()).map(|(painted, reach)| {
            let widen = |range: Range<usize>, side: usize| {
                range.start.saturating_sub(reach)..range.end.saturating_add(reach).min(side)
            };
            let wider = Region::new(widen(painted.rows(), height), widen(painted.columns(), width));
            if painted.is_empty() { painted } else { wider }
        });
        defended.surroundings.take_if(|_| !self.defense.is_local() || defended.painted.is_none());
        Ok(defended)
    }
}

impl<D: Detector> Detector for Defended<D> {
    fn classes(&self) -> &[String] {
        self.detector.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        let defended = self.before(&Request::new(image.clone(), painted))?;
        self.detector.predict(&defended.image, defended.painted)
    }

    fn predict_batch(&self, requests: &[Request]) -> camouflage_detect::Result<Vec<Predictions>> {
        self.detector.predict_batch(&map_all(requests, |request| self.before(request))?)
    }

    fn resizing(&self) -> Option<Resizing> {
        self.detector.resizing()
    }

    fn batch_size(&self) -> Option<usize> {
        self.detector.batch_size()
    }

    fn detections(&self, predictions: &Predictions, min_score: f32) -> camouflage_detect::Result<Vec<Detection>> {
        self.detector.detections(predictions, min_score)
    }

    fn class_index(&self, name: &str) -> camouflage_detect::Result<usize> {
        self.detector.class_index(name)
    }

    fn origin(&self) -> Origin {
        let mut origin = self.detector.origin();
        // Settings can name one built-in defence. Anything more makes it a detector of the user's own.
        if self.name.is_none() || origin.defense.is_some() {
            origin = Origin::named(format!("{} behind a defence", origin.name));
        }
        origin.defense = self.name.clone();
        origin
    }
}
