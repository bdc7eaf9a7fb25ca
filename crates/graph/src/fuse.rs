//! Joins pointwise steps to the operation before them, so that they cost no pass over memory.

use crate::graph::{Op, Step};
use crate::{Graph, Value};

/// Values keep their places. A producer that has moved into its consumer is left unused.
pub(crate) fn fuse(graph: &mut Graph, outputs: &[Value]) {
    let mut uses = vec![0; graph.nodes.len()];
    for value in graph.nodes.iter().flat_map(|node| node.operands()).chain(outputs.iter().copied()) {
        uses[value.node] += 1;
    }
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let (Op::Copy, &[x], &[step]) = (&node.op, &node.inputs[..], &node.steps[..]) else {
            continue;
        };
        // Inputs and reshapes write no buffer of their own, and constants are better folded.
        let can_carry = |value: Value| {
            let producer = graph.node(value);
            uses[value.node] == 1 && producer.varies && !matches!(producer.op, Op::Input | Op::Reshape)
        };
        let (producer, step) = match step {
            _ if can_carry(x) => (x, step),
            Step::Add(other) if can_carry(other) && other.shape == x.shape => (other, Step::Add(x)),
            Step::Mul(other) if can_carry(other) && other.shape == x.shape => (other, Step::Mul(x)),
            _ => continue,
        };
        let mut fused = graph.node(producer).clone();
        fused.steps.push(step);
        graph.nodes[index] = fused;
    }
}
