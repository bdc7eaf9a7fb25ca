//! Voronoi patterns whose seeds can be trained, after "Structured Adversarial Camouflage via Voronoi Diagrams".
//!
//! The method's authors mention a patent registration (<https://github.com/JensBayer/Voronoi>), whose status we do not know.
//!
//! - [`Softmin`] draws seeds and their colours as a tensor, and joins candle's autograd.
//! - A [`Palette`] is a short list of colours: built in, typed as hex, or extracted from photos.
//! - A [`Pattern`] is a finished design. It is kept as JSON, and exported as a picture or as polygons.
//!
//! Positions are `[x, y]` in the unit square, with x to the right and y down. Its [`Edges`] are open or join up.
//!
//! ```
//! use camouflage_voronoi::Softmin;
//! use candle_core::{Device, Tensor, Var};
//!
//! let seeds = Var::new(&[[0.25f32, 0.5], [0.75, 0.5]], &Device::Cpu)?;
//! let black_and_white = Tensor::new(&[[0f32; 3], [1.0; 3]], &Device::Cpu)?;
//! let image = Softmin::default().render(&seeds, &black_and_white)?;
//! let gradients = image.mean_all()?.backward()?;
//! // Moving either seed to the right widens the black cell.
//! assert!(gradients.get(&seeds).unwrap().to_vec2::<f32>()?.iter().all(|seed| seed[0] < 0.0));
//! # Ok::<(), camouflage_voronoi::Error>(())
//! ```

mod blend;
mod cells;
mod edges;
mod error;
mod extract;
mod json;
mod palette;
mod pattern;
mod shift;
mod softmin;
mod svg;
mod tiles;

pub use cells::Cell;
pub use edges::Edges;
pub use error::{Error, Result};
pub use palette::Palette;
pub use pattern::Pattern;
pub use shift::Shift;
pub use softmin::Softmin;
pub use {candle_core, image, serde_json};

/// The most seeds that a pattern may have.
pub const MAX_SEEDS: usize = 65_536;

/// The most pixels along either side of a picture.
pub const MAX_SIDE: usize = 16_384;
