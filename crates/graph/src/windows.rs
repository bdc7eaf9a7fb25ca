//! Which part of each value a run has to compute.
//!
//! A value's *support* is where it can be nonzero, and follows from the inputs. Its *demand* is where
//! an output depends on it. Only their intersection, the *window*, is computed; a reader takes
//! everything outside it as zero. In a backward graph, the support is what reaches the loss and the
//! demand is what the painted region reaches.

use crate::graph::{Node, Op, Step};
use crate::{Graph, Region, Value};

/// The window of every node, given the known supports of some nodes and the wanted part of each output.
pub(crate) fn plan(
    graph: &Graph,
    known: &[(usize, Region)],
    wanted: impl Iterator<Item = (Value, Region)>,
) -> Vec<Region> {
    let mut support: Vec<_> = graph.nodes.iter().map(|node| node.shape.region()).collect();
    for &(node, given) in known {
        support[node] = support[node].intersect(given);
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        support[index] = support[index].intersect(support_of(node, &support));
    }

    let mut windows = vec![Region::EMPTY; graph.nodes.len()];
    let demand = |windows: &mut [Region], value: Value, region: Region| {
        windows[value.node] = windows[value.node].union(region.intersect(support[value.node]));
    };
    for (output, region) in wanted {
        demand(&mut windows, output, region);
    }
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        let window = windows[index];
        if !window.is_empty() {
            for (operand, region) in reads(node, window) {
                demand(&mut windows, operand, region);
            }
        }
    }
    windows
}

/// Each of the node's operands, and the part of it that `window` depends on.
pub(crate) fn reads(node: &Node, window: Region) -> impl Iterator<Item = (Value, Region)> {
    node.operands().enumerate().map(move |(place, operand)| {
        let region = match &node.op {
            _ if place >= node.inputs.len() && operand.grid() == node.shape.grid() => window,
            _ if place >= node.inputs.len() || mixes_pixels(node) => Region::ALL,
            Op::Conv(_, sliding) | Op::MaxPool(sliding) => sliding.footprint(window),
            Op::MaxPoolAdjoint(sliding) if place == 1 => sliding.footprint(window),
            Op::Fold(sliding) => sliding.readers(window),
            &Op::Shift { axis, offset } => window.moved(node.shape.grid_offset(axis, offset)),
            Op::Resample(taps) => window.map(|axis, range| taps[axis].footprint(range)),
            _ => window,
        };
        (operand, region.intersect(operand.shape.region()))
    })
}

/// Whether the operation is not local in the pixel grid, and so reads its inputs whole.
pub(crate) fn mixes_pixels(node: &Node) -> bool {
    match node.op {
        Op::MatMul { .. } | Op::Reshape | Op::Permute(_) | Op::Sample | Op::Scatter | Op::PointSlopes => true,
        Op::Concat { axis } => axis != node.shape.channel_axis(),
        Op::Shift { axis, .. } => axis != node.shape.channel_axis() && node.shape.grid_offset(axis, 1) == [0, 0],
        _ => false,
    }
}

/// For each node, where it can change when the inputs change inside their regions.
pub(crate) fn reach(graph: &Graph, changing: &[Region]) -> Vec<Region> {
    let mut reached = vec![Region::EMPTY; graph.nodes.len()];
    graph.inputs.iter().zip(changing).for_each(|(input, &region)| reached[input.node] = region);
    for (index, node) in graph.nodes.iter().enumerate() {
        let own = if node.inputs.is_empty() { reached[index] } else { carried(node, &reached) };
        let partners = node.steps.iter().filter_map(|step| step.operand()).map(|operand| reached[operand.node]);
        reached[index] = partners.fold(own, Region::union).intersect(node.shape.region());
    }
    reached
}

fn support_of(node: &Node, supports: &[Region]) -> Region {
    let region = match &node.op {
        Op::Input | Op::Constant(_) | Op::Softmax | Op::Standardize { .. } | Op::Rank => Region::ALL,
        Op::MatMul { .. } if node.inputs.iter().any(|input| supports[input.node].is_empty()) => Region::EMPTY,
        _ => carried(node, supports),
    };
    node.steps.iter().fold(region, |region, step| match *step {
        Step::Add(other) if other.shape == node.shape => region.union(supports[other.node]),
        Step::Add(_) | Step::Activate(_) | Step::Compare(..) => Region::ALL,
        Step::Mul(_) | Step::Div(_) | Step::Keep(_) | Step::Slope(..) => region,
    })
}

/// The outputs of the node's operation that read its inputs' `regions`. Of an adjoint's inputs, only the gradient counts.
fn carried(node: &Node, regions: &[Region]) -> Region {
    let first = regions[node.inputs[0].node];
    let any = node.inputs.iter().map(|input| regions[input.node]).fold(first, Region::union);
    match &node.op {
        _ if any.is_empty() => Region::EMPTY,
        _ if mixes_pixels(node) => Region::ALL,
        Op::Conv(_, sliding) | Op::MaxPool(sliding) => sliding.readers(any),
        Op::Fold(sliding) => sliding.footprint(first),
        &Op::Shift { axis, offset } => first.moved(node.shape.grid_offset(axis, -offset)),
        Op::Resample(taps) => first.map(|axis, range| taps[axis].readers(range)),
        Op::Concat { .. } => any,
        _ => first,
    }
}
