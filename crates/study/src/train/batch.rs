//! The gradient of one batch, in a memory that does not grow with it.

use std::ops::Range;

use camouflage_detect::Resizing;
use candle_core::Tensor;

use super::opponents::Opponents;
use super::views::Views;
use crate::Result;
use crate::parallel::{map_all, map_groups};
use crate::parts::{Recipe, ViewGradient};

/// The memory for whole gradients that wait to be combined.
const WAITING_BYTES: usize = 512 << 20;

/// How many views are worked on before the combination takes their gradients, of so many values in all for each view.
/// It does not follow the threads, since it decides which views share a pass on a device.
pub(crate) fn views_at_once(values: usize) -> usize {
    // An even number, which two threads or a device's two groups finish together.
    2 * (WAITING_BYTES / (2 * size_of::<f32>() * values.max(1))).max(1)
}

/// What a training remembers of one view with one detector.
pub(super) struct Seen {
    pub loss: f32,
    pub weight: f64,
    /// Whether the detector has a share in the gradient.
    pub is_given: bool,
}

/// The views of one step.
pub(super) struct Batch<'a> {
    pub views: &'a Views<'a>,
    pub opponents: &'a Opponents<'a>,
    pub recipe: &'a Recipe,
    pub cropping: Option<Resizing>,
    pub turns: Range<usize>,
}

impl Batch<'_> {
    /// The combined gradient, and what was seen: view by view, with each detector.
    pub fn gradient(&self, skips_won: bool) -> Result<(Tensor, Vec<Seen>)> {
        let Recipe { pattern, combination, .. } = self.recipe;
        let (detectors, mut seen) = (self.opponents.count(), Vec::new());
        let at_once = views_at_once(pattern.parameters().elem_count() * detectors);
        let mut part = |first: usize| {
            let part = self.gradients(first..self.turns.end.min(first + at_once), skips_won)?;
            seen.extend(part.iter().map(|&(ViewGradient { loss, weight, .. }, is_given)| Seen {
                loss,
                weight,
                is_given,
            }));
            Result::Ok(Vec::from_iter(part.into_iter().map(|(gradient, _)| gradient)))
        };
        let gradient = if self.turns.len() <= at_once {
            combination.combine(&part(self.turns.start)?)?
        } else {
            let mut accumulator = combination.accumulator(self.turns.len() * detectors);
            self.turns.clone().step_by(at_once).try_for_each(|first| accumulator.add(part(first)?))?;
            accumulator.finish()?
        };
        Ok((gradient, seen))
    }

    /// The [gradients](Opponents::gradients) of some of the turns.
    fn gradients(&self, turns: Range<usize>, skips_won: bool) -> Result<Vec<(ViewGradient, bool)>> {
        let Self { views, opponents, recipe, ref cropping, .. } = *self;
        let batch_size = opponents.batch_size().filter(|_| recipe.objective.reads_predictions());
        map_groups(turns.len(), batch_size, |group| {
            let group = turns.start + group.start..turns.start + group.end;
            let painted = map_all(group.clone(), |index| views.paint(index, &*recipe.pattern, cropping.as_ref()))?;
            let gradients = || opponents.gradients(recipe, &painted, skips_won);
            let in_next_step = group.start + self.turns.len()..group.end + self.turns.len();
            match batch_size {
                Some(_) => rayon::join(gradients, || views.render_ahead(in_next_step)).0,
                None => gradients(),
            }
        })
    }
}
