//! Activations and their derivatives, on short runs.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, TAU};

use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Gelu, Ln, Sigmoid, Softplus, Tanh};

use super::silu;
use super::simd::update;
use crate::Activation;

#[inline(always)]
pub(super) fn activate<I: Isa>(isa: I, run: &mut [f32], activation: Activation) {
    match activation {
        // The comparisons let NaN through, so that a broken run shows in its loss.
        Activation::Relu => map(run, |x| if x < 0.0 { 0.0 } else { x }),
        Activation::LeakyRelu(slope) => map(run, |x| if x < 0.0 { x * slope } else { x }),
        Activation::Clamp(low, high) => map(run, |x| x.clamp(low, high)),
        Activation::Sqrt => map(run, f32::sqrt),
        Activation::Reciprocal => map(run, f32::recip),
        Activation::Sigmoid => map_vectors(isa, run, Sigmoid {}),
        Activation::Silu => silu::activate(isa, run),
        Activation::Gelu => map_vectors(isa, run, Gelu {}),
        Activation::Softplus => map_vectors(isa, run, Softplus {}),
        Activation::Tanh => map_vectors(isa, run, Tanh {}),
        Activation::Erf => map_vectors(isa, run, Erf {}),
        Activation::Exp => map_vectors(isa, run, Exp {}),
        Activation::Ln => map_vectors(isa, run, Ln {}),
    }
}

#[inline(always)]
pub(super) fn multiply_by_slope<I: Isa>(isa: I, run: &mut [f32], at: &[f32], activation: Activation) {
    let ops = isa.f32();
    match activation {
        Activation::Relu => update(run, at, |dy, y| if y > 0.0 { dy } else { 0.0 }),
        Activation::LeakyRelu(slope) => update(run, at, |dy, y| if y > 0.0 { dy } else { dy * slope }),
        Activation::Clamp(low, high) => update(run, at, |dy, y| if low < y && y < high { dy } else { 0.0 }),
        Activation::Sigmoid => update(run, at, |dy, y| dy * y * (1.0 - y)),
        Activation::Tanh => update(run, at, |dy, y| dy * (1.0 - y * y)),
        Activation::Exp => update(run, at, |dy, y| dy * y),
        Activation::Ln => update(run, at, |dy, x| dy / x),
        Activation::Sqrt => update(run, at, |dy, y| dy * 0.5 / y),
        Activation::Reciprocal => update(run, at, |dy, y| -dy * y * y),
        Activation::Softplus => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| Sigmoid {}.eval(isa, x),
        ),
        Activation::Erf => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| ops.mul(bell(isa, x), ops.splat(FRAC_2_SQRT_PI)),
        ),
        Activation::Silu => silu::multiply_by_slope(isa, run, at),
        Activation::Gelu => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| {
                let (half, scaled) = (ops.splat(0.5), ops.mul(x, ops.splat(FRAC_1_SQRT_2)));
                let density = ops.mul(bell(isa, scaled), ops.splat(TAU.sqrt().recip()));
                ops.mul_add(x, density, ops.mul_add(Erf {}.eval(isa, scaled), half, half))
            },
        ),
    }
}

/// `exp(-x * x)`.
#[inline(always)]
fn bell<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    Exp {}.eval(isa, isa.f32().neg(isa.f32().mul(x, x)))
}

#[inline(always)]
fn map(run: &mut [f32], function: impl Fn(f32) -> f32) {
    run.iter_mut().for_each(|x| *x = function(*x));
}

#[inline(always)]
fn map_vectors<I: Isa>(isa: I, run: &mut [f32], function: impl SimdUnaryOp<f32>) {
    simd_map(
        isa.f32(),
        run,
        #[inline(always)]
        |x| function.eval(isa, x),
    );
}

#[inline(always)]
fn multiply_by<I: Isa>(isa: I, run: &mut [f32], at: &[f32], factor: impl Fn(I::F32) -> I::F32) {
    let ops = isa.f32();
    let mut vectors = at.chunks(ops.len());
    simd_map(
        ops,
        run,
        #[inline(always)]
        |dy| {
            let at = vectors.next().unwrap_or_default();
            let at = if at.len() == ops.len() { ops.load(at) } else { ops.load_pad(at).0 };
            ops.mul(dy, factor(at))
        },
    );
}
