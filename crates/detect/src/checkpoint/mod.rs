//! Readers that turn a file into named arrays. None runs anything from the file.

pub(crate) mod safetensors;

use std::collections::BTreeMap;

/// A tensor's values, row-major.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Array {
    pub dims: Vec<usize>,
    pub values: Vec<f32>,
}

/// A checkpoint's floating-point tensors, by name.
pub(crate) type Arrays = BTreeMap<String, Array>;
