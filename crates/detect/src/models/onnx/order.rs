//! Puts a graph's nodes in an order in which each comes after those that it reads. Not every exporter does.

use std::collections::{BTreeSet, HashMap};

use rten_onnx::onnx::NodeProto;

use super::{Outcome, ensure};

/// Keeps the file's order as far as it can.
pub(super) fn sorted(nodes: Vec<NodeProto>) -> Outcome<Vec<NodeProto>> {
    let outputs = nodes.iter().enumerate().flat_map(|(place, node)| node.output.iter().map(move |name| (name, place)));
    let producers = HashMap::<_, _>::from_iter(outputs.filter(|(name, _)| !name.is_empty()));
    let (mut readers, mut awaited) = (vec![Vec::new(); nodes.len()], vec![0usize; nodes.len()]);
    for (place, node) in nodes.iter().enumerate() {
        for &producer in node.input.iter().filter_map(|name| producers.get(name)) {
            readers[producer].push(place);
            awaited[place] += 1;
        }
    }
    let mut ready = BTreeSet::from_iter((0..nodes.len()).filter(|&place| awaited[place] == 0));
    let (mut waiting, mut sorted) = (Vec::from_iter(nodes.into_iter().map(Some)), Vec::new());
    while let Some(place) = ready.pop_first() {
        sorted.extend(waiting[place].take());
        for &reader in &readers[place] {
            awaited[reader] -= 1;
            ready.extend((awaited[reader] == 0).then_some(reader));
        }
    }
    ensure!(sorted.len() == waiting.len(), "its nodes read each other in a circle: export it again");
    Ok(sorted)
}
