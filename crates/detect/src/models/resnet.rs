//! ResNet with bottleneck blocks, of any depth, under torchvision's names.

use camouflage_graph::{Activation, Sliding, Value};

use crate::Result;
use crate::checkpoint::Arrays;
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

/// Renames the weights of transformers' own ResNet at `prefix`, and leaves all others.
pub(super) fn with_usual_names(arrays: Arrays, prefix: &str) -> Arrays {
    arrays.into_iter().map(|(name, array)| (usual_name(&name, prefix).unwrap_or(name), array)).collect()
}

/// What timm and torchvision call a weight of transformers' own ResNet.
fn usual_name(name: &str, prefix: &str) -> Option<String> {
    let parts = Vec::from_iter(name.strip_prefix(prefix)?.split('.').skip(1));
    let (place, is_norm, weight) = match &parts[..] {
        [place @ .., "convolution", weight] => (place, false, weight),
        [place @ .., "normalization", weight] => (place, true, weight),
        _ => return None,
    };
    let kind = if is_norm { "bn" } else { "conv" };
    let next = |number: &str| number.parse::<u8>().ok().map(|number| usize::from(number) + 1);
    let layer = match *place {
        ["embedder", "embedder"] => format!("{kind}1"),
        ["encoder", "stages", stage, "layers", block, "layer", step] => {
            format!("layer{}.{block}.{kind}{}", next(stage)?, next(step)?)
        }
        ["encoder", "stages", stage, "layers", block, "shortcut"] => {
            format!("layer{}.{block}.downsample.{}", next(stage)?, u8::from(is_norm))
        }
        _ => return None,
    };
    Some(format!("{prefix}.{layer}.{weight}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resnet_of_transformers_gets_the_usual_names() {
        for (own, usual) in [
            ("embedder.embedder.convolution.weight", "conv1.weight"),
            ("encoder.stages.2.layers.5.layer.1.normalization.running_var", "layer3.5.bn2.running_var"),
            ("encoder.stages.0.layers.0.shortcut.normalization.bias", "layer1.0.downsample.1.bias"),
        ] {
            assert_eq!(usual_name(&format!("net.{own}"), "net"), Some(format!("net.{usual}")));
            assert_eq!(usual_name(&format!("net.{usual}"), "net"), None);
        }
    }
}
