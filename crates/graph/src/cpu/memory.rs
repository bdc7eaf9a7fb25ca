//! The CPU executor's side of [`Surroundings`]: filling them, and a pass that reads them.

use std::sync::Arc;

use super::Cpu;
use super::patch::Patch;
use crate::graph::Node;
use crate::program::{Backend, Program};
use crate::surroundings::Split;
use crate::{Region, Result, Surroundings, Value};

type Array = <Cpu as Backend>::Array;

pub(crate) struct Memory {
    pub bytes: usize,
    source: Source,
    split: Split,
    /// For each node, the values of its remembered parts.
    parts: Vec<Vec<Patch>>,
}

/// All that a memory follows from.
#[derive(PartialEq)]
struct Source {
    program: u64,
    changing: Vec<Region>,
    /// Of the inputs' other pixels.
    checksum: u32,
}

pub(super) fn run(
    program: &Program<Cpu>,
    inputs: Vec<Array>,
    wanted: &[Region],
    changing: &[Region],
    surroundings: &Surroundings,
) -> Result<Vec<Array>> {
    let (graph, pool) = (&program.graph, &program.backend.pool);
    let fixed = graph.inputs.iter().zip(&inputs).zip(changing).map(|((value, input), &changing)| {
        let whole = value.shape.region();
        (input[0].covering(whole, pool), whole.without(changing.intersect(whole)))
    });
    let fixed: Vec<_> = fixed.collect();
    let source = Source { program: program.id, changing: changing.to_vec(), checksum: checksum(&fixed) };

    // No lock is held while working: a job that is stolen meanwhile may come here too.
    let known = surroundings.memory().take().filter(|memory| memory.source == source);
    let memory = match known {
        Some(memory) => memory,
        None => {
            let split = Split::new(graph, changing, &program.returned(wanted, false), &program.returned(wanted, true));
            if !surroundings.accepts(graph, &split, &program.plan(&[], wanted)) {
                return program.run(inputs, 0, wanted);
            }
            Arc::new(Memory { bytes: split.bytes(graph), parts: fill(program, &fixed, &split)?, source, split })
        }
    };
    *surroundings.memory() = Some(memory.clone());
    memory.pass(program, inputs, wanted)
}

fn checksum(inputs: &[(Patch, Vec<Region>)]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for (input, parts) in inputs {
        for (part, row) in parts.iter().flat_map(|part| part.rows().map(move |row| (part, row))) {
            hasher.update(bytemuck::cast_slice(input.pixels().run(row, part.columns().start, part.width())));
        }
    }
    hasher.finalize()
}

/// Runs on inputs that are blank where they change. Winograd's rounding would otherwise carry one
/// pass's paint into all later ones, and a resumed run would differ from an unbroken one.
fn fill(program: &Program<Cpu>, fixed: &[(Patch, Vec<Region>)], split: &Split) -> Result<Vec<Vec<Patch>>> {
    let blank = |(value, (input, parts)): (&Value, &(Patch, Vec<Region>))| {
        (value.node, Array::from([input.pixels().owned(input.region, parts)]))
    };
    let inputs = program.graph.inputs.iter().zip(fixed).map(blank).collect();
    let cut = |node: usize, value: &Patch| -> Vec<_> {
        split.remembered[node].iter().map(|&part| value.pixels().owned(part, &[part])).collect()
    };
    // A value that is never computed is zero.
    let zero = |(index, node): (usize, &Node)| match split.filling[index].is_empty() {
        true => cut(index, &Patch::empty(node.shape.channels())),
        false => Vec::new(),
    };
    let mut parts: Vec<_> = program.graph.nodes.iter().enumerate().map(zero).collect();
    program.execute(inputs, split.filling.clone(), &[], |node, value, _| {
        parts[node] = cut(node, &value[0]);
        value
    })?;
    Ok(parts)
}

impl Memory {
    fn pass(&self, program: &Program<Cpu>, inputs: Vec<Array>, wanted: &[Region]) -> Result<Vec<Array>> {
        let Split { needed, computed, .. } = &self.split;
        let complete = |node: usize, fresh: &[Patch]| {
            let parts: Vec<_> = fresh.iter().chain(&self.parts[node]).collect();
            Array::from([Patch::joined(&parts, needed[node], &program.backend.pool)])
        };
        let unreached = (0..needed.len()).filter(|&node| computed[node].is_empty() && !self.parts[node].is_empty());
        let inputs = program.graph.inputs.iter().map(|input| input.node).zip(inputs);
        let given = inputs.chain(unreached.map(|node| (node, complete(node, &[])))).collect();
        program.execute(given, computed.clone(), wanted, |node, fresh, _| match self.parts[node].is_empty() {
            true => fresh,
            false => complete(node, &fresh),
        })
    }
}
