use std::cmp::Ordering;
use std::sync::Arc;

use crate::error::require;
use crate::shape::Shape;
use crate::{Filter, Result, Sliding, Taps};

/// A frozen network under construction: each method adds an operation and returns its result.
///
/// Images are `[rows, columns, channels]` and sequences `[tokens, channels]`. Shapes are fixed and
/// leave out the batch, whose size is chosen at each run.
#[derive(Clone, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<Value>,
}

/// The result of one operation in a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub(crate) node: usize,
    pub(crate) shape: Shape,
}

/// A function applied to every element.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// `x` above zero, and `x` times this slope (from 0 to 1) below.
    LeakyRelu(f32),
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `x * sigmoid(x)`.
    Silu,
    /// `x` times the normal distribution function at `x`.
    Gelu,
    /// `ln(1 + exp(x))`.
    Softplus,
    /// The hyperbolic tangent.
    Tanh,
    /// The error function.
    Erf,
    /// `exp(x)`.
    Exp,
    /// The natural logarithm.
    Ln,
    /// The square root.
    Sqrt,
    /// `1 / x`.
    Reciprocal,
    /// `x` held between a lower and an upper bound. No gradient passes on a bound.
    Clamp(f32, f32),
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The largest whole number that is not above `x`. It has no gradient.
    Floor,
    /// The nearest whole number, and at a tie the even one. It has no gradient.
    Round,
}

/// An operation, and the pointwise steps that follow it while its result is still in cache.
#[derive(Clone)]
pub(crate) struct Node {
    pub op: Op,
    pub inputs: Vec<Value>,
    pub steps: Vec<Step>,
    /// After this many steps, the value is an output too: a backward pass needs what an activation read.
    pub keeps: Option<usize>,
    pub shape: Shape,
    /// Whether it depends on an input of the graph.
    pub varies: bool,
}

#[derive(Clone)]
pub(crate) enum Op {
    Input,
    Constant(Arc<Vec<f32>>),
    /// Does nothing itself: it carries steps.
    Copy,
    /// A linear layer may have several inputs, and reads the channels of all.
    Conv(Filter, Sliding),
    /// Adds each pixel's `(tap, channel)` entries to the places that a kernel there would read.
    Fold(Sliding),
    MaxPool(Sliding),
    /// From a pool's gradient and input: the entries that `Fold` turns into the input's gradient.
    MaxPoolAdjoint(Sliding),
    Resample(Arc<[Taps; 2]>),
    /// Zero mean and unit variance over each pixel's channels.
    Standardize {
        epsilon: f32,
    },
    /// From the gradient and the input.
    StandardizeAdjoint {
        epsilon: f32,
    },
    Softmax,
    /// From the gradient and the output.
    SoftmaxAdjoint,
    MatMul {
        transposed: [bool; 2],
    },
    /// The places of each pixel's largest channels.
    Rank,
    /// From images and points.
    Sample,
    /// From each query's values and points: the adjoint of `Sample` in its images.
    Scatter,
    /// From each query's values, images and points: the gradient of the points, for `Sample` and for `Scatter`.
    PointSlopes,
    Reshape,
    Permute(Vec<usize>),
    Concat {
        axis: usize,
    },
    /// Output `i` is input `i + offset`, or zero where there is none: a slice, or its adjoint.
    Shift {
        axis: usize,
        offset: isize,
    },
}

/// An operand has the node's shape, or is one vector of channels for all pixels, or one number for each pixel.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Activate(Activation),
    /// Multiplies by the derivative, found from the activation's output or input.
    Slope(Activation, Value),
    Add(Value),
    Mul(Value),
    Div(Value),
    /// Sets to zero where the operand is zero.
    Keep(Value),
    Compare(Ordering, Value),
}

impl Graph {
    /// A graph without operations.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn push(&mut self, op: Op, inputs: &[Value], shape: Shape) -> Result<Value> {
        let varies = matches!(op, Op::Input);
        self.push_node(Node { op, inputs: inputs.to_vec(), steps: Vec::new(), keeps: None, shape, varies })
    }

    pub(crate) fn push_step(&mut self, x: Value, step: Step) -> Result<Value> {
        let (inputs, steps) = (vec![x], vec![step]);
        self.push_node(Node { op: Op::Copy, inputs, steps, keeps: None, shape: x.shape, varies: false })
    }

    pub(crate) fn push_node(&mut self, mut node: Node) -> Result<Value> {
        self.check(node.operands())?;
        let inherited = node.operands().any(|value| self.node(value).varies);
        node.varies |= inherited;
        let value = Value { node: self.nodes.len(), shape: node.shape };
        self.nodes.push(node);
        Ok(value)
    }

    pub(crate) fn check(&self, mut values: impl Iterator<Item = Value>) -> Result<()> {
        let known = |value: Value| self.nodes.get(value.node).is_some_and(|node| node.shape == value.shape);
        require!(values.all(known), "graph", "a value comes from another graph");
        Ok(())
    }

    pub(crate) fn node(&self, value: Value) -> &Node {
        &self.nodes[value.node]
    }
}

impl Value {
    /// Its dimensions, without the batch.
    pub fn dims(&self) -> &[usize] {
        &self.shape
    }

    /// The length of its last axis.
    pub fn channels(&self) -> usize {
        self.shape.channels()
    }

    /// Its rows and columns.
    pub fn grid(&self) -> [usize; 2] {
        self.shape.grid()
    }

    /// Whether it has one number for each pixel of `shape`, which has more.
    pub(crate) fn is_plane_of(&self, shape: Shape) -> bool {
        let last = shape.channel_axis();
        shape.channels() > 1 && self.channels() == 1 && self.shape[..self.shape.channel_axis()] == shape[..last]
    }
}

impl Activation {
    /// Whether the derivative follows from the output, so that the input need not be kept.
    pub(crate) fn slope_reads_output(self) -> bool {
        !matches!(self, Self::Silu | Self::Gelu | Self::Softplus | Self::Erf | Self::Ln | Self::Sin | Self::Cos)
    }
}

impl Node {
    /// The operation's inputs, then the steps' operands.
    pub fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        self.inputs.iter().copied().chain(self.steps.iter().filter_map(|step| step.operand()))
    }
}

impl Step {
    pub fn operand(mut self) -> Option<Value> {
        self.operand_mut().copied()
    }

    pub fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Activate(_) => None,
            Self::Slope(_, value) | Self::Compare(_, value) => Some(value),
            Self::Add(value) | Self::Mul(value) | Self::Div(value) | Self::Keep(value) => Some(value),
        }
    }
}
