//! The layers that architectures share: graph operations with their weights, by name.

use camouflage_graph::{Activation, Executor, Graph, Network, Sliding, Taps, Value};

use crate::Result;
use crate::weights::{BatchNorm, Constant, Weights};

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
        convolution.apply(&mut self.graph, x, sliding(convolution.groups[0].size()))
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

/// Repeats or drops pixels to reach these rows and columns.
pub(crate) fn resize(graph: &mut Graph, x: Value, grid: [usize; 2]) -> camouflage_graph::Result<Value> {
    graph.resample(x, [0, 1].map(|axis| Taps::nearest(x.grid()[axis], grid[axis])))
}

/// `x * tanh(softplus(x))`
pub(crate) fn mish(graph: &mut Graph, x: Value) -> camouflage_graph::Result<Value> {
    let soft = graph.activate(x, Activation::Softplus)?;
    let gate = graph.activate(soft, Activation::Tanh)?;
    graph.mul(gate, x)
}

/// `x * clamp(x / 6 + 1 / 2, 0, 1)`
pub(crate) fn hard_swish(graph: &mut Graph, x: Value) -> camouflage_graph::Result<Value> {
    let gate = graph.scale(x, 1.0 / 6.0)?;
    let gate = graph.offset(gate, 0.5)?;
    let gate = graph.activate(gate, Activation::Clamp(0.0, 1.0))?;
    graph.mul(gate, x)
}
