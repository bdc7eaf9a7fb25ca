//! Configs in the forms of version 2, which the comparisons, being run with version 3, do not cover.

use super::*;
use crate::framing::{Fit, Framing};

const CAFFE_RCNN: &str = "/configs/_base_/models/faster_rcnn_r50_fpn.py
model = dict(
    type='FasterRCNN',
    pretrained='torchvision://resnet50',
    backbone=dict(type='ResNet', depth=50, norm_cfg=dict(type='BN', requires_grad=True), style='pytorch'),
    rpn_head=dict(
        type='RPNHead',
        anchor_generator=dict(type='AnchorGenerator', scales=[8], ratios=[0.5, 1.0, 2.0]),
        bbox_coder=dict(type='DeltaXYWHBBoxCoder', target_means=[.0, .0, .0, .0], target_stds=[1.0, 1.0, 1.0, 1.0]),
        loss_bbox=dict(type='SmoothL1Loss', beta=1.0 / 9.0)),
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(type='RoIAlign', out_size=7, sample_num=2)),
        bbox_head=dict(bbox_coder=dict(target_stds=[0.05, 0.05, 0.1, 0.1]))))
test_cfg = dict(
    rpn=dict(nms_across_levels=False, nms_pre=900, nms_post=300, max_num=300, nms_thr=0.6, min_bbox_size=0),
    rcnn=dict(score_thr=0.05, nms=dict(type='nms', iou_thr=0.4), max_per_img=50))
/configs/faster_rcnn_r50_caffe_fpn.py
model = dict(backbone=dict(norm_cfg=dict(requires_grad=False), style='caffe'))
img_norm_cfg = dict(mean=[51, 102, 204], std=[1.0, 1.0, 1.0], to_rgb=False)
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='MultiScaleFlipAug', img_scale=(1333, 800), flip=False, transforms=[
        dict(type='Resize', keep_ratio=True),
        dict(type='RandomFlip'),
        dict(type='Normalize', **img_norm_cfg),
        dict(type='Pad', size_divisor=32),
        dict(type='Collect', keys=['img'])])]
data = dict(test=dict(img_prefix=data_root + 'val2017/', pipeline=test_pipeline))
";

fn with_model<T>(text: &str, read: impl FnOnce(Model) -> Result<T>) -> Result<T> {
    let (source, options) = (Source::default(), Options::default());
    read(Model { config: Config::parse(&source, text)?, arrays: Arrays::new(), names: None, options: &options })
}

fn framing(text: &str) -> Result<Framing> {
    with_model(text, |model| Input::framing(&model.config, Input::IMAGENET, model.options))
}

#[test]
fn an_inherited_config_gives_its_own_settings() {
    let design = with_model(CAFFE_RCNN, |model| rcnn::design(&model)).unwrap();
    assert!(design.backbone.strides_first && design.roi_align.aligned);
    assert_eq!((design.proposing.most_per_level, design.proposing.most, design.proposing.max_iou), (900, 300, 0.6));
    assert_eq!((design.roi_align.samples, design.box_coder.units), (2, [0.05, 0.05, 0.1, 0.1]));
    let selection = with_model(CAFFE_RCNN, |model| model.selection("model.test_cfg.rcnn", 0.5)).unwrap();
    assert_eq!((selection.max_iou, selection.most), (Some(0.4), 50));

    let (mean, plain) = ([0.8, 0.4, 0.2], Framing::new(800, Fit::Pad { multiple: Some(32), centred: false }));
    let expected =
        Framing { mean, padding: mean, deviation: [1.0 / 255.0; 3], bgr: true, longest: Some(1333), ..plain };
    assert_eq!(framing(CAFFE_RCNN).unwrap(), expected);
}

#[test]
fn padding_before_normalisation_keeps_its_colour() {
    let pad = "dict(type='Pad', pad_to_square=True, pad_val=dict(img=(51.0, 51.0, 51.0)))";
    let text = CAFFE_RCNN.replace("dict(type='Pad', size_divisor=32),", "").replace("dict(type='RandomFlip')", pad);
    let Framing { fit, padding, .. } = framing(&text).unwrap();
    assert_eq!((fit, padding), (Fit::Pad { multiple: None, centred: false }, [0.2; 3]));
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    let changes = [
        ("depth=50", "dilations=(1, 1, 1, 2)", "model.backbone.dilations"),
        ("type='ResNet'", "groups=32, type='ResNeXt'", "model.backbone.type = \"ResNeXt\""),
        ("type='BN'", "type='GN'", "model.backbone.norm_cfg.type"),
        ("type='nms'", "type='soft_nms'", "model.test_cfg.rcnn.nms.type"),
        ("type='AnchorGenerator'", "center_offset=0.5", "anchor_generator.center_offset"),
        ("nms_across_levels=False", "nms_across_levels=True", "nms_across_levels"),
        ("nms_pre=900", "nms_pre=900 * 2", "model.test_cfg.rpn.nms_pre"),
        ("nms_pre=900,", "", "lacks model.test_cfg.rpn.nms_pre"),
        ("keep_ratio=True", "keep_ratio=False", "keep_ratio"),
        ("flip=False", "flip=True", "MultiScaleFlipAug.flip"),
        ("size_divisor=32", "size_divisor=32, pad_val=9", "Pad.pad_val"),
        ("size_divisor=32", "size_divisor=16", "a multiple of 16"),
        ("type='RandomFlip'", "type='CenterCrop'", "CenterCrop"),
    ];
    let read = |text: &str| {
        with_model(text, |model| model.config.check_model(&rcnn::pattern()).and(rcnn::design(&model)))?;
        framing(text)
    };
    read(CAFFE_RCNN).unwrap();
    for (old, new, named) in changes {
        let message = read(&CAFFE_RCNN.replace(old, new)).unwrap_err().to_string();
        assert!(message.contains(named), "{new}: {message}");
    }
}

#[test]
fn an_official_file_is_known_by_the_checksum_in_its_name() {
    let is_published = |name: &str| config::is_published(std::path::Path::new(name));
    assert!(is_published("models/faster_rcnn_r50_fpn_1x_coco_20200130-047c8118.pth"));
    assert!(!is_published("faster_rcnn_r50_fpn_1x_coco_20200130-047c8118/epoch_12.pth"));
}
