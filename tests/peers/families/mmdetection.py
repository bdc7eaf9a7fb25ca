"""MMDetection's R-CNNs, DETR, RetinaNet, YOLOX and YOLOv3."""

from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from openmmlab import MmDetection
from reference import Case, Reference
from torch import Tensor
from torchvision.ops import box_convert


def tokens(maps: list[Tensor], width: int) -> Tensor:
    return torch.cat([level[0].permute(1, 2, 0).reshape(-1, width) for level in maps])


def grids(maps: list[Tensor]) -> list[torch.Size]:
    return [level.shape[2:] for level in maps]


class Rcnn(MmDetection):
    unordered = True
    spreads = {"rpn_cls": (0, 1.5), "rpn_reg": (0, 0.3), "fc_cls": (0, 1.5), "fc_reg": (0, 1)}

    def predict(self, inputs: Tensor, samples: list[Any]) -> tuple[Tensor, Tensor]:
        features, head = self.model.extract_feat(inputs), self.model.roi_head
        with torch.no_grad():
            proposals = self.model.rpn_head.predict(features, samples)[0].bboxes
        regions = torch.nn.functional.pad(proposals, (1, 0))
        raw = head._bbox_forward(features, regions)
        found = head.bbox_head.predict_by_feat([regions], [raw["cls_score"]], [raw["bbox_pred"]], [samples[0].metainfo])
        scores = found[0].scores[:, :-1]
        return scores, found[0].bboxes.view(len(scores), -1, 4).expand(*scores.shape, 4)

    def save(self, *arguments: Any) -> None:
        super().save(*arguments)
        self.model.roi_head.mask_head = None


class Detr(MmDetection):
    spreads = {"fc_cls": (0, 2), "fc_reg": (-0.5, 0.7)}

    def predict(self, inputs: Tensor, samples: list[Any]) -> tuple[Tensor, Tensor]:
        logits, fractions = (layers[-1, 0] for layers in self.model._forward(inputs, samples))
        boxes = box_convert(fractions, "cxcywh", "xyxy") * torch.tensor(samples[0].img_shape).flip(0).repeat(2)
        return logits.softmax(1)[:, :-1], boxes


class RetinaNet(MmDetection):
    spreads = {"retina_cls": (-4, 1.2), "retina_reg": (0, 0.3)}

    def predict(self, inputs: Tensor, samples: list[Any]) -> tuple[Tensor, Tensor]:
        (logits, offsets), head = self.model._forward(inputs), self.model.bbox_head
        anchors = torch.cat(head.prior_generator.grid_priors(grids(logits), device="cpu"))
        boxes = head.bbox_coder.decode(anchors, tokens(offsets, 4), max_shape=samples[0].img_shape)
        return tokens(logits, head.num_classes).sigmoid(), boxes


class YoloX(MmDetection):
    spreads = {"conv_cls": (-2, 1.5), "conv_obj": (-2, 1.5), "conv_reg": (0.5, 0.4)}

    def predict(self, inputs: Tensor, _: list[Any]) -> tuple[Tensor, Tensor]:
        (logits, offsets, objectness), head = self.model._forward(inputs), self.model.bbox_head
        cells = torch.cat(head.prior_generator.grid_priors(grids(logits), device="cpu", with_stride=True))
        scores = tokens(logits, head.num_classes).sigmoid() * tokens(objectness, 1).sigmoid()
        return scores, head._bbox_decode(cells, tokens(offsets, 4))


class YoloV3(MmDetection):
    spreads = {"convs_pred": (-1.5, 0.9)}

    def predict(self, inputs: Tensor, _: list[Any]) -> tuple[Tensor, Tensor]:
        (maps,), head = self.model._forward(inputs), self.model.bbox_head
        raw, anchors = tokens(maps, head.num_attrib), head.prior_generator.grid_priors(grids(maps), device="cpu")
        strides = [torch.full((len(own), 1), step) for own, step in zip(anchors, head.featmap_strides, strict=True)]
        offsets = torch.cat([raw[:, :2].sigmoid(), raw[:, 2:4]], dim=1)
        boxes = head.bbox_coder.decode(torch.cat(anchors), offsets, torch.cat(strides))
        return raw[:, 5:].sigmoid() * raw[:, 4:5].sigmoid(), boxes


def narrow(family: type[MmDetection], stock: str, changes: dict[str, Any], folder: Path, size: int) -> Reference:
    """Few channels and blocks, two classes and version 2's compact format make a small file."""
    from mmdet.models import CSPDarknet, Darknet, ResNet

    resnet = {50: (ResNet.arch_settings[50][0], (1, 2, 1, 1))}
    darknet = {53: ((1, 1, 2, 1, 1), ((32, 4), (4, 8), (8, 8), (8, 12), (12, 16)))}
    csp = {"P5": [[8, 8, 1, True, False], [8, 12, 2, True, False], [12, 16, 1, True, False], [16, 20, 1, False, True]]}
    with (
        mock.patch.dict(ResNet.arch_settings, resnet),
        mock.patch.dict(Darknet.arch_settings, darknet),
        mock.patch.dict(CSPDarknet.arch_settings, csp),
    ):
        return family(stock, folder, size, "2.x", changes, ["car", "person"])


