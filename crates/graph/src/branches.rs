//! Parallel convolutions as one (Ding et al. 2021).

use crate::graph::{Op, Step};
use crate::{Filter, Graph, Result, Sliding, Value};

/// A dense convolution, and its bias.
struct Branch {
    filter: Filter,
    sliding: Sliding,
    inputs: Vec<Value>,
    bias: Option<Value>,
}

impl Graph {
    /// Like [`Self::add`]. If the terms are convolutions of one value, and one's kernel lies within the other's, the
    /// sum is a single convolution with new weights.
    pub fn add_branches(&mut self, x: Value, other: Value) -> Result<Value> {
        self.check([x, other].into_iter())?;
        let merged = |outer, inner| {
            let (outer, inner) = (self.branch(outer)?, self.branch(inner)?);
            let fits = x.shape == other.shape && outer.sliding.stride == inner.sliding.stride;
            let parts = |branch: &Branch| Vec::from_iter(branch.inputs.iter().flat_map(|&it| self.channel_parts(it)));
            let corner = [0, 1].map(|axis| outer.sliding.before[axis].checked_sub(inner.sliding.before[axis]));
            let corner = Some([corner[0]?, corner[1]?]).filter(|_| fits && parts(&outer) == parts(&inner))?;
            Some((inner.bias, Branch { filter: outer.filter.plus(&inner.filter, corner)?, ..outer }))
        };
        let Some((other_bias, branch)) = merged(x, other).or_else(|| merged(other, x)) else {
            return self.add(x, other);
        };
        let sum = self.push(Op::Conv(branch.filter, branch.sliding), &branch.inputs, x.shape)?;
        [branch.bias, other_bias].into_iter().flatten().try_fold(sum, |sum, bias| self.add(sum, bias))
    }

    fn branch(&self, y: Value) -> Option<Branch> {
        let node = self.node(y);
        let (node, bias) = match node.steps[..] {
            [Step::Add(bias)] => (self.node(node.inputs[0]), Some(bias)),
            _ => (node, None),
        };
        let Op::Conv(filter, sliding) = &node.op else { return None };
        let is_plain = !filter.is_depthwise() && !filter.is_exact();
        is_plain.then(|| Branch { filter: filter.clone(), sliding: *sliding, inputs: node.inputs.clone(), bias })
    }
}
