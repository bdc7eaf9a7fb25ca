//! The layers that architectures share: graph operations with their weights, by name.

use camouflage_graph::{Activation, Graph, Sliding, Value};

use crate::Result;
use crate::weights::{BatchNorm, Constant, Convolution, Weights};

/// PyTorch's default, for batch and layer normalisation alike.
pub(crate) const EPSILON: f32 = 1e-5;

pub(crate) struct Layers<'a> {
    pub graph: Graph,
    pub weights: &'a mut Weights,
}

impl Layers<'_> {
    /// A convolution, padded by half its kernel, with `norm` folded in.
    pub fn conv(&mut self, x: Value, layer: &str, norm: Option<BatchNorm>, stride: usize) -> Result<Value> {
        let Convolution { filter, bias } = self.weights.convolution(layer, norm)?;
        let (size, padding) = (filter.size(), filter.size().map(|size| (size - 1) / 2));
        let sliding = Sliding { size, stride: [stride; 2], before: padding, after: padding };
        let y =
            self.graph.conv(x, &filter, sliding).map_err(|error| self.weights.error(format!("{layer}: {error}")))?;
        let Some(bias) = bias else { return Ok(y) };
        let bias = self.graph.constant(&[y.channels()], bias)?;
        Ok(self.graph.add(y, bias)?)
    }

    pub fn linear(&mut self, x: Value, layer: &str) -> Result<Value> {
        self.conv(x, layer, None, 1)
    }

    /// Linear layers with `activation` between them.
    pub fn perceptron(&mut self, mut x: Value, layers: &[String], activation: Activation) -> Result<Value> {
        for (index, layer) in layers.iter().enumerate() {
            if index > 0 {
                x = self.graph.activate(x, activation)?;
            }
            x = self.linear(x, layer)?;
        }
        Ok(x)
    }

    pub fn layer_norm(&mut self, x: Value, layer: &str, epsilon: f32) -> Result<Value> {
        let (gain, shift) = (self.parameter(&format!("{layer}.weight"))?, self.parameter(&format!("{layer}.bias"))?);
        let y = self.graph.standardize(x, epsilon)?;
        let y = self.graph.mul(y, gain)?;
        Ok(self.graph.add(y, shift)?)
    }

    /// An array of the checkpoint, as it is.
    pub fn parameter(&mut self, name: &str) -> Result<Value> {
        let Constant { dims, values } = self.weights.constant(name)?;
        Ok(self.graph.constant(&dims, values)?)
    }

    /// `(x - mean) / deviation` for each channel.
    pub fn normalize(&mut self, x: Value, mean: [f32; 3], deviation: [f32; 3]) -> Result<Value> {
        let shift = self.graph.constant(&[3], mean.map(|mean| -mean).to_vec())?;
        let gain = self.graph.constant(&[3], deviation.map(f32::recip).to_vec())?;
        let centred = self.graph.add(x, shift)?;
        Ok(self.graph.mul(centred, gain)?)
    }

    /// The names that `name` gives for 0, 1, 2 and on, while each has a layer called `member` in it.
    pub fn numbered(&self, name: impl Fn(usize) -> String, member: &str) -> Vec<String> {
        (0..).map(name).take_while(|name| self.weights.has(&format!("{name}{member}"))).collect()
    }
}
