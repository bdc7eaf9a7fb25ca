//! Readers that turn a file into named arrays. None runs anything from the file.

mod flatten;
mod format;
mod node;
mod pickle;
pub(crate) mod safetensors;
mod tensor;
#[cfg(test)]
mod tests;
mod torch;

use std::collections::BTreeMap;

pub(crate) use format::Format;
pub(crate) use node::Node;
pub(crate) use torch::Checkpoint;

/// A tensor's values, row-major.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Array {
    pub dims: Vec<usize>,
    pub values: Vec<f32>,
}

/// A checkpoint's floating-point tensors, by name.
pub(crate) type Arrays = BTreeMap<String, Array>;
