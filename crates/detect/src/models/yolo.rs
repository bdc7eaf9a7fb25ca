//! The decoding that all YOLOs share: from each level's map to log-odds and boxes.
//!
//! Predictions are ordered by level, then by row, column and anchor.

use camouflage_graph::{Activation, Graph, Value};

use super::one_stage::Heads;
use crate::{Result, decode};

/// The logarithm of a size is held below this, so that no box is infinite.
const LARGEST_EXPONENT: f32 = 40.0;

/// One level of a head that predicts an objectness.
pub(super) struct Level {
    /// `[rows, columns, channels]`: for each anchor x, y, width, height, objectness and the classes.
    pub map: Value,
    /// A cell's side, in the pixels of the network's input.
    pub stride: f32,
    /// Widths and heights, in the same pixels. YOLOX has one anchor, of a cell's size.
    pub anchors: Vec<[f32; 2]>,
    pub coding: Coding,
}

/// How four numbers `t` give a centre, in cells from the cell's corner, and a size, in anchors.
#[derive(Clone, Copy, Debug)]
pub(super) enum Coding {
    /// `sigmoid(t)`, stretched by `scale_x_y` about the cell's middle, and `exp(t)`.
    Darknet { scale_x_y: f32 },
    /// `2 sigmoid(t) - 0.5` and `(2 sigmoid(t))²`.
    YoloV5,
    /// `t` and `exp(t)`.
    YoloX,
}

/// One level of a head that predicts how far each side of a box is from its cell's middle.
pub(super) struct DistanceLevel {
    /// `[rows, columns, 4 * bins]`: for left, top, right and bottom, the logits of 0, 1, 2... cells.
    /// A single bin is the distance itself.
    pub distances: Value,
    /// `[rows, columns, classes]`, as log-odds.
    pub classes: Value,
    /// A cell's side, in the pixels of the network's input.
    pub stride: f32,
}

/// Decodes levels whose scores are an objectness times a class's probability.
pub(super) fn anchored(graph: &mut Graph, levels: &[Level]) -> Result<Heads> {
    anchored_with(graph, levels, false)
}

/// The same, where `exclusive` classes have their probabilities from one softmax.
pub(super) fn anchored_with(graph: &mut Graph, levels: &[Level], exclusive: bool) -> Result<Heads> {
    let decode = |level: &Level| {
        let width = level.map.channels() / level.anchors.len().max(1);
        let tokens = tokens(graph, level.map, level.anchors.len(), width)?;
        let (objectness, classes) = (graph.slice(tokens, 1, 4..5)?, graph.slice(tokens, 1, 5..width)?);
        let classes = if exclusive { decode::softmax_log_odds(graph, classes)? } else { classes };
        Ok([joint_log_odds(graph, objectness, classes)?, anchored_boxes(graph, level, tokens)?, objectness])
    };
    let decoded = levels.iter().map(decode).collect::<Result<Vec<_>>>()?;
    let [log_odds, boxes, objectness] = join(graph, &decoded)?;
    Ok(Heads { log_odds, boxes, objectness: Some(objectness), auxiliary: None })
}

/// Decodes levels whose boxes are distributions of distances (Li et al. 2020).
pub(super) fn distributed(graph: &mut Graph, levels: &[DistanceLevel]) -> Result<Heads> {
    let decode = |level: &DistanceLevel| {
        Ok([tokens(graph, level.classes, 1, level.classes.channels())?, distance_boxes(graph, level)?])
    };
    let decoded = levels.iter().map(decode).collect::<Result<Vec<_>>>()?;
    let [log_odds, boxes] = join(graph, &decoded)?;
    Ok(Heads { log_odds, boxes, objectness: None, auxiliary: None })
}

