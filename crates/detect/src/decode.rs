//! Steps that turn a head's outputs into log-odds and boxes, inside the graph.

use camouflage_graph::{Activation, Graph, Value};

use crate::Result;

/// The log-odds of each entry of a softmax over the channels.
pub(crate) fn softmax_log_odds(graph: &mut Graph, logits: Value) -> Result<Value> {
    let (count, scores) = (logits.channels(), graph.softmax(logits)?);
    // Summed afresh for each class: one less its own score would cancel near a score of 1.
    let all_but_one: Vec<_> = (0..count * count).map(|entry| f32::from(entry / count != entry % count)).collect();
    let others = graph.mix_channels(scores, all_but_one)?;
    let mut ln = |x| {
        let positive = graph.offset(x, 1e-30)?;
        graph.activate(positive, Activation::Ln)
    };
    let (own, others) = (ln(scores)?, ln(others)?);
    let others = graph.scale(others, -1.0)?;
    Ok(graph.add(own, others)?)
}

/// Left, top, right and bottom, from the centre's x and y, the width and the height.
pub(crate) fn corners(graph: &mut Graph, centred: Value) -> Result<Value> {
    let matrix = [[1.0, 0.0, -0.5, 0.0], [0.0, 1.0, 0.0, -0.5], [1.0, 0.0, 0.5, 0.0], [0.0, 1.0, 0.0, 0.5]];
    Ok(graph.mix_channels(centred, matrix.concat())?)
}
