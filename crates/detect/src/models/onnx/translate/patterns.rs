//! Groups of nodes that become one operation. Their other nodes are translated too, and dropped if nothing reads them.

use camouflage_graph::Activation;
use rten_onnx::onnx::NodeProto;

use super::{Tensors, Translator};
use crate::models::onnx::Outcome;
use crate::models::onnx::node::operator;
use crate::models::onnx::operators::{in_groups, weighted_samples};
use crate::models::onnx::tensor::Tensor;

/// An export has three moves between its samples and their weights. More are not searched for.
const MOST_MOVES: usize = 4;
const MOST_LEVELS: usize = 8;

impl<'a> Translator<'a> {
    /// A faster form of the `plain` result of a node that ends such a group.
    pub(super) fn fused(&mut self, node: &'a NodeProto, plain: &Tensor) -> Outcome<Option<Tensor>> {
        if let Some(name) = self.gated(node) {
            let x = self.tensor(name)?;
            return self.writer.apply(&x, &x.order(), |graph, x| graph.activate(x, Activation::Silu)).map(Some);
        }
        if let Some((norm, name, groups)) = self.group_norm(node, &plain.dims) {
            let (mut norm, x) = (self.read(norm, &Tensors::new())?, self.tensor(name)?);
            return in_groups(&mut self.writer, &mut norm, &x, groups).map(Some);
        }
        let Some((levels, weights)) = self.deformable(node) else { return Ok(None) };
        let levels = levels.into_iter().map(|level| self.read(level, &Tensors::new())).collect::<Outcome<_>>()?;
        let weights = self.tensor(weights)?;
        let sum = weighted_samples(&mut self.writer, levels, &weights)?;
        self.writer.reshape(&sum, &plain.dims).map(Some)
    }

    /// The `x` of a node that is `x * sigmoid(x)`.
    fn gated(&self, node: &'a NodeProto) -> Option<&'a str> {
        let is_sigmoid_of = |gate: &str, x: &str| {
            self.producers.get(gate).is_some_and(|gate| operator(gate) == "Sigmoid" && gate.input == [x])
        };
        factors(node).find(|(gate, x)| is_sigmoid_of(gate, x)).map(|(_, x)| x)
    }

    /// PyTorch exports a group norm as an instance norm between two reshapes, each of which would transpose an image.
    /// For the second reshape, to `dims`: that norm, what the first one read, and the number of groups.
    fn group_norm(&self, node: &'a NodeProto, dims: &[usize]) -> Option<(&'a NodeProto, &'a str, usize)> {
        let norm = self.source(node, "Reshape")?;
        let first = self.source(norm, "InstanceNormalization").filter(|first| operator(first) == "Reshape")?;
        let (x, &[batch, groups, _]) = (first.input.first()?, self.dims(norm.input.first()?)?) else { return None };
        let fits = matches!(*dims, [same, channels, ..] if same == batch && channels.is_multiple_of(groups));
        (fits && self.dims(x)? == dims).then_some((norm, x, groups))
    }

    /// The GridSamples and the weights of a node that sums `[heads, channels, queries, points]` over its points,
    /// as deformable attention does. Writing out that product would take longer than the rest of the layer.
    fn deformable(&mut self, node: &'a NodeProto) -> Option<(Vec<&'a NodeProto>, &'a str)> {
        let product = self.source(node, "ReduceSum")?;
        let axes = self.read(node, &Tensors::new()).ok()?.list("axes", 1).ok()??;
        factors(product).filter(|_| axes == [-1] || axes == [3]).find_map(|(samples, weights)| {
            let &[heads, channels, queries, points] = self.dims(samples)? else { return None };
            let levels = self.levels(samples, [heads, channels, queries], MOST_MOVES)?;
            (self.dims(weights)? == [heads, 1, queries, points]).then_some((levels, weights))
        })
    }

    /// The GridSamples whose results lie side by side in a value, after its `leading` axes.
    fn levels(&self, name: &str, leading: [usize; 3], moves: usize) -> Option<Vec<&'a NodeProto>> {
        let (node, dims) = (*self.producers.get(name)?, self.dims(name).filter(|dims| dims.starts_with(&leading))?);
        let within = |name: &String| self.levels(name, leading, moves.checked_sub(1)?);
        match operator(node) {
            "GridSample" => Some(vec![node]),
            "Reshape" | "Unsqueeze" => within(node.input.first()?),
            "Concat" if node.input.len() <= MOST_LEVELS => {
                let joins_fourth_axis =
                    |part: &String| self.dims(part).is_some_and(|own| own.get(4..) == dims.get(4..));
                let parts = node.input.iter().map(|part| within(part).filter(|_| joins_fourth_axis(part)));
                Some(parts.collect::<Option<Vec<_>>>()?.concat()).filter(|levels| levels.len() <= MOST_LEVELS)
            }
            _ => None,
        }
    }

    /// The node that computes the first input of `node`, if that is an operator of this `name`.
    fn source(&self, node: &NodeProto, name: &str) -> Option<&'a NodeProto> {
        self.producers.get(node.input.first().filter(|_| operator(node) == name)?.as_str()).copied()
    }

    fn dims(&self, name: &str) -> Option<&[usize]> {
        Some(&self.tensors.get(name)?.dims)
    }
}

/// The inputs of a Mul, in both orders.
fn factors(node: &NodeProto) -> impl Iterator<Item = (&str, &str)> {
    let orders = match (operator(node), &node.input[..]) {
        ("Mul", [a, b]) => Some([(a.as_str(), b.as_str()), (b, a)]),
        _ => None,
    };
    orders.into_iter().flatten()
}
