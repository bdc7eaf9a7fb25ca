//! The pointwise steps that follow a kernel.

use rten_simd::{Isa, SimdOp};

use super::activation::{activate, multiply_by_slope};
use super::output::runs;
use super::patch::{Patch, Pixels};
use super::simd::update;
use crate::Region;
use crate::graph::{Node, Step};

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
