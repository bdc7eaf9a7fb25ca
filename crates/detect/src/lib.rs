//! Object detectors that can be differentiated back to the image.
//!
//! [`load`] takes a built-in name, a path or `hf:owner/repo/file`, recognises the architecture and
//! returns a [`Detector`]. Its [`Predictions`] are candle tensors, so `loss.backward()` works on any
//! loss written in them. Implement the trait to bring a model of your own.
//!
//! ```no_run
//! use camouflage_detect::{DEFAULT_DETECTOR, Options, load};
//! use candle_core::{DType, Device, Var};
//!
//! let detector = load(DEFAULT_DETECTOR, &Options::with_size(320), &mut |_| ())?.detector;
//! let image = Var::zeros((240, 320, 3), DType::F32, &Device::Cpu)?;
//!
//! let predictions = detector.predict(&image, None)?;
//! let car = predictions.log_odds.narrow(1, detector.class_index("car")?, 1)?;
//! let gradients = car.max_all()?.backward()?;
//! assert_eq!(gradients.get(&image).unwrap().dims(), [240, 320, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod checkpoint;
mod classes;
mod decode;
mod detector;
mod error;
mod framing;
mod hub;
mod kernel;
mod layers;
mod load;
mod models;
#[cfg(test)]
mod mutation;
mod networks;
mod request;
mod saliency;
mod selection;
mod source;
mod weights;

pub use camouflage_graph::{Executor, Region, Surroundings};
pub use detector::{Detector, Predictions};
pub use error::{Error, Result};
pub use hub::Download;
pub use load::{DEFAULT_DETECTOR, Loaded, Options, SIZES, load};
pub use models::classifier::Classifier;
pub use request::Request;
pub use saliency::{Saliency, saliency};
pub use source::Companion;