NARROW_RESNET = {"backbone.base_channels": 2, "backbone.stem_channels": 8}
NARROW_RCNN = NARROW_RESNET | {
    "neck": {"in_channels": [8, 16, 32, 64], "out_channels": 8},
    "rpn_head": {"in_channels": 8, "feat_channels": 8, "anchor_generator": {"scales": [4, 8]}},
    "roi_head.bbox_roi_extractor.out_channels": 8,
    "roi_head.bbox_head": {"in_channels": 8, "fc_out_channels": 24, "num_classes": 2},
    "test_cfg.rpn": {"nms_pre": 30, "max_per_img": 40},
}
NARROW_LAYER = {"self_attn_cfg": {"embed_dims": 16}, "ffn_cfg": {"embed_dims": 16, "feedforward_channels": 24}}
NARROW_DETR = NARROW_RESNET | {
    "num_queries": 12,
    "neck": {"in_channels": [64], "out_channels": 16},
    "encoder": {"num_layers": 2, "layer_cfg": NARROW_LAYER},
    "decoder": {"num_layers": 2, "layer_cfg": NARROW_LAYER | {"cross_attn_cfg": {"embed_dims": 16}}},
    "positional_encoding.num_feats": 8,
    "bbox_head": {"embed_dims": 16, "num_classes": 2},
    "test_cfg.max_per_img": 12,
}
NARROW_PVT = {
    "backbone": {"embed_dims": 4, "num_heads": [1, 2, 3, 4], "num_layers": [1, 1, 2, 1], "mlp_ratios": [2] * 4},
    "neck": {"in_channels": [4, 8, 12, 16], "out_channels": 8},
    "bbox_head": {"in_channels": 8, "feat_channels": 8, "stacked_convs": 2, "num_classes": 2},
    "test_cfg.nms_pre": 10,
}
NARROW_YOLOX = {
    "backbone": {"deepen_factor": 1, "widen_factor": 1},
    "neck": {"in_channels": [12, 16, 20], "out_channels": 8},
    "bbox_head": {"in_channels": 8, "feat_channels": 8, "num_classes": 2},
}
NARROW_YOLOV3 = {
    "neck": {"in_channels": [16, 12, 8], "out_channels": [8, 6, 4]},
    "bbox_head": {"in_channels": [8, 6, 4], "out_channels": [16, 12, 8], "num_classes": 2},
    "test_cfg.nms_pre": 60,
}
OTHER_RCNN = {
    "roi_head.bbox_roi_extractor.roi_layer": {"aligned": False, "sampling_ratio": 3},
    "roi_head.bbox_head": {"reg_class_agnostic": True, "bbox_coder": {"target_stds": [0.05, 0.05, 0.1, 0.1]}},
    "test_cfg": {"rpn": {"max_per_img": 300, "min_bbox_size": 8}, "rcnn": {"nms": {"iou_threshold": 0.3}}},
}

CAFFE_RCNN = "faster_rcnn/faster-rcnn_r50-caffe_fpn_1x"
DETR = "detr/detr_r50_8xb2-150e"
PVT = "pvt/retinanet_pvt-t_fpn_1x"
YOLOX = "yolox/yolox_s_8xb8-300e"
YOLOV3 = "yolo/yolov3_d53_8xb8-ms-608-273e"

CASES = [
    Case("mmdet-mask-rcnn", partial(Rcnn, "mask_rcnn/mask-rcnn_r50_fpn_1x")),
    Case("mmdet-faster-rcnn-bare", partial(Rcnn, "faster_rcnn/faster-rcnn_r50_fpn_1x", form="bare")),
    Case("mmdet-faster-rcnn-caffe", partial(Rcnn, CAFFE_RCNN, changes=OTHER_RCNN)),
    Case("mmdet-detr", partial(Detr, DETR)),
    Case("mmdet-retinanet-pvt-tiny", partial(RetinaNet, PVT)),
    Case("mmdet-retinanet-pvtv2-b0", partial(RetinaNet, "pvt/retinanet_pvtv2-b0_fpn_1x", form="2.x")),
    Case("mmdet-retinanet-r50-bare", partial(RetinaNet, "retinanet/retinanet_r50_fpn_1x", form="bare")),
    Case("mmdet-yolox-s", partial(YoloX, YOLOX)),
    Case("mmdet-yolox-m-bare", partial(YoloX, "yolox/yolox_m_8xb8-300e", form="bare")),
    Case("mmdet-yolox-nano", partial(YoloX, "yolox/yolox_nano_8xb8-300e", form="2.x")),
    Case("mmdet-yolov3", partial(YoloV3, YOLOV3)),
    Case("mmdet-yolov3-bare", partial(YoloV3, YOLOV3, form="bare")),
    Case("mmdet-narrow-rcnn", partial(narrow, Rcnn, CAFFE_RCNN, NARROW_RCNN), golden=True),
    Case("mmdet-narrow-detr", partial(narrow, Detr, DETR, NARROW_DETR), golden=True),
    Case("mmdet-narrow-retinanet-pvt", partial(narrow, RetinaNet, PVT, NARROW_PVT), golden=True),
    Case("mmdet-narrow-yolox", partial(narrow, YoloX, YOLOX, NARROW_YOLOX), golden=True),
    Case("mmdet-narrow-yolov3", partial(narrow, YoloV3, YOLOV3, NARROW_YOLOV3), golden=True),
]
