//! One operator's inputs and attributes.

use std::collections::BTreeMap;

use rten_onnx::onnx::{AttributeProto, NodeProto};

use super::Outcome;
use super::tensor::Tensor;

/// Attributes that change nothing in float inference, or only in modes that are refused.
const IGNORED: [&str; 6] =
    ["cubic_coeff_a", "extrapolation_value", "momentum", "saturate", "stash_type", "storage_order"];

/// Reading an attribute removes it, so that one which no operator knows cannot pass unnoticed.
pub(super) struct Node<'a> {
    pub operator: &'a str,
    /// The version of the operator set.
    pub version: i64,
    pub outputs: usize,
    inputs: Vec<Option<Tensor>>,
    attributes: BTreeMap<&'a str, &'a AttributeProto>,
}

impl<'a> Node<'a> {
    pub fn new(node: &'a NodeProto, version: i64, inputs: Vec<Option<Tensor>>) -> Self {
        let named = node.attribute.iter().map(|attribute| (attribute.name.as_deref().unwrap_or_default(), attribute));
        let attributes = named.filter(|(name, _)| !IGNORED.contains(name)).collect();
        Self { operator: operator(node), version, outputs: node.output.len(), inputs, attributes }
    }

    pub fn input(&self, place: usize) -> Outcome<Tensor> {
        self.optional(place).ok_or_else(|| format!("its input {place} is missing").into())
    }

    /// An empty tensor stands for none.
    pub fn given(&self, place: usize) -> Option<Tensor> {
        self.optional(place).filter(|tensor| tensor.elements() > 0)
    }

    fn optional(&self, place: usize) -> Option<Tensor> {
        self.inputs.get(place)?.clone()
    }

    /// All of them, which is at least one.
    pub fn inputs(&self) -> Outcome<Vec<Tensor>> {
        (0..self.inputs.len().max(1)).map(|place| self.input(place)).collect()
    }

    pub fn attribute(&mut self, name: &str) -> Option<&'a AttributeProto> {
        self.attributes.remove(name)
    }

    pub fn integer(&mut self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| narrowed(attribute.i.unwrap_or(0)))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.integer(name, 0) != 0
    }

    pub fn float(&mut self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0))
    }

    pub fn text(&mut self, name: &str, default: &'a str) -> &'a str {
        self.attribute(name).and_then(|attribute| attribute.s.as_deref()).unwrap_or(default)
    }

    pub fn integers(&mut self, name: &str) -> Option<Vec<i64>> {
        self.attribute(name).map(|attribute| attribute.ints.iter().copied().map(narrowed).collect())
    }

    /// A list that older operator sets give as an attribute, and newer ones as the input at `place`.
    pub fn list(&mut self, name: &str, place: usize) -> Outcome<Option<Vec<i64>>> {
        self.optional(place).map_or_else(|| Ok(self.integers(name)), |tensor| tensor.integers().map(Some))
    }

    /// The same for one number.
    pub fn number(&mut self, name: &str, place: usize, default: f32) -> Outcome<f32> {
        self.given(place).map_or_else(|| Ok(self.float(name, default)), |tensor| Ok(tensor.values()?[0] as f32))
    }

    pub fn unread(&self) -> Vec<&'a str> {
        self.attributes.keys().copied().collect()
    }
}

pub(super) fn operator(node: &NodeProto) -> &str {
    node.op_type.as_deref().unwrap_or_default()
}

pub(super) fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
}

/// Held to 32 bits, like a tensor's integers.
fn narrowed(number: i64) -> i64 {
    number.clamp(i32::MIN.into(), i32::MAX.into())
}
