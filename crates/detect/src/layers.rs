//! The layers that architectures share: graph operations with their weights, by name.

use camouflage_graph::{Activation, Executor, Graph, Network, Sliding, Value};

use crate::Result;
use crate::weights::{BatchNorm, Constant, Convolution, Weights};

/// PyTorch's default, for batch and layer normalisation alike.
pub(crate) const EPSILON: f32 = 1e-5;

pub(crate) struct Layers<'a> {
    pub graph: Graph,
    pub weights: &'a mut Weights,
    pub executor: &'a Executor,
}

impl Layers<'_> {
    /// Ends the graph at these outputs.
    pub fn finish(&mut self, outputs: &[Value]) -> Result<Network> {
        Ok(Network::new(std::mem::take(&mut self.graph), outputs, self.executor)?)
    }

    /// A convolution, padded by half its kernel, with `norm` folded in.
    pub fn conv(&mut self, x: Value, layer: &str, norm: Option<BatchNorm>, stride: usize) -> Result<Value> {
        self.sliding_conv(x, layer, norm, |size| {
            let padding = size.map(|size| (size - 1) / 2);
            Sliding { size, stride: [stride; 2], before: padding, after: padding }
        })
    }

    /// A convolution that slides as `sliding` says for its kernel's size. Its groups follow from `x`.
    pub fn sliding_conv(
        &mut self,
        x: Value,
        layer: &str,
        norm: Option<BatchNorm>,
        sliding: impl FnOnce([usize; 2]) -> Sliding,
    ) -> Result<Value> {
        let convolution = self.weights.convolution(layer, norm, x.channels())?;
        self.convolve(x, &convolution, sliding(convolution.groups[0].size()))
    }

    /// A convolution whose weights are at hand.
    pub fn convolve(&mut self, x: Value, convolution: &Convolution, sliding: Sliding) -> Result<Value> {
        convolution.apply(&mut self.graph, x, sliding)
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

    /// Attention with projections of its queries, keys, values and result. The pixels of a map are its tokens.
    pub fn attention(&mut self, [query, key, value]: [Value; 3], name: &str, heads: usize) -> Result<Value> {
        let mut project = |x: Value, part| -> Result<Value> {
            let y = self.linear(x, &format!("{name}.{part}_proj"))?;
            Ok(self.graph.reshape(y, &[y.grid().iter().product(), y.channels()])?)
        };
        let projected = [project(query, "q")?, project(key, "k")?, project(value, "v")?];
        let mixed = self.graph.attention(projected, heads)?;
        let mixed = self.graph.reshape(mixed, query.dims())?;
        self.linear(mixed, &format!("{name}.out_proj"))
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

    /// The names that `name` gives for 0, 1, 2 and on, while each has a layer called `member` in it.
    pub fn numbered(&self, name: impl Fn(usize) -> String, member: &str) -> Vec<String> {
        (0..).map(name).take_while(|name| self.weights.has(&format!("{name}{member}"))).collect()
    }
}

impl Convolution {
    /// Writes each group's convolution, and the bias.
    pub fn apply(&self, graph: &mut Graph, x: Value, sliding: Sliding) -> Result<Value> {
        let Self { groups, bias } = self;
        let axis = x.dims().len() - 1;
        let y = match &groups[..] {
            [filter] => graph.conv(x, filter, sliding)?,
            _ => {
                let group = |(index, filter): (usize, &camouflage_graph::Filter)| {
                    let part = graph.slice(x, axis, index * filter.inputs()..(index + 1) * filter.inputs())?;
                    Ok(graph.conv(part, filter, sliding)?)
                };
                let parts = groups.iter().enumerate().map(group).collect::<Result<Vec<_>>>()?;
                graph.concat(&parts, axis)?
            }
        };
        let Some(bias) = bias else { return Ok(y) };
        let bias = graph.constant(&[y.channels()], bias.clone())?;
        Ok(graph.add(y, bias)?)
    }
}
