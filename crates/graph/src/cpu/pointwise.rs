//! The pointwise steps that follow a kernel.

use rten_simd::{Isa, SimdOp};

use super::activation::{activate, multiply_by_slope};
use super::ahead::Ahead;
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
    /// See [`Node::keeps`].
    keeps: Option<usize>,
    /// The part of the window that is set aside there.
    pub kept: Region,
}

enum Operand<'a> {
    None,
    Pixels(Pixels<'a>),
    /// One number for all channels of each pixel.
    Plane(Pixels<'a>),
    /// A vector of channels, repeated to the length of a run.
    Repeated(Vec<f32>),
}

/// Consecutive pixels of the window, and room for those of them that are kept.
pub(super) struct Block<'a> {
    pub first: usize,
    pub values: &'a mut [f32],
    pub kept: &'a mut [f32],
}

impl<'a> Steps<'a> {
    pub fn new(node: &Node, operands: &'a [Patch], window: Region, kept: Region) -> Self {
        let channels = node.shape.channels();
        let mut operands = operands.iter().map(Patch::pixels);
        let with_operand = |&step: &Step| {
            let operand = match step.operand().and_then(|value| Some((value, operands.next()?))) {
                None => Operand::None,
                Some((value, pixels)) if value.shape == node.shape => Operand::Pixels(pixels),
                Some((value, pixels)) if value.is_plane_of(node.shape) => Operand::Plane(pixels),
                Some((_, vector)) => Operand::Repeated(vector.values.repeat(RUN.div_ceil(channels))),
            };
            (step, operand)
        };
        let steps = node.steps.iter().map(with_operand).collect();
        Self { steps, window, channels, keeps: node.keeps, kept: kept.intersect(window) }
    }

    /// Cuts a block into smaller ones of up to `pixels` pixels.
    pub fn split<'b>(&self, Block { first, values, mut kept }: Block<'b>, pixels: usize) -> Vec<Block<'b>> {
        let part = |(index, values): (usize, &'b mut [f32])| {
            let first = first + index * pixels;
            let [before, after] = [first, first + values.len() / self.channels].map(|pixel| self.kept_before(pixel));
            let kept = kept.split_off_mut(..(after - before) * self.channels).unwrap_or_default();
            Block { first, values, kept }
        };
        values.chunks_mut(pixels * self.channels).enumerate().map(part).collect()
    }

    /// How many kept pixels come before this one of the window.
    fn kept_before(&self, pixel: usize) -> usize {
        let ((row, column), rows, columns) = (self.window.pixel(pixel), self.kept.rows(), self.kept.columns());
        let in_row = if rows.contains(&row) { column.clamp(columns.start, columns.end) - columns.start } else { 0 };
        (row.clamp(rows.start, rows.end) - rows.start) * columns.len() + in_row
    }

    /// The memory that finishing a block will touch, besides its values.
    pub fn ahead(&self, block: &Block) -> Vec<Ahead> {
        let operands = self.steps.iter().filter_map(|(_, operand)| match operand {
            Operand::Pixels(pixels) => {
                Some(pixels.ahead_of_run(self.window, block.first, block.values.len() / self.channels))
            }
            _ => None,
        });
        operands.chain([Ahead::of(block.kept)]).collect()
    }

    /// Finishes a block.
    pub fn apply(&self, block: Block) {
        if !self.steps.is_empty() {
            Apply { steps: self, block }.dispatch();
        }
    }
}

struct Apply<'a> {
    steps: &'a Steps<'a>,
    block: Block<'a>,
}

impl SimdOp for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let &Steps { ref steps, window, channels, keeps, kept } = self.steps;
        let Block { first, values, kept: mut room } = self.block;
        let mut repeated = Vec::new();
        for (row, column, run) in runs(window, channels, first, values, RUN.div_ceil(channels)) {
            let pixels = run.len() / channels;
            for (place, (step, operand)) in steps.iter().enumerate() {
                if keeps == Some(place) {
                    let part = Region::new(row..row + 1, column..column + pixels).intersect(kept).columns();
                    let target = room.split_off_mut(..part.len() * channels).unwrap_or_default();
                    target.copy_from_slice(&run[part.start.saturating_sub(column) * channels..][..target.len()]);
                }
                let operand = match operand {
                    Operand::None => &[][..],
                    Operand::Pixels(values) => values.run(row, column, pixels),
                    Operand::Repeated(values) => values,
                    Operand::Plane(numbers) => {
                        repeated.resize(run.len(), 0.0);
                        let pairs = repeated.chunks_exact_mut(channels).zip(numbers.run(row, column, pixels));
                        pairs.for_each(|(pixel, &number)| pixel.fill(number));
                        &repeated
                    }
                };
                match *step {
                    Step::Activate(activation) => activate(isa, run, activation),
                    Step::Slope(activation, _) => multiply_by_slope(isa, run, operand, activation),
                    Step::Add(_) => update(run, operand, |x, other| x + other),
                    Step::Mul(_) => update(run, operand, |x, other| x * other),
                    Step::Div(_) => update(run, operand, |x, other| x / other),
                    Step::Keep(_) => update(run, operand, |x, condition| if condition == 0.0 { 0.0 } else { x }),
                    Step::Compare(ordering, _) => {
                        update(run, operand, |x, other| f32::from(x.partial_cmp(&other) == Some(ordering)));
                    }
                }
            }
        }
    }
}
