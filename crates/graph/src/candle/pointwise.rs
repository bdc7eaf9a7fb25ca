//! The activations and their derivatives.

use candle_core::{DType, Tensor};

use super::Fallible;
use crate::Activation;

pub(super) fn activate(x: &Tensor, activation: Activation) -> Fallible {
    match activation {
        Activation::Relu => x.relu(),
        Activation::LeakyRelu(slope) => x.maximum(&(x * f64::from(slope))?),
        Activation::Sigmoid => candle_nn::ops::sigmoid(x),
        Activation::Silu => x.silu(),
        Activation::Gelu => x.gelu_erf(),
        Activation::Softplus => x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?,
        Activation::Tanh => x.tanh(),
        Activation::Erf => x.erf(),
        Activation::Exp => x.exp(),
        Activation::Ln => x.log(),
        Activation::Sqrt => x.sqrt(),
        Activation::Reciprocal => x.recip(),
        Activation::Clamp(low, high) => x.clamp(low, high),
    }
}

pub(super) fn slope(at: &Tensor, activation: Activation) -> Fallible {
    // A comparison would upload its scalar, and read it through strides.
    let positive = || at.sign()?.relu();
    match activation {
        Activation::Relu => positive(),
        Activation::LeakyRelu(slope) => positive()?.affine(1.0 - f64::from(slope), f64::from(slope)),
        Activation::Sigmoid => at * (1.0 - at)?,
        Activation::Softplus => candle_nn::ops::sigmoid(at),
        Activation::Tanh => 1.0 - at.sqr()?,
        Activation::Erf => at.sqr()?.neg()?.exp()? * std::f64::consts::FRAC_2_SQRT_PI,
        Activation::Exp => Ok(at.clone()),
        Activation::Ln => at.recip(),
        Activation::Sqrt => at.recip()? * 0.5,
        Activation::Reciprocal => at.sqr()?.neg(),
        Activation::Clamp(low, high) => (at.gt(low)? * at.lt(high)?)?.to_dtype(DType::F32),
        Activation::Silu => {
            let sigmoid = candle_nn::ops::sigmoid(at)?;
            ((at * (1.0 - &sigmoid)?)? + 1.0)? * sigmoid
        }
        Activation::Gelu => {
            let density = ((at.sqr()? * -0.5)?.exp()? / std::f64::consts::TAU.sqrt())?;
            (at / std::f64::consts::SQRT_2)?.erf()?.affine(0.5, 0.5)? + (at * density)?
        }
    }
}
