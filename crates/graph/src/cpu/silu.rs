//! SiLU and its derivative, which take a sixth of a small YOLO's time if written plainly.
//!
//! The exponential is one long chain of dependent steps, so several vectors go through it abreast. It
//! is only ever added to 1, and so needs none of the usual care at the ends of its range.

use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd};

const ABREAST: usize = 4;
/// The most floats in that many vectors.
const WIDEST: usize = ABREAST * 16;
/// `2^x` from -0.5 to 0.5, the highest power first, within a relative 1e-7.
const POLYNOMIAL: [f32; 6] = [0.0013264727, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1.0];
/// Adding this leaves the nearest whole number in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;

#[inline(always)]
pub(super) fn activate<I: Isa>(isa: I, run: &mut [f32]) {
    let ops = isa.f32();
    in_groups(
        ops.len(),
        run,
        #[inline(always)]
        |_, group| {
            let x = ops.load_many::<ABREAST>(group);
            for ((x, divisor), target) in x.into_iter().zip(divisors(isa, x)).zip(group.chunks_exact_mut(ops.len())) {
                ops.store(ops.div(x, divisor), target);
            }
        },
    );
}

#[inline(always)]
pub(super) fn multiply_by_slope<I: Isa>(isa: I, run: &mut [f32], at: &[f32]) {
    let (ops, at) = (isa.f32(), &at[..run.len()]);
    in_groups(
        ops.len(),
        run,
        #[inline(always)]
        |start, group| {
            let x = match &at[start..] {
                rest if rest.len() < group.len() => ops.load_many::<ABREAST>(&padded(rest)),
                rest => ops.load_many(rest),
            };
            for ((x, divisor), dy) in x.into_iter().zip(divisors(isa, x)).zip(group.chunks_exact_mut(ops.len())) {
                let sigmoid = ops.div(ops.one(), divisor);
                let slope = ops.mul(sigmoid, ops.mul_add(x, ops.sub(ops.one(), sigmoid), ops.one()));
                ops.store(ops.mul(ops.load(dy), slope), dy);
            }
        },
    );
}

/// Has `change` work on whole groups of vectors, each given with its start.
#[inline(always)]
fn in_groups(lanes: usize, run: &mut [f32], change: impl Fn(usize, &mut [f32])) {
    let length = ABREAST * lanes;
    let whole = run.len() / length * length;
    let (groups, rest) = run.split_at_mut(whole);
    for (index, group) in groups.chunks_exact_mut(length).enumerate() {
        change(index * length, group);
    }
    if !rest.is_empty() {
        let mut group = padded(rest);
        change(whole, &mut group[..length]);
        rest.copy_from_slice(&group[..rest.len()]);
    }
}

fn padded(rest: &[f32]) -> [f32; WIDEST] {
    let mut group = [0.0; WIDEST];
    group[..rest.len()].copy_from_slice(rest);
    group
}

/// `1 + exp(-x)`.
#[inline(always)]
fn divisors<I: Isa>(isa: I, x: [I::F32; ABREAST]) -> [I::F32; ABREAST] {
    let (ops, integers) = (isa.f32(), isa.i32());
    let (mut rounded, mut fractions, mut powers) = (x, x, [ops.splat(POLYNOMIAL[0]); ABREAST]);
    for (rounded, fraction) in rounded.iter_mut().zip(&mut fractions) {
        let exponent = ops.mul(*fraction, ops.splat(-std::f32::consts::LOG2_E));
        let exponent = ops.clamp(exponent, ops.splat(-125.0), ops.splat(125.0));
        *rounded = ops.add(exponent, ops.splat(ROUNDER));
        *fraction = ops.sub(exponent, ops.sub(*rounded, ops.splat(ROUNDER)));
    }
    for coefficient in &POLYNOMIAL[1..] {
        for (power, &fraction) in powers.iter_mut().zip(&fractions) {
            *power = ops.mul_add(*power, fraction, ops.splat(*coefficient));
        }
    }
    for (power, rounded) in powers.iter_mut().zip(rounded) {
        let scaled = integers.add(power.reinterpret_cast(), integers.shift_left::<23>(rounded.reinterpret_cast()));
        *power = ops.add(scaled.reinterpret_cast(), ops.one());
    }
    powers
}
