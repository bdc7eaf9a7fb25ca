"""torchvision's Faster R-CNN and Mask R-CNN."""

import re
from functools import partial
from pathlib import Path

import torch
from calibration import calibrate
from common import to_tensor
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn
from torchvision.models import detection, resnet50
from torchvision.models.detection.backbone_utils import _resnet_fpn_extractor
from torchvision.ops import FrozenBatchNorm2d, clip_boxes_to_image

SPREADS = {"cls_logits": (0, 1.5), "rpn.head.bbox_pred": (0, 0.3), "cls_score": (0, 1.5), "bbox_pred": (0, 1)}


class Rcnn(Reference):
    unordered = True

    def __init__(self, kind: type[detection.FasterRCNN], official: bool, folder: Path, size: int) -> None:
        """The `official` COCO_V1 files have older names and an older format, and run without an epsilon."""
        super().__init__()
        self.detector, self.size = str(folder / "model.pth"), size
        self.classes = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"][1:]
        norm = partial(FrozenBatchNorm2d, eps=0.0) if official else nn.BatchNorm2d
        backbone = _resnet_fpn_extractor(resnet50(norm_layer=norm), trainable_layers=5)
        self.model = kind(backbone, num_classes=91, min_size=size, max_size=size)
        calibrate(self, size, SPREADS)
        # Small statistics in the stem, so that a wrong epsilon shows.
        stem = backbone.body.state_dict()
        for name, factor in {"conv1.weight": 0.01, "bn1.running_mean": 0.01, "bn1.running_var": 1e-4}.items():
            stem[name].mul_(factor)

        state = self.model.state_dict()
        if official:
            state = {re.sub(r"(_blocks\.\d|rpn\.head\.conv)(\.0)+\.", r"\1.", name): state[name] for name in state}
        torch.save(state, self.detector, _use_new_zipfile_serialization=not official)
        self.model.load_state_dict(state)
        self.model.roi_heads.mask_roi_pool = None

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        if max(height, width) != self.size:
            # torchvision would round the shorter side down.
            scaled = [int(side * self.size / max(height, width) + 0.5) for side in (height, width)]
            image = nn.functional.interpolate(image, scaled, mode="bilinear")
        images, _ = self.model.transform(list(image))
        features, heads = self.model.backbone(images.tensors), self.model.roi_heads
        with torch.no_grad():
            proposals, _ = self.model.rpn(images, features)
        pooled = heads.box_roi_pool(features, proposals, images.image_sizes)
        logits, offsets = heads.box_predictor(heads.box_head(pooled))
        scores, boxes = logits.softmax(1)[:, 1:], heads.box_coder.decode(offsets, proposals)[:, 1:]
        scale = torch.tensor([width / image.shape[3], height / image.shape[2]]).repeat(2)
        return scores, clip_boxes_to_image(boxes, images.image_sizes[0]) * scale

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        self.model.roi_heads.score_thresh = min_score
        found = self.model(list(to_tensor(image)))[0]
        return torch.cat([found["labels"][:, None] - 1, found["scores"][:, None], found["boxes"]], dim=1)


CASES = [
    Case("torchvision-faster-rcnn", partial(Rcnn, detection.FasterRCNN, True)),
    Case("torchvision-mask-rcnn", partial(Rcnn, detection.MaskRCNN, False)),
]
