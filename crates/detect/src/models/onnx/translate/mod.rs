//! The walk through an ONNX graph, from the image to the values that are wanted.

mod patterns;

use std::collections::{BTreeSet, HashMap, HashSet};

use rten_onnx::onnx::{GraphProto, NodeProto, TensorProto};

use super::batch::Batch;
use super::file::{File, Input};
use super::node::{Node, attribute, operator};
use super::operators::{CHANNELS_LAST, Operator, moved_inputs, stored};
use super::tensor::Tensor;
use super::writer::Writer;
use super::{Outcome, ensure};
use crate::decode::softmax_log_odds;
use crate::models::yolo::probability_log_odds;

type Tensors<'a> = HashMap<&'a str, Tensor>;

pub(super) struct Translator<'a> {
    pub writer: Writer,
    graph: &'a GraphProto,
    version: i64,
    weights: HashMap<&'a str, &'a TensorProto>,
    producers: HashMap<&'a str, &'a NodeProto>,
    tensors: Tensors<'a>,
    batch: Batch,
}

impl<'a> Translator<'a> {
    /// For a `file` of this many `bytes`.
    pub fn new(file: &'a File, bytes: usize) -> Self {
        let (graph, version, writer) = (&file.graph, file.version, Writer::new(bytes));
        let weights = graph.initializer.iter().filter_map(|tensor| Some((tensor.name.as_deref()?, tensor))).collect();
        let outputs = |node: &'a NodeProto| node.output.iter().map(move |name| (name.as_str(), node));
        let producers = graph.node.iter().flat_map(outputs).collect();
        Self { writer, graph, version, weights, producers, tensors: HashMap::new(), batch: Batch::default() }
    }

