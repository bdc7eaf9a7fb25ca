//! A graph made ready for one backend, and the loop that runs it.

use std::sync::Arc;

use candle_core::Tensor;
use rayon::prelude::*;

use crate::fuse::fuse;
use crate::graph::{Node, Op};
use crate::shape::Shape;
use crate::{Filter, Graph, Region, Result, Sliding, Value, windows};

/// What an executor provides: its arrays, and each operation on them.
pub(crate) trait Backend: Send + Sync + 'static {
    /// A batch of values. A batch of one stands for any size.
    type Array: Clone + Send + Sync;

    /// `tensor` is `[batch, ..shape]`.
    fn import(&self, tensor: &Tensor, shape: Shape) -> Result<Self::Array>;

    /// A tensor `[batch, ..shape]` that is zero outside `region`.
    fn export(&self, array: &Self::Array, shape: Shape, region: Region) -> Result<Tensor>;

    fn zeros(&self, shape: Shape) -> Result<Self::Array>;

    /// Readies a filter ahead of its first use. Called for many filters in parallel.
    fn prepare(&self, filter: &Filter, sliding: Sliding) -> Result<()>;

    /// Computes a node, at least inside `window`, from its operands in their order.
    fn evaluate(&self, node: &Node, operands: &[Self::Array], window: Region) -> Result<Self::Array>;

    /// A region outside which the array is zero.
    fn support(&self, _array: &Self::Array) -> Region {
        Region::ALL
    }

    /// May let go of all but `region`.
    fn shrink(&self, array: Self::Array, _region: Region) -> Self::Array {
        array
    }
}

pub(crate) struct Program<B: Backend> {
    backend: Arc<B>,
    graph: Graph,
    outputs: Vec<Value>,
    /// The folded value of each node that no input reaches.
    constants: Vec<Option<B::Array>>,
}

impl<B: Backend> Program<B> {
    pub fn new(backend: &Arc<B>, mut graph: Graph, outputs: Vec<Value>) -> Result<Self> {
        fuse(&mut graph, &outputs);
        let windows = windows::plan(&graph, &[], outputs.iter().map(|&output| (output, Region::ALL)));
        graph.nodes.par_iter().zip(&windows).with_max_len(1).try_for_each(|(node, window)| match &node.op {
            Op::Conv(filter, sliding) if !window.is_empty() => backend.prepare(filter, *sliding),
            _ => Ok(()),
        })?;
        let mut program = Self { backend: backend.clone(), graph, outputs, constants: Vec::new() };
        for (node, window) in program.graph.nodes.iter().zip(windows) {
            let folded = (!node.varies).then(|| program.evaluate(node, &program.constants, window));
            program.constants.push(folded.transpose()?);
        }
        Ok(program)
    }

    /// The part of each input that the wanted parts of the outputs can depend on.
    pub fn demand(&self, wanted: &[Region]) -> Vec<Region> {
        let windows = self.plan(&[], wanted);
        self.graph.inputs.iter().map(|input| windows[input.node]).collect()
    }

    /// Computes the `wanted` part of each output. The first `sparse` inputs are searched for zeros.
    pub fn run(&self, inputs: Vec<B::Array>, sparse: usize, wanted: &[Region]) -> Result<Vec<B::Array>> {
        let nodes = &self.graph.nodes;
        let found = |(input, array): (&Value, _)| (input.node, self.backend.support(array));
        let mut supports: Vec<_> = self.graph.inputs.iter().zip(&inputs).take(sparse).map(found).collect();
        let mut windows = self.plan(&supports, wanted);
        let mut last_reader: Vec<_> = (0..nodes.len()).collect();
        for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| !windows[index].is_empty()) {
            node.operands().for_each(|operand| last_reader[operand.node] = index);
        }
        let mut kept: Vec<Option<Region>> = vec![None; nodes.len()];
        for (output, &region) in self.outputs.iter().zip(wanted) {
            kept[output.node] = Some(kept[output.node].map_or(region, |other| other.union(region)));
        }

        let mut values = self.constants.clone();
        for (input, array) in self.graph.inputs.iter().zip(inputs) {
            values[input.node] = Some(array);
        }
        for (index, node) in nodes.iter().enumerate() {
            if values[index].is_some() || windows[index].is_empty() {
                continue;
            }
            let array = self.evaluate(node, &values, windows[index])?;
            // No rule follows zeros through a reshape, such as from one prediction back to its cell.
            if sparse > 0 && windows::mixes_pixels(node) {
                let support = self.backend.support(&array);
                if !support.contains(windows[index]) {
                    supports.push((index, support));
                    windows = self.plan(&supports, wanted);
                }
            }
            values[index] = Some(array);
            // A buffer that is released early is reused while it is still in cache.
            for done in node.operands().map(|operand| operand.node).filter(|&at| last_reader[at] == index) {
                let value = values[done].take();
                values[done] = value.zip(kept[done]).map(|(array, region)| self.backend.shrink(array, region));
            }
        }
        self.outputs.iter().map(|&output| self.fetch(&values, output)).collect()
    }

    fn plan(&self, supports: &[(usize, Region)], wanted: &[Region]) -> Vec<Region> {
        windows::plan(&self.graph, supports, self.outputs.iter().copied().zip(wanted.iter().copied()))
    }

    fn evaluate(&self, node: &Node, values: &[Option<B::Array>], window: Region) -> Result<B::Array> {
        if window.is_empty() {
            return self.backend.zeros(node.shape);
        }
        let operands = node.operands().map(|operand| self.fetch(values, operand)).collect::<Result<Vec<_>>>()?;
        self.backend.evaluate(node, &operands, window)
    }

    /// A value that was never computed has an empty window, and so is zero wherever it is read.
    fn fetch(&self, values: &[Option<B::Array>], value: Value) -> Result<B::Array> {
        values[value.node].clone().map_or_else(|| self.backend.zeros(value.shape), Ok)
    }
}
