//! Reverse-mode differentiation, from a graph to a graph.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::graph::{Node, Op, Step};
use crate::shape::Shape;
use crate::{Activation, Filter, Graph, Result, Sliding, Taps, Value};

/// Below this many channels, a mirrored convolution would leave most of the GEMM's lanes idle.
const NARROW: usize = 16;

/// The backward pass. Its inputs are one gradient for each forward output, then the `saved` values.
pub(crate) struct Adjoint {
    pub graph: Graph,
    /// One gradient for each forward input.
    pub outputs: Vec<Value>,
    /// The values of the forward graph that it reads.
    pub saved: Vec<Value>,
}

/// `forward` must not have been fused.
pub(crate) fn differentiate(forward: &Graph, outputs: &[Value]) -> Result<Adjoint> {
    let mut transform = Transform {
        forward,
        graph: Graph::new(),
        gradients: vec![None; forward.nodes.len()],
        saved: Vec::new(),
        stand_ins: HashMap::new(),
    };
    for &output in outputs {
        let gradient = transform.graph.input(output.dims())?;
        transform.send(output, |_| Ok(gradient))?;
    }
    for (index, node) in forward.nodes.iter().enumerate().rev() {
        if let Some(gradient) = transform.gradients[index] {
            transform.visit(node, Value { node: index, shape: node.shape }, gradient)?;
        }
    }
    let Transform { mut graph, gradients, saved, .. } = transform;
    let gradient_of = |input: &Value| match gradients[input.node] {
        Some(gradient) => Ok(gradient),
        None => graph.constant(input.dims(), vec![0.0; input.shape.elements()]),
    };
    let outputs = forward.inputs.iter().map(gradient_of).collect::<Result<_>>()?;
    Ok(Adjoint { graph, outputs, saved })
}

struct Transform<'a> {
    forward: &'a Graph,
    graph: Graph,
    /// For each forward node, the sum of the gradients that its consumers have sent so far.
    gradients: Vec<Option<Value>>,
    saved: Vec<Value>,
    stand_ins: HashMap<usize, Value>,
}

