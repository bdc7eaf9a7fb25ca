//! The one training loop.

mod adam;
mod average;
mod backprop;
mod checkpoint;
mod crop;
mod descent;
pub(crate) mod finite;
mod renumbered;
mod reuse;
mod revisit;
mod schedule;
mod trainer;

pub use adam::{Adam, AdamConfig};
pub(crate) use crop::{check_zooms, takes_crops};
pub(crate) use reuse::{differing_region, painted_region};
pub use schedule::{Precision, Schedule};
pub use trainer::Trainer;
