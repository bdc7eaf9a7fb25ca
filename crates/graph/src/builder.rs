//! The operations that architectures are written in, each with its shape rule.

use std::ops::Range;
use std::sync::Arc;

use crate::error::require;
use crate::graph::{Node, Op, Step};
use crate::shape::Shape;
use crate::{Activation, Filter, Graph, Result, Sliding, Taps, Value};

impl Graph {
    /// Declares the next input.
    pub fn input(&mut self, dims: &[usize]) -> Result<Value> {
        let value = self.push(Op::Input, &[], Shape::new(dims)?)?;
        self.inputs.push(value);
        Ok(value)
    }

    /// A fixed value, in row-major order. What follows from constants alone is computed once.
    pub fn constant(&mut self, dims: &[usize], values: impl Into<Arc<Vec<f32>>>) -> Result<Value> {
        let (shape, values) = (Shape::new(dims)?, values.into());
        require!(shape.elements() == values.len(), "constant", "{} values do not fill {dims:?}", values.len());
        self.push(Op::Constant(values), &[], shape)
    }

    /// Convolves an image, without a bias. With [`Sliding::POINT`] it is a linear layer on the last
    /// axis of any value.
    pub fn conv(&mut self, x: Value, filter: &Filter, sliding: Sliding) -> Result<Value> {
        require!(
            x.channels() == filter.inputs() && sliding.size == filter.size(),
            "conv",
            "a {:?} filter for {} channels cannot slide as {sliding:?} over {:?}",
            filter.size(),
            filter.inputs(),
            x.shape
        );
        let shape = slid(x, sliding, filter.outputs())?;
        self.check([x].into_iter())?;
        // Reading the parts themselves saves joining them, and gives each its own window in the backward pass.
        let parts = if sliding == Sliding::POINT && !filter.is_depthwise() { self.channel_parts(x) } else { vec![x] };
        self.push(Op::Conv(filter.clone(), sliding), &parts, shape)
    }

    /// The largest value under the kernel. Padding never wins, and ties go to the first.
    pub fn max_pool(&mut self, x: Value, sliding: Sliding) -> Result<Value> {
        let shape = slid(x, sliding, x.channels())?;
        if sliding.taps() > 9 && !sliding.size.contains(&1) {
            // Far fewer taps, and in this order the same winner: the first in the first row that has one.
            let within_rows = self.max_pool(x, sliding.along(1))?;
            return self.max_pool(within_rows, sliding.along(0));
        }
        let pooled = self.push(Op::MaxPool(sliding), &[x], shape)?;
        // Over a flat part of the image, rounding that depends on the place would pick the winners.
        let mut source = x.node;
        while matches!(self.nodes[source].op, Op::Copy | Op::Resample(_)) {
            source = self.nodes[source].inputs[0].node;
        }
        if let Op::Conv(filter, _) = &mut self.nodes[source].op {
            filter.keep_ties();
        }
        Ok(pooled)
    }

    /// Maps an image's rows and columns through `taps`.
    pub fn resample(&mut self, x: Value, taps: [Taps; 2]) -> Result<Value> {
        let expected = [taps[0].inputs(), taps[1].inputs(), x.channels()];
        require!(x.dims() == expected, "resample", "expected {expected:?}, got {:?}", x.shape);
        if taps.iter().all(Taps::is_identity) {
            return Ok(x);
        }
        let shape = Shape::new(&[taps[0].outputs().len(), taps[1].outputs().len(), x.channels()])?;
        self.push(Op::Resample(Arc::new(taps)), &[x], shape)
    }

    /// Applies `activation` to every element.
    pub fn activate(&mut self, x: Value, activation: Activation) -> Result<Value> {
        let sound = match activation {
            Activation::LeakyRelu(slope) => (0.0..=1.0).contains(&slope),
            Activation::Clamp(low, high) => low <= high,
            _ => true,
        };
        require!(sound, "activate", "{activation:?} is out of range");
        self.push_step(x, Step::Activate(activation))
    }

    /// The sum of two values of one shape, of a value and a constant vector of its channels, or of a value
    /// and one with the same pixels and a single channel.
    pub fn add(&mut self, x: Value, other: Value) -> Result<Value> {
        self.pair("add", x, Step::Add(other))
    }

    /// The product, with shapes as for [`Self::add`].
    pub fn mul(&mut self, x: Value, other: Value) -> Result<Value> {
        self.pair("mul", x, Step::Mul(other))
    }

    /// The quotient, with shapes as for [`Self::add`].
    pub fn div(&mut self, x: Value, divisor: Value) -> Result<Value> {
        self.pair("div", x, Step::Div(divisor))
    }

    /// Layer normalisation over the last axis, without its weight and bias.
    pub fn standardize(&mut self, x: Value, epsilon: f32) -> Result<Value> {
        self.push(Op::Standardize { epsilon }, &[x], x.shape)
    }

