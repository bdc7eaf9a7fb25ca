//! Operators that move elements without changing them.

use rten_onnx::onnx::DataType;

use super::arithmetic::{transform, truncated, with_number};
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, elements, lengths, place};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn identity(_: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    // These are Dropout's.
    ensure!(node.number("training_mode", 2, 0.0)? == 0.0, "export the model in evaluation mode");
    let _ = (node.attribute("ratio"), node.attribute("seed"));
    node.input(0)
}

/// Floats of every width are computed in single precision.
pub(super) fn cast(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let like = if node.given(1).is_some_and(|like| like.whole) { DataType::INT64 } else { DataType::FLOAT };
    let (x, to) = (node.input(0)?, DataType(node.integer("to", like.0.into()) as i32));
    let whole = !matches!(to, DataType::FLOAT16 | DataType::BFLOAT16 | DataType::FLOAT | DataType::DOUBLE);
    let converted = match to {
        DataType::BOOL => {
            let is_zero = transform(writer, "Not", &x)?;
            transform(writer, "Not", &is_zero)?
        }
        _ if whole && !x.whole => truncated(writer, &x)?,
        _ => x,
    };
    Ok(Tensor { whole, ..converted })
}

pub(super) fn reshape(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, asked, zero_is_length) = (node.input(0)?, node.input(1)?.integers()?, node.flag("allowzero"));
    let length = |(axis, &length): (usize, &i64)| match (length, x.dims.get(axis)) {
        (0, Some(&own)) if !zero_is_length => own as i64,
        (-1, _) => 1,
        _ => length,
    };
    let mut dims = lengths(&Vec::from_iter(asked.iter().enumerate().map(length)))?;
    if let Some(open) = asked.iter().position(|&length| length == -1) {
        dims[open] = x.elements() / elements(&dims)?.max(1);
    }
    writer.reshape(&x, &dims)
}

pub(super) fn flatten(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, axis) = (node.input(0)?, node.integer("axis", 1));
    let (outer, inner) = x.dims.split_at(if axis == x.rank() as i64 { x.rank() } else { x.axis(axis)? });
    writer.reshape(&x, &[outer.iter().product(), inner.iter().product()])
}

pub(super) fn squeeze(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let axes = match node.list("axes", 1)? {
        Some(numbers) => axes(&numbers, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.dims[axis] == 1).collect(),
    };
    without_axes(writer, &x, &axes)
}

pub(super) fn without_axes(writer: &mut Writer, x: &Tensor, axes: &[usize]) -> Outcome<Tensor> {
    let kept = (0..x.rank()).filter(|axis| !axes.contains(axis));
    writer.reshape(x, &Vec::from_iter(kept.map(|axis| x.dims[axis])))
}

pub(super) fn unsqueeze(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, numbers) = (node.input(0)?, node.list("axes", 1)?.unwrap_or_default());
    elements(&vec![1; x.rank() + numbers.len()])?;
    let (mut axes, mut dims) = (axes(&numbers, x.rank() + numbers.len())?, x.dims.clone());
    axes.sort_unstable();
    axes.into_iter().for_each(|axis| dims.insert(axis, 1));
    writer.reshape(&x, &dims)
}

pub(super) fn transpose(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let numbers = node.integers("perm").unwrap_or_else(|| (0..x.rank() as i64).rev().collect());
    ensure!(numbers.len() == x.rank(), "{numbers:?} is no order of the axes of {:?}", x.dims);
    writer.transpose(&x, &axes(&numbers, x.rank())?)
}

pub(super) fn concat(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let parts = node.inputs()?;
    writer.concat(&parts, parts[0].axis(node.integer("axis", 0))?)
}