/// The log-odds of `sigmoid(o) * sigmoid(c)`, for an `objectness` of one channel and its `classes`.
pub(super) fn joint_log_odds(graph: &mut Graph, objectness: Value, classes: Value) -> Result<Value> {
    // With a = exp(-o) and b = exp(-c) that is -ln(a + b + ab). Written as
    // o - softplus(softplus(o) - c), it cannot overflow.
    let soft = graph.activate(objectness, Activation::Softplus)?;

    let excess = subtract(graph, soft, classes)?;
    let loss = graph.activate(excess, Activation::Softplus)?;
    subtract(graph, objectness, loss)
}

/// The log-odds of probabilities. They stay finite where one has been rounded to 0 or 1.
pub(super) fn probability_log_odds(graph: &mut Graph, probabilities: Value) -> Result<Value> {
    let negated = graph.scale(probabilities, -1.0)?;
    let rest = graph.offset(negated, 1.0)?;
    let mut ln = |x, floor| {
        let positive = graph.activate(x, Activation::Clamp(floor, f32::MAX))?;
        graph.activate(positive, Activation::Ln)
    };
    // No `f32` lies between 1 - EPSILON / 2 and 1.
    let (own, rest) = (ln(probabilities, 1e-30)?, ln(rest, f32::EPSILON / 4.0)?);
    subtract(graph, own, rest)
}

fn anchored_boxes(graph: &mut Graph, level: &Level, tokens: Value) -> Result<Value> {
    let (mut centres, sizes) = (graph.slice(tokens, 1, 0..2)?, graph.slice(tokens, 1, 2..4)?);
    let stretch = match level.coding {
        Coding::Darknet { scale_x_y } => Some(scale_x_y),
        Coding::YoloV5 => Some(2.0),
        Coding::YoloX => None,
    };
    if let Some(stretch) = stretch {
        centres = graph.activate(centres, Activation::Sigmoid)?;
        centres = graph.scale(centres, stretch)?;
        centres = graph.offset(centres, (1.0 - stretch) / 2.0)?;
    }
    let corners = cells(level.map).flat_map(|cell| level.anchors.iter().flat_map(move |_| cell));
    let corners = graph.constant(centres.dims(), Vec::from_iter(corners))?;
    let centres = graph.add(centres, corners)?;
    let centres = graph.scale(centres, level.stride)?;

    let sizes = if let Coding::YoloV5 = level.coding {
        let roots = graph.activate(sizes, Activation::Sigmoid)?;
        let roots = graph.scale(roots, 2.0)?;
        graph.mul(roots, roots)?
    } else {
        let exponents = graph.activate(sizes, Activation::Clamp(f32::MIN, LARGEST_EXPONENT))?;
        graph.activate(exponents, Activation::Exp)?
    };
    let anchors = graph.constant(sizes.dims(), level.anchors.concat().repeat(cells(level.map).count()))?;
    let sizes = graph.mul(sizes, anchors)?;
    let centred = graph.concat(&[centres, sizes], 1)?;
    decode::corners(graph, centred)
}

fn distance_boxes(graph: &mut Graph, level: &DistanceLevel) -> Result<Value> {
    let bins = level.distances.channels() / 4;
    let mut distances = tokens(graph, level.distances, 4, bins)?;
    if bins > 1 {
        let shares = graph.softmax(distances)?;
        distances = graph.mix_channels(shares, Vec::from_iter((0..bins).map(|bin| bin as f32)))?;
    }
    let distances = graph.reshape(distances, &[distances.dims()[0] / 4, 4])?;
    let offsets = graph.mul_channels(distances, [-1.0, -1.0, 1.0, 1.0].map(|sign| sign * level.stride))?;
    let middles = cells(level.distances).flat_map(|[x, y]| [x, y, x, y].map(|corner| (corner + 0.5) * level.stride));
    let middles = graph.constant(offsets.dims(), Vec::from_iter(middles))?;
    Ok(graph.add(offsets, middles)?)
}

/// A map as a sequence, with `count` tokens of `width` channels for each cell.
fn tokens(graph: &mut Graph, map: Value, count: usize, width: usize) -> Result<Value> {
    let [rows, columns] = map.grid();
    Ok(graph.reshape(map, &[rows * columns * count, width])?)
}

