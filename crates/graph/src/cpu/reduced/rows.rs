//! Left-hand factors, which the kernels read in place.

use super::Halves;
use crate::cpu::buffer::Pool;

/// A row is made of segments, such as the rows of pixels under a kernel. Rows may overlap.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Rows<'a> {
    pub values: &'a [u16],
    /// Where the first segment of each row starts.
    pub starts: &'a [usize],
    /// The step to a row's next segment.
    pub segment_stride: usize,
    /// For [`Format::Integer`](super::Format::Integer), each row's unit, and the step to the next row's.
    pub units: &'a [f32],
    pub unit_stride: usize,
}

/// [`Rows`] in bfloat16, with their memory.
pub(super) struct Rounded {
    pub values: Halves,
    pub starts: Vec<usize>,
    pub segment_stride: usize,
}

impl Rounded {
    /// Room for `count` rows of one segment each. A row of odd `length` is followed by a zero.
    pub fn matrix(count: usize, length: usize, pool: &Pool) -> Self {
        let stride = length.next_multiple_of(2);
        let mut values = Halves::take(count * stride, pool);
        if length < stride {
            values.fill(0);
        }
        Self { values, starts: (0..count).map(|row| row * stride).collect(), segment_stride: stride }
    }

    pub fn rows(&self) -> Rows<'_> {
        let Self { values, starts, segment_stride } = self;
        Rows { values, starts, segment_stride: *segment_stride, units: &[], unit_stride: 0 }
    }
}
