//! Object detectors that can be differentiated back to the image.
//!
//! [`load`] takes a built-in name, a path or `hf:owner/repo/file`, recognises the architecture and
//! returns a [`Detector`]. Its [`Predictions`] are candle tensors, so `loss.backward()` works on any
//! loss written in them. Implement the trait to bring a model of your own.
//!
//! ```
//! use camouflage_detect::{Options, load};
//! use candle_core::{Device, Var};
//!
//! // A model with random weights that comes with this crate. "detr-resnet-50" downloads a trained one.
//! let detector = load("tiny-detector/darknet.toml", &Options::default(), &mut |_| ())?.detector;
//! let image = Var::rand(0f32, 1.0, (48, 64, 3), &Device::Cpu)?;
//!
//! let predictions = detector.predict(&image, None)?;
//! for found in detector.detections(&predictions, 0.5)? {
//!     println!("{} at {:?}", detector.classes()[found.class], found.bounds);
//! }
//!
//! let cars = predictions.log_odds_of(&[detector.class_index("car")?])?;
//! let gradient = cars.max_all()?.backward()?.remove(&image).unwrap();
//! assert_eq!(gradient.dims(), [48, 64, 3]);
//! assert!(gradient.abs()?.sum_all()?.to_scalar::<f32>()? > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | list the objects in an image | [`Detector::detect`] |
//! | see which pixels a score rests on | [`saliency()`] |
//! | run on a GPU | [`Options::on`] an [`Executor`] |
//! | share a pass among images, or skip work that no loss reads | [`Detector::predict_batch`] and [`Request`] |
//! | steer a classifier's attention instead | [`Classifier`] |

mod batch;
mod checkpoint;
mod classes;
mod convolution;
mod decode;
mod detector;
mod error;
mod folder;
mod framing;
mod head;
mod hub;
mod kernel;
mod layers;
mod load;
mod models;
#[cfg(test)]
mod mutation;
mod networks;
mod origin;
mod predictions;
mod request;
mod resizing;
mod saliency;
mod selection;
mod shortlist;
mod source;
mod text;
mod weights;

pub use camouflage_graph::{Executor, Region, Surroundings};
pub use detector::Detector;
pub use error::{Error, Result};
pub use folder::detectors_in;
pub use head::Head;
pub use hub::Download;
pub use load::{DEFAULT_DETECTOR, Loaded, Options, SIZES, load};
pub use models::classifier::Classifier;
pub use origin::{Files, Origin};
pub use predictions::Predictions;
pub use request::{Part, Request};
pub use resizing::Resizing;
pub use saliency::{Saliency, saliency};
pub use source::Companion;
pub use {camouflage_graph, camouflage_metrics, candle_core};
