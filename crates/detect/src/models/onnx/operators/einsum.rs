//! Einsum, as transpositions, sums and matrix products.

use std::cmp::Reverse;

use super::arithmetic::combine;
use super::linear::multiply;
use super::reductions::along;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, elements, picked, places};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

/// An axis is named by its letter, or under an ellipsis by its distance from the end of that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Ellipsis(Reverse<usize>),
    Letter(char),
}

pub(super) fn einsum(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (inputs, equation) = (node.inputs()?, node.text("equation", "").replace(' ', ""));
    let (left, right) = equation.split_once("->").map_or((&equation[..], None), |(left, right)| (left, Some(right)));
    ensure!(left.split(',').count() == inputs.len(), "{equation:?} does not have {} operands", inputs.len());
    let terms = left.split(',').zip(&inputs).map(|(term, x)| labels(term, x.rank())).collect::<Outcome<Vec<_>>>()?;
    let mut all = terms.concat();
    all.sort_unstable();
    let is_kept = |same: &&[Label]| same.len() == 1 || matches!(same[0], Label::Ellipsis(_));
    let mut output = Vec::from_iter(all.chunk_by(Label::eq).filter(is_kept).map(|same| same[0]));
    if let Some(right) = right {
        let hidden = output.iter().filter(|label| right.contains("...") && matches!(label, Label::Ellipsis(_))).count();
        output = labels(right, right.replace("...", "").chars().count() + hidden)?;
    }
    all.dedup();
    all.retain(|label| !output.contains(label));
    let axes = [&output[..], &all].concat();

    // Each operand gets all axes, with a length of 1 where it has no such label.
    let mut aligned = Vec::new();
    for (term, x) in terms.iter().zip(&inputs) {
        let own = Vec::from_iter(axes.iter().map(|label| term.iter().position(|other| other == label)));
        let sorted = writer.transpose(x, &Vec::from_iter(own.iter().flatten().copied()))?;
        let dims = Vec::from_iter(own.iter().map(|axis| axis.map_or(1, |axis| x.dims[axis])));
        aligned.push(writer.reshape(&sorted, &dims)?);
    }
    let mut product = aligned[0].clone();
    for (place, x) in aligned.iter().enumerate().skip(1) {
        let is_finished = |&axis: &usize| aligned[place + 1..].iter().all(|later| later.dims[axis] == 1);
        let summed = Vec::from_iter((output.len()..axes.len()).filter(is_finished));
        product = contract(writer, &product, x, &summed)?;
    }
    let sum = (output.len()..axes.len()).try_fold(product, |x, axis| along(writer, "ReduceSum", &x, axis))?;
    writer.reshape(&sum, &sum.dims[..output.len()])
}

fn labels(term: &str, rank: usize) -> Outcome<Vec<Label>> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    let hidden = if term.contains("...") { rank.saturating_sub(before.len() + after.len()) } else { 0 };
    let hidden = (0..hidden).rev().map(|distance| Label::Ellipsis(Reverse(distance)));
    let labels =
        Vec::from_iter(before.chars().map(Label::Letter).chain(hidden).chain(after.chars().map(Label::Letter)));
    ensure!(labels.len() == rank, "{term:?} does not name {rank} axes");
    elements(&vec![1; rank])?;
    ensure!((0..rank).all(|axis| !labels[..axis].contains(&labels[axis])), "the diagonal {term:?} is not supported");
    Ok(labels)
}

/// The product of two tensors of one rank, summed along those of the `summed` axes that both have.
fn contract(writer: &mut Writer, a: &Tensor, b: &Tensor, summed: &[usize]) -> Outcome<Tensor> {
    let mut dims = Vec::from_iter(a.dims.iter().zip(&b.dims).map(|(&a, &b)| a.max(b)));
    let (mut batch, mut rows, mut inner, mut columns) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for axis in 0..dims.len() {
        match (a.dims[axis], b.dims[axis]) {
            (_, 1) => rows.push(axis),
            (1, _) => columns.push(axis),
            (own, other) if own != other => return Err(format!("an axis is both {own} and {other} long").into()),
            _ if summed.contains(&axis) => inner.push(axis),
            _ => batch.push(axis),
        }
    }
    if inner.is_empty() {
        return combine(writer, "Mul", a, b);
    }
    let mut matrices = |x: &Tensor, [first, second, absent]: [&[usize]; 3]| {
        let sorted = writer.transpose(x, &[&batch, first, second, absent].concat())?;
        let dims = [&batch, first, second].map(|axes| picked(&x.dims, axes).iter().product());
        writer.reshape(&sorted, &dims[usize::from(batch.is_empty())..])
    };
    let (left, right) = (matrices(a, [&rows, &inner, &columns])?, matrices(b, [&inner, &columns, &rows])?);
    let (product, order) = (multiply(writer, &left, &right)?, [batch, rows, columns, inner.clone()].concat());
    inner.iter().for_each(|&axis| dims[axis] = 1);
    let product = writer.reshape(&product, &picked(&dims, &order))?;
    writer.transpose(&product, &places(&Vec::from_iter(0..dims.len()), &order))
}
