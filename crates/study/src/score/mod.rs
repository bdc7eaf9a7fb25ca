//! The one scoring loop: the same unseen views, shown to a detector with each paint.

mod evaluation;
mod photos;
mod sensor;
mod shot;
mod textures;

pub use evaluation::Evaluation;
pub(crate) use evaluation::Shown;
pub(crate) use photos::{PhotoPictures, PhotoSet};
pub(crate) use sensor::Sensor;
pub(crate) use textures::PICTURED_VIEWS;
pub use textures::{Evaluated, Textures};