impl Transform<'_> {
    /// Sends the gradient `dy` of the node's result `y` on to its operands.
    fn visit(&mut self, node: &Node, y: Value, dy: Value) -> Result<()> {
        let Some(&x) = node.inputs.first() else { return Ok(()) };
        match (&node.op, &node.steps[..]) {
            (Op::Rank, _) | (_, [Step::Compare(..) | Step::Activate(Activation::Floor | Activation::Round)]) => Ok(()),
            (_, &[Step::Add(other)]) => {
                self.send(x, |_| Ok(dy))?;
                self.send(other, |this| this.summed_for(other, dy))
            }
            (_, &[Step::Mul(other)]) => [(x, other), (other, x)].into_iter().try_for_each(|(factor, by)| {
                self.send(factor, |this| {
                    let term = this.step(dy, Step::Mul, by)?;
                    this.summed_for(factor, term)
                })
            }),
            (_, &[Step::Div(divisor)]) => {
                self.send(x, |this| this.step(dy, Step::Div, divisor))?;
                self.send(divisor, |this| {
                    let term = this.step(dy, Step::Mul, y)?;
                    let term = this.summed_for(divisor, term)?;
                    let term = this.step(term, Step::Div, divisor)?;
                    this.graph.scale(term, -1.0)
                })
            }
            (_, &[Step::Keep(condition)]) => self.send(x, |this| this.step(dy, Step::Keep, condition)),
            (_, &[Step::Activate(activation)]) => self.send(x, |this| {
                let at = if activation.slope_reads_output() { y } else { x };
                this.step(dy, |at| Step::Slope(activation, at), at)
            }),
            (&Op::MatMul { transposed }, _) => self.matmul([x, node.inputs[1]], transposed, dy),
            (Op::Sample | Op::Scatter, _) => self.at_points(&node.op, x, node.inputs[1], dy),
            (&Op::Concat { axis }, _) => self.send_parts(node, axis, |graph, range| graph.slice(dy, axis, range)),
            (Op::Conv(filter, _), _) if node.inputs.len() > 1 => {
                let to_part = |graph: &mut Graph, range| graph.conv(dy, &filter.mirrored().part(range), Sliding::POINT);
                self.send_parts(node, y.shape.channel_axis(), to_part)
            }
            (op, _) => self.send(x, |this| this.unary(op, x, y, dy)),
        }
    }

    /// Applies a step to `dy` whose operand is a value of the forward pass.
    fn step(&mut self, dy: Value, step: impl FnOnce(Value) -> Step, operand: Value) -> Result<Value> {
        let operand = self.save(operand)?;
        self.graph.push_step(dy, step(operand))
    }

    /// An operand with one number for each pixel gets the sum over the channels.
    fn summed_for(&mut self, operand: Value, term: Value) -> Result<Value> {
        if operand.is_plane_of(term.shape) { self.graph.sum(term, term.shape.channel_axis()) } else { Ok(term) }
    }

    /// Sampling and scattering are each other's adjoints.
    fn at_points(&mut self, op: &Op, x: Value, points: Value, dy: Value) -> Result<()> {
        let samples = matches!(op, Op::Sample);
        self.send(x, |this| {
            let inputs = [dy, this.save(points)?];
            this.graph.push(if samples { Op::Scatter } else { Op::Sample }, &inputs, x.shape)
        })?;
        self.send(points, |this| {
            let (x, at) = (this.save(x)?, this.save(points)?);
            this.graph.push(Op::PointSlopes, &if samples { [dy, x, at] } else { [x, dy, at] }, points.shape)
        })
    }

    fn unary(&mut self, op: &Op, x: Value, y: Value, dy: Value) -> Result<Value> {
        let (op, inputs) = match *op {
            Op::Conv(ref filter, sliding) => return self.conv(filter, sliding, x.shape, dy),
            Op::MaxPool(sliding) => {
                let inputs = [dy, self.save(x)?];
                let shape = dy.shape.with(dy.shape.channel_axis(), sliding.taps() * dy.channels())?;
                (Op::Fold(sliding), vec![self.graph.push(Op::MaxPoolAdjoint(sliding), &inputs, shape)?])
            }
            Op::Resample(ref taps) => (Op::Resample(Arc::new(taps.each_ref().map(Taps::transposed))), vec![dy]),
            Op::Standardize { epsilon } => (Op::StandardizeAdjoint { epsilon }, vec![dy, self.save(x)?]),
            Op::Softmax => (Op::SoftmaxAdjoint, vec![dy, self.save(y)?]),
            Op::Reshape => (Op::Reshape, vec![dy]),
            Op::Permute(ref axes) => {
                let mut inverse: Vec<_> = (0..axes.len()).collect();
                inverse.sort_by_key(|&place| axes[place]);
                (Op::Permute(inverse), vec![dy])
            }
            Op::Shift { axis, offset } => (Op::Shift { axis, offset: -offset }, vec![dy]),
            _ => unreachable!("the other operations have several operands, or only occur in adjoints"),
        };
        self.graph.push(op, &inputs, x.shape)
    }

    fn conv(&mut self, filter: &Filter, sliding: Sliding, input: Shape, mut dy: Value) -> Result<Value> {
        let strided = sliding.stride != [1, 1];
        let narrow = filter.inputs() < NARROW && sliding != Sliding::POINT;
        if !filter.is_depthwise() && (strided || narrow) {
            // Unlike a convolution over inserted zeros, this wastes no multiplication.
            let entries = self.graph.conv(dy, &filter.columns(), Sliding::POINT)?;
            return self.graph.push(Op::Fold(sliding), &[entries], input);
        }
        if strided {
            let unstrided = Sliding { stride: [1, 1], ..sliding }.output(input.grid())?;
            let taps = [0, 1].map(|axis| Taps::spread(dy.grid()[axis], unstrided[axis], sliding.stride[axis]));
            dy = self.graph.resample(dy, taps)?;
        }
        self.graph.conv(dy, &filter.mirrored(), sliding.mirrored())
    }

    fn matmul(&mut self, [a, b]: [Value; 2], [a_transposed, b_transposed]: [bool; 2], dy: Value) -> Result<()> {
        self.send(a, |this| {
            let b = this.save(b)?;
            let gradient = match a_transposed {
                false => this.graph.matmul(dy, b, [false, !b_transposed]),
                true => this.graph.matmul(b, dy, [b_transposed, true]),
            }?;
            this.graph.reshape(gradient, a.dims())
        })?;
        self.send(b, |this| {
            let a = this.save(a)?;
            let gradient = match b_transposed {
                false => this.graph.matmul(a, dy, [!a_transposed, false]),
                true => this.graph.matmul(dy, a, [true, a_transposed]),
            }?;
            this.graph.reshape(gradient, b.dims())
        })
    }

    /// Adds a term to the gradient of `target`. A constant needs none, so its term is never built.
    fn send(&mut self, target: Value, term: impl FnOnce(&mut Self) -> Result<Value>) -> Result<()> {
        if self.forward.node(target).varies {
            let term = term(self)?;
            self.gradients[target.node] = Some(match self.gradients[target.node] {
                Some(sum) => self.graph.add(term, sum)?,
                None => term,
            });
        }
        Ok(())
    }

    /// Sends each of the node's inputs a term, which follows from its range when they are joined along `axis`.
    fn send_parts(
        &mut self,
        node: &Node,
        axis: usize,
        term: impl Fn(&mut Graph, Range<usize>) -> Result<Value>,
    ) -> Result<()> {
        let mut start = 0;
        node.inputs.iter().try_for_each(|&part| {
            let range = start..start + part.shape[axis];
            start = range.end;
            self.send(part, |this| term(&mut this.graph, range))
        })
    }

    /// The input of the backward graph that holds this forward value.
    fn save(&mut self, value: Value) -> Result<Value> {
        if !self.stand_ins.contains_key(&value.node) {
            self.stand_ins.insert(value.node, self.graph.input(value.dims())?);
            self.saved.push(value);
        }
        Ok(self.stand_ins[&value.node])
    }
}
