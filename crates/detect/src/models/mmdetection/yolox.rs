//! YOLOX (Ge et al. 2021), of any size.

use camouflage_graph::{Activation, Sliding, Value};
use serde_json::json;

use super::config::{READ, one_of};
use super::conv_module::ConvModule;
use super::input::Input;
use super::{Model, batch_norm_pattern, nms_pattern, scores_pattern};
use crate::Result;
use crate::checkpoint::Array;
use crate::framing::Placement;
use crate::kernel::Kernel;
use crate::layers::{Layers, resize};
use crate::models::Recognised;
use crate::models::one_stage::{Architecture, Heads};
use crate::models::yolo::{self, Coding, Level};
use crate::selection::Selection;

const CONV: ConvModule = ConvModule { epsilon: 1e-3, activation: Activation::Silu };
const STRIDES: [usize; 3] = [8, 16, 32];
const POOLS: [usize; 3] = [5, 9, 13];
const STEM: &str = "backbone.stem.conv";

struct YoloX;

pub(super) fn load(mut model: Model) -> Result<Recognised> {
    model.config.check_model(&pattern())?;
    let selection = Selection { every_class: false, most: usize::MAX, ..model.selection("model.test_cfg", 0.65)? };
    let stem = format!("{STEM}.conv");
    // The tiny and nano models, which are narrower than the small one, take smaller images.
    let size = if model.outputs(&stem)? < 32 { 416 } else { 640 };
    let input = Input { size, multiple: 32, square: true, grey: Some(114.0), ..Input::RAW };
    let conventions =
        model.conventions("YOLOX", model.outputs("bbox_head.multi_level_conv_cls.0")?, input, selection)?;
    let focused = model.arrays.get_mut(&format!("{stem}.weight"));
    focused.and_then(unfocus).ok_or_else(|| model.config.source.error(format!("{stem}.weight is no Focus layer's")))?;
    model.one_stage(YoloX, conventions)
}

/// Makes the stem one strided convolution.
fn unfocus(weight: &mut Array) -> Option<()> {
    let kernel = Kernel { dims: weight.dims[..].try_into().ok()?, values: weight.values.clone(), bias: None };
    let Kernel { dims, values, .. } = kernel.unfocused()?;
    *weight = Array { dims: dims.into(), values };
    Some(())
}

impl Architecture for YoloX {
    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let [_, stages @ ..] = backbone(layers, image)?;
        let maps = neck(layers, stages)?;
        let levels = maps.into_iter().enumerate().map(|(level, map)| head(layers, map, level));
        let levels = levels.collect::<Result<Vec<_>>>()?;
        yolo::anchored(&mut layers.graph, &levels)
    }
}

/// The outputs of the four stages, at strides 4 to 32.
fn backbone(layers: &mut Layers, image: Value) -> Result<[Value; 4]> {
    let mut x = CONV.apply(layers, image, STEM, 2)?;
    let mut stages = [x; 4];
    for (stage, output) in (1..).zip(&mut stages) {
        let name = |index: usize| format!("backbone.stage{stage}.{index}");
        x = CONV.apply(layers, x, &name(0), 2)?;
        x = if stage < 4 {
            cross_stage(layers, x, &name(1), true)?
        } else {
            let x = pool_pyramid(layers, x, &name(1))?;
            cross_stage(layers, x, &name(2), false)?
        };
        *output = x;
    }
    Ok(stages)
}

/// Down the pyramid from its coarsest level, and up again.
fn neck(layers: &mut Layers, mut levels: [Value; 3]) -> Result<[Value; 3]> {
    for (step, level) in [2, 1].into_iter().enumerate() {
        levels[level] = CONV.apply(layers, levels[level], &format!("neck.reduce_layers.{step}"), 1)?;
        let above = resize(&mut layers.graph, levels[level], levels[level - 1].grid())?;
        let both = layers.graph.concat(&[above, levels[level - 1]], 2)?;
        levels[level - 1] = cross_stage(layers, both, &format!("neck.top_down_blocks.{step}"), false)?;
    }
    for level in [0, 1] {
        let below = CONV.apply(layers, levels[level], &format!("neck.downsamples.{level}"), 2)?;
        let both = layers.graph.concat(&[below, levels[level + 1]], 2)?;
        levels[level + 1] = cross_stage(layers, both, &format!("neck.bottom_up_blocks.{level}"), false)?;
    }
    Ok(levels)
}

fn head(layers: &mut Layers, x: Value, level: usize) -> Result<Level> {
    let name = |part: &str| format!("bbox_head.multi_level_{part}.{level}");
    let x = CONV.apply(layers, x, &format!("neck.out_convs.{level}"), 1)?;
    let (what, place) = (CONV.stack(layers, x, &name("cls_convs"))?, CONV.stack(layers, x, &name("reg_convs"))?);
    let parts = [(place, "conv_reg"), (place, "conv_obj"), (what, "conv_cls")];
    let parts = parts.into_iter().map(|(x, part)| layers.linear(x, &name(part))).collect::<Result<Vec<_>>>()?;
    let stride = STRIDES[level] as f32;
    Ok(Level { map: layers.graph.concat(&parts, 2)?, stride, anchors: vec![[stride; 2]], coding: Coding::YoloX })
}

/// A map beside its maxima over each of the [`POOLS`], of which each is a pool of the one before.
fn pool_pyramid(layers: &mut Layers, x: Value, name: &str) -> Result<Value> {
    let mut parts = vec![CONV.apply(layers, x, &format!("{name}.conv1"), 1)?];
    for before in 0..POOLS.len() {
        parts.push(layers.graph.max_pool(parts[before], Sliding::square(POOLS[0], 1, POOLS[0] / 2))?);
    }
    let all = layers.graph.concat(&parts, 2)?;
    CONV.apply(layers, all, &format!("{name}.conv2"), 1)
}

/// Half of the channels pass through bottlenecks, and the other half around them.
fn cross_stage(layers: &mut Layers, x: Value, name: &str, residual: bool) -> Result<Value> {
    let mut main = CONV.apply(layers, x, &format!("{name}.main_conv"), 1)?;
    for block in layers.numbered(|index| format!("{name}.blocks.{index}"), ".conv1.conv") {
        main = CONV.bottleneck(layers, main, &block, residual)?;
    }
    let short = CONV.apply(layers, x, &format!("{name}.short_conv"), 1)?;
    let both = layers.graph.concat(&[main, short], 2)?;
    CONV.apply(layers, both, &format!("{name}.final_conv"), 1)
}

fn pattern() -> serde_json::Value {
    let (norm, activation) = (batch_norm_pattern(1e-3), json!({"type": one_of(json!(["Swish", "SiLU"]))}));
    json!({
        "type": "YOLOX",
        "data_preprocessor": READ,
        // Sizes to train at.
        "input_size": READ, "size_multiplier": READ, "random_size_range": READ, "random_size_interval": READ,
        "backbone": {
            "type": "CSPDarknet", "arch": "P5", "out_indices": [2, 3, 4], "spp_kernal_sizes": POOLS,
            "norm_cfg": norm, "act_cfg": activation,
        },
        "neck": {
            "type": "YOLOXPAFPN", "upsample_cfg": {"scale_factor": 2, "mode": "nearest"},
            "norm_cfg": norm, "act_cfg": activation,
        },
        "bbox_head": {
            "type": "YOLOXHead", "strides": STRIDES, "norm_cfg": norm, "act_cfg": activation,
            "loss_cls": scores_pattern(true),
        },
        "test_cfg": {"nms": nms_pattern()},
    })
}
