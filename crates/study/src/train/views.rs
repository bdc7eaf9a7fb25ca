//! From a turn of the training to the picture that the detectors see.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use camouflage_data::{Scene, Split, View, ViewId};
use camouflage_detect::Resizing;
use candle_core::Tensor;
use rayon::prelude::*;

use super::crop::Crop;
use super::revisit::Revisits;
use crate::Result;
use crate::parts::{Colouring, Pattern};
use crate::train::Schedule;

/// A training view, in the pattern's present colours.
pub(super) struct Painted {
    /// Its turn.
    pub index: usize,
    /// Its name in the scene, which is an earlier turn's if it comes back.
    pub id: ViewId,
    pub view: View,
    pub crop: Option<Crop>,
    /// What the detectors see of the view.
    pub shown: View,
    pub colouring: Colouring,
    pub image: Tensor,
}

/// The views of one schedule.
pub(super) struct Views<'a> {
    scene: Arc<dyn Scene + 'a>,
    schedule: Schedule,
    pub revisits: Revisits,
    /// Views of the next step, by their indices, which were rendered while a device was busy.
    ahead: Mutex<HashMap<usize, View>>,
}

impl<'a> Views<'a> {
    pub fn new(scene: Arc<dyn Scene + 'a>, schedule: Schedule) -> Self {
        Self { scene, schedule, revisits: Revisits::default(), ahead: Mutex::default() }
    }

    pub fn id(&self, index: usize) -> ViewId {
        ViewId { seed: self.schedule.seed, split: Split::Train, index }
    }

    /// The view of this turn, cropped if there is a rule for that.
    pub fn paint(&self, index: usize, pattern: &dyn Pattern, cropping: Option<&Resizing>) -> Result<Painted> {
        let ready = self.ahead.lock().unwrap_or_else(PoisonError::into_inner).remove(&index);
        let id = self.revisits.view(self.id(index), self.schedule.revisit);
        let view = ready.map_or_else(|| self.render(id), Ok)?;
        let colouring = pattern.colour_view(&view, self.id(index))?;
        let crop = cropping.map(|resizing| Crop::draw(&view, self.id(index), resizing, self.schedule.zooms));
        let shown = crop.map_or_else(|| Ok(view.clone()), |crop| crop.of(&view))?;
        let image = shown.frame.composite(colouring.colours())?;
        Ok(Painted { index, id, view, crop, shown, colouring, image })
    }

    /// A view that fails is left to its own step, which reports the error.
    pub fn render_ahead(&self, indices: Range<usize>) {
        let indices = (indices.start..indices.end.min(self.schedule.views)).into_par_iter();
        let new = indices.filter(|&index| self.is_new(index));
        let views: Vec<_> = new.filter_map(|index| Some((index, self.render(self.id(index)).ok()?))).collect();
        self.ahead.lock().unwrap_or_else(PoisonError::into_inner).extend(views);
    }

    /// Notes the weight of the next turn, by which its view may come back.
    pub fn weigh(&mut self, index: usize, weight: f32) {
        if self.schedule.revisit > 0.0 {
            self.revisits.weights.push(if self.is_new(index) { weight } else { 0.0 });
        }
    }

    fn is_new(&self, index: usize) -> bool {
        !Revisits::goes_back(self.id(index), self.schedule.revisit)
    }

    fn render(&self, id: ViewId) -> Result<View> {
        Ok(self.scene.view(id, self.schedule.samples_per_axis)?)
    }
}
