"""ONNX files as exporters write them: with an NMS, in half precision, for a batch, or with weights in a second file."""

import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from calibration import Spreads, calibrate
from common import test_data, to_tensor
from double_precision import Runtime, session
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.ops import batched_nms, box_convert, clip_boxes_to_image

from families.onnx_exports import CLASSES, Exported, Ultralytics, describe, export


class AllPredictions(nn.Module):
    """The scores and boxes among which a one-stage detector of torchvision selects."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        images, _ = self.model.transform(list(pixels))
        features = list(self.model.backbone(images.tensors).values())
        head, [anchors] = self.model.head(features), self.model.anchor_generator(images, features)
        logits, offsets = head["cls_logits"], head["bbox_regression"][0]
        if isinstance(self.model, detection.FCOS):
            scores = (logits.sigmoid() * head["bbox_ctrness"].sigmoid()).sqrt()
            boxes = self.model.box_coder.decode(offsets, anchors)
        else:
            scores = logits.softmax(2)[..., 1:] if isinstance(self.model, detection.ssd.SSD) else logits.sigmoid()
            boxes = self.model.box_coder.decode_single(offsets, anchors)
        [seen] = images.image_sizes
        return scores, clip_boxes_to_image(boxes, seen)[None] * (pixels.shape[2] / seen[0])


class Torchvision(Exported):
    whole: Path

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        scores, boxes = self.model(frame)
        return scores[0], boxes[0]

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        """What the whole file gives in ONNX Runtime, its own selection included."""
        if image.width != image.height:
            every, corners = self(to_tensor(image))
            places, classes = (every >= min_score).nonzero().T
            rows = torch.cat([classes[:, None], every[places, classes, None], corners[places]], dim=1)
            return rows[batched_nms(rows[:, 2:], rows[:, 1], classes, self.max_iou or 1)[:300]]
        boxes, scores, labels = session(self.whole, ()).run(None, {"images": to_tensor(image).numpy()})
        labels = labels - (self.resize == "stretch")
        rows = torch.cat([torch.tensor(labels)[:, None], torch.tensor(scores)[:, None], torch.tensor(boxes)], dim=1)
        return rows[rows[:, 1] >= min_score]


def torchvision(build: Callable[..., Any], spreads: Spreads, folder: Path, size: int) -> Reference:
    is_ssd = "ssd" in build.__name__
    sizes = {} if is_ssd else {"min_size": size, "max_size": size}
    model = build(weights_backbone=None, num_classes=len(CLASSES) + is_ssd, **sizes)
    calibrate(predictions := AllPredictions(model), size, spreads, r"\.1\.bias$" if is_ssd else r"bn\.bias$")
    # As after training, most of SSD's anchors see the background.
    for layer in model.head.classification_head.module_list if is_ssd else []:
        list(layer.parameters())[-1].data.view(-1, len(CLASSES) + 1)[:, 0] += 2.2
    with warnings.catch_warnings(action="ignore"):
        pixels, whole = torch.rand(1, 3, size, size), folder / "whole.onnx"
        torch.onnx.export(model.eval(), (pixels,), whole, dynamo=False)
    runtime = Runtime(export(predictions, folder / "predictions.onnx", size, opset=17), predictions)
    reference = Torchvision(runtime, describe(whole, CLASSES), size, CLASSES)
    reference.whole, reference.max_iou = whole, model.nms_thresh
    reference.resize = "stretch" if is_ssd else "top-left"
    return reference


class Rounded(Ultralytics):
    """ONNX Runtime would round every activation too."""

    max_iou, clipped = 0.7, True
    detections = Exported.detections


def ultralytics(folder: Path, size: int, **options: Any) -> Reference:
    from ultralytics import YOLO

    weights = shutil.copy(test_data() / "weights/yolov8n-dequantized.pt", folder)
    path = Path(YOLO(weights).export(format="onnx", imgsz=size, simplify=False, **options))
    model: Any = YOLO(weights).model
    model = model.fuse(verbose=False)
    kind = Ultralytics if options == {"nms": True} else Rounded
    return kind(model.half().float() if "half" in options else model, path, size, list(model.names.values()))


class Apart(nn.Module):
    """A YOLO's predictions as fractions in the order y, x, and with a last column for no object."""

    def __init__(self, model: nn.Module, size: int) -> None:
        super().__init__()
        self.model, self.size = model, size

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        rows = self.model(pixels)[0].transpose(1, 2)
        left, top, right, bottom = box_convert(rows[..., :4], "cxcywh", "xyxy").unbind(2)
        corners = torch.stack([top, left, bottom, right], dim=2) / self.size
        return torch.cat([rows[..., 4:], 1 - rows[..., 4:5]], dim=2), corners


def general(folder: Path, size: int) -> Reference:
    """With the default exporter, which puts the weights in a second file, and for a batch of three."""
    from ultralytics import YOLO

    model: Any = YOLO(test_data() / "weights/yolov8n-dequantized.pt").model
    model, path = model.fuse(verbose=False).eval(), folder / "model.onnx"
    model(pixels := torch.rand(3, 3, size, size))
    torch.onnx.export(Apart(model, size).eval(), (pixels,), path, verbose=False)
    if not path.with_suffix(".onnx.data").exists():
        raise RuntimeError("the exporter wrote no second file")
    coding = {"layout": "general", "boxes": "yxyx", "units": "fractions", "background": "last", "max_iou": 0.7}
    usage = {"resize": "letterbox", "channels": "rgb", "white": 1, "mean": [0] * 3, "std": [1] * 3}
    description = describe(path, None, **coding, **usage)
    description.write_text(description.read_text() + "every_class = false\n")
    reference = Rounded(model, description, size, list(model.names.values()))
    reference.clipped = False
    return reference


DENSE: Spreads = {"cls_logits$": (-4.5, 1.0), "bbox_reg$": (0.8, 0.3), "ctrness$": (0.0, 1.0)}
# A map of one pixel has no spread of its own to fit, and would amplify its input fiftyfold.
ONE_PIXEL = r"fc[12]$|extra\.3\.[12]\.0$|extra\.4\.2$|module_list\.5"
SSD: Spreads = {ONE_PIXEL: (0.0, 0.01), r"regression_head": (0.0, 0.5), r"classification_head": (0.0, 0.5)}
CASES = [
    Case("onnx-fcos", partial(torchvision, detection.fcos_resnet50_fpn, DENSE)),
    Case("onnx-retinanet", partial(torchvision, detection.retinanet_resnet50_fpn_v2, DENSE)),
    Case("onnx-ssd", partial(torchvision, detection.ssd300_vgg16, SSD)),
    Case("onnx-ssdlite", partial(torchvision, detection.ssdlite320_mobilenet_v3_large, SSD)),
    Case("onnx-with-nms", partial(ultralytics, nms=True)),
    Case("onnx-with-nms-batch", partial(ultralytics, nms=True, batch=2)),
    Case("onnx-half", partial(ultralytics, half=True)),
    Case("onnx-general", general),
]
