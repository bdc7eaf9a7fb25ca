//! Operators that find places, or read and write at places that may be computed.
//!
//! A constant index out of range is an error. A computed one reads zeros and writes nothing.

use camouflage_graph::Value;

use super::arithmetic::{combine, transform, with_number};
use super::movement::without_axes;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, elements, lengths, place};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn top_k(writer: &mut Writer, node: &mut Node) -> Outcome<Vec<Tensor>> {
    let (x, _) = (node.input(0)?, node.attribute("sorted"));
    let (axis, count) = (x.axis(node.integer("axis", -1))?, lengths(&[node.integer("k", 0)])?[0]);
    let count = node.given(1).map_or(Ok(count), |count| Outcome::Ok(lengths(&count.integers()?)?[0]))?;
    let indices = ranked(writer, &x, axis, count, node.integer("largest", 1) != 0)?;
    let values = Places::of_elements(writer, &x, &indices, axis)?.read(writer, &x)?;
    Ok(vec![values, indices])
}

pub(super) fn arg_max(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    ensure!(!node.flag("select_last_index"), "select_last_index is not supported");
    let x = node.input(0)?;
    let axis = x.axis(node.integer("axis", 0))?;
    let indices = ranked(writer, &x, axis, 1, node.operator == "ArgMax")?;
    if node.integer("keepdims", 1) == 0 { without_axes(writer, &indices, &[axis]) } else { Ok(indices) }
}

fn ranked(writer: &mut Writer, x: &Tensor, axis: usize, count: usize, largest_first: bool) -> Outcome<Tensor> {
    let (keys, order) = (if largest_first { x.clone() } else { transform(writer, "Neg", x)? }, x.order_ending(&[axis]));
    let keys = writer.value(&keys, &order)?;
    let indices = Tensor::computed(writer.graph.rank(keys, count)?, &x.dims_with(axis, count), &order)?;
    Ok(Tensor { whole: true, ..indices })
}

pub(super) fn gather(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let axis = x.axis(node.integer("axis", 0))?;
    let gathered = if let Ok(list) = indices.integers() {
        writer.pick(&x, axis, list.len(), |index| Some(place(list[index], x.dims[axis]).unwrap_or(usize::MAX)))?
    } else {
        let mut swap = Vec::from_iter(0..x.rank());
        swap.swap(0, axis);
        let (table, list) = (writer.transpose(&x, &swap)?, writer.reshape(&indices, &[indices.elements()])?);
        let rows = Places::new(writer, &table, &[list])?.read(writer, &table)?;
        writer.transpose(&rows, &swap)?
    };
    writer.reshape(&gathered, &[&x.dims[..axis], &indices.dims, &x.dims[axis + 1..]].concat())
}

/// GatherElements and GatherND.
pub(super) fn read(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    Places::of_node(writer, node)?.read(writer, &node.input(0)?)
}

/// ScatterElements and ScatterND.
pub(super) fn write(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let reduction = node.text("reduction", "none");
    ensure!(matches!(reduction, "none" | "add"), "the reduction {reduction:?} is not supported");
    let (x, updates, places) = (node.input(0)?, node.input(2)?, Places::of_node(writer, node)?);
    ensure!(updates.dims == places.dims, "its updates are {:?}, not {:?}", updates.dims, places.dims);
    let (table, updates) = (writer.reshape(&x, &places.table)?, writer.reshape(&updates, &places.picked())?);
    let (mut kept, mut written) = (table, places.sums(writer, &updates)?);
    if reduction == "none" {
        let ones = writer.known(&updates.dims_with(1, 1), true, |_| 1.0)?;
        let counts = places.sums(writer, &ones)?;
        let is_kept = with_number(writer, "Equal", &counts, 0.0)?;
        // The standard leaves a repeated place open. The mean is right wherever the updates agree.
        let divisors = combine(writer, "Add", &counts, &is_kept)?;
        (kept, written) = (combine(writer, "Where", &kept, &is_kept)?, combine(writer, "Div", &written, &divisors)?);
    }
    let sum = combine(writer, "Add", &kept, &written)?;
    writer.reshape(&sum, &x.dims)
}

/// Rows of a tensor that is seen as a table: its first axes number the rows, and the others the columns.
struct Places {
    rows: Tensor,
    table: [usize; 2],
    /// Of what they pick.
    dims: Vec<usize>,
}

impl Places {
    /// From `indices` along each of the first axes of `x`, which broadcast together.
    fn new(writer: &mut Writer, x: &Tensor, indices: &[Tensor]) -> Outcome<Self> {
        let (indexed, rest) = x.dims.split_at_checked(indices.len()).ok_or("it has more indices than axes")?;
        let mut rows = writer.known(&[], true, |_| 0.0)?;
        for (index, &length) in indices.iter().zip(indexed) {
            let (index, earlier) = (checked(writer, index, length)?, with_number(writer, "Mul", &rows, length as f64)?);
            rows = combine(writer, "Add", &earlier, &index)?;
        }
        let dims = [&rows.dims, rest].concat();
        elements(&dims)?;
        Ok(Self { rows, table: [indexed, rest].map(|dims| dims.iter().product()), dims })
    }

