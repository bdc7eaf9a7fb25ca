//! ResNet with bottleneck blocks, of any depth, under torchvision's names.

use camouflage_graph::{Activation, Sliding, Value};

use crate::Result;
use crate::layers::{EPSILON, Layers};
use crate::weights::BatchNorm;

#[derive(Clone, Copy, Debug)]
pub(super) struct ResNet {
    pub prefix: &'static str,
    /// Of its batch normalisation.
    pub epsilon: f32,
    /// Whether a block strides in its first convolution, as in Caffe, rather than in its second.
    pub strides_first: bool,
}

impl ResNet {
    pub const fn at(prefix: &'static str) -> Self {
        Self { prefix, epsilon: EPSILON, strides_first: false }
    }

    /// The outputs of the four stages, at strides 4 to 32.
    pub fn stages(self, layers: &mut Layers, image: Value) -> Result<[Value; 4]> {
        let mut x = self.conv_norm(layers, image, self.prefix, ["conv1", "bn1"], 2)?;
        x = layers.graph.max_pool(x, Sliding::square(3, 2, 1))?;
        // The same as before the pool, on a quarter of the pixels.
        x = layers.graph.activate(x, Activation::Relu)?;
        let mut stages = [x; 4];
        for (stage, output) in (1..).zip(&mut stages) {
            let name = |index| format!("{}.layer{stage}.{index}", self.prefix);
            x = self.bottleneck(layers, x, &name(0), if stage > 1 { 2 } else { 1 })?;
            for block in layers.numbered(|index| name(index + 1), ".conv1") {
                x = self.bottleneck(layers, x, &block, 1)?;
            }
            *output = x;
        }
        Ok(stages)
    }

    fn bottleneck(self, layers: &mut Layers, x: Value, block: &str, stride: usize) -> Result<Value> {
        let shortcut = match layers.weights.has(&format!("{block}.downsample.0")) {
            true => self.conv_norm(layers, x, block, ["downsample.0", "downsample.1"], stride)?,
            false => x,
        };
        let [first, second] = if self.strides_first { [stride, 1] } else { [1, stride] };
        let y = self.conv_norm(layers, x, block, ["conv1", "bn1"], first)?;
        let y = layers.graph.activate(y, Activation::Relu)?;
        let y = self.conv_norm(layers, y, block, ["conv2", "bn2"], second)?;
        let y = layers.graph.activate(y, Activation::Relu)?;
        let y = self.conv_norm(layers, y, block, ["conv3", "bn3"], 1)?;
        let y = layers.graph.add(y, shortcut)?;
        Ok(layers.graph.activate(y, Activation::Relu)?)
    }

    fn conv_norm(self, layers: &mut Layers, x: Value, block: &str, names: [&str; 2], stride: usize) -> Result<Value> {
        let [conv, norm] = names.map(|name| format!("{block}.{name}"));
        layers.conv(x, &conv, Some(BatchNorm { name: &norm, epsilon: self.epsilon }), stride)
    }
}
