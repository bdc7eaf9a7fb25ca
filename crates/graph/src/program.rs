//! A graph made ready for one backend, and the loop that runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use candle_core::Tensor;
use rayon::prelude::*;

use crate::fuse::{Outlet, fuse};
use crate::graph::{Node, Op};
use crate::shape::Shape;
use crate::{Filter, Graph, Region, Result, Sliding, Surroundings, Value, windows};

/// What an executor provides: its arrays, and each operation on them.
pub(crate) trait Backend: Sized + Send + Sync + 'static {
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

    /// The same, and what the node [keeps](Node::keeps), at least inside `kept`.
    fn evaluate_keeping(
        &self,
        node: &Node,
        operands: &[Self::Array],
        window: Region,
        _kept: Region,
    ) -> Result<[Self::Array; 2]> {
        let mut early = node.clone();
        let steps = early.steps.split_off(node.keeps.unwrap_or(0));
        let (read, rest) = operands.split_at(early.operands().count());
        let kept = self.evaluate(&early, read, window)?;
        let late = Node { op: Op::Copy, inputs: vec![Value { node: 0, shape: node.shape }], steps, ..early };
        Ok([self.evaluate(&late, &[std::slice::from_ref(&kept), rest].concat(), window)?, kept])
    }

    /// Runs `program`, and may keep in `surroundings` what the `changing` part of each input does not reach.
    fn run_within(
        program: &Program<Self>,
        inputs: Vec<Self::Array>,
        wanted: &[Region],
        _changing: &[Region],
        _surroundings: &Surroundings,
    ) -> Result<Vec<Self::Array>> {
        program.run(inputs, 0, wanted)
    }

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
    /// No other program has it.
    pub id: u64,
    pub backend: Arc<B>,
    pub graph: Graph,
    pub outlets: Vec<Outlet>,
    /// The folded value of each node that no input reaches.
    constants: Vec<Option<B::Array>>,
}

impl<B: Backend> Program<B> {
    pub fn new(backend: &Arc<B>, mut graph: Graph, outputs: &[Value]) -> Result<Self> {
        let outlets = fuse(&mut graph, outputs);
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        let mut program = Self { id, backend: backend.clone(), graph, outlets, constants: Vec::new() };
        let windows = program.plan(&[], &vec![Region::ALL; outputs.len()]);
        program.graph.nodes.par_iter().zip(&windows).with_max_len(1).try_for_each(|(node, window)| match &node.op {
            Op::Conv(filter, sliding) if node.varies && !window.is_empty() => backend.prepare(filter, *sliding),
            _ => Ok(()),
        })?;
        for (node, window) in program.graph.nodes.iter().zip(windows) {
            let fold = || backend.evaluate(node, &program.operands(node, &program.constants)?, window);
            let folded = (!node.varies && !window.is_empty()).then(fold);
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
        let inputs: Vec<_> = self.graph.inputs.iter().map(|input| input.node).zip(inputs).collect();
        let found = |(node, array): &(usize, _)| (*node, self.backend.support(array));
        let mut supports: Vec<_> = inputs.iter().take(sparse).map(found).collect();
        self.execute(inputs, self.plan(&supports, wanted), wanted, |index, array, windows| {
            // No rule follows zeros through a reshape, such as from one prediction back to its cell.
            if sparse > 0 && windows::mixes_pixels(&self.graph.nodes[index]) {
                let support = self.backend.support(&array);
                // Planning again takes time too, so a thin rim of zeros is not worth it.
                if 8 * support.intersect(windows[index]).area() < 7 * windows[index].area() {
                    supports.push((index, support));
                    *windows = self.plan(&supports, wanted);
                }
            }
            array
        })
    }

    /// From the `given` nodes, computes the others inside their windows. `finish` sees each result
    /// before it is read, and may narrow the windows to come.
    pub fn execute(
        &self,
        given: Vec<(usize, B::Array)>,
        mut windows: Vec<Region>,
        wanted: &[Region],
        mut finish: impl FnMut(usize, B::Array, &mut Vec<Region>) -> B::Array,
    ) -> Result<Vec<B::Array>> {
        let nodes = &self.graph.nodes;
        let mut last_reader: Vec<_> = (0..nodes.len()).collect();
        for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| !windows[index].is_empty()) {
            node.operands().for_each(|operand| last_reader[operand.node] = index);
        }
        let [results, set_aside] = [false, true].map(|kept| self.returned(wanted, kept));

        let (mut values, mut kept) = (self.constants.clone(), vec![None; nodes.len()]);
        for (node, array) in given {
            values[node] = Some(array);
        }
        for (index, node) in nodes.iter().enumerate() {
            if values[index].is_some() || windows[index].is_empty() {
                continue;
            }
            let operands = self.operands(node, &values)?;
            let array = if set_aside[index].is_empty() {
                self.backend.evaluate(node, &operands, windows[index])?
            } else {
                let [array, earlier] =
                    self.backend.evaluate_keeping(node, &operands, windows[index], set_aside[index])?;
                kept[index] = Some(earlier);
                array
            };
            values[index] = Some(finish(index, array, &mut windows));
            // A buffer that is released early is reused while it is still in cache.
            drop(operands);
            let read = node.operands().map(|operand| operand.node);
            for done in read.chain([index]).filter(|&at| last_reader[at] == index) {
                let value = values[done].take().filter(|_| !results[done].is_empty());
                values[done] = value.map(|array| self.backend.shrink(array, results[done]));
            }
        }
        self.outlets.iter().map(|outlet| self.fetch(if outlet.kept { &kept } else { &values }, outlet.value)).collect()
    }

    /// For each node, the part of its result that a run returns, or the part of what it keeps.
    pub fn returned(&self, wanted: &[Region], kept: bool) -> Vec<Region> {
        let mut regions = vec![Region::EMPTY; self.graph.nodes.len()];
        for (outlet, &region) in self.outlets.iter().zip(wanted).filter(|(outlet, _)| outlet.kept == kept) {
            let Value { node, shape } = outlet.value;
            regions[node] = regions[node].union(region.intersect(shape.region()));
        }
        regions
    }

    pub fn plan(&self, supports: &[(usize, Region)], wanted: &[Region]) -> Vec<Region> {
        let wanted = self.outlets.iter().map(|outlet| outlet.value).zip(wanted.iter().copied());
        windows::plan(&self.graph, supports, wanted)
    }

    fn operands(&self, node: &Node, values: &[Option<B::Array>]) -> Result<Vec<B::Array>> {
        node.operands().map(|operand| self.fetch(values, operand)).collect()
    }

    /// A value that was never computed has an empty window, and so is zero wherever it is read.
    fn fetch(&self, values: &[Option<B::Array>], value: Value) -> Result<B::Array> {
        values[value.node].clone().map_or_else(|| self.backend.zeros(value.shape), Ok)
    }
}
