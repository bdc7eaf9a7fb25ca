//! Joins pointwise steps to the operation before them, so that they cost no pass over memory.

use crate::graph::{Op, Step};
use crate::{Activation, Graph, Value};

/// Where a fused graph has one of its outputs.
#[derive(Clone, Copy)]
pub(crate) struct Outlet {
    pub value: Value,
    /// Whether it is what that node [keeps](crate::graph::Node::keeps), and not its result.
    pub kept: bool,
}

/// Values keep their places. A producer that has moved into its consumer is left unused.
pub(crate) fn fuse(graph: &mut Graph, outputs: &[Value]) -> Vec<Outlet> {
    let mut outlets: Vec<_> = outputs.iter().map(|&value| Outlet { value, kept: false }).collect();
    let mut uses = vec![0; graph.nodes.len()];
    for value in graph.nodes.iter().flat_map(|node| node.operands()) {
        uses[value.node] += 1;
    }
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let (Op::Copy, &[x], &[step]) = (&node.op, &node.inputs[..], &node.steps[..]) else {
            continue;
        };
        let is_output = |value: Value| outlets.iter().any(|outlet| outlet.value == value && !outlet.kept);
        // Inputs and reshapes write no buffer of their own, and constants are better folded.
        let can_carry = |value: Value| {
            let producer = graph.node(value);
            let writes = producer.varies && !matches!(producer.op, Op::Input | Op::Reshape);
            uses[value.node] == 1 && writes && !(is_output(value) && producer.keeps.is_some())
        };
        let (producer, step) = match step {
            _ if can_carry(x) => (x, step),
            Step::Add(other) if can_carry(other) && other.shape == x.shape => (other, Step::Add(x)),
            Step::Mul(other) if can_carry(other) && other.shape == x.shape => (other, Step::Mul(x)),
            _ => continue,
        };
        let mut fused = graph.node(producer).clone();
        if is_output(producer) {
            fused.keeps = Some(fused.steps.len());
        }
        for outlet in outlets.iter_mut().filter(|outlet| outlet.value == producer) {
            *outlet = Outlet { value: Value { node: index, ..producer }, kept: true };
        }
        fused.steps.push(step);
        graph.nodes[index] = fused;
    }
    note_zeros(graph);
    outlets
}

/// Tells each filter if it reads what a ReLU, or its derivative, has mostly set to zero.
fn note_zeros(graph: &mut Graph) {
    let mut rectified = Vec::new();
    for node in &mut graph.nodes {
        let reads_zeros = node.inputs.iter().all(|input| rectified[input.node]);
        if let (Op::Conv(filter, _), true) = (&mut node.op, reads_zeros) {
            filter.expect_many_zeros();
        }
        // A product keeps the zeros, as where a batch norm was not folded.
        let last = node.steps.iter().rfind(|step| !matches!(step, Step::Mul(_)));
        rectified.push(matches!(last, Some(Step::Activate(Activation::Relu) | Step::Slope(Activation::Relu, _))));
    }
}
