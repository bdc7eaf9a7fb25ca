//! Matrix products, normalisations and softmax.

use camouflage_graph::{Filter, Graph, Sliding, Value};

use super::arithmetic::{combine, with_number};
use super::movement::without_axes;
use crate::layers::EPSILON;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, common_dims};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn gemm(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let mut factor = |place, transposed| {
        let x = node.input(place)?;
        ensure!(x.rank() == 2, "{:?} is no matrix", x.dims);
        if node.flag(transposed) { writer.transpose(&x, &[1, 0]) } else { Ok(x) }
    };
    let (a, b) = (factor(0, "transA")?, factor(1, "transB")?);
    let (alpha, beta) = (node.float("alpha", 1.0), node.float("beta", 1.0));
    let product = multiply(writer, &a, &b)?;
    let product = with_number(writer, "Mul", &product, alpha.into())?;
    let Some(bias) = node.given(2) else { return Ok(product) };
    let bias = with_number(writer, "Mul", &bias, beta.into())?;
    combine(writer, "Add", &product, &bias)
}

pub(super) fn matmul(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (a, b) = (node.input(0)?, node.input(1)?);
    // A vector is a row on the left and a column on the right, and that axis is dropped again.
    let left = writer.with_rank(&a, 2)?;
    let right = if b.rank() < 2 { writer.reshape(&b, &[b.elements(), 1])? } else { b.clone() };
    let product = multiply(writer, &left, &right)?;
    let added = [(&a, product.rank() - 2), (&b, product.rank() - 1)].into_iter().filter(|(x, _)| x.rank() < 2);
    without_axes(writer, &product, &Vec::from_iter(added.map(|(_, axis)| axis)))
}

/// Both have two axes or more.
pub(super) fn multiply(writer: &mut Writer, a: &Tensor, b: &Tensor) -> Outcome<Tensor> {
    if let (true, &[inputs, outputs]) = (b.is_known(), &b.dims[..]) {
        let filter = Filter::dense([outputs, inputs, 1, 1], writer.transpose(b, &[1, 0])?.floats()?)?;
        let (last, order) = (a.rank() - 1, a.order_ending(&[a.rank() - 1]));
        let value = writer.value(a, &order)?;
        let product = writer.graph.conv(value, &filter, Sliding::POINT)?;
        return Tensor::computed(product, &a.dims_with(last, outputs), &order);
    }
    let leading = common_dims(&[&a.dims[..a.rank() - 2], &b.dims[..b.rank() - 2]])?;
    let (rows, columns) = (leading.len(), leading.len() + 1);
    let mut matrices = |x: &Tensor| -> Outcome<(Value, bool)> {
        let x = writer.broadcast(x, &[&leading[..], &[1, 1]].concat())?;
        let transposed = x.strides()[rows] < x.strides()[columns];
        let order = Vec::from_iter((0..rows).chain(if transposed { [columns, rows] } else { [rows, columns] }));
        Ok((writer.value(&x, &order)?, transposed))
    };
    let ((left, left_transposed), (right, right_transposed)) = (matrices(a)?, matrices(b)?);
    let product = writer.graph.matmul(left, right, [left_transposed, right_transposed])?;
    let dims = [&leading[..], &[a.dims[a.rank() - 2], b.dims[b.rank() - 1]]].concat();
    Tensor::computed(product, &dims, &Vec::from_iter(0..=columns))
}

pub(super) fn batch_norm(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    ensure!(!node.flag("training_mode") && node.integer("spatial", 1) == 1, "export the model in evaluation mode");
    let (x, epsilon) = (node.input(0)?, node.float("epsilon", EPSILON));
    let dims = [vec![x.dims[x.axis(1)?]], vec![1; x.rank() - 2]].concat();
    let mut vector = |place| writer.reshape(&node.input(place)?, &dims);
    let (gain, shift, mean, variance) = (vector(1)?, vector(2)?, vector(3)?, vector(4)?);
    let variance = with_number(writer, "Add", &variance, epsilon.into())?;
    let deviation = with_number(writer, "Pow", &variance, 0.5)?;
    let scale = combine(writer, "Div", &gain, &deviation)?;
    let centre = combine(writer, "Mul", &mean, &scale)?;
    let (scaled, shift) = (combine(writer, "Mul", &x, &scale)?, combine(writer, "Sub", &shift, &centre)?);
    combine(writer, "Add", &scaled, &shift)
}

pub(super) fn layer_norm(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, axis, epsilon) = (node.input(0)?, node.integer("axis", -1), node.float("epsilon", EPSILON));
    let standard = from_axis_on(writer, &x, axis, |graph, x| graph.standardize(x, epsilon))?;
    let scaled = combine(writer, "Mul", &standard, &node.input(1)?)?;
    node.given(2).map_or(Ok(scaled.clone()), |shift| combine(writer, "Add", &scaled, &shift))
}

/// Instance normalisation has a group for each channel.
pub(super) fn group_norm(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let groups = node.integer("num_groups", x.dims[x.axis(1)?] as i64);
    in_groups(writer, node, &x, groups.max(1) as usize)
}

/// Applies such a node to `x`, with its channels in this many `groups`.
pub(in crate::models::onnx) fn in_groups(
    writer: &mut Writer,
    node: &mut Node,
    x: &Tensor,
    groups: usize,
) -> Outcome<Tensor> {
    let (channels, epsilon) = (x.dims[x.axis(1)?], node.float("epsilon", EPSILON));
    ensure!(channels % groups == 0, "{channels} channels do not make {groups} groups");
    let grouped = writer.reshape(x, &[&[x.dims[0], groups, channels / groups], &x.dims[2..]].concat())?;
    // The order within a group does not matter, so it stays as it is in memory.
    let order = [vec![0, 1], grouped.order().into_iter().filter(|&axis| axis > 1).collect()].concat();
    let standard = writer.apply(&grouped, &order, |graph, value| {
        let rows = graph.reshape(value, &[x.dims[0] * groups, grouped.dims[2..].iter().product()])?;
        graph.standardize(rows, epsilon)
    })?;
    let standard = writer.reordered(&standard, &grouped.order())?;
    let standard = writer.reshape(&standard, &x.dims)?;
    [(1, "Mul"), (2, "Add")].into_iter().try_fold(standard, |y, (place, name)| {
        // Before opset 21, there is one number for each group.
        let numbers = node.input(place)?;
        let count = numbers.elements();
        ensure!(count == groups || count == channels, "{:?} does not fit {channels} channels", numbers.dims);
        let numbers = writer.reshape(&numbers, &[vec![count], vec![1; x.rank() - 2]].concat())?;
        let numbers = writer.pick(&numbers, 0, channels, |channel| Some(channel * count / channels))?;
        combine(writer, name, &y, &numbers)
    })
}

pub(super) fn softmax(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    if node.version < 13 {
        return from_axis_on(writer, &x, node.integer("axis", 1), Graph::softmax);
    }
    writer.apply(&x, &x.order_ending(&[x.axis(node.integer("axis", -1))?]), Graph::softmax)
}

/// Applies an operation on the channels to `axis` and all later ones, taken together.
fn from_axis_on(
    writer: &mut Writer,
    x: &Tensor,
    axis: i64,
    operation: impl FnOnce(&mut Graph, Value) -> camouflage_graph::Result<Value>,
) -> Outcome<Tensor> {
    let (outer, inner) = x.dims.split_at(x.axis(axis)?);
    let rows = writer.reshape(x, &[outer, &[inner.iter().product()]].concat())?;
    let result = writer.apply(&rows, &rows.order_ending(&[outer.len()]), operation)?;
    writer.reshape(&result, &x.dims)
}
