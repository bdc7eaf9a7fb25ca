//! RetinaNet (Lin et al. 2017), on a ResNet or a Pyramid Vision Transformer.

use camouflage_graph::{Activation, Value};
use serde_json::json;

use super::config::{READ, one_of};
use super::input::Input;
use super::pvt::Pvt;
use super::{Model, box_coder_pattern, nms_pattern, pyramid_names, resnet_pattern, scores_pattern};
use crate::Result;
use crate::framing::Placement;
use crate::layers::Layers;
use crate::models::Recognised;
use crate::models::anchors::{self, BoxCoder};
use crate::models::fpn::fpn;
use crate::models::one_stage::{Architecture, Heads};
use crate::models::resnet::ResNet;
use crate::shortlist::Shortlist;

const STRIDES: [usize; 5] = [8, 16, 32, 64, 128];
const SCORES: &str = "bbox_head.retina_cls";

struct RetinaNet {
    backbone: Backbone,
    /// The anchors at one place, in strides.
    shapes: Vec<[f32; 2]>,
    coder: BoxCoder,
    /// How many of each level's best scores go into suppression.
    most_per_level: usize,
}

enum Backbone {
    ResNet(ResNet),
    Pvt(Pvt),
}

pub(super) fn load(model: Model) -> Result<Recognised> {
    let (config, generator) = (&model.config, "model.bbox_head.anchor_generator");
    config.check_model(&pattern())?;
    let smallest: f32 = config.setting(generator, &["octave_base_scale"], 4.0)?;
    let steps: u8 = config.setting(generator, &["scales_per_octave"], 3)?;
    let sides = Vec::from_iter((0..steps).map(|step| smallest * (f32::from(step) / f32::from(steps)).exp2()));
    let backbone = match model.has("backbone.conv1") {
        true => Backbone::ResNet(model.resnet()?),
        false => Backbone::Pvt(Pvt::read(&model)?),
    };
    let family = match backbone {
        Backbone::ResNet(_) => "RetinaNet",
        Backbone::Pvt(Pvt { second_version: false, .. }) => "RetinaNet-PVT",
        Backbone::Pvt(_) => "RetinaNet-PVTv2",
    };
    let retinanet = RetinaNet {
        backbone,
        shapes: anchors::shapes(&sides, &config.setting(generator, &["ratios"], vec![0.5, 1.0, 2.0])?),
        coder: model.box_coder("model.bbox_head", [1.0; 4])?,
        most_per_level: model.limit("model.test_cfg", "nms_pre", 1000)?,
    };
    let classes = model.outputs(SCORES)? / retinanet.shapes.len().max(1);
    let conventions = model.conventions(family, classes, Input::IMAGENET, model.selection("model.test_cfg", 0.5)?)?;
    model.one_stage(retinanet, conventions)
}

impl Architecture for RetinaNet {
    fn build(&self, layers: &mut Layers, image: Value, placement: Placement) -> Result<Heads> {
        let stages = match &self.backbone {
            Backbone::ResNet(resnet) => resnet.stages(layers, image)?,
            Backbone::Pvt(pvt) => pvt.stages(layers, image)?,
        };
        let (mut levels, mut coarsest) = (fpn(layers, &stages[1..], pyramid_names)?, stages[3]);
        for level in levels.len()..STRIDES.len() {
            coarsest = layers.conv(coarsest, &pyramid_names(level)[1], None, 2)?;
            levels.push(coarsest);
        }

        let (mut log_odds, mut boxes) = (Vec::new(), Vec::new());
        for (map, stride) in levels.into_iter().zip(STRIDES) {
            let scores = tower(layers, map, "bbox_head.cls_convs", SCORES)?;
            let offsets = tower(layers, map, "bbox_head.reg_convs", "bbox_head.retina_reg")?;
            let shapes = Vec::from_iter(self.shapes.iter().map(|shape| shape.map(|side| side * stride as f32)));
            let decoded = self.coder.decode_map(&mut layers.graph, offsets, &shapes, [stride; 2], placement.scaled)?;
            log_odds.push(layers.graph.reshape(scores, &[decoded.dims()[0], scores.channels() / shapes.len()])?);
            boxes.push(decoded);
        }
        let (log_odds, boxes) = (layers.graph.concat(&log_odds, 0)?, layers.graph.concat(&boxes, 0)?);
        Ok(Heads { log_odds, boxes, objectness: None, auxiliary: None })
    }

    fn shortlist(&self, placement: Placement) -> Option<Shortlist> {
        let cells = |stride: usize| placement.input.iter().map(|side| side.div_ceil(stride)).product::<usize>();
        let rows = STRIDES.map(|stride| cells(stride) * self.shapes.len()).to_vec();
        Some(Shortlist::PerLevel { rows, most: self.most_per_level })
    }
}

/// A stack of convolutions that all levels share, and the `last` one that reads it.
fn tower(layers: &mut Layers, map: Value, stack: &str, last: &str) -> Result<Value> {
    let mut names = layers.numbered(|index| format!("{stack}.{index}.conv"), "");
    names.push(last.into());
    layers.perceptron(map, &names, Activation::Relu)
}

fn pattern() -> serde_json::Value {
    let anchors = json!({
        "type": "AnchorGenerator", "octave_base_scale": READ, "scales_per_octave": READ, "ratios": READ,
        "strides": STRIDES,
    });
    json!({
        "type": "RetinaNet",
        "data_preprocessor": READ,
        "backbone": one_of(json!([resnet_pattern(json!([0, 1, 2, 3])), Pvt::pattern()])),
        "neck": {
            "type": "FPN", "num_outs": 5, "start_level": 1, "add_extra_convs": one_of(json!(["on_input", true])),
            "extra_convs_on_inputs": true, "relu_before_extra_convs": false,
        },
        "bbox_head": {
            "type": "RetinaHead", "anchor_generator": anchors, "bbox_coder": box_coder_pattern(),
            "loss_cls": scores_pattern(true),
        },
        "test_cfg": {"nms_pre": READ, "min_bbox_size": 0, "nms": nms_pattern(), "max_per_img": READ},
    })
}
