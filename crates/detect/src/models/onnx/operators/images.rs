//! Operators on images: pooling and resizing.

use camouflage_graph::Sliding;

use super::movement::axes;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, lengths};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

/// The order in memory of an image whose axes are batch, channels, rows and columns.
pub(in crate::models::onnx) const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

pub(super) fn max_pool(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = image(node)?;
    let (_, sliding) = pool(node, &x)?;
    ensure!(x.dims[0] == 1, "{:?} is more than one image", x.dims);
    let value = writer.value(&x, &CHANNELS_LAST)?;
    let value = writer.graph.max_pool(value, sliding)?;
    Tensor::computed(value, &[1, x.dims[1], value.grid()[0], value.grid()[1]], &CHANNELS_LAST)
}

pub(super) fn average_pool(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, counts_padding) = (image(node)?, node.flag("count_include_pad"));
    let (declared, Sliding { size, stride, before, after }) = pool(node, &x)?;
    (0..2).try_fold(x, |x, axis| {
        let (inputs, size, before) = (x.dims[2 + axis], size[axis], before[axis]);
        writer.mix(&x, 2 + axis, (before + inputs + after[axis] - size) / stride[axis] + 1, |output| {
            let start = output * stride[axis];
            let end = (start + size).min(before + inputs + declared.after[axis]);
            let inside = start.saturating_sub(before)..end.saturating_sub(before).min(inputs);
            let count = if counts_padding { end.saturating_sub(start) } else { inside.len() };
            inside.map(|input| (input, (count as f32).recip())).collect()
        })
    })
}

pub(super) fn resize(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let (mode, old) = (node.text("mode", "nearest"), node.version < 11);
    ensure!(mode == "nearest" || mode == "linear", "the mode {mode:?} is not supported");
    ensure!(
        !node.flag("antialias") && !node.flag("exclude_outside"),
        "antialias and exclude_outside are not supported"
    );
    ensure!(node.text("keep_aspect_ratio_policy", "stretch") == "stretch", "keep_aspect_ratio_policy is not supported");
    // From an output's place, the scale, and the numbers of inputs and of outputs.
    let source: fn(f32, f32, [f32; 2]) -> f32 =
        match node.text("coordinate_transformation_mode", if old { "asymmetric" } else { "half_pixel" }) {
            "asymmetric" => |place, scale, _| place / scale,
            "half_pixel" => |place, scale, _| (place + 0.5) / scale - 0.5,
            "pytorch_half_pixel" => |place, scale, [_, to]| if to > 1.0 { (place + 0.5) / scale - 0.5 } else { 0.0 },
            "align_corners" => |place, _, [from, to]| place * (from - 1.0) / (to - 1.0).max(1.0),
            other => return Err(format!("the coordinate_transformation_mode {other:?} is not supported").into()),
        };
    let round: fn(f32) -> f32 = match node.text("nearest_mode", if old { "floor" } else { "round_prefer_floor" }) {
        "floor" => f32::floor,
        "ceil" => f32::ceil,
        "round_prefer_floor" => |place| (place - 0.5).ceil(),
        "round_prefer_ceil" => f32::round,
        other => return Err(format!("the nearest_mode {other:?} is not supported").into()),
    };
    let axes = axes(&node.integers("axes").unwrap_or_else(|| (0..x.rank() as i64).collect()), x.rank())?;
    let sizes = node.given(3);
    let numbers = sizes.clone().or(node.given(if old { 1 } else { 2 })).ok_or("it has no scales or sizes")?.floats()?;
    ensure!(numbers.len() == axes.len() && x.elements() > 0, "it needs a scale or a size for each axis");

    axes.into_iter().zip(numbers).try_fold(x, |x, (axis, number)| {
        let from = x.dims[axis] as f32;
        let (scale, to) = if sizes.is_some() { (number / from, number) } else { (number, (from * number).floor()) };
        writer.mix(&x, axis, to as usize, |output| {
            let place = source(output as f32, scale, [from, to]).max(0.0).min(from - 1.0);
            match (mode, place.fract()) {
                ("nearest", _) | (_, 0.0) => vec![(round(place) as usize, 1.0)],
                (_, share) => vec![(place as usize, 1.0 - share), (place as usize + 1, share)],
            }
        })
    })
}

pub(super) fn image(node: &Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    ensure!(x.rank() == 4 && x.elements() > 0, "it is supported only on images, not on {:?}", x.dims);
    Ok(x)
}

/// An attribute with a positive number for the rows and one for the columns, which are 1 by default.
pub(super) fn pair(node: &mut Node, name: &str) -> Outcome<[usize; 2]> {
    match lengths(&node.integers(name).unwrap_or(vec![1; 2]))?[..] {
        [rows @ (1..=4096), columns @ (1..=4096)] => Ok([rows, columns]),
        _ => Err(format!("its {name} must be two numbers from 1 to 4096").into()),
    }
}

pub(super) fn sliding(node: &mut Node, x: &Tensor, size: [usize; 2]) -> Outcome<Sliding> {
    let (stride, mode) = (pair(node, "strides")?, node.text("auto_pad", "NOTSET"));
    let same = |axis: usize| {
        ((x.dims[2 + axis] - 1) / stride[axis] * stride[axis] + size[axis]).saturating_sub(x.dims[2 + axis])
    };
    let [before, after] = padding(node, mode, [0, 1].map(same))?;
    let fits = |axis: usize| size[axis] <= before[axis] + x.dims[2 + axis] + after[axis];
    ensure!(fits(0) && fits(1), "a kernel of {size:?} does not fit {:?}", x.dims);
    Ok(Sliding { size, stride, before, after })
}

/// The padding before and after the rows and columns. In the automatic modes it adds up to `total`.
pub(super) fn padding(node: &mut Node, mode: &str, total: [usize; 2]) -> Outcome<[[usize; 2]; 2]> {
    let (less, more) = (total.map(|total| total / 2), total.map(|total| total.div_ceil(2)));
    match (mode, &lengths(&node.integers("pads").unwrap_or(vec![0; 4]))?[..]) {
        ("NOTSET" | "VALID", &[top, left, bottom, right]) => Ok([[top, left], [bottom, right]]),
        ("SAME_UPPER", _) => Ok([less, more]),
        ("SAME_LOWER", _) => Ok([more, less]),
        _ => Err("its auto_pad or pads are not valid".into()),
    }
}

/// A pool's sliding as it is declared, and with the further padding that `ceil_mode` amounts to.
fn pool(node: &mut Node, x: &Tensor) -> Outcome<(Sliding, Sliding)> {
    ensure!(pair(node, "dilations")? == [1, 1], "dilations are not supported");
    let size = pair(node, "kernel_shape")?;
    let (declared, rounds_up) = (sliding(node, x, size)?, node.flag("ceil_mode"));
    let after = [0, 1].map(|axis| {
        let (end, after) = (declared.before[axis] + x.dims[2 + axis], declared.after[axis]);
        let last_start = (end + after - size[axis]).next_multiple_of(declared.stride[axis]);
        // A window may not start in the padding.
        if rounds_up && last_start < end { last_start + size[axis] - end } else { after }
    });
    Ok((declared, Sliding { after, ..declared }))
}
