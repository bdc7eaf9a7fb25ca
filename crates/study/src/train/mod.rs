//! The one training loop.

mod adam;
mod backprop;
mod checkpoint;
mod descent;
pub(crate) mod finite;
mod renumbered;
mod reuse;
mod schedule;
mod trainer;

pub use adam::{Adam, AdamConfig};
pub(crate) use reuse::{differing_region, painted_region};
pub use schedule::Schedule;
pub use trainer::Trainer;
