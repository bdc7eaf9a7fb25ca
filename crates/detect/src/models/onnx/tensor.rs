//! The values that flow through an ONNX graph while it is translated.

use std::cmp::Reverse;
use std::rc::Rc;

use camouflage_graph::Value;

use super::{Outcome, ensure};

const MOST_AXES: usize = 8;
/// 1 GiB of floats, which is more than any layer of a detector at the largest input size.
const MOST_ELEMENTS: usize = 1 << 28;

#[derive(Clone)]
pub(super) struct Tensor {
    /// As the file sees them, with the batch.
    pub dims: Vec<usize>,
    pub data: Data,
    /// Whether it holds integers or booleans. The graph computes those in floats too.
    pub whole: bool,
}

#[derive(Clone)]
pub(super) enum Data {
    /// Known at import, and row-major: weights, shapes, and what follows from them.
    Known(Rc<Vec<f64>>),
    /// Computed by the graph, with the axes lying in memory in this `order`, the outermost first.
    /// Only the sequence of the elements of `value` matters, not its own dimensions.
    Computed { value: Value, order: Vec<usize> },
}

impl Tensor {
    pub fn computed(value: Value, dims: &[usize], order: &[usize]) -> Outcome<Self> {
        elements(dims)?;
        Ok(Self { dims: dims.to_vec(), data: Data::Computed { value, order: order.to_vec() }, whole: false })
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn elements(&self) -> usize {
        self.dims.iter().product()
    }

    pub fn is_known(&self) -> bool {
        matches!(self.data, Data::Known(_))
    }

    pub fn values(&self) -> Outcome<&[f64]> {
        match &self.data {
            Data::Known(values) => Ok(values),
            Data::Computed { .. } => Err("it is supported only with a constant where it reads a computed value".into()),
        }
    }

    pub fn floats(&self) -> Outcome<Vec<f32>> {
        Ok(self.values()?.iter().map(|&value| value as f32).collect())
    }

    /// Held to 32 bits, so that no arithmetic on a few of them overflows.
    pub fn integers(&self) -> Outcome<Vec<i64>> {
        Ok(self.values()?.iter().map(|&value| i64::from(value as i32)).collect())
    }

    /// The one number that all its elements are, if it is such a constant.
    pub fn uniform(&self) -> Option<f64> {
        let (first, rest) = self.values().ok()?.split_first()?;
        rest.iter().all(|value| value == first).then_some(*first)
    }

    /// The axis of this number, which counts from the end if it is negative.
    pub fn axis(&self, number: i64) -> Outcome<usize> {
        place(number, self.rank()).ok_or_else(|| format!("{:?} has no axis {number}", self.dims).into())
    }

    /// Its dimensions with another length along `axis`.
    pub fn dims_with(&self, axis: usize, length: usize) -> Vec<usize> {
        [&self.dims[..axis], &[length], &self.dims[axis + 1..]].concat()
    }

    pub fn order(&self) -> Vec<usize> {
        match &self.data {
            Data::Known(_) => (0..self.rank()).collect(),
            Data::Computed { order, .. } => order.clone(),
        }
    }

    /// Its own order, but with the `last` axes moved to the end.
    pub fn order_ending(&self, last: &[usize]) -> Vec<usize> {
        self.order().into_iter().filter(|axis| !last.contains(axis)).chain(last.iter().copied()).collect()
    }

    /// How far apart in memory the neighbours along each axis are.
    pub fn strides(&self) -> Vec<usize> {
        let (mut strides, mut stride) = (vec![0; self.rank()], 1);
        for axis in self.order().into_iter().rev() {
            strides[axis] = stride;
            stride *= self.dims[axis];
        }
        strides
    }

    /// The order in which the axes of a reshape to `dims` already lie in memory. There is none if it
    /// joins axes that are not neighbours there.
    pub fn order_as(&self, dims: &[usize]) -> Option<Vec<usize>> {
        // The lengths and strides of the axes, joined wherever they can be.
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for (&length, stride) in self.dims.iter().zip(self.strides()).filter(|&(&length, _)| length != 1) {
            match runs.last_mut() {
                Some(run) if run.1 == length * stride => *run = (run.0 * length, stride),
                _ => runs.push((length, stride)),
            }
        }
        let (mut runs, mut left, mut stride) = (runs.into_iter(), 1usize, 0);
        let stride_of = |&length: &usize| {
            if length == 1 {
                return Some(usize::MAX);
            }
            if left == 1 {
                (left, stride) = runs.next()?;
            }
            left = left.checked_div(length).filter(|rest| rest * length == left)?;
            Some(left * stride)
        };
        let strides = dims.iter().map(stride_of).collect::<Option<Vec<_>>>()?;
        let mut order: Vec<_> = (0..dims.len()).collect();
        order.sort_by_key(|&axis| Reverse(strides[axis]));
        Some(order)
    }
}

/// The number of elements, unless only a broken file would have such dimensions.
pub(super) fn elements(dims: &[usize]) -> Outcome<usize> {
    let span = dims.iter().fold(1usize, |span, &length| span.saturating_mul(length.max(1)));
    ensure!(dims.len() <= MOST_AXES, "a tensor has {} axes, and at most {MOST_AXES} are supported", dims.len());
    ensure!(span <= MOST_ELEMENTS, "a tensor of the shape {dims:?} is too large");
    Ok(dims.iter().product())
}

/// Numbers from the file that must be lengths.
pub(super) fn lengths(numbers: &[i64]) -> Outcome<Vec<usize>> {
    let length = |&number: &i64| usize::try_from(number).map_err(|_| format!("{number} is no length").into());
    numbers.iter().map(length).collect()
}

/// The place among `count` that an index means, which counts from the end if it is negative.
pub(super) fn place(index: i64, count: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + count as i64 } else { index }).ok().filter(|&place| place < count)
}

/// The dimensions that all of `shapes` repeat to by NumPy's rule.
pub(super) fn common_dims(shapes: &[&[usize]]) -> Outcome<Vec<usize>> {
    let mut common = vec![1; shapes.iter().map(|dims| dims.len()).max().unwrap_or(0)];
    for dims in shapes {
        for (shared, &length) in common.iter_mut().rev().zip(dims.iter().rev()).filter(|(_, length)| **length != 1) {
            ensure!(*shared == 1 || *shared == length, "the shapes {shapes:?} do not broadcast");
            *shared = length;
        }
    }
    elements(&common)?;
    Ok(common)
}

/// The largest of the tensors that are computed. Others are brought into its order, never it into theirs.
pub(super) fn leader<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Option<&'a Tensor> {
    tensors.into_iter().filter(|tensor| !tensor.is_known()).min_by_key(|tensor| Reverse(tensor.elements()))
}

/// The entries of `items` at these places.
pub(super) fn picked(items: &[usize], places: &[usize]) -> Vec<usize> {
    places.iter().map(|&place| items[place]).collect()
}

/// Where each of `axes` stands in `list`.
pub(super) fn places(axes: &[usize], list: &[usize]) -> Vec<usize> {
    axes.iter().filter_map(|axis| list.iter().position(|other| other == axis)).collect()
}