    fn of_node(writer: &mut Writer, node: &mut Node) -> Outcome<Self> {
        let (x, indices) = (node.input(0)?, node.input(1)?);
        if node.operator.ends_with("Elements") {
            return Self::of_elements(writer, &x, &indices, x.axis(node.integer("axis", 0))?);
        }
        let (last, batch) = (indices.axis(-1)?, lengths(&[node.integer("batch_dims", 0)])?[0]);
        let (dims, depth) = (&indices.dims[..last], indices.dims[last]);
        ensure!(batch <= last && (1..=x.rank()).contains(&depth), "{:?} does not index {:?}", indices.dims, x.dims);
        let mut each = (0..batch).map(|axis| counting(writer, dims, axis)).collect::<Outcome<Vec<_>>>()?;
        for place in 0..depth {
            let index = writer.slice(&indices, last, place..place + 1)?;
            each.push(writer.reshape(&index, dims)?);
        }
        Self::new(writer, &x, &each)
    }

    /// Each index stands for one element: along `axis`, and at its own place along the others.
    fn of_elements(writer: &mut Writer, x: &Tensor, indices: &Tensor, axis: usize) -> Outcome<Self> {
        ensure!(indices.rank() == x.rank(), "{:?} does not index {:?}", indices.dims, x.dims);
        let along = |other| if other == axis { Ok(indices.clone()) } else { counting(writer, &indices.dims, other) };
        let each = (0..x.rank()).map(along).collect::<Outcome<Vec<_>>>()?;
        Self::new(writer, x, &each)
    }

    /// The dimensions of what they pick, as a table.
    fn picked(&self) -> [usize; 2] {
        [self.rows.elements(), self.table[1]]
    }

    fn read(&self, writer: &mut Writer, x: &Tensor) -> Outcome<Tensor> {
        let [length, width] = self.table;
        if let (Ok(values), Ok(rows)) = (x.values(), self.rows.values()) {
            return writer.known(&self.dims, x.whole, |at| values[rows[at / width] as usize * width + at % width]);
        }
        let image = writer.reshape(x, &[1, 1, length, width])?;
        let (image, points) = (writer.full_value(&image, &[0, 1, 2, 3])?, self.points(writer)?);
        Tensor::computed(writer.graph.sample(image, points)?, &self.dims, &Vec::from_iter(0..self.dims.len()))
    }

    /// A table in which each row is the sum of those rows of `updates` that have its place.
    fn sums(&self, writer: &mut Writer, updates: &Tensor) -> Outcome<Tensor> {
        let dims @ [length, width] = [self.table[0], updates.dims[1]];
        if let (Ok(values), Ok(rows)) = (updates.values(), self.rows.values()) {
            let mut sums = vec![0.0; writer.spend(&dims)?];
            (0..).zip(values).for_each(|(at, value)| sums[rows[at / width] as usize * width + at % width] += value);
            return writer.known(&dims, updates.whole, |at| sums[at]);
        }
        let values = writer.with_rank(updates, 3)?;
        let (values, points) = (writer.full_value(&values, &[0, 1, 2])?, self.points(writer)?);
        Tensor::computed(writer.graph.scatter(values, points, [1, length])?, &dims, &[0, 1])
    }

    /// As the graph's points, with a weight of 1, in an image of one row.
    fn points(&self, writer: &mut Writer) -> Outcome<Value> {
        let columns = writer.reshape(&self.rows, &[1, self.rows.elements(), 1, 1])?;
        let rest = writer.known(&columns.dims_with(3, 2), false, |at| (at % 2) as f64)?;
        let parts = [writer.full_value(&columns, &[0, 1, 2, 3])?, writer.full_value(&rest, &[0, 1, 2, 3])?];
        Ok(writer.graph.concat(&parts, 3)?)
    }
}

/// Each element's place along one axis of `dims`.
fn counting(writer: &mut Writer, dims: &[usize], axis: usize) -> Outcome<Tensor> {
    let mut own = vec![1; dims.len()];
    own[axis] = dims[axis];
    writer.known(&own, true, |place| place as f64)
}

/// Indices that count from the start. A computed one out of range is no longer finite, so it finds no row.
fn checked(writer: &mut Writer, indices: &Tensor, length: usize) -> Outcome<Tensor> {
    if let Ok(list) = indices.integers() {
        let found = |index| place(index, length).ok_or_else(|| format!("the index {index} is not one of {length}"));
        let places = list.into_iter().map(found).collect::<Result<Vec<_>, _>>()?;
        return writer.known(&indices.dims, true, |at| places[at] as f64);
    }
    let wrapped = with_number(writer, "Mod", indices, length as f64)?;
    let centred = with_number(writer, "Add", indices, 0.5)?;
    let distance = transform(writer, "Abs", &centred)?;
    let is_inside = with_number(writer, "Less", &distance, length as f64)?;
    combine(writer, "Div", &wrapped, &is_inside)
}
