//! The one training loop.

mod adam;
mod average;
mod backprop;
mod batch;
mod checkpoint;
mod crop;
mod descent;
pub(crate) mod finite;
mod history;
mod opponents;
mod renumbered;
mod reuse;
mod revisit;
mod schedule;
mod trainer;
mod views;

pub use adam::{Adam, AdamConfig};
pub(crate) use batch::views_at_once;
pub(crate) use crop::{check_zooms, takes_crops};
pub(crate) use reuse::{differing_region, painted_region};
pub use schedule::{Precision, Schedule};
pub use trainer::Trainer;
