//! Translates a file that was exported for several images as if for one.
//!
//! Shapes and constants keep the file's batch. Computed values hold only its first image, which is exact as long as
//! the batch is the outermost part of their first axis.

use std::collections::HashSet;

use rten_onnx::onnx::NodeProto;

use super::node::{attribute, operator};
use super::tensor::Tensor;
use super::writer::Writer;
use super::{Outcome, ensure};

/// The operators whose constant inputs may have an entry for each image.
const PAIRING: [&str; 11] =
    ["Add", "Sub", "Mul", "Div", "Max", "Min", "Where", "Concat", "MatMul", "GridSample", "GatherElements"];

#[derive(Default)]
pub(super) struct Batch {
    pub size: usize,
    /// The values that the file computes for one image, after it took that out of the batch.
    single: HashSet<String>,
}

impl Batch {
    /// Changes the `inputs` of a node to what they would be for one image.
    pub fn narrow(&mut self, writer: &mut Writer, node: &NodeProto, inputs: &mut [Option<Tensor>]) -> Outcome<()> {
        let (size, name) = (self.size, operator(node));
        let computed = node.input.iter().zip(&*inputs).filter_map(|(name, x)| Some((name, x.as_ref()?)));
        let mut batched = computed.filter(|(name, x)| size > 1 && !x.is_known() && !self.single.contains(*name));
        let given = |place: usize| inputs.get(place).cloned().flatten();
        let takes_one = name == "Gather" && given(1).is_some_and(|index| index.rank() == 0);
        let Some((_, x)) = batched.next().filter(|(_, x)| x.rank() > 0).map(|(name, x)| (name, x.clone())) else {
            self.single.extend(node.output.iter().filter(|_| size > 1).cloned());
            return Ok(());
        };
        let mixed = format!("it mixes the {size} images of its batch: export the model with a batch of 1");
        let list = |key, place| match attribute(node, key) {
            Some(own) => Some(own.ints.iter().copied().chain(own.i).collect()),
            None => given(place)?.integers().ok(),
        };
        let axes: Option<Vec<i64>> = match name {
            "Transpose" => list("perm", usize::MAX).filter(|order| order.first() == Some(&0)).map(|_| Vec::new()),
            "Slice" => list("axes", 3),
            _ if name.starts_with("Reduce") || name.ends_with("queeze") => list("axes", 1),
            "Concat" if inputs.iter().flatten().filter(|part| part.elements() > 0).count() == 1 => Some(Vec::new()),
            "Gather" | "Split" => list("axis", usize::MAX),
            _ => list("axis", usize::MAX).or(Some(Vec::new())),
        };
        let rank = (x.rank() + usize::from(name == "Unsqueeze")) as i64;
        if axes.is_none_or(|axes| axes.contains(&0) || axes.contains(&-rank)) {
            ensure!(takes_one, "{mixed}");
            self.single.extend(node.output.iter().cloned());
            return Ok(());
        }
        let is_pairing = PAIRING.contains(&name) && (name != "MatMul" || x.rank() > 2);
        for (place, input) in inputs.iter_mut().enumerate().filter_map(|(place, it)| Some((place, it.as_mut()?))) {
            match (name, place) {
                ("Shape" | "Size", 0) => input.dims[0] *= size,
                ("Reshape" | "Expand", 1) | ("Resize", 3) => {
                    let mut dims = input.integers()?;
                    ensure!(name != "Expand" || dims.len() <= x.rank(), "{mixed}");
                    let follows = |first: i64| first <= 0 || name == "Expand" && (first == 1 || dims.len() < x.rank());
                    if dims.first().is_some_and(|&first| !follows(first)) {
                        ensure!(dims[0] % size as i64 == 0, "{mixed}");
                        dims[0] /= size as i64;
                    }
                    *input = writer.known(&[dims.len()], true, |axis| dims[axis] as f64)?;
                }
                _ if is_pairing
                    && input.is_known()
                    && input.rank() == x.rank()
                    && input.dims[0] == size * x.dims[0] =>
                {
                    *input = writer.slice(input, 0, 0..x.dims[0])?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
