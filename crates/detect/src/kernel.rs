//! A convolution's weights while they can still be rearranged, which saves work in every pass.

use std::sync::Arc;

use camouflage_graph::Filter;

use crate::convolution::Convolution;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Kernel {
    /// Outputs, inputs of a group, rows and columns. None is zero.
    pub dims: [usize; 4],
    pub values: Vec<f32>,
    pub bias: Option<Vec<f32>>,
}

impl Kernel {
    /// The 1x1 kernel that gives each channel a factor and then a term, for groups of this many `inputs`.
    pub fn affine([factors, terms]: [Vec<f32>; 2], inputs: usize) -> Self {
        let row = |(output, &factor): (usize, &f32)| {
            (0..inputs).map(move |input| if input == output % inputs { factor } else { 0.0 })
        };
        let values = factors.iter().enumerate().flat_map(row).collect();
        Self { dims: [factors.len(), inputs, 1, 1], values, bias: Some(terms) }
    }

    /// The filters for an input of this many `channels`, if they fall into whole groups.
    pub fn convolution(self, channels: usize) -> Option<Convolution> {
        let Self { dims: dims @ [outputs, inputs, rows, columns], values, bias } = self;
        let groups = match channels / inputs {
            count if count * inputs != channels || !outputs.is_multiple_of(count) => return None,
            1 => vec![Filter::dense(dims, values).ok()?],
            count if inputs == 1 && count == outputs => vec![Filter::depthwise([outputs, rows, columns], values).ok()?],
            count => {
                let group = |values: &[f32]| Filter::dense([outputs / count, inputs, rows, columns], values.to_vec());
                values.chunks(values.len() / count).map(group).collect::<Result<_, _>>().ok()?
            }
        };
        Some(Convolution { groups, bias: bias.map(Arc::new) })
    }

    /// The kernel of only the outputs that `wanted` picks, if there are any. It must not be grouped.
    pub fn outputs(&self, wanted: impl Fn(usize) -> bool) -> Option<Self> {
        let [outputs, inputs, rows, columns] = self.dims;
        let pick = |values: &Vec<f32>| -> Vec<f32> {
            let each = values.chunks(values.len() / outputs).enumerate();
            each.filter(|&(output, _)| wanted(output)).flat_map(|(_, values)| values).copied().collect()
        };
        let dims = [(0..outputs).filter(|&output| wanted(output)).count(), inputs, rows, columns];
        (dims[0] > 0).then(|| Self { dims, values: pick(&self.values), bias: self.bias.as_ref().map(pick) })
    }

    /// Adds a parallel branch, if its kernel fits in the middle of this one (Ding et al. 2021).
    pub fn plus(mut self, branch: &Self) -> Option<Self> {
        let ([_, _, rows, columns], [_, _, inner_rows, inner_columns]) = (self.dims, branch.dims);
        let margin = |outer: usize, inner| outer.checked_sub(inner).filter(|rest| rest.is_multiple_of(2));
        let (top, left) = (margin(rows, inner_rows)? / 2, margin(columns, inner_columns)? / 2);
        if self.dims[..2] != branch.dims[..2] {
            return None;
        }
        let planes = branch.values.chunks(inner_rows * inner_columns);
        for (plane, inner) in self.values.chunks_mut(rows * columns).zip(planes) {
            for (tap, weight) in inner.iter().enumerate() {
                plane[(top + tap / inner_columns) * columns + left + tap % inner_columns] += weight;
            }
        }
        if let Some(terms) = &branch.bias {
            let bias = self.bias.get_or_insert_with(|| vec![0.0; terms.len()]);
            bias.iter_mut().zip(terms).for_each(|(bias, term)| *bias += term);
        }
        Some(self)
    }

    /// For a kernel that follows YOLO's "Focus", which stacks the top left, bottom left, top right and
    /// bottom right pixels of each 2x2 block as channels: the kernel that does both, with twice the
    /// size, stride and padding.
    pub fn unfocused(self) -> Option<Self> {
        let [outputs, stacked, rows, columns] = self.dims;
        let inputs = stacked.is_multiple_of(4).then_some(stacked / 4)?;
        let weight = |index: usize| {
            let (plane, row, column) =
                (index / (4 * rows * columns), index / (2 * columns) % (2 * rows), index % (2 * columns));
            let channel = (column % 2 * 2 + row % 2) * inputs + plane % inputs;
            self.values[((plane / inputs * stacked + channel) * rows + row / 2) * columns + column / 2]
        };
        let values = (0..self.values.len()).map(weight).collect();
        Some(Self { dims: [outputs, inputs, 2 * rows, 2 * columns], values, bias: self.bias })
    }
}