    /// Translates what lies between the `image` and the `outputs`, and nothing else. A later call goes on from there.
    pub fn run(&mut self, image: Input<'a>, outputs: &[&'a str]) -> Outcome<Vec<Tensor>> {
        let mut nodes = self.ancestors(outputs, |_| usize::MAX);
        nodes.retain(|node| !node.output.iter().any(|name| self.tensors.contains_key(name.as_str())));
        let unsupported = nodes.iter().map(|node| full_name(node)).filter(|name| Operator::named(name).is_none());
        let unsupported = Vec::from_iter(BTreeSet::from_iter(unsupported));
        ensure!(
            unsupported.is_empty(),
            "these operators are not supported: {}{}",
            unsupported.join(", "),
            cure(&unsupported)
        );

        if !self.tensors.contains_key(image.name) {
            let (Input { name, channels_first, batch, .. }, [rows, columns]) = (image, image.frame);
            let pixels = self.writer.graph.input(&[rows, columns, 3])?;
            let (dims, order) = if channels_first {
                ([1, 3, rows, columns], CHANNELS_LAST)
            } else {
                ([1, rows, columns, 3], [0, 1, 2, 3])
            };
            let x = Tensor::computed(pixels, &dims, &order)?;
            self.tensors.insert(name, self.writer.reshape(&x, &dims[usize::from(batch.is_none())..])?);
            self.batch.size = batch.unwrap_or(1);
        }
        for node in nodes {
            let mut results = self.translate(node, &Tensors::new())?;
            if let Some(fused) = self.fused(node, &results[0])? {
                results[0] = fused;
            }
            self.tensors.extend(node.output.iter().map(String::as_str).zip(results));
        }
        outputs.iter().map(|name| self.tensor(name)).collect()
    }

    /// The log-odds of a tensor of probabilities, and the Sigmoid or Softmax that any of them come straight from.
    ///
    /// Those are pieced together in the same way from what that was given, since a score that
    /// has been rounded to 1 has lost its gradient.
    pub fn log_odds(&mut self, name: &'a str) -> Outcome<(Tensor, Option<&'a str>)> {
        let (mut twins, mut traced) = (Tensors::new(), None);
        for node in self.ancestors(&[name], moved_inputs) {
            let results = match (operator(node), &node.input[..]) {
                ("Sigmoid", [logits]) => {
                    traced = Some(operator(node));
                    vec![self.tensor(logits)?]
                }
                ("Softmax", [logits]) => {
                    let (x, axis) = (self.tensor(logits)?, attribute(node, "axis").and_then(|axis| axis.i));
                    let axis = x.axis(axis.unwrap_or(if self.version < 13 { 1 } else { -1 }))?;
                    ensure!(self.version >= 13 || axis + 1 == x.rank(), "its scores share a Softmax over several axes");
                    self.writer.spend(&[x.dims[axis]; 2])?;
                    traced = Some(operator(node));
                    vec![self.writer.apply(&x, &x.order_ending(&[axis]), softmax_log_odds)?]
                }
                (moving, _) if moved_inputs(moving) > 0 => self.translate(node, &twins)?,
                _ => {
                    let x = self.tensor(&node.output[0])?;
                    vec![if x.elements() == 0 { x } else { self.writer.apply(&x, &x.order(), probability_log_odds)? }]
                }
            };
            twins.extend(node.output.iter().map(String::as_str).zip(results));
        }
        let same_shape = |twin: &Tensor| self.tensors.get(name).is_some_and(|own| own.dims == twin.dims);
        Ok((twins.remove(name).filter(same_shape).ok_or("its output is not computed from the image")?, traced))
    }

    /// The nodes that `names` come from, in the file's order, through as many of each operator's
    /// first inputs as are `followed`.
    fn ancestors(&self, names: &[&'a str], followed: fn(&str) -> usize) -> Vec<&'a NodeProto> {
        let (mut wanted, mut nodes) = (HashSet::<&str>::from_iter(names.iter().copied()), Vec::new());
        for node in self.graph.node.iter().rev() {
            if node.output.iter().any(|name| !name.is_empty() && wanted.contains(name.as_str())) {
                wanted.extend(node.input.iter().take(followed(operator(node))).map(String::as_str));
                nodes.push(node);
            }
        }
        nodes.reverse();
        nodes
    }

    /// A node with its inputs, which are `replacements` in place of the tensors of their names.
    fn read(&mut self, proto: &'a NodeProto, replacements: &Tensors) -> Outcome<Node<'a>> {
        let input = |name: &String| match replacements.get(name.as_str()) {
            None if !name.is_empty() => self.tensor(name).map(Some),
            replacement => Ok(replacement.cloned()),
        };
        let mut inputs = proto.input.iter().map(input).collect::<Outcome<Vec<_>>>()?;
        self.batch.narrow(&mut self.writer, proto, &mut inputs)?;
        Ok(Node::new(proto, self.version, inputs))
    }

    /// The results of one node, which reads any `replacements`.
    fn translate(&mut self, proto: &'a NodeProto, replacements: &Tensors) -> Outcome<Vec<Tensor>> {
        let mut attempt = || {
            let mut node = self.read(proto, replacements)?;
            let operator = Operator::named(node.operator).ok_or("it is not supported")?;
            let results = operator.translate(&mut self.writer, &mut node)?;
            ensure!(node.unread().is_empty(), "these attributes are not supported: {}", node.unread().join(", "));
            Ok(results)
        };
        let name = proto.output.first().map_or("", String::as_str);
        attempt().map_err(|problem: Box<dyn std::error::Error>| {
            format!("the {} that computes {name:?}: {problem}", operator(proto)).into()
        })
    }

    /// A weight is decoded when it is read, so that only one at a time is held in double precision.
    fn tensor(&mut self, name: &str) -> Outcome<Tensor> {
        match (self.tensors.get(name), self.weights.get(name)) {
            (Some(tensor), _) => Ok(tensor.clone()),
            (None, Some(weight)) => stored(&mut self.writer, weight),
            (None, None) => Err(format!("nothing that is supported computes the value {name:?}").into()),
        }
    }
}

/// What would spare a file these operators, as a sentence to append.
fn cure(unsupported: &[String]) -> &'static str {
    let has = |parts: &[&str]| unsupported.iter().any(|name| parts.iter().any(|part| name.contains(part)));
    if has(&["uantize", "QLinear", "Integer"]) {
        ". The model is quantised, and has no gradients: export it in float"
    } else if has(&["RoiAlign"]) {
        ". It is a two-stage detector: give its PyTorch checkpoint instead"
    } else if has(&["NonMaxSuppression", "NonZero", "NMS"]) {
        ". They select among the predictions: export the model without that, or name all boxes and scores with \
         outputs = [...] in the [onnx] table of a description"
    } else if unsupported.iter().any(|name| ["If", "Loop", "Scan"].contains(&name.as_str())) {
        ". They are control flow, which exporters mostly leave out for an input of a fixed shape"
    } else {
        ""
    }
}

/// The operator's name, after its domain if that is not the standard one.
fn full_name(node: &NodeProto) -> String {
    match node.domain.as_deref() {
        None | Some("" | "ai.onnx") => operator(node).to_owned(),
        Some(domain) => format!("{domain}.{}", operator(node)),
    }
}
