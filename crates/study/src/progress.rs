//! Telling the caller how far a run has come.

use std::ops::ControlFlow;

use crate::{Error, Result};

/// A part of a run that works through views.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Optimising the pattern.
    Training,
    /// Scoring the clean, control and optimised textures.
    Evaluation,
}

/// Reported as a stage begins, and after each of its steps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// The stage's finished views. A resumed run starts above zero.
    pub done: usize,
    /// The stage's views in all.
    pub total: usize,
    /// The mean loss of the latest training step.
    pub loss: Option<f32>,
}

/// A progress callback, which any of rayon's threads may call. `Break` ends the run with
/// [`Error::Stopped`], once its checkpoint is saved.
pub type OnProgress<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

impl Progress {
    pub(crate) fn report(self, on_progress: OnProgress) -> Result<()> {
        on_progress(self).continue_value().ok_or(Error::Stopped)
    }
}