pub(super) fn split(writer: &mut Writer, node: &mut Node) -> Outcome<Vec<Tensor>> {
    let x = node.input(0)?;
    let axis = x.axis(node.integer("axis", 0))?;
    let (total, count) = (x.dims[axis], node.outputs.max(1));
    ensure!(node.integer("num_outputs", count as i64) == count as i64, "it has {count} outputs, not num_outputs");
    let even = total.div_ceil(count);
    let sizes = match node.list("split", 1)? {
        Some(sizes) => lengths(&sizes)?,
        None => (0..count).map(|part| even.min(total.saturating_sub(part * even))).collect(),
    };
    ensure!(sizes.len() == count && sizes.iter().sum::<usize>() == total, "its parts do not add up to {total}");
    let mut end = 0;
    let part = |size| {
        end += size;
        writer.slice(&x, axis, end - size..end)
    };
    sizes.into_iter().map(part).collect()
}

pub(super) fn slice(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let mut x = node.input(0)?;
    let (starts, ends) = (node.list("starts", 1)?.unwrap_or_default(), node.list("ends", 2)?.unwrap_or_default());
    let axes = axes(&node.list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect()), x.rank())?;
    let steps = node.list("steps", 4)?.unwrap_or_else(|| vec![1; axes.len()]);
    let whole = [&starts, &ends, &steps].iter().all(|list| list.len() == axes.len());
    ensure!(whole && !steps.contains(&0), "each axis needs a start, an end and a step other than 0");
    for (index, axis) in axes.into_iter().enumerate() {
        let (length, step) = (x.dims[axis] as i64, steps[index]);
        let (first, last) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let bound = |place: i64| (if place < 0 { place + length } else { place }).clamp(first, last);
        let (start, end) = (bound(starts[index]).max(0).min(last), bound(ends[index]));
        let count = ((end - start) as f64 / step as f64).ceil() as usize;
        x = writer.pick(&x, axis, count, |place| Some((start + place as i64 * step) as usize))?;
    }
    Ok(x)
}

pub(super) fn expand(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    writer.broadcast(&node.input(0)?, &lengths(&node.input(1)?.integers()?)?)
}

pub(super) fn tile(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, repeats) = (node.input(0)?, lengths(&node.input(1)?.integers()?)?);
    ensure!(repeats.len() == x.rank(), "it needs a count for each axis of {:?}", x.dims);
    repeats
        .into_iter()
        .enumerate()
        .try_fold(x, |x, (axis, count)| writer.pick(&x, axis, x.dims[axis] * count, |place| Some(place % x.dims[axis])))
}

pub(super) fn pad(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, pads, mode) = (node.input(0)?, node.list("pads", 1)?.unwrap_or_default(), node.text("mode", "constant"));
    let axes = axes(&node.list("axes", 3)?.unwrap_or_else(|| (0..x.rank() as i64).collect()), x.rank())?;
    ensure!(pads.len() == 2 * axes.len(), "it needs two amounts for each axis");
    let source: fn(i64, i64) -> Option<i64> = match mode {
        "constant" => |place, last| (0..=last).contains(&place).then_some(place),
        "edge" => |place, last| Some(place.min(last).max(0)),
        "reflect" => |place, last| Some(last - (last - place.abs()).abs()),
        _ => return Err(format!("the mode {mode:?} is not supported").into()),
    };
    // Taps pad with zeros, so values pass through them relative to the filling.
    let filling = f64::from(node.number("value", 2, 0.0)?);
    ensure!(filling.abs() <= 1e3, "padding with {filling} is not supported");
    let mut padded = with_number(writer, "Sub", &x, filling)?;
    for (index, &axis) in axes.iter().enumerate() {
        let (own, before) = (x.dims[axis] as i64, pads[index]);
        let input = |place| source(place as i64 - before, own - 1).map(|input| input as usize);
        padded = writer.pick(&padded, axis, lengths(&[before + own + pads[axes.len() + index]])?[0], input)?;
    }
    with_number(writer, "Add", &padded, filling)
}

/// Different axes of a tensor of this `rank`, from their numbers.
pub(super) fn axes(numbers: &[i64], rank: usize) -> Outcome<Vec<usize>> {
    let mut axes = Vec::new();
    for &number in numbers {
        let axis = place(number, rank).filter(|axis| !axes.contains(axis));
        axes.push(axis.ok_or_else(|| format!("the axis {number} is repeated, or not one of {rank}"))?);
    }
    Ok(axes)
}
