//! ResNet with bottleneck blocks, of any depth, under torchvision's names.

use camouflage_graph::{Activation, Sliding, Value};

use crate::Result;
use crate::layers::{EPSILON, Layers};
use crate::weights::BatchNorm;

/// The outputs of the four stages, at strides 4 to 32.
pub(super) fn resnet(layers: &mut Layers, image: Value, prefix: &str) -> Result<[Value; 4]> {
    let mut x = conv_norm(layers, image, prefix, ["conv1", "bn1"], 2)?;
    x = layers.graph.max_pool(x, Sliding::square(3, 2, 1))?;
    // The same as before the pool, on a quarter of the pixels.
    x = layers.graph.activate(x, Activation::Relu)?;
    let mut stages = [x; 4];
    for (stage, output) in (1..).zip(&mut stages) {
        for (index, block) in
            layers.numbered(|index| format!("{prefix}.layer{stage}.{index}"), ".conv1").iter().enumerate()
        {
            x = bottleneck(layers, x, block, if stage > 1 && index == 0 { 2 } else { 1 })?;
        }
        *output = x;
    }
    Ok(stages)
}

fn bottleneck(layers: &mut Layers, x: Value, block: &str, stride: usize) -> Result<Value> {
    let shortcut = match layers.weights.has(&format!("{block}.downsample.0")) {
        true => conv_norm(layers, x, block, ["downsample.0", "downsample.1"], stride)?,
        false => x,
    };
    let y = conv_norm(layers, x, block, ["conv1", "bn1"], 1)?;
    let y = layers.graph.activate(y, Activation::Relu)?;
    let y = conv_norm(layers, y, block, ["conv2", "bn2"], stride)?;
    let y = layers.graph.activate(y, Activation::Relu)?;
    let y = conv_norm(layers, y, block, ["conv3", "bn3"], 1)?;
    let y = layers.graph.add(y, shortcut)?;
    Ok(layers.graph.activate(y, Activation::Relu)?)
}

fn conv_norm(layers: &mut Layers, x: Value, prefix: &str, [conv, norm]: [&str; 2], stride: usize) -> Result<Value> {
    let norm = BatchNorm { name: &format!("{prefix}.{norm}"), epsilon: EPSILON };
    layers.conv(x, &format!("{prefix}.{conv}"), Some(norm), stride)
}
