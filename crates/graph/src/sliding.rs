use std::ops::Range;

use crate::error::require;
use crate::{Region, Result};

/// How a convolution's or a pool's kernel slides over its input. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sliding {
    /// The kernel's size.
    pub size: [usize; 2],
    /// The step between two outputs.
    pub stride: [usize; 2],
    /// Padding above and to the left; less than the size.
    pub before: [usize; 2],
    /// Padding below and to the right; less than the size.
    pub after: [usize; 2],
}

impl Sliding {
    /// Each output reads the one pixel at its own place: a linear layer.
    pub const POINT: Self = Self::square(1, 1, 0);

    /// A square kernel with the same stride and padding on every side.
    pub const fn square(size: usize, stride: usize, padding: usize) -> Self {
        Self { size: [size; 2], stride: [stride; 2], before: [padding; 2], after: [padding; 2] }
    }

    pub(crate) fn taps(self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The output's rows and columns for an input of this many.
    pub(crate) fn output(self, input: [usize; 2]) -> Result<[usize; 2]> {
        let mut output = [0; 2];
        for axis in 0..2 {
            let (size, before, after) = (self.size[axis], self.before[axis], self.after[axis]);
            let padded = input[axis].saturating_add(before).saturating_add(after);
            require!(
                before < size && after < size && size <= padded.min(4096) && (1..=4096).contains(&self.stride[axis]),
                "sliding kernel",
                "{self:?} does not fit an input of {input:?} pixels"
            );
            output[axis] = (padded - size) / self.stride[axis] + 1;
        }
        Ok(output)
    }

    /// The part of the kernel that lies along one axis.
    pub(crate) fn along(self, axis: usize) -> Self {
        let mut line = Self::POINT;
        (line.size[axis], line.stride[axis]) = (self.size[axis], self.stride[axis]);
        (line.before[axis], line.after[axis]) = (self.before[axis], self.after[axis]);
        line
    }

    /// The sliding of the adjoint convolution, once the stride is undone.
    pub(crate) fn mirrored(self) -> Self {
        let rest = |padding: [usize; 2]| [0, 1].map(|axis| self.size[axis] - 1 - padding[axis]);
        Self { size: self.size, stride: [1; 2], before: rest(self.before), after: rest(self.after) }
    }

    /// The inputs that these outputs read. The end may lie in the padding.
    pub(crate) fn footprint(self, outputs: Region) -> Region {
        outputs.map(|axis, range| {
            let (stride, before) = (self.stride[axis], self.before[axis]);
            (range.start * stride).saturating_sub(before)..(range.end - 1) * stride + self.size[axis] - before
        })
    }

    /// The outputs that read these inputs. The end may lie past the last output.
    pub(crate) fn readers(self, inputs: Region) -> Region {
        inputs.map(|axis, range| self.readers_along(axis, range))
    }

    pub(crate) fn readers_along(self, axis: usize, inputs: Range<usize>) -> Range<usize> {
        let (stride, before) = (self.stride[axis], self.before[axis]);
        (inputs.start + before + 1).saturating_sub(self.size[axis]).div_ceil(stride)
            ..(inputs.end - 1 + before) / stride + 1
    }

    /// The taps of one output that fall on `inputs`, and the input under the first of them.
    #[inline(always)]
    pub(crate) fn taps_on(self, axis: usize, output: usize, inputs: Range<usize>) -> (Range<usize>, usize) {
        let (origin, before) = (output * self.stride[axis], self.before[axis]);
        let first = (inputs.start + before).saturating_sub(origin);
        let end = (inputs.end + before).saturating_sub(origin).min(self.size[axis]);
        (first..end, origin + first - before)
    }
}
