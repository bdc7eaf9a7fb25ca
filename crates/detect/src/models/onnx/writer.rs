//! The few ways of rearranging a tensor that all operators are written in.
//!
//! Each works at once on a known tensor, and writes to the graph for a computed one. A transposition,
//! and nearly every reshape, only renames axes. Elements move when an operation needs another order,
//! so a convolutional network stays channels-last from end to end.

use std::ops::Range;
use std::rc::Rc;

use camouflage_graph::{Graph, Taps, Value};

use super::tensor::{Data, Tensor, common_dims, elements, leader, picked, places};
use super::{Outcome, ensure};

/// How many numbers the import may write besides those that grow with the file.
const ALLOWANCE: usize = 1 << 26;
/// A list of taps takes as much memory as this many numbers.
const LIST_COST: usize = 8;

pub(super) struct Writer {
    pub graph: Graph,
    /// How many more numbers may be written. A few bytes of a file can ask for any amount.
    allowance: usize,
}

impl Writer {
    /// For a file of this many `bytes`.
    pub fn new(bytes: usize) -> Self {
        Self { graph: Graph::new(), allowance: ALLOWANCE + 2 * bytes }
    }

    /// To be called before an array of these dimensions is made.
    pub fn spend(&mut self, dims: &[usize]) -> Outcome<usize> {
        let count = elements(dims)?;
        self.allowance = self.allowance.checked_sub(count).ok_or("the model computes too many constants")?;
        Ok(count)
    }

    /// A constant, from the value at each row-major place.
    pub fn known(&mut self, dims: &[usize], whole: bool, value: impl FnMut(usize) -> f64) -> Outcome<Tensor> {
        let values = Rc::new((0..self.spend(dims)?).map(value).collect());
        Ok(Tensor { dims: dims.to_vec(), data: Data::Known(values), whole })
    }

    pub fn scalar(&mut self, value: f64) -> Outcome<Tensor> {
        self.known(&[], false, |_| value)
    }

    /// `x` as a value of the graph, with its axes in this `order`.
    pub fn value(&mut self, x: &Tensor, order: &[usize]) -> Outcome<Value> {
        let dims = graph_dims(&x.dims, order);
        let Data::Computed { mut value, order: ref own } = x.data else {
            let values = self.transpose(x, order)?.floats()?;
            return Ok(self.graph.constant(&dims, values)?);
        };
        let long = |order: &[usize]| Vec::from_iter(order.iter().copied().filter(|&axis| x.dims[axis] != 1));
        let (from, to) = (long(own), long(order));
        if from != to {
            value = self.graph.reshape(value, &picked(&x.dims, &from))?;
            value = self.graph.permute(value, &places(&to, &from))?;
        }
        Ok(self.graph.reshape(value, &dims)?)
    }

    /// Like [`Self::value`], but with every one of its axes.
    pub fn full_value(&mut self, x: &Tensor, order: &[usize]) -> Outcome<Value> {
        let value = self.value(x, order)?;
        Ok(self.graph.reshape(value, &picked(&x.dims, order))?)
    }