    /// Softmax over the last axis.
    pub fn softmax(&mut self, x: Value) -> Result<Value> {
        self.push(Op::Softmax, &[x], x.shape)
    }

    /// Matrix products over the last two axes, each factor `transposed` first where asked. Any
    /// leading axes must be the same in both.
    pub fn matmul(&mut self, a: Value, b: Value, transposed: [bool; 2]) -> Result<Value> {
        let (leading, [rows, inner]) = matrices(&a, transposed[0]);
        let (other_leading, [other_inner, columns]) = matrices(&b, transposed[1]);
        require!(
            leading == other_leading && inner == other_inner,
            "matmul",
            "cannot multiply {:?} and {:?}, transposed {transposed:?}",
            a.shape,
            b.shape
        );
        let shape = Shape::new(&[leading, &[rows, columns]].concat())?;
        self.push(Op::MatMul { transposed }, &[a, b], shape)
    }

    /// The same elements in the same order, under other dimensions.
    pub fn reshape(&mut self, x: Value, dims: &[usize]) -> Result<Value> {
        let shape = Shape::new(dims)?;
        require!(shape.elements() == x.shape.elements(), "reshape", "{:?} does not fill {dims:?}", x.shape);
        if shape == x.shape {
            return Ok(x);
        }
        self.push(Op::Reshape, &[x], shape)
    }

    /// Reorders the axes: the result's axis `i` is `axes[i]`.
    pub fn permute(&mut self, x: Value, axes: &[usize]) -> Result<Value> {
        let rank = x.dims().len();
        require!(
            axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
            "permute",
            "{axes:?} is no order of the axes of {:?}",
            x.shape
        );
        let dims: Vec<_> = axes.iter().map(|&axis| x.shape[axis]).collect();
        self.push(Op::Permute(axes.to_vec()), &[x], Shape::new(&dims)?)
    }

    /// Joins values along `axis`.
    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        let rest = |part: &Value| (axis < part.dims().len()).then(|| part.shape.with(axis, 1).ok())?;
        require!(
            !parts.is_empty() && parts.iter().all(|part| rest(part).is_some() && rest(part) == rest(&parts[0])),
            "concat",
            "{:?} do not join along axis {axis}",
            parts.iter().map(Value::dims).collect::<Vec<_>>()
        );
        let length = parts.iter().map(|part| part.shape[axis]).sum();
        self.push(Op::Concat { axis }, parts, parts[0].shape.with(axis, length)?)
    }

    /// The `range` of `x` along `axis`.
    pub fn slice(&mut self, x: Value, axis: usize, range: Range<usize>) -> Result<Value> {
        require!(
            !range.is_empty() && x.dims().get(axis).is_some_and(|&length| range.end <= length),
            "slice",
            "{:?} has no {range:?} along axis {axis}",
            x.shape
        );
        let op = Op::Shift { axis, offset: range.start as isize };
        self.push(op, &[x], x.shape.with(axis, range.len())?)
    }

    /// The values whose channels were joined into `x`, or itself.
    pub(crate) fn channel_parts(&self, x: Value) -> Vec<Value> {
        match self.node(x) {
            Node { op: Op::Concat { axis }, inputs, .. } if *axis == x.shape.channel_axis() => inputs.clone(),
            _ => vec![x],
        }
    }

    /// Adds a step that has an operand.
    pub(crate) fn pair(&mut self, operation: &'static str, x: Value, step: Step) -> Result<Value> {
        let other = step.operand().unwrap_or(x);
        self.check([other].into_iter())?;
        let is_vector = other.dims() == [x.channels()] && !self.node(other).varies;
        require!(
            x.shape == other.shape || is_vector || other.is_plane_of(x.shape),
            operation,
            "{:?} is not {:?}, one channel of it, or a constant vector of its channels",
            other.shape,
            x.shape
        );
        self.push_step(x, step)
    }
}

fn slid(x: Value, sliding: Sliding, channels: usize) -> Result<Shape> {
    if sliding == Sliding::POINT {
        return x.shape.with(x.shape.channel_axis(), channels);
    }
    require!(x.dims().len() == 3, "sliding kernel", "expected [rows, columns, channels], got {:?}", x.shape);
    let [rows, columns] = sliding.output(x.grid())?;
    Shape::new(&[rows, columns, channels])
}

/// The leading axes, and the rows and columns of each matrix. A vector is one row.
fn matrices(x: &Value, transposed: bool) -> (&[usize], [usize; 2]) {
    let (rows, columns) = (x.grid()[1], x.channels());
    let leading = &x.dims()[..x.dims().len().saturating_sub(2)];
    (leading, if transposed { [columns, rows] } else { [rows, columns] })
}
