use std::ops::Range;

use crate::Result;
use crate::error::require;

/// A sparse linear map along one image axis: each output is a weighted sum of a few inputs.
///
/// A pair of them resizes, pads, crops, subsamples or average-pools an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Taps {
    inputs: usize,
    outputs: Vec<Vec<(usize, f32)>>,
}

impl Taps {
    /// Gives each output as its `(input, weight)` pairs. An output without any is zero.
    pub fn new(inputs: usize, outputs: Vec<Vec<(usize, f32)>>) -> Result<Self> {
        require!(
            outputs.iter().flatten().all(|&(input, _)| input < inputs),
            "taps",
            "an output reads past the {inputs} inputs"
        );
        Ok(Self { inputs, outputs })
    }

    /// Linear interpolation between pixel centres that averages when it shrinks, as in Pillow and
    /// in PyTorch with `antialias=True`.
    pub fn antialiased(inputs: usize, outputs: usize) -> Self {
        Self::tent(inputs, outputs, (inputs as f64 / outputs as f64).max(1.0))
    }

    fn tent(inputs: usize, outputs: usize, radius: f64) -> Self {
        let scale = inputs as f64 / outputs as f64;
        let weights_of = |output: usize| {
            let centre = (output as f64 + 0.5) * scale;
            let near = (centre - radius) as usize..((centre + radius).ceil() as usize).min(inputs);
            let weight = |input: usize| 1.0 - (input as f64 + 0.5 - centre).abs() / radius;
            let near = near.filter(|&input| weight(input) > 0.0);
            let total: f64 = near.clone().map(weight).sum();
            near.map(|input| (input, (weight(input) / total) as f32)).collect()
        };
        Self { inputs, outputs: (0..outputs).map(weights_of).collect() }
    }

    /// Each output is the input that its start falls on, as in PyTorch's `nearest`.
    pub fn nearest(inputs: usize, outputs: usize) -> Self {
        let taps = |output: usize| Vec::from_iter((inputs > 0).then_some((output * inputs / outputs, 1.0)));
        Self { inputs, outputs: (0..outputs).map(taps).collect() }
    }

    /// Linear interpolation between pixel centres that never averages, as in OpenCV and by default in
    /// PyTorch.
    pub fn linear(inputs: usize, outputs: usize) -> Self {
        Self::tent(inputs, outputs, 1.0)
    }

    /// The same outputs, with this many zeros before and after them.
    pub fn padded(self, before: usize, after: usize) -> Self {
        let outputs = [vec![Vec::new(); before], self.outputs, vec![Vec::new(); after]].concat();
        Self { inputs: self.inputs, outputs }
    }

    /// Puts input `i` at output `i * stride`, with zeros between.
    pub(crate) fn spread(inputs: usize, outputs: usize, stride: usize) -> Self {
        let picks = (0..inputs).map(|input| vec![(input * stride, 1.0)]).collect();
        Self { inputs: outputs, outputs: picks }.transposed()
    }

    pub(crate) fn inputs(&self) -> usize {
        self.inputs
    }

    pub(crate) fn outputs(&self) -> &[Vec<(usize, f32)>] {
        &self.outputs
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.inputs == self.outputs.len()
            && self.outputs.iter().enumerate().all(|(output, taps)| taps == &[(output, 1.0)])
    }

    pub(crate) fn transposed(&self) -> Self {
        let mut outputs = vec![Vec::new(); self.inputs];
        for (output, taps) in self.outputs.iter().enumerate() {
            for &(input, weight) in taps {
                outputs[input].push((output, weight));
            }
        }
        Self { inputs: self.outputs.len(), outputs }
    }

    /// The inputs that these outputs read.
    pub(crate) fn footprint(&self, outputs: Range<usize>) -> Range<usize> {
        span(self.outputs[outputs].iter().flatten().map(|&(input, _)| input))
    }

    /// The outputs that read these inputs.
    pub(crate) fn readers(&self, inputs: Range<usize>) -> Range<usize> {
        let reads = |&output: &usize| self.outputs[output].iter().any(|tap| inputs.contains(&tap.0));
        span((0..self.outputs.len()).filter(reads))
    }
}

fn span(indices: impl Iterator<Item = usize>) -> Range<usize> {
    indices.map(|index| index..index + 1).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}
