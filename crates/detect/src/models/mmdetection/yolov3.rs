//! YOLOv3 (Redmon and Farhadi 2018) on Darknet-53.

use camouflage_graph::{Activation, Value};
use serde_json::json;

use super::config::READ;
use super::conv_module::ConvModule;
use super::input::Input;
use super::{Model, batch_norm_pattern, nms_pattern, scores_pattern};
use crate::Result;
use crate::framing::Placement;
use crate::layers::{EPSILON, Layers, resize};
use crate::models::Recognised;
use crate::models::one_stage::{Architecture, Heads};
use crate::models::yolo::{self, Coding, Level};
use crate::shortlist::Shortlist;

const CONV: ConvModule = ConvModule { epsilon: EPSILON, activation: Activation::LeakyRelu(0.1) };
const STRIDES: [usize; 3] = [32, 16, 8];
const STOCK_ANCHORS: [[[f32; 2]; 3]; 3] = [
    [[116.0, 90.0], [156.0, 198.0], [373.0, 326.0]],
    [[30.0, 61.0], [62.0, 45.0], [59.0, 119.0]],
    [[10.0, 13.0], [16.0, 30.0], [33.0, 23.0]],
];

struct YoloV3 {
    anchors: [Vec<[f32; 2]>; 3],
    min_objectness: f32,
    /// How many go into suppression. They are ranked by their class's probability, without the objectness.
    most_candidates: usize,
}

pub(super) fn load(model: Model) -> Result<Recognised> {
    let (config, test) = (&model.config, "model.test_cfg");
    config.check_model(&pattern())?;
    let yolo = YoloV3 {
        anchors: config.setting("model.bbox_head.anchor_generator", &["base_sizes"], STOCK_ANCHORS.map(Vec::from))?,
        min_objectness: config.setting(test, &["conf_thr"], 0.005)?,
        most_candidates: model.limit(test, "nms_pre", 1000)?,
    };
    let classes = (model.outputs("bbox_head.convs_pred.0")? / yolo.anchors[0].len().max(1)).saturating_sub(5);
    let input = Input { size: 608, longest: 608, mean: [0.0; 3], deviation: [255.0; 3], ..Input::IMAGENET };
    let conventions = model.conventions("YOLOv3", classes, input, model.selection(test, 0.45)?)?;
    model.one_stage(yolo, conventions)
}

impl Architecture for YoloV3 {
    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let stages = darknet(layers, image)?;
        let (mut levels, mut x) = (Vec::new(), image);
        for (index, (&stage, anchors)) in stages.iter().rev().zip(&self.anchors).enumerate() {
            x = if index == 0 {
                stage
            } else {
                let above = CONV.apply(layers, x, &format!("neck.conv{index}"), 1)?;
                let above = resize(&mut layers.graph, above, stage.grid())?;
                layers.graph.concat(&[above, stage], 2)?
            };
            for conv in 1..=5 {
                x = CONV.apply(layers, x, &format!("neck.detect{}.conv{conv}", index + 1), 1)?;
            }
            let map = CONV.apply(layers, x, &format!("bbox_head.convs_bridge.{index}"), 1)?;
            let map = layers.linear(map, &format!("bbox_head.convs_pred.{index}"))?;
            let (stride, coding) = (STRIDES[index] as f32, Coding::Darknet { scale_x_y: 1.0 });
            levels.push(Level { map, stride, anchors: anchors.clone(), coding });
        }
        yolo::anchored(&mut layers.graph, &levels)
    }

    fn shortlist(&self, _: Placement) -> Option<Shortlist> {
        Some(Shortlist::Factored { min_objectness: self.min_objectness, most: self.most_candidates })
    }
}

/// The outputs of the five stages, at strides 2 to 32.
fn darknet(layers: &mut Layers, image: Value) -> Result<[Value; 5]> {
    let mut x = CONV.apply(layers, image, "backbone.conv1", 1)?;
    let mut stages = [x; 5];
    for (stage, output) in (1..).zip(&mut stages) {
        x = CONV.apply(layers, x, &format!("backbone.conv_res_block{stage}.conv"), 2)?;
        for block in layers.numbered(|index| format!("backbone.conv_res_block{stage}.res{index}"), ".conv1.conv") {
            x = CONV.bottleneck(layers, x, &block, true)?;
        }
        *output = x;
    }
    Ok(stages)
}

fn pattern() -> serde_json::Value {
    let (norm, activation) = (batch_norm_pattern(1e-5), json!({"type": "LeakyReLU", "negative_slope": 0.1}));
    json!({
        "type": "YOLOV3",
        "data_preprocessor": READ,
        "backbone": {"type": "Darknet", "out_indices": [3, 4, 5], "norm_cfg": norm, "act_cfg": activation},
        "neck": {"type": "YOLOV3Neck", "num_scales": 3, "norm_cfg": norm, "act_cfg": activation},
        "bbox_head": {
            "type": "YOLOV3Head", "norm_cfg": norm, "act_cfg": activation, "featmap_strides": STRIDES,
            "anchor_generator": {"type": "YOLOAnchorGenerator", "base_sizes": READ, "strides": STRIDES},
            "bbox_coder": {"type": "YOLOBBoxCoder"}, "loss_cls": scores_pattern(true),
        },
        "test_cfg": {"nms_pre": READ, "min_bbox_size": 0, "conf_thr": READ, "nms": nms_pattern(), "max_per_img": READ},
    })
}