/// The x and y of each cell's top left corner, in cells.
fn cells(map: Value) -> impl Iterator<Item = [f32; 2]> {
    let [rows, columns] = map.grid();
    (0..rows).flat_map(move |row| (0..columns).map(move |column| [column as f32, row as f32]))
}

/// Joins each of the levels' `N` results into one sequence.
fn join<const N: usize>(graph: &mut Graph, levels: &[[Value; N]]) -> Result<[Value; N]> {
    let join = |place: usize| graph.concat(&Vec::from_iter(levels.iter().map(|level| level[place])), 0);
    let joined = (0..N).map(join).collect::<camouflage_graph::Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|place| joined[place]))
}

fn subtract(graph: &mut Graph, x: Value, other: Value) -> Result<Value> {
    let negated = graph.scale(other, -1.0)?;
    Ok(graph.add(negated, x)?)
}

#[cfg(test)]
mod tests {
    use camouflage_graph::{Executor, Network, Region};
    use candle_core::{Device, Var};

    use super::*;

    /// The outputs for rows of inputs, and the gradient of their sum, on each executor.
    fn run<const N: usize>(rows: &[[f32; N]], write: impl Fn(&mut Graph, Value) -> Value) -> [[Vec<f32>; 2]; 2] {
        [Executor::cpu(), Executor::candle(Device::Cpu)].map(|executor| {
            let mut graph = Graph::new();
            let input = graph.input(&[rows.len(), N]).unwrap();
            let output = write(&mut graph, input);
            let network = Network::new(graph, &[output], &executor).unwrap();
            let input = Var::from_slice(rows.as_flattened(), (rows.len(), N), &Device::Cpu).unwrap();
            let output = network.forward(&[input.as_tensor().clone()], &[Region::ALL]).unwrap().remove(0);
            let gradient = output.sum_all().unwrap().backward().unwrap().remove(&input).unwrap();
            [output, gradient].map(|tensor| tensor.flatten_all().unwrap().to_vec1().unwrap())
        })
    }

    #[test]
    fn joint_log_odds_are_exact_even_where_a_score_would_round_to_0_or_1() {
        let logits = [-200.0, -30.0, -2.0, 0.0, 0.5, 20.0, 200.0];
        let pairs = Vec::from_iter(logits.iter().flat_map(|&objectness| logits.map(|class| [objectness, class])));
        let joint = |graph: &mut Graph, input| {
            let [objectness, class] = [0, 1].map(|channel| graph.slice(input, 1, channel..channel + 1).unwrap());
            joint_log_odds(graph, objectness, class).unwrap()
        };
        for [log_odds, gradient] in run(&pairs, joint) {
            for (row, pair) in pairs.iter().enumerate() {
                let [a, b] = pair.map(|logit| f64::from(-logit).exp());
                let odds_against = a + b + a * b;
                let expected = [-odds_against.ln(), (a + a * b) / odds_against, (b + a * b) / odds_against];
                for (actual, expected) in [log_odds[row], gradient[2 * row], gradient[2 * row + 1]].iter().zip(expected)
                {
                    assert!((f64::from(*actual) - expected).abs() < 1e-4, "{pair:?}: {actual} is not {expected}");
                }
            }
        }
    }

    #[test]
    fn probabilities_of_0_and_1_keep_finite_log_odds() {
        let probabilities = [[0.0], [1e-9], [0.2], [1.0 - f32::EPSILON / 2.0], [1.0]];
        for [log_odds, gradient] in run(&probabilities, |graph, input| probability_log_odds(graph, input).unwrap()) {
            assert!(log_odds.iter().chain(&gradient).all(|value| value.is_finite()));
            assert!(log_odds.is_sorted_by(|a, b| a < b));
            assert!((log_odds[2] - 0.25f32.ln()).abs() < 1e-5 && (gradient[2] - 6.25).abs() < 1e-4);
        }
    }
}
