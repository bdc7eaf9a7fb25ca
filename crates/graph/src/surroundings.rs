//! What a network keeps of an image whose surroundings stay the same.
//!
//! A change inside one region reaches only a window of each value. A later pass computes those
//! windows, and reads the rest from memory. The rest is small: mostly a rim for each wide kernel.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::cpu::Memory;
use crate::graph::{Node, Op};
use crate::{Graph, Region, Value, windows};

/// Memory for the passes over images that differ only inside their painted regions.
///
/// It is filled by the first pass, and filled again by any pass whose network, regions or other pixels
/// differ, so it is never stale. Results do not depend on which pass filled it. They equal those without
/// it up to rounding. Only [`Executor::cpu`](crate::Executor::cpu) uses it, and only for single images.
pub struct Surroundings {
    passes: usize,
    most_bytes: usize,
    memory: Mutex<Option<Arc<Memory>>>,
}

impl Surroundings {
    /// It stays empty where it would need more than `most_bytes`, or would not pay within this many `passes`.
    pub fn new(passes: usize, most_bytes: usize) -> Self {
        Self { passes, most_bytes, memory: Mutex::default() }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.memory().as_ref().map_or(0, |memory| memory.bytes)
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Option<Arc<Memory>>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `split` fits, and beats computing the `whole` windows each time.
    pub(crate) fn accepts(&self, graph: &Graph, split: &Split, whole: &[Region]) -> bool {
        let work =
            |windows: &[Region]| -> f64 { graph.nodes.iter().zip(windows).map(|(node, &at)| work(node, at)).sum() };
        split.bytes(graph) <= self.most_bytes
            && work(&split.filling) < self.passes as f64 * (work(whole) - work(&split.computed))
    }
}

/// Roughly the multiply-adds of a window. Moving a number costs about as much as 32 of them.
fn work(node: &Node, window: Region) -> f64 {
    let products = match &node.op {
        Op::Conv(filter, sliding) if !filter.is_depthwise() => sliding.taps().min(4) * filter.inputs(),
        _ => 0,
    };
    (window.area() * node.shape.channels()) as f64 * (32 + products) as f64
}

/// How each node's value is put together in a pass.
pub(crate) struct Split {
    /// All that the pass reads of it.
    pub needed: Vec<Region>,
    /// The part of that which the change reaches.
    pub computed: Vec<Region>,
    /// The other parts.
    pub remembered: Vec<Vec<Region>>,
    /// The windows of the one pass that fills the memory.
    pub filling: Vec<Region>,
}

impl Split {
    /// For inputs that change inside `changing`. Each node's `results` are returned, and its `kept` part
    /// must be computed, since only that sets it aside.
    pub fn new(graph: &Graph, changing: &[Region], results: &[Region], kept: &[Region]) -> Self {
        let reached = windows::reach(graph, changing);
        let mut needed: Vec<_> = results.iter().zip(kept).map(|(result, &kept)| result.union(kept)).collect();
        let (mut computed, mut remembered) = (kept.to_vec(), vec![Vec::new(); graph.nodes.len()]);
        let is_computed = |(_, node): &(usize, &Node)| node.varies && !matches!(node.op, Op::Input);
        for (index, node) in graph.nodes.iter().enumerate().rev().filter(is_computed) {
            computed[index] = computed[index].union(needed[index].intersect(reached[index]));
            remembered[index] = needed[index].without(computed[index]);
            for (operand, read) in windows::reads(node, computed[index]).filter(|_| !computed[index].is_empty()) {
                needed[operand.node] = needed[operand.node].union(read);
            }
        }
        let values = graph.nodes.iter().enumerate().map(|(node, it)| Value { node, shape: it.shape });
        let parts = values.zip(&remembered).flat_map(|(value, parts)| parts.iter().map(move |&part| (value, part)));
        Self { filling: windows::plan(graph, &[], parts), needed, computed, remembered }
    }

    /// The size of the remembered values, and of the plan itself, which outweighs them in a small image.
    pub fn bytes(&self, graph: &Graph) -> usize {
        const BOOKKEEPING: usize = 160;
        let of_node = |(node, parts): (&Node, &Vec<Region>)| {
            let floats = parts.iter().map(|part| part.area() * node.shape.channels()).sum::<usize>();
            floats * size_of::<f32>() + (1 + parts.len()) * BOOKKEEPING
        };
        graph.nodes.iter().zip(&self.remembered).map(of_node).sum()
    }
}
