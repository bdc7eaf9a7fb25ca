//! The pointwise steps that follow a kernel.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp, functional::simd_map};
use rten_vecmath::{Erf, Exp, Gelu, Sigmoid, Silu};

use super::output::runs;
use super::patch::{Patch, Pixels};
use super::simd::update;
use crate::graph::{Node, Step};
use crate::{Activation, Region};

/// Floats that pass through all steps together, within the first-level cache.
const RUN: usize = 1024;

pub(super) struct Steps<'a> {
    steps: Vec<(Step, Operand<'a>)>,
    window: Region,
    channels: usize,
}

enum Operand<'a> {
    None,
    Pixels(Pixels<'a>),
    /// A vector of channels, repeated to the length of a run.
    Repeated(Vec<f32>),
}

impl<'a> Steps<'a> {
    pub fn new(node: &Node, operands: &'a [Patch], window: Region) -> Self {
        let channels = node.shape.channels();
        let mut operands = operands.iter().map(Patch::pixels);
        let with_operand = |&step: &Step| {
            let operand = match step.operand().and_then(|value| Some((value, operands.next()?))) {
                None => Operand::None,
                Some((value, pixels)) if value.shape == node.shape => Operand::Pixels(pixels),
                Some((_, vector)) => Operand::Repeated(vector.values.repeat(RUN.div_ceil(channels))),
            };
            (step, operand)
        };
        Self { steps: node.steps.iter().map(with_operand).collect(), window, channels }
    }

    /// Finishes a block that starts at pixel `first` of the window.
    pub fn apply(&self, first: usize, block: &mut [f32]) {
        if !self.steps.is_empty() {
            Apply { steps: self, first, block }.dispatch();
        }
    }
}

struct Apply<'a> {
    steps: &'a Steps<'a>,
    first: usize,
    block: &'a mut [f32],
}

impl SimdOp for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let &Steps { ref steps, window, channels } = self.steps;
        for (row, column, run) in runs(window, channels, self.first, self.block, RUN.div_ceil(channels)) {
            for (step, operand) in steps {
                let operand = match operand {
                    Operand::None => &[][..],
                    Operand::Pixels(pixels) => pixels.run(row, column, run.len() / channels),
                    Operand::Repeated(values) => values,
                };
                match *step {
                    Step::Activate(activation) => activate(isa, run, activation),
                    Step::Slope(activation, _) => multiply_by_slope(isa, run, operand, activation),
                    Step::Add(_) => update(run, operand, |x, other| x + other),
                    Step::Mul(_) => update(run, operand, |x, other| x * other),
                }
            }
        }
    }
}

#[inline(always)]
fn activate<I: Isa>(isa: I, run: &mut [f32], activation: Activation) {
    let ops = isa.f32();
    match activation {
        // Written so that NaN stays NaN, and a broken run shows in its loss.
        Activation::Relu => run.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x }),
        Activation::LeakyRelu(slope) => run.iter_mut().for_each(|x| *x = if *x < 0.0 { *x * slope } else { *x }),
        Activation::Sigmoid => {
            _ = simd_map(
                ops,
                run,
                #[inline(always)]
                |x| Sigmoid {}.eval(isa, x),
            )
        }
        Activation::Silu => {
            _ = simd_map(
                ops,
                run,
                #[inline(always)]
                |x| Silu {}.eval(isa, x),
            )
        }
        Activation::Gelu => {
            _ = simd_map(
                ops,
                run,
                #[inline(always)]
                |x| Gelu {}.eval(isa, x),
            )
        }
    }
}

#[inline(always)]
fn multiply_by_slope<I: Isa>(isa: I, run: &mut [f32], at: &[f32], activation: Activation) {
    let ops = isa.f32();
    match activation {
        Activation::Relu => update(run, at, |dy, y| if y > 0.0 { dy } else { 0.0 }),
        Activation::LeakyRelu(slope) => update(run, at, |dy, y| if y > 0.0 { dy } else { dy * slope }),
        Activation::Sigmoid => update(run, at, |dy, y| dy * y * (1.0 - y)),
        Activation::Silu => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| {
                let sigmoid = Sigmoid {}.eval(isa, x);
                ops.mul(sigmoid, ops.mul_add(x, ops.sub(ops.one(), sigmoid), ops.one()))
            },
        ),
        Activation::Gelu => multiply_by(
            isa,
            run,
            at,
            #[inline(always)]
            |x| {
                let (half, scaled) = (ops.splat(0.5), ops.mul(x, ops.splat(std::f32::consts::FRAC_1_SQRT_2)));
                let bell = Exp {}.eval(isa, ops.neg(ops.mul(scaled, scaled)));
                let density = ops.mul(bell, ops.splat(std::f32::consts::TAU.sqrt().recip()));
                ops.mul_add(x, density, ops.mul_add(Erf {}.eval(isa, scaled), half, half))
            },
        ),
    }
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
