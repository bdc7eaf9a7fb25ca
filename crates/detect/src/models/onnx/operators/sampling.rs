//! GridSample, alone or as a part of deformable attention.

use super::arithmetic::{combine, transform, with_number};
use super::images::{CHANNELS_LAST, image};
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::Tensor;
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn grid_sample(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (images, places) = (image(node)?, places(writer, node)?);
    let [count, rows, columns] = [0, 1, 2].map(|axis| places.dims[axis]);
    let (places, weight) = (writer.reshape(&places, &[count, rows * columns, 1, 2])?, writer.scalar(1.0)?);
    let samples = sample(writer, &images, &places, &weight)?;
    writer.reshape(&samples, &[count, images.dims[1], rows, columns])
}

/// The sum `[heads, channels, queries]` over the points of some GridSamples, one for each level. The `weights` are
/// `[heads, 1, queries, points]`, with the points of one level after those of the other.
pub(in crate::models::onnx) fn weighted_samples(
    writer: &mut Writer,
    levels: Vec<Node>,
    weights: &Tensor,
) -> Outcome<Tensor> {
    let (weights, mut sum, mut end) = (writer.transpose(weights, &[0, 2, 3, 1])?, writer.scalar(0.0)?, 0);
    for mut level in levels {
        let places = places(writer, &mut level)?;
        end += places.dims[2];
        let weights = writer.slice(&weights, 2, end - places.dims[2]..end)?;
        let samples = sample(writer, &image(&level)?, &places, &weights)?;
        sum = combine(writer, "Add", &samples, &sum)?;
    }
    // The heads of a query are joined next.
    writer.reordered(&sum, &[2, 0, 1])
}

/// From `[groups, channels, rows, columns]` and `[groups, queries, points, 2]`: `[groups, channels, queries]`.
fn sample(writer: &mut Writer, images: &Tensor, places: &Tensor, weights: &Tensor) -> Outcome<Tensor> {
    let weights = writer.broadcast(weights, &places.dims_with(3, 1))?;
    let parts = [writer.full_value(places, &[0, 1, 2, 3])?, writer.full_value(&weights, &[0, 1, 2, 3])?];
    let (values, points) = (writer.full_value(images, &CHANNELS_LAST)?, writer.graph.concat(&parts, 3)?);
    let samples = writer.graph.sample(values, points)?;
    Tensor::computed(samples, &[images.dims[0], images.dims[1], places.dims[1]], &[0, 2, 1])
}

/// The node's grid, as the columns and rows at which to interpolate linearly, with zeros outside.
fn places(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (images, grid) = (image(node)?, node.input(1)?);
    ensure!(matches!(grid.dims[..], [_, _, _, 2]), "{:?} is no shape of a grid", grid.dims);
    let (mode, padding) = (node.text("mode", "linear"), node.text("padding_mode", "zeros"));
    ensure!(matches!(mode, "linear" | "bilinear" | "nearest"), "the mode {mode:?} is not supported");
    ensure!(matches!(padding, "zeros" | "border" | "reflection"), "the padding_mode {padding:?} is not supported");
    // How far -1 and 1 lie outside the outermost pixels' centres.
    let margin = if node.flag("align_corners") { 0.0 } else { 0.5 };
    let last = writer.known(&[2], false, |axis| images.dims[3 - axis] as f64 - 1.0)?;
    let middle = with_number(writer, "Mul", &last, 0.5)?;
    let radius = with_number(writer, "Add", &middle, margin)?;

    let grid = if padding == "reflection" { reflected(writer, &grid)? } else { grid };
    let scaled = combine(writer, "Mul", &grid, &radius)?;
    let mut places = combine(writer, "Add", &scaled, &middle)?;
    if padding != "zeros" {
        places = with_number(writer, "Max", &places, 0.0)?;
        places = combine(writer, "Min", &places, &last)?;
    }
    if mode == "nearest" { transform(writer, "Round", &places) } else { Ok(places) }
}

/// Folds `grid` back and forth between -1 and 1.
fn reflected(writer: &mut Writer, grid: &Tensor) -> Outcome<Tensor> {
    let late = with_number(writer, "Sub", grid, 1.0)?;
    let phase = with_number(writer, "Mod", &late, 4.0)?;
    let centred = with_number(writer, "Sub", &phase, 2.0)?;
    let distance = transform(writer, "Abs", &centred)?;
    with_number(writer, "Sub", &distance, 1.0)
}