    /// Applies operations of the graph that keep the shape, with the axes in this `order`.
    pub fn apply<E: std::error::Error + 'static>(
        &mut self,
        x: &Tensor,
        order: &[usize],
        operations: impl FnOnce(&mut Graph, Value) -> Result<Value, E>,
    ) -> Outcome<Tensor> {
        let value = self.value(x, order)?;
        Tensor::computed(operations(&mut self.graph, value)?, &x.dims, order)
    }

    /// The same tensor, with its elements moved into this `order`.
    pub fn reordered(&mut self, x: &Tensor, order: &[usize]) -> Outcome<Tensor> {
        Tensor::computed(self.value(x, order)?, &x.dims, order)
    }

    /// The result's axis `i` is `axes[i]`, which must name each axis once.
    pub fn transpose(&mut self, x: &Tensor, axes: &[usize]) -> Outcome<Tensor> {
        let dims = picked(&x.dims, axes);
        match &x.data {
            Data::Known(_) => self.strided(x, &dims, &picked(&x.strides(), axes)),
            Data::Computed { value, order } => Tensor::computed(*value, &dims, &places(order, axes)),
        }
    }

    pub fn reshape(&mut self, x: &Tensor, dims: &[usize]) -> Outcome<Tensor> {
        ensure!(elements(dims)? == x.elements(), "{:?} does not fill {dims:?}", x.dims);
        match (&x.data, x.order_as(dims)) {
            _ if x.dims == dims => Ok(x.clone()),
            (Data::Known(_), _) => Ok(Tensor { dims: dims.to_vec(), ..x.clone() }),
            (Data::Computed { value, .. }, Some(order)) => Tensor::computed(*value, dims, &order),
            (Data::Computed { .. }, None) => {
                let value = self.value(x, &Vec::from_iter(0..x.rank()))?;
                Tensor::computed(value, dims, &Vec::from_iter(0..dims.len()))
            }
        }
    }

    /// `x` with leading axes of length 1, up to this `rank`.
    pub fn with_rank(&mut self, x: &Tensor, rank: usize) -> Outcome<Tensor> {
        self.reshape(x, &[&vec![1; rank.saturating_sub(x.rank())], &x.dims[..]].concat())
    }

    /// Repeats `x` as far as NumPy's rule would to combine it with a tensor of `dims`.
    pub fn broadcast(&mut self, x: &Tensor, dims: &[usize]) -> Outcome<Tensor> {
        let dims = common_dims(&[&x.dims, dims])?;
        let x = self.with_rank(x, dims.len())?;
        if x.is_known() && x.dims != dims {
            let strides = x.strides().into_iter().zip(&x.dims).map(|(stride, &own)| if own == 1 { 0 } else { stride });
            return self.strided(&x, &dims, &Vec::from_iter(strides));
        }
        (0..dims.len()).try_fold(x, |x, axis| match x.dims[axis] == dims[axis] {
            true => Ok(x),
            false => self.mix(&x, axis, dims[axis], |_| vec![(0, 1.0)]),
        })
    }

    pub fn concat(&mut self, parts: &[Tensor], axis: usize) -> Outcome<Tensor> {
        let fits = |part: &Tensor| axis < part.rank() && part.dims_with(axis, 0) == parts[0].dims_with(axis, 0);
        ensure!(!parts.is_empty() && parts.iter().all(fits), "its inputs do not join along axis {axis}");
        let dims = parts[0].dims_with(axis, parts.iter().map(|part| part.dims[axis]).sum());
        let Some(order) = leader(parts).map(Tensor::order) else { return self.concat_known(parts, axis, &dims) };
        let parts: Vec<_> = parts.iter().filter(|part| part.dims[axis] > 0).collect();
        if let [part] = parts[..] {
            return Ok(part.clone());
        }
        let kept = &order[order.len() - graph_dims(&dims, &order).len()..];
        let value = |part: &Tensor| {
            let value = self.value(part, &order)?;
            Ok(self.graph.reshape(value, &picked(&part.dims, kept))?)
        };
        let values = parts.into_iter().map(value).collect::<Outcome<Vec<_>>>()?;
        Tensor::computed(self.graph.concat(&values, places(&[axis], kept)[0])?, &dims, &order)
    }

    pub fn slice(&mut self, x: &Tensor, axis: usize, range: Range<usize>) -> Outcome<Tensor> {
        self.pick(x, axis, range.len(), |place| Some(range.start + place))
    }

    /// Makes each of `length` entries along `axis` a copy of its `source`, or zero if it has none.
    pub fn pick(
        &mut self,
        x: &Tensor,
        axis: usize,
        length: usize,
        source: impl Fn(usize) -> Option<usize>,
    ) -> Outcome<Tensor> {
        self.mix(x, axis, length, |place| Vec::from_iter(source(place).map(|input| (input, 1.0))))
    }

    /// Makes each of `length` entries along `axis` a weighted sum of those that `taps` names for it.
    /// That slices, gathers, repeats, pads, resizes, averages or sums.
    pub fn mix(
        &mut self,
        x: &Tensor,
        axis: usize,
        length: usize,
        taps: impl Fn(usize) -> Vec<(usize, f32)>,
    ) -> Outcome<Tensor> {
        let (inputs, dims, order) = (x.dims[axis], x.dims_with(axis, length), x.order());
        elements(&dims)?;
        self.spend(&[length, LIST_COST])?;
        let checked = |place| {
            let taps = taps(place);
            ensure!(taps.iter().all(|tap| tap.0 < inputs), "it reads past the end of {:?} along axis {axis}", x.dims);
            self.spend(&[taps.len(), 2]).map(|_| taps)
        };
        let taps = (0..length).map(checked).collect::<Outcome<Vec<_>>>()?;
        let start = taps.first().and_then(|taps| taps.first()).map_or(0, |tap| tap.0);
        let is_slice = (start..).zip(&taps).all(|(input, taps)| taps[..] == [(input, 1.0)]);
        if is_slice && length == inputs {
            return Ok(x.clone());
        }
        if x.is_known() {
            return self.mix_known(x, axis, &taps);
        }

        let value = self.value(x, &order)?;
        let (rank, later) = (value.dims().len(), order.len() - 1 - places(&[axis], &order)[0]);
        let inner = x.strides()[axis];
        let mixed = if is_slice && later < rank {
            self.graph.slice(value, rank - 1 - later, start..start + length)?
        } else if later == 0 {
            let mut matrix = vec![0.0; self.spend(&[length, inputs])?];
            for (row, taps) in matrix.chunks_mut(inputs).zip(taps) {
                taps.into_iter().for_each(|(input, weight)| row[input] += weight);
            }
            self.graph.mix_channels(value, matrix)?
        } else if (rank, later) == (3, 2) {
            let columns = self.unchanged(value.dims()[1])?;
            self.graph.resample(value, [Taps::new(inputs, taps)?, columns])?
        } else {
            let outer = x.elements() / (inputs * inner);
            let (grid, rows) = (self.graph.reshape(value, &[outer, inputs, inner])?, self.unchanged(outer)?);
            self.graph.resample(grid, [rows, Taps::new(inputs, taps)?])?
        };
        Tensor::computed(mixed, &dims, &order)
    }

    fn unchanged(&mut self, length: usize) -> Outcome<Taps> {
        self.spend(&[length, LIST_COST])?;
        Ok(Taps::nearest(length, length))
    }

    fn mix_known(&mut self, x: &Tensor, axis: usize, taps: &[Vec<(usize, f32)>]) -> Outcome<Tensor> {
        let (values, inputs, inner) = (x.values()?, x.dims[axis], x.strides()[axis]);
        // The work grows with the taps, even where the result does not.
        self.spend(&x.dims_with(axis, taps.iter().map(|taps| taps.len().saturating_sub(1)).sum()))?;
        self.known(&x.dims_with(axis, taps.len()), x.whole, |place| {
            let (outer, along) = (place / inner / taps.len(), place / inner % taps.len());
            let term = |&(input, weight): &(usize, f32)| {
                values[(outer * inputs + input) * inner + place % inner] * f64::from(weight)
            };
            taps[along].iter().map(term).sum()
        })
    }

    fn concat_known(&mut self, parts: &[Tensor], axis: usize, dims: &[usize]) -> Outcome<Tensor> {
        let (mut values, outer) = (Vec::with_capacity(self.spend(dims)?), dims[..axis].iter().product());
        self.spend(&[outer, parts.len()])?;
        for row in 0..outer {
            for part in parts {
                let length = part.elements() / outer;
                values.extend(&part.values()?[row * length..][..length]);
            }
        }
        Ok(Tensor { dims: dims.to_vec(), data: Data::Known(Rc::new(values)), whole: parts[0].whole })
    }

    /// Reads a known tensor with these strides.
    fn strided(&mut self, x: &Tensor, dims: &[usize], strides: &[usize]) -> Outcome<Tensor> {
        let values = x.values()?;
        let step = |(rest, offset): (usize, usize), (&length, &stride): (&usize, &usize)| {
            (rest / length, offset + rest % length * stride)
        };
        self.known(dims, x.whole, |place| values[dims.iter().zip(strides).rev().fold((place, 0), step).1])
    }
}

/// The dimensions in this `order`, without the batch, so that an image is `[rows, columns, channels]`.
fn graph_dims(dims: &[usize], order: &[usize]) -> Vec<usize> {
    let mut dims = picked(dims, order);
    let batch = dims.iter().take(dims.len().saturating_sub(3)).take_while(|&&length| length == 1).count();
    if dims.is_empty() { vec![1] } else { dims.split_off(batch) }
}
