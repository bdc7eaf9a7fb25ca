//! Operators that sum, average or take the largest along axes.

use camouflage_graph::Sliding;

use super::arithmetic::{combine, transform, with_number};
use super::movement::{axes, without_axes};
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::Tensor;
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn reduce(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let (mut axes, none_is_none) =
        (axes(&node.list("axes", 1)?.unwrap_or_default(), x.rank())?, node.flag("noop_with_empty_axes"));
    if axes.is_empty() && !none_is_none {
        axes.extend(0..x.rank());
    }
    let is_length = node.operator == "ReduceL2";
    let (x, name) = if is_length { (combine(writer, "Mul", &x, &x)?, "ReduceSum") } else { (x, node.operator) };
    let mut reduced = axes.iter().try_fold(x, |x, &axis| along(writer, name, &x, axis))?;
    if is_length {
        // The root has no finite slope at 0.
        let positive = with_number(writer, "Add", &reduced, 1e-30)?;
        reduced = transform(writer, "Sqrt", &positive)?;
    }
    if node.integer("keepdims", 1) == 0 { without_axes(writer, &reduced, &axes) } else { Ok(reduced) }
}

pub(super) fn global_pool(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, name) = (node.input(0)?, if node.operator == "GlobalMaxPool" { "ReduceMax" } else { "ReduceMean" });
    (2..x.rank()).try_fold(x, |x, axis| along(writer, name, &x, axis))
}

pub(super) fn cumulative_sum(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    ensure!(!node.flag("exclusive") && !node.flag("reverse"), "exclusive and reverse sums are not supported");
    let x = node.input(0)?;
    let axis = x.axis(node.number("axis", 1, 0.0)? as i64)?;
    writer.mix(&x, axis, x.dims[axis], |last| (0..=last).map(|input| (input, 1.0)).collect())
}

/// The reduction of this `name` along one axis, which is kept.
pub(super) fn along(writer: &mut Writer, name: &str, x: &Tensor, axis: usize) -> Outcome<Tensor> {
    let (length, inner, dims) = (x.dims[axis], x.strides()[axis], x.dims_with(axis, 1));
    writer.spend(&[length, 2])?;
    match (name, x.values()) {
        ("ReduceSum" | "ReduceMean", _) => {
            let weight = if name == "ReduceSum" { 1.0 } else { (length as f32).recip() };
            writer.mix(x, axis, 1, |_| (0..length).map(|input| (input, weight)).collect())
        }
        ("ReduceMin", _) => {
            let negated = transform(writer, "Neg", x)?;
            let largest = along(writer, "ReduceMax", &negated, axis)?;
            transform(writer, "Neg", &largest)
        }
        (_, Ok(values)) => {
            ensure!(length > 0, "it has nothing to reduce");
            writer.spend(&x.dims)?;
            writer.known(&dims, x.whole, |place| {
                let line = (0..length).map(|input| values[(place / inner * length + input) * inner + place % inner]);
                if name == "ReduceMax" { line.fold(f64::NEG_INFINITY, f64::max) } else { line.product() }
            })
        }
        ("ReduceMax", _) => {
            let value = writer.value(x, &x.order())?;
            let grid = writer.graph.reshape(value, &[x.elements() / (length * inner), length, inner])?;
            let largest = writer.graph.max_pool(grid, Sliding { size: [1, length], ..Sliding::POINT })?;
            Tensor::computed(largest, &dims, &x.order())
        }
        _ => Err("it is supported only on constants".into()),
    }
}
