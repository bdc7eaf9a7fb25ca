//! Operations that choose by computed values. Places are floats, like every other value.

use std::cmp::Ordering;

use crate::error::require;
use crate::graph::{Op, Step};
use crate::shape::Shape;
use crate::{Graph, Result, Value};

/// A float holds every whole number up to this one.
const MOST_PLACES: usize = 1 << f32::MANTISSA_DIGITS;

impl Graph {
    /// 1 where `x` stands in this `ordering` to `other`, and else 0. It has no gradient. The shapes are as for
    /// [`Self::add`].
    pub fn compare(&mut self, x: Value, ordering: Ordering, other: Value) -> Result<Value> {
        self.pair("compare", x, Step::Compare(ordering, other))
    }

    /// `x` where `condition` is not zero, and zero elsewhere, even in place of an infinity. The shapes are as for
    /// [`Self::add`].
    pub fn keep(&mut self, x: Value, condition: Value) -> Result<Value> {
        self.pair("keep", x, Step::Keep(condition))
    }

    /// The places of the `count` largest values along the last axis, from the largest on. Ties go to the first, and
    /// NaN counts as infinite. It has no gradient.
    pub fn rank(&mut self, x: Value, count: usize) -> Result<Value> {
        require!(count <= x.channels() && x.channels() <= MOST_PLACES, "rank", "cannot rank {count} of {:?}", x.shape);
        self.push(Op::Rank, &[x], x.shape.with(x.shape.channel_axis(), count)?)
    }

    /// For each query, a weighted sum of what its group's image holds at some points: `[groups, queries, channels]`.
    ///
    /// `images` is `[groups, rows, columns, channels]`, and `points` is `[groups, queries, points, 3]`: a column, a row
    /// and a weight. Images are interpolated linearly, and are zero outside and at NaN. At whole numbers a point reads
    /// just its pixel, so this also gathers by index. Both arguments have gradients.
    pub fn sample(&mut self, images: Value, points: Value) -> Result<Value> {
        let shape = sampled("sample", images.shape, points.shape)?;
        self.push(Op::Sample, &[images, points], shape)
    }

    /// The adjoint of [`Self::sample`]: images of this many rows and columns, to which each query adds its `values`
    /// at its `points`.
    pub fn scatter(&mut self, values: Value, points: Value, [rows, columns]: [usize; 2]) -> Result<Value> {
        let images = Shape::new(&[values.shape[0], rows, columns, values.channels()])?;
        let expected = sampled("scatter", images, points.shape)?;
        require!(values.shape == expected, "scatter", "expected {expected:?}, got {:?}", values.shape);
        self.push(Op::Scatter, &[values, points], images)
    }
}

fn sampled(operation: &'static str, images: Shape, points: Shape) -> Result<Shape> {
    require!(
        matches!((&images[..], &points[..]), ([groups, rows, columns, _], [same, _, _, 3])
            if groups == same && rows * columns <= MOST_PLACES),
        operation,
        "expected [groups, rows, columns, channels] of at most {MOST_PLACES} pixels and [groups, queries, points, 3], \
         got {images:?} and {points:?}"
    );
    Shape::new(&[images[0], points[1], images.channels()])
}
