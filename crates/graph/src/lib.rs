//! Frozen neural networks with fast input gradients.
//!
//! An attack on a detector differs from training one in three ways: the weights never change, only
//! the painted pixels need a gradient, and the loss reads few outputs. This crate uses all three.
//!
//! 1. An architecture is written once, as a [`Graph`] of a few operations on channels-last values.
//! 2. A [`Network`] differentiates that graph into a second one, fuses pointwise steps into the
//!    operations before them, and folds constants.
//! 3. An [`Executor`] only ever runs graphs forward. [`Executor::cpu`] computes, for each value,
//!    just the [`Region`] that is both needed and possibly nonzero. [`Executor::candle`] runs
//!    everything densely on any candle device, and is the reference for the other.
//! 4. Where images differ only in their paint, [`Surroundings`] keep what the paint does not reach.
//! 5. For training, [`Executor::with_reduced_precision`] multiplies 16-bit factors where that is faster.
//!
//! ```
//! use camouflage_graph::{Activation, Executor, Filter, Graph, Network, Region, Sliding};
//! use candle_core::{Device, Var};
//!
//! let mut graph = Graph::new();
//! let image = graph.input(&[8, 8, 1])?;
//! let blur = Filter::dense([1, 1, 3, 3], vec![1.0; 9])?;
//! let blurred = graph.conv(image, &blur, Sliding::square(3, 1, 1))?;
//! let output = graph.activate(blurred, Activation::Relu)?;
//! let network = Network::new(graph, &[output], &Executor::cpu())?;
//!
//! let pixels = Var::ones((8, 8, 1), candle_core::DType::F32, &Device::Cpu)?;
//! let painted = Region::new(2..4, 2..4);
//! let outputs = network.forward(&[pixels.as_tensor().clone()], &[painted])?;
//! let gradients = outputs[0].sum_all()?.backward()?;
//! let gradient = gradients.get(&pixels).unwrap().to_vec3::<f32>()?;
//! assert_eq!(gradient[2][2], [9.0]);
//! assert_eq!(gradient[5][5], [0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod autograd;
mod boundary;
mod branches;
mod builder;
mod candle;
mod composite;
mod cpu;
mod device;
mod differentiate;
mod embed;
mod error;
mod filter;
mod fuse;
mod graph;
mod network;
mod pick;
mod program;
mod region;
mod select;
mod shape;
mod sliding;
mod surroundings;
mod taps;
mod windows;

pub use candle_core;
pub use error::{Error, Result};
pub use filter::Filter;
pub use graph::{Activation, Graph, Value};
pub use network::{Executor, Network, Pass};
pub use region::Region;
pub use sliding::Sliding;
pub use surroundings::Surroundings;
pub use taps::Taps;
