//! MMDetection's checkpoints, of versions 2 and 3.
//!
//! Weights show a model's widths and depths. Its config says the rest, and each family has a *pattern*
//! of the settings that it implements. A setting outside that pattern is refused by name.

mod config;
mod conv_module;
mod detr;
mod input;
mod pvt;
mod python;
mod rcnn;
mod retinanet;
#[cfg(test)]
mod tests;
mod yolov3;
mod yolox;

use serde_json::{Value, json};

use self::config::{Config, READ, one_of};
use self::input::Input;
use super::Recognised;
use super::anchors::BoxCoder;
use super::one_stage::{self, Architecture, Conventions};
use super::resnet::ResNet;
use super::state_dict::{count_outputs, drop_layers, split_projections};
use crate::checkpoint::{Arrays, Node};
use crate::selection::Selection;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Options, Result};

type Loader = fn(Model) -> Result<Recognised>;

/// A weight that tells each family.
const FAMILIES: [(&str, Loader); 5] = [
    ("roi_head.bbox_head.fc_cls.weight", rcnn::load),
    ("bbox_head.fc_reg.weight", detr::load),
    ("bbox_head.retina_cls.weight", retinanet::load),
    ("bbox_head.multi_level_conv_obj.0.weight", yolox::load),
    ("bbox_head.convs_pred.0.weight", yolov3::load),
];

pub(super) fn recognises(arrays: &Arrays) -> bool {
    arrays.keys().any(|name| name.starts_with("bbox_head.") || name.starts_with("roi_head."))
}

/// `meta` is what the checkpoint holds under that key.
pub(super) fn load(source: &Source, mut arrays: Arrays, meta: Option<Node>, options: &Options) -> Result<Recognised> {
    let config = Config::read(source, meta)?;
    let Some((_, load)) = FAMILIES.iter().find(|(weight, _)| arrays.contains_key(*weight)) else {
        let kind = config.at("model.type").map_or("this model".into(), Value::to_string);
        return Err(source.error(format!(
            "MMDetection's {kind:.80} is not supported: use its Faster R-CNN, Mask R-CNN, RetinaNet, DETR, YOLOX or YOLOv3"
        )));
    };
    // In 2.x, averaging the weights leaves the last step's beside the averaged ones, which have the usual names.
    drop_layers(&mut arrays, "ema_");
    split_projections(&mut arrays);
    load(Model { config, arrays, names: meta.map(class_names).transpose()?.flatten(), options })
}

fn class_names(meta: Node) -> Result<Option<Vec<String>>> {
    let data_set = meta.get("dataset_meta").unwrap_or(meta);
    let Some(names) = data_set.get("classes").or_else(|| data_set.get("CLASSES")) else { return Ok(None) };
    // A lone name is often written without the comma that would make it a tuple.
    let names = if names.text().is_ok() { vec![names] } else { names.list()? };
    names.iter().map(|name| Ok(Some(name.text()?.to_owned()))).collect()
}

/// A checkpoint on its way to a detector.
struct Model<'a> {
    config: Config<'a>,
    arrays: Arrays,
    names: Option<Vec<String>>,
    options: &'a Options,
}

impl Model<'_> {
    fn has(&self, layer: &str) -> bool {
        self.arrays.contains_key(&format!("{layer}.weight"))
    }

    fn outputs(&self, layer: &str) -> Result<usize> {
        count_outputs(self.config.source, &self.arrays, layer)
    }

    fn conventions(&self, family: &str, classes: usize, stock: Input, selection: Selection) -> Result<Conventions> {
        let note = if self.config.is_stock() { ", taken to have the stock config" } else { "" };
        Ok(Conventions {
            family: format!("{family} (MMDetection{note})"),
            classes: self.config.source.classes(self.names.clone(), classes)?,
            framing: Input::framing(&self.config, stock, self.options)?,
            selection,
        })
    }

    fn one_stage(self, architecture: impl Architecture, conventions: Conventions) -> Result<Recognised> {
        one_stage::load(architecture, Weights::new(self.config.source.path(), self.arrays), conventions, self.options)
    }

    fn resnet(&self) -> Result<ResNet> {
        // The official files have their style in their names.
        let file = self.config.source.path().file_name().unwrap_or_default();
        if self.config.is_stock() && file.to_string_lossy().contains("caffe") {
            return Err(self
                .config
                .error("it holds no config, and the stock one is not for a Caffe-style ResNet".into()));
        }
        let strides_first = self.config.at("model.backbone.style").is_some_and(|style| style == "caffe");
        Ok(ResNet { strides_first, ..ResNet::at("backbone") })
    }

    fn box_coder(&self, head: &str, stock: [f32; 4]) -> Result<BoxCoder> {
        Ok(BoxCoder { units: self.config.setting(head, &["bbox_coder.target_stds"], stock)?, limits_shrinking: true })
    }

    /// The suppression in a `section` of the test settings, where each prediction counts for every class.
    fn selection(&self, section: &str, stock_iou: f32) -> Result<Selection> {
        Ok(Selection {
            every_class: true,
            max_iou: Some(self.config.setting(section, &["nms.iou_threshold", "nms.iou_thr"], stock_iou)?),
            most: self.limit(section, "max_per_img", 100)?,
            ..Selection::PLAIN
        })
    }

    /// A limit on a count. A config that leaves it out, or makes it -1, has none.
    fn limit(&self, section: &str, key: &str, stock: usize) -> Result<usize> {
        let given = self.config.optional::<isize>(section, &[key])?.filter(|&limit| limit > 0);
        Ok(given.map_or(if self.config.is_stock() { stock } else { usize::MAX }, isize::unsigned_abs))
    }
}

fn pyramid_names(level: usize) -> [String; 2] {
    ["lateral", "fpn"].map(|kind| format!("neck.{kind}_convs.{level}.conv"))
}

fn resnet_pattern(stages: Value) -> Value {
    json!({
        "type": "ResNet", "style": one_of(json!(["pytorch", "caffe"])), "num_stages": 4, "out_indices": stages,
        "strides": [1, 2, 2, 2], "dilations": [1, 1, 1, 1], "norm_cfg": batch_norm_pattern(1e-5), "conv_cfg": null,
    })
}

fn batch_norm_pattern(epsilon: f64) -> Value {
    json!({"type": one_of(json!(["BN", "BN2d", "SyncBN"])), "eps": epsilon})
}

fn box_coder_pattern() -> Value {
    json!({"type": "DeltaXYWHBBoxCoder", "target_means": [0, 0, 0, 0], "target_stds": READ, "clip_border": true})
}

fn nms_pattern() -> Value {
    json!({"type": "nms", "iou_threshold": READ, "iou_thr": READ})
}

/// The loss of a head's classes says how its logits become scores.
fn scores_pattern(sigmoid: bool) -> Value {
    json!({"type": one_of(json!(["CrossEntropyLoss", "FocalLoss"])), "use_sigmoid": sigmoid})
}
