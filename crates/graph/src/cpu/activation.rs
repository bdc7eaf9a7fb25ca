//! Activations and their derivatives, on short runs.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, TAU};

use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Gelu, Ln, Sigmoid, Softplus, Tanh};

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
        Activation::Sin => map(run, f32::sin),
        Activation::Cos => map(run, f32::cos),
        Activation::Floor => map(run, f32::floor),
        Activation::Round => map(run, f32::round_ties_even),
        Activation::Sigmoid => map_vectors(isa, run, Sigmoid {}),
        Activation::Silu => {
            _ = simd_map(
                isa.f32(),
                run,
                #[inline(always)]
                |x| isa.f32().div(x, silu_divisor(isa, x)),
            )
        }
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
        Activation::Sin => update(run, at, |dy, x| dy * x.cos()),
        Activation::Cos => update(run, at, |dy, x| -dy * x.sin()),
        Activation::Floor | Activation::Round => run.fill(0.0),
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
        Activation::Silu => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| {
                let sigmoid = ops.div(ops.one(), silu_divisor(isa, x));
                ops.mul(sigmoid, ops.mul_add(x, ops.sub(ops.one(), sigmoid), ops.one()))
            },
        ),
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

/// `1 + exp(-x)`. SiLU is a tenth of a small YOLO's time, and waits on this chain of steps. It is about half as
/// long as that of a general exponential, which must be exact at the ends of its range.
#[inline(always)]
fn silu_divisor<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    /// `2^f` from -0.5 to 0.5, within a relative 1e-7.
    const POLYNOMIAL: [f32; 6] = [1.0, LN_2 - 1.8e-7, 0.24022242, 0.055507336, 0.009671513, 0.0013264727];
    /// Adding this leaves the nearest whole number, as a float's biased exponent, in the lowest bits.
    const ROUNDER: f32 = ((3 << 22) + 127) as f32;

    let ops = isa.f32();
    let (x, to_binary) = (ops.clamp(x, ops.splat(-87.0), ops.splat(87.0)), ops.splat(-LOG2_E));
    let rounded = ops.mul_add(x, to_binary, ops.splat(ROUNDER));
    let f = ops.mul_add(x, to_binary, ops.sub(ops.splat(ROUNDER), rounded));
    let pair = |low: usize| ops.mul_add(ops.splat(POLYNOMIAL[low + 1]), f, ops.splat(POLYNOMIAL[low]));
    let square = ops.mul(f, f);
    let power = ops.mul_add(ops.mul_add(pair(4), square, pair(2)), square, pair(0));
    ops.mul_add(power, isa.i32().shift_left::<23>(rounded.reinterpret_cast()).reinterpret_cast(), ops.one())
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
    let whole = run.len() / ops.len() * ops.len();
    for (dy, at) in run.chunks_exact_mut(ops.len()).zip(at.chunks_exact(ops.len())) {
        ops.store(ops.mul(ops.load(dy), factor(ops.load(at))), dy);
    }
    simd_map(
        ops,
        &mut run[whole..],
        #[inline(always)]
        |dy| ops.mul(dy, factor(ops.load_pad(&at[whole..]).0)),
    );
}
