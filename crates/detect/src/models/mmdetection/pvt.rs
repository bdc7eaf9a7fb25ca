//! The Pyramid Vision Transformer (Wang et al. 2021) and its second version (2022).

use camouflage_graph::{Activation, Sliding, Taps, Value};
use serde_json::json;

use super::Model;
use super::config::{READ, one_of};
use crate::Result;
use crate::layers::Layers;

const EPSILON: f32 = 1e-6;
const STRIDES: [usize; 4] = [4, 2, 2, 2];

pub(super) struct Pvt {
    /// The second version has overlapping patches, a convolution in each perceptron in place of learnt
    /// positions, and a norm after each stage.
    pub second_version: bool,
    heads: [usize; 4],
}

impl Pvt {
    pub fn read(model: &Model) -> Result<Self> {
        let heads = model.config.optional("model.backbone", &["num_heads"])?.unwrap_or([1, 2, 5, 8]);
        Ok(Self { second_version: model.has("backbone.layers.0.2"), heads })
    }

    pub fn pattern() -> serde_json::Value {
        json!({
            "type": one_of(json!(["PyramidVisionTransformer", "PyramidVisionTransformerV2"])), "num_heads": READ,
            "num_stages": 4, "out_indices": [0, 1, 2, 3], "strides": STRIDES, "pretrain_img_size": 224,
            "qkv_bias": true, "act_cfg": {"type": "GELU"}, "norm_cfg": {"type": "LN", "eps": 1e-6},
        })
    }

    /// The outputs of the four stages, at strides 4 to 32.
    pub fn stages(&self, layers: &mut Layers, mut x: Value) -> Result<[Value; 4]> {
        let mut stages = [x; 4];
        for (stage, output) in stages.iter_mut().enumerate() {
            let name = format!("backbone.layers.{stage}");
            x = layers.sliding_conv(x, &format!("{name}.0.projection"), None, |[size, _]| {
                Sliding::square(size, STRIDES[stage], if self.second_version { size / 2 } else { 0 })
            })?;
            x = layers.layer_norm(x, &format!("{name}.0.norm"), EPSILON)?;
            if !self.second_version {
                x = add_positions(layers, x, &format!("{name}.1.0.pos_embed"))?;
            }
            let first = usize::from(!self.second_version);
            for block in layers.numbered(|index| format!("{name}.1.{}", first + index), ".norm1") {
                x = attend(layers, x, &block, self.heads[stage])?;
                x = self.feed_forward(layers, x, &block)?;
            }
            if self.second_version {
                x = layers.layer_norm(x, &format!("{name}.2"), EPSILON)?;
            }
            *output = x;
        }
        Ok(stages)
    }

    fn feed_forward(&self, layers: &mut Layers, x: Value, block: &str) -> Result<Value> {
        let name = |index: usize| format!("{block}.ffn.layers.{index}");
        let mut y = layers.layer_norm(x, &format!("{block}.norm2"), EPSILON)?;
        y = layers.linear(y, &name(0))?;
        if self.second_version {
            y = layers.conv(y, &name(1), None, 1)?;
        }
        y = layers.graph.activate(y, Activation::Gelu)?;
        y = layers.linear(y, &name(3 + usize::from(self.second_version)))?;
        Ok(layers.graph.add(y, x)?)
    }
}

/// The positions were learnt on a square grid, which is stretched over the map.
fn add_positions(layers: &mut Layers, x: Value, name: &str) -> Result<Value> {
    let positions = layers.parameter(name)?;
    let side = positions.grid()[1].isqrt();
    let positions = layers.graph.reshape(positions, &[side, side, x.channels()])?;
    let positions = layers.graph.resample(positions, x.grid().map(|length| Taps::linear(side, length)))?;
    Ok(layers.graph.add(x, positions)?)
}

/// Each pixel attends to a coarser copy of the map.
fn attend(layers: &mut Layers, x: Value, block: &str, heads: usize) -> Result<Value> {
    let normal = layers.layer_norm(x, &format!("{block}.norm1"), EPSILON)?;
    let (mut coarse, reduction) = (normal, format!("{block}.attn.sr"));
    if layers.weights.has(&reduction) {
        coarse = layers.sliding_conv(normal, &reduction, None, |[size, _]| Sliding::square(size, size, 0))?;
        coarse = layers.layer_norm(coarse, &format!("{block}.attn.norm"), EPSILON)?;
    }
    let update = layers.attention([normal, coarse, coarse], &format!("{block}.attn.attn"), heads)?;
    Ok(layers.graph.add(update, x)?)
}
