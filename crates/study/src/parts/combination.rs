//! From the gradients of a batch's views to one update.

use camouflage_gradient::{Packed, RunningMean, decorrelate, decorrelate_packed, mean};
use candle_core::Tensor;

use crate::Result;
use crate::parallel::map_all;
use crate::parts::{ViewGradient, with_length};

/// Merges the calibrated gradients of a batch.
pub trait Combination: Send + Sync {
    /// The gradient for the optimiser. `batch` is in the order of the views, and never empty. With several
    /// detectors, each view has an entry for each.
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor>;

    /// What takes the place of [`Self::combine`] for a batch of `count` entries that is too large to be made at once.
    /// It must give the same result. By default it keeps all entries, and then calls `combine`.
    fn accumulator(&self, count: usize) -> Box<dyn Accumulator + '_> {
        Box::new(Whole { combination: self, batch: Vec::with_capacity(count) })
    }
}

/// Takes a batch in parts, and keeps only what its [`Combination`] needs of them.
pub trait Accumulator {
    /// Takes the next one or more entries.
    fn add(&mut self, part: Vec<ViewGradient>) -> Result<()>;

    /// The gradient for the optimiser, once all entries have been added.
    fn finish(self: Box<Self>) -> Result<Tensor>;
}

struct Whole<'a, C: ?Sized> {
    combination: &'a C,
    batch: Vec<ViewGradient>,
}

impl<C: Combination + ?Sized> Accumulator for Whole<'_, C> {
    fn add(&mut self, part: Vec<ViewGradient>) -> Result<()> {
        self.batch.extend(part);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Tensor> {
        self.combination.combine(&self.batch)
    }
}

/// The plain average.
pub struct Mean;

impl Combination for Mean {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        Ok(mean(&gradients(batch))?)
    }

    fn accumulator(&self, count: usize) -> Box<dyn Accumulator + '_> {
        Box::new(RunningMean::new(count))
    }
}

impl Accumulator for RunningMean {
    fn add(&mut self, part: Vec<ViewGradient>) -> Result<()> {
        Ok(RunningMean::add(self, &gradients(&part))?)
    }

    fn finish(self: Box<Self>) -> Result<Tensor> {
        Ok(RunningMean::finish(*self)?)
    }
}

/// Loss-prioritised gradient decorrelation (algorithm 2).
pub struct Lpgd;

impl Combination for Lpgd {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        let losses: Vec<f32> = batch.iter().map(|view| view.loss).collect();
        Ok(decorrelate(&gradients(batch), &losses)?)
    }

    fn accumulator(&self, _: usize) -> Box<dyn Accumulator + '_> {
        Box::new(PackedBatch::default())
    }
}

#[derive(Default)]
struct PackedBatch {
    gradients: Vec<Packed>,
    losses: Vec<f32>,
}

impl Accumulator for PackedBatch {
    fn add(&mut self, part: Vec<ViewGradient>) -> Result<()> {
        self.losses.extend(part.iter().map(|view| view.loss));
        self.gradients.extend(map_all(part, |view| Packed::new(&view.gradient))?);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Tensor> {
        Ok(decorrelate_packed(&self.gradients, &self.losses)?)
    }
}

/// Scales each gradient to the length of its [weight](ViewGradient::weight), and then hands the batch on.
///
/// The lengths of a detector's gradients differ tenfold and more between views that are equally far
/// from won, and the longest would drown the rest.
pub struct Normalized(pub Box<dyn Combination>);

impl Combination for Normalized {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        self.0.combine(&normalized(batch.to_vec())?)
    }

    fn accumulator(&self, count: usize) -> Box<dyn Accumulator + '_> {
        Box::new(Normalizing(self.0.accumulator(count)))
    }
}

struct Normalizing<'a>(Box<dyn Accumulator + 'a>);

impl Accumulator for Normalizing<'_> {
    fn add(&mut self, part: Vec<ViewGradient>) -> Result<()> {
        self.0.add(normalized(part)?)
    }

    fn finish(self: Box<Self>) -> Result<Tensor> {
        self.0.finish()
    }
}

fn normalized(batch: Vec<ViewGradient>) -> Result<Vec<ViewGradient>> {
    map_all(batch, |view| Ok(ViewGradient { gradient: with_length(&view.gradient, view.weight)?, ..view }))
}

fn gradients(batch: &[ViewGradient]) -> Vec<Tensor> {
    batch.iter().map(|view| view.gradient.clone()).collect()
}
