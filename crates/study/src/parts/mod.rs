//! What methods are made of: patterns, objectives, calibrations and combinations, and the defences that they face.

mod cells;
mod combination;
mod defense;
mod gradients;
mod layers;
mod logits;
mod objective;
mod pattern;
pub(crate) mod penalties;
mod surface;
mod texels;
mod wrap;

pub use cells::VoronoiCells;
pub use combination::{Accumulator, Combination, Lpgd, Mean, Normalized};
pub use defense::{BuiltInDefense, Defended, Defense};
pub use gradients::{Calibration, Ngc, Uncalibrated, ViewGradient};
pub(crate) use gradients::{is_nonzero, with_length};
pub use layers::{Layer, LayerTile};
pub use logits::{PrintablePatch, TopLogit};
pub use objective::{Hide, Loss, Objective, Observation};
pub use pattern::{Colouring, Pattern};
pub use surface::SurfaceNgc;
pub use texels::{FreeTexels, Start};
pub(crate) use wrap::Wrap;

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
