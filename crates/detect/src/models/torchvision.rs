//! torchvision's Faster R-CNN and Mask R-CNN. A state dict holds no settings, so they are its defaults.

use super::Recognised;
use super::anchors::{self, BoxCoder};
use super::one_stage::Conventions;
use super::rcnn::{self, Design, Proposing, RoiAlign};
use super::resnet::ResNet;
use super::state_dict::{count_outputs, drop_layers};
use crate::checkpoint::Arrays;
use crate::framing::{Fit, Framing, Rounding};
use crate::layers::EPSILON;
use crate::selection::Selection;
use crate::source::Source;
use crate::{Options, Result};

const CLASSIFIER: [&str; 4] = [
    "roi_heads.box_head.fc6",
    "roi_heads.box_head.fc7",
    "roi_heads.box_predictor.cls_score",
    "roi_heads.box_predictor.bbox_pred",
];

/// A weight that only another of torchvision's detectors has, and that detector.
const REFUSED: [(&str, &str); 3] = [
    ("rpn.head.conv.1.0.weight", "fasterrcnn_resnet50_fpn_v2 or maskrcnn_resnet50_fpn_v2"),
    ("backbone.body.0.0.weight", "a Faster R-CNN on MobileNet"),
    ("roi_heads.keypoint_head.0.weight", "a Keypoint R-CNN"),
];

pub(super) fn recognises(arrays: &Arrays) -> bool {
    arrays.contains_key("rpn.head.cls_logits.weight")
}

pub(super) fn load(source: &Source, mut arrays: Arrays, options: &Options) -> Result<Recognised> {
    if let Some((_, model)) = REFUSED.iter().find(|(weight, _)| arrays.contains_key(*weight)) {
        return Err(source.error(format!(
            "it is {model}; of torchvision's detectors, use fasterrcnn_resnet50_fpn or maskrcnn_resnet50_fpn"
        )));
    }
    let had_masks = drop_layers(&mut arrays, "roi_heads.mask_");
    let conventions = Conventions {
        family: format!("{} R-CNN (torchvision)", if had_masks { "Mask" } else { "Faster" }),
        classes: source.classes(None, count_outputs(source, &arrays, CLASSIFIER[2])? - 1)?,
        framing: Framing::for_coco(options.size, Fit::Pad { multiple: Some(32), centred: false }, Rounding::Down),
        selection: Selection { every_class: true, max_iou: Some(0.5), most: 100, ..Selection::PLAIN },
    };
    rcnn::load(design(arrays.contains_key("rpn.head.conv.weight")), source, arrays, conventions, options)
}

/// The official COCO_V1 files have the `old` names, and torchvision runs them without an epsilon.
fn design(old: bool) -> Design {
    let anchors = |level| {
        let shapes = anchors::shapes(&[8.0 * rcnn::stride(level) as f32], &[0.5, 1.0, 2.0]);
        shapes.iter().map(|shape| shape.map(|side| 2.0 * (side / 2.0).round())).collect()
    };
    Design {
        backbone: ResNet { epsilon: if old { 0.0 } else { EPSILON }, ..ResNet::at("backbone.body") },
        pyramid: match old {
            true => |level| ["inner", "layer"].map(|kind| format!("backbone.fpn.{kind}_blocks.{level}")),
            false => |level| ["inner", "layer"].map(|kind| format!("backbone.fpn.{kind}_blocks.{level}.0")),
        },
        proposer: [
            if old { "rpn.head.conv" } else { "rpn.head.conv.0.0" },
            "rpn.head.cls_logits",
            "rpn.head.bbox_pred",
        ],
        anchors: std::array::from_fn(anchors),
        anchors_span_input: true,
        proposal_coder: BoxCoder { units: [1.0; 4], limits_shrinking: false },
        proposing: Proposing { most_per_level: 1000, min_side: 1e-3, max_iou: 0.7, most: 1000 },
        roi_align: RoiAlign { aligned: false, samples: 2 },
        classifier: CLASSIFIER,
        background_first: true,
        box_coder: BoxCoder { units: [0.1, 0.1, 0.2, 0.2], limits_shrinking: false },
        min_side: 0.01,
    }
}
