//! The convolution, batch norm and activation that MMDetection's YOLOs are made of.

use camouflage_graph::{Activation, Value};

use crate::Result;
use crate::layers::Layers;
use crate::weights::BatchNorm;

#[derive(Clone, Copy)]
pub(super) struct ConvModule {
    pub epsilon: f32,
    pub activation: Activation,
}

impl ConvModule {
    /// The module of this name, which may be a depthwise one followed by a pointwise one.
    pub fn apply(self, layers: &mut Layers, x: Value, name: &str, stride: usize) -> Result<Value> {
        if !is_separable(layers, name) {
            return self.single(layers, x, name, stride);
        }
        let x = self.single(layers, x, &format!("{name}.depthwise_conv"), stride)?;
        self.single(layers, x, &format!("{name}.pointwise_conv"), 1)
    }

    /// Darknet's block of two modules.
    pub fn bottleneck(self, layers: &mut Layers, x: Value, name: &str, residual: bool) -> Result<Value> {
        let y = self.apply(layers, x, &format!("{name}.conv1"), 1)?;
        let y = self.apply(layers, y, &format!("{name}.conv2"), 1)?;
        Ok(if residual { layers.graph.add(y, x)? } else { y })
    }

    /// The modules in the sequence of this name.
    pub fn stack(self, layers: &mut Layers, x: Value, name: &str) -> Result<Value> {
        let name = |index: usize| format!("{name}.{index}");
        let names =
            layers.numbered(name, if is_separable(layers, &name(0)) { ".depthwise_conv.conv" } else { ".conv" });
        names.iter().try_fold(x, |x, name| self.apply(layers, x, name, 1))
    }

    fn single(self, layers: &mut Layers, x: Value, name: &str, stride: usize) -> Result<Value> {
        let norm = BatchNorm { name: &format!("{name}.bn"), epsilon: self.epsilon };
        let y = layers.conv(x, &format!("{name}.conv"), Some(norm), stride)?;
        Ok(layers.graph.activate(y, self.activation)?)
    }
}

fn is_separable(layers: &Layers, name: &str) -> bool {
    layers.weights.has(&format!("{name}.depthwise_conv.conv"))
}
