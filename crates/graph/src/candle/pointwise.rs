//! The pointwise steps.

use std::cmp::Ordering;

use candle_core::{DType, Tensor};

use super::Fallible;
use crate::Activation;
use crate::graph::Step;

/// A step without an operand ignores `operand`.
pub(super) fn apply(step: Step, x: &Tensor, operand: &Tensor) -> Fallible {
    match step {
        Step::Activate(activation) => activate(x, activation),
        Step::Slope(activation, _) => x.broadcast_mul(&slope(operand, activation)?),
        Step::Add(_) => x.broadcast_add(operand),
        Step::Mul(_) => x.broadcast_mul(operand),
        Step::Div(_) => x.broadcast_div(operand),
        Step::Keep(_) => {
            let zeros = x.zeros_like()?;
            let is_dropped = zeros.broadcast_eq(operand)?;
            is_dropped.where_cond(&zeros.broadcast_as(is_dropped.shape())?, &x.broadcast_as(is_dropped.shape())?)
        }
        Step::Compare(Ordering::Less, _) => x.broadcast_lt(operand)?.to_dtype(DType::F32),
        Step::Compare(Ordering::Equal, _) => x.broadcast_eq(operand)?.to_dtype(DType::F32),
        Step::Compare(Ordering::Greater, _) => x.broadcast_gt(operand)?.to_dtype(DType::F32),
    }
}

fn activate(x: &Tensor, activation: Activation) -> Fallible {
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
        Activation::Sin => x.sin(),
        Activation::Cos => x.cos(),
        Activation::Floor => x.floor(),
        // candle rounds a tie away from zero.
        Activation::Round => (x - x.floor()?)?.eq(0.5f32)?.where_cond(&((x * 0.5)?.round()? * 2.0)?, &x.round()?),
    }
}

fn slope(at: &Tensor, activation: Activation) -> Fallible {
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
        Activation::Sin => at.cos(),
        Activation::Cos => at.sin()?.neg(),
        Activation::Floor | Activation::Round => at.zeros_like(),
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
