//! What is done to a state dict before an architecture reads it.

use crate::Result;
use crate::checkpoint::{Array, Arrays};
use crate::source::Source;

/// Drops the weights whose names start with `prefix`, and tells whether there were any.
pub(super) fn drop_layers(arrays: &mut Arrays, prefix: &str) -> bool {
    let before = arrays.len();
    arrays.retain(|name, _| !name.starts_with(prefix));
    arrays.len() < before
}

/// The channels that a layer writes: at least one.
pub(super) fn count_outputs(source: &Source, arrays: &Arrays, layer: &str) -> Result<usize> {
    let weight = arrays.get(&format!("{layer}.weight")).filter(|weight| !weight.values.is_empty());
    let outputs = weight.and_then(|weight| weight.dims.first().copied());
    outputs.ok_or_else(|| source.error(format!("the weight {layer}.weight is missing")))
}

/// Splits the `in_proj` of each `torch.nn.MultiheadAttention` into `q_proj`, `k_proj` and `v_proj`.
pub(super) fn split_projections(arrays: &mut Arrays) {
    for (name, array) in std::mem::take(arrays) {
        match (name.split_once(".in_proj_"), &array.dims[..]) {
            (Some((layer, kind)), [rows, rest @ ..]) if rows.is_multiple_of(3) && !array.values.is_empty() => {
                for (part, values) in ["q", "k", "v"].into_iter().zip(array.values.chunks(array.values.len() / 3)) {
                    let part_array = Array { dims: [&[rows / 3], rest].concat(), values: values.to_vec() };
                    arrays.insert(format!("{layer}.{part}_proj.{kind}"), part_array);
                }
            }
            _ => drop(arrays.insert(name, array)),
        }
    }
}
