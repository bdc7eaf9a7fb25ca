//! Faster R-CNN and Mask R-CNN.

use serde_json::{Value, json};

use super::config::{READ, one_of};
use super::input::Input;
use super::{Model, box_coder_pattern, nms_pattern, pyramid_names, resnet_pattern, scores_pattern};
use crate::Result;
use crate::models::rcnn::{self, Design, Proposing, RoiAlign};
use crate::models::state_dict::drop_layers;
use crate::models::{Recognised, anchors};

const CLASSIFIER: [&str; 4] = [
    "roi_head.bbox_head.shared_fcs.0",
    "roi_head.bbox_head.shared_fcs.1",
    "roi_head.bbox_head.fc_cls",
    "roi_head.bbox_head.fc_reg",
];

pub(super) fn load(mut model: Model) -> Result<Recognised> {
    model.config.check_model(&pattern())?;
    let family = if drop_layers(&mut model.arrays, "roi_head.mask_head.") { "Mask R-CNN" } else { "Faster R-CNN" };
    let selection = model.selection("model.test_cfg.rcnn", 0.5)?;
    let conventions = model.conventions(family, model.outputs(CLASSIFIER[2])? - 1, Input::IMAGENET, selection)?;
    rcnn::load(design(&model)?, model.config.source, model.arrays, conventions, model.options)
}

pub(super) fn design(model: &Model) -> Result<Design> {
    let (config, proposals) = (&model.config, "model.test_cfg.rpn");
    let (generator, pooling) = ("model.rpn_head.anchor_generator", "model.roi_head.bbox_roi_extractor.roi_layer");
    let scales = config.setting(generator, &["scales"], vec![8.0])?;
    let ratios = config.setting(generator, &["ratios"], vec![0.5, 1.0, 2.0])?;
    let sides = |level| Vec::from_iter(scales.iter().map(|scale: &f32| scale * rcnn::stride(level) as f32));
    Ok(Design {
        backbone: model.resnet()?,
        pyramid: pyramid_names,
        proposer: ["rpn_head.rpn_conv", "rpn_head.rpn_cls", "rpn_head.rpn_reg"],
        anchors: std::array::from_fn(|level| anchors::shapes(&sides(level), &ratios)),
        anchors_span_input: false,
        proposal_coder: model.box_coder("model.rpn_head", [1.0; 4])?,
        proposing: Proposing {
            most_per_level: config.setting::<u16>(proposals, &["nms_pre"], 1000)?.into(),
            min_side: config.setting(proposals, &["min_bbox_size"], 0.0)?,
            max_iou: config.setting(proposals, &["nms.iou_threshold", "nms_thr"], 0.7)?,
            most: config.setting::<u16>(proposals, &["max_per_img", "nms_post", "max_num"], 1000)?.into(),
        },
        roi_align: RoiAlign {
            aligned: config.optional(pooling, &["aligned"])?.unwrap_or(true),
            samples: config.optional::<u8>(pooling, &["sampling_ratio", "sample_num"])?.unwrap_or(0).into(),
        },
        classifier: CLASSIFIER,
        background_first: false,
        box_coder: model.box_coder("model.roi_head.bbox_head", [0.1, 0.1, 0.2, 0.2])?,
        min_side: 0.0,
    })
}

pub(super) fn pattern() -> Value {
    let pooling = json!({
        "type": "RoIAlign", "output_size": 7, "out_size": 7, "sampling_ratio": READ, "sample_num": READ,
        "aligned": READ, "pool_mode": "avg", "use_torchvision": READ,
    });
    let second_stage = json!({
        "type": "StandardRoIHead",
        "bbox_roi_extractor": {
            "type": "SingleRoIExtractor", "roi_layer": pooling, "featmap_strides": [4, 8, 16, 32], "finest_scale": 56,
        },
        "bbox_head": {
            "type": "Shared2FCBBoxHead", "roi_feat_size": 7, "bbox_coder": box_coder_pattern(),
            "loss_cls": scores_pattern(false),
        },
    });
    let proposals = json!({
        "nms_pre": READ, "min_bbox_size": READ, "nms": nms_pattern(), "nms_thr": READ, "nms_across_levels": false,
        "max_per_img": READ, "nms_post": READ, "max_num": READ,
    });
    json!({
        "type": one_of(json!(["FasterRCNN", "MaskRCNN"])),
        "data_preprocessor": READ,
        "backbone": resnet_pattern(json!([0, 1, 2, 3])),
        "neck": {"type": "FPN", "num_outs": 5, "start_level": 0, "add_extra_convs": false},
        "rpn_head": {
            "type": "RPNHead", "bbox_coder": box_coder_pattern(), "loss_cls": scores_pattern(true),
            "anchor_generator": {"type": "AnchorGenerator", "scales": READ, "ratios": READ, "strides": [4, 8, 16, 32, 64]},
        },
        "roi_head": second_stage,
        "test_cfg": {"rpn": proposals, "rcnn": {"nms": nms_pattern(), "max_per_img": READ}},
    })
}
