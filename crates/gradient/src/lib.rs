//! Nearest gradient calibration (NGC) and loss-prioritised gradient decorrelation (LPGD), for
//! gradients from any renderer and any loss. They are from "Physical Adversarial Camouflage through
//! Gradient Calibration and Regularization", whose equation numbers are used here.
//!
//! A distant view reads only a scatter of texels, so only those get a gradient. NGC (algorithm 1)
//! hands each one's gradient to the unread texels around it:
//! [`calibrate_points`] for any points in 2D or 3D, and [`calibrate_texels`], which is faster, for a
//! grid.
//!
//! The views of a batch then repeat and contradict one another. LPGD (algorithm 2) makes their
//! gradients orthogonal, hardest view first, before it averages them: [`decorrelate`]. The plain
//! [`mean`] is its baseline.
//!
//! A large batch of a large texture need not fit in memory. A [`RunningMean`] takes it a few gradients at a time, and
//! [`decorrelate_packed`] takes gradients that were [`Packed`] as they came.
//!
//! Gradients are `f32`. The work runs on rayon's threads, and its result does not depend on how many
//! there are. A result is on the device of the gradient that was given.
//!
//! ```
//! use camouflage_gradient::{calibrate_texels, decorrelate};
//! use candle_core::{DType, Device, Tensor};
//!
//! // A texture of 1 x 4 texels with one channel. One view read texel 0, another texel 2.
//! let trainable = Tensor::ones((1, 4), DType::U8, &Device::Cpu)?;
//! let view = |gradient: [f32; 4], sampled: u32| {
//!     let gradient = Tensor::from_slice(&gradient, (1, 4, 1), &Device::Cpu)?;
//!     calibrate_texels(&gradient, &trainable, &Tensor::new(&[sampled], &Device::Cpu)?, 1.0)
//! };
//! let hard = view([2.0, 0.0, 0.0, 0.0], 0)?;
//! let easy = view([0.0, 0.0, -4.0, 0.0], 2)?;
//! assert_eq!(easy.flatten_all()?.to_vec1::<f32>()?, [0.0, -4.0, -4.0, -4.0]);
//!
//! let update = decorrelate(&[easy, hard], &[0.1, 0.9])?;
//! assert_eq!(update.flatten_all()?.to_vec1::<f32>()?, [2.0, 0.0, -2.0, -2.0]);
//! # Ok::<(), camouflage_gradient::Error>(())
//! ```

mod batch;
mod error;
mod host;
mod lpgd;
mod ngc;
mod packed;
mod running;
mod simd;

pub use batch::mean;
pub use candle_core;
pub use error::{Error, Result};
pub use lpgd::{decorrelate, decorrelate_packed};
pub use ngc::{calibrate_points, calibrate_texels};
pub use packed::Packed;
pub use running::RunningMean;
