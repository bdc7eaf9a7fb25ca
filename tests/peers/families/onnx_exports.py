"""ONNX files, each beside the PyTorch model that it came from or beside ONNX Runtime."""

import os
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from calibration import calibrate
from common import photo, test_data, to_tensor
from onnx_interpreter import Interpreter
from PIL import Image
from reference import Case, Reference, coco_classes
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import batched_nms, box_convert

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")

CLASSES = ["cat", "dog", "fox"]
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Exported(Reference):
    """A model with a square input."""

    resize = "letterbox"
    max_iou: float | None = 0.45
    clipped = False

    def __init__(self, model: nn.Module, detector: Path, size: int, classes: list[str]) -> None:
        super().__init__()
        self.model, self.detector, self.size, self.classes = model, str(detector), size, classes

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and corners in the frame, from RGB in [0, 1]."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        scaled = [int(side * self.size / max(height, width) + 0.5) for side in (height, width)]
        rows, columns = [self.size] * 2 if self.resize == "stretch" else scaled
        if (rows, columns) != (height, width):
            image = functional.interpolate(image, (rows, columns), mode="bilinear")
        top, left = ((self.size - side) // 2 if self.resize == "letterbox" else 0 for side in (rows, columns))
        padding = left, self.size - columns - left, top, self.size - rows - top
        scores, corners = self.predict(functional.pad(image, padding, value=114 / 255) if any(padding) else image)
        return scores, (corners - torch.tensor([left, top] * 2)) * torch.tensor([width / columns, height / rows] * 2)

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        scores, corners = self(to_tensor(image))
        best, labels = scores.max(1)
        rows = torch.cat([labels[:, None], best[:, None], corners], dim=1)[best >= min_score]
        if self.max_iou is not None:
            rows = rows[batched_nms(rows[:, 2:], rows[:, 1], rows[:, 0], self.max_iou)]
        if self.clipped:
            rows = rows[:1000]
            rows[:, 2:] = rows[:, 2:].clamp(min=0).minimum(torch.tensor(image.size * 2))
        return rows

    def fuse(self) -> None:
        """The models that are timed have no batch norm left."""


def with_objectness(output: Tensor) -> tuple[Tensor, Tensor]:
    return output[:, 4:5] * output[:, 5:], box_convert(output[:, :4], "cxcywh", "xyxy")


def export(model: nn.Module, path: Path, size: int, opset: int, **metadata: str) -> Path:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model.eval(), (torch.rand(1, 3, size, size),), path, opset_version=opset, dynamo=False)
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, metadata)
    onnx.save(exported, path)
    return path


def describe(weights: Path, classes: list[str] | None, **settings: object) -> Path:
    lines = [f"weights = {weights.name!r}", *([f"classes = {classes!r}"] if classes else []), "[onnx]"]
    description = weights.with_suffix(".toml")
    description.write_text("\n".join([*lines, *(f"{key} = {value!r}" for key, value in settings.items()), ""]))
    return description


class YoloX(Exported):
    resize = "top-left"

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        return with_objectness(self.model(frame.flip(1) * 255)[0])


class YoloXDecoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        levels = [(stride, range(size // stride)) for stride in (8, 16, 32)]
        cells = torch.tensor([[x, y, stride] for stride, side in levels for y in side for x in side]).float()
        self.corners, self.strides = cells[:, :2], cells[:, 2:]

    def forward(self, raw: Tensor) -> Tensor:
        centres, sizes = (raw[..., :2] + self.corners) * self.strides, raw[..., 2:4].exp() * self.strides
        return torch.cat([centres, sizes, raw[..., 4:]], dim=2)


def yolox_nano(folder: Path, size: int, decoded: bool = False) -> Reference:
    """Megvii's own export. At a size other than its 416, only the declared shapes are changed."""
    exported, path = onnx.load(test_data() / "weights/yolox_nano.onnx"), folder / "yolox_nano.onnx"
    for side in exported.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = size
    exported.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "cells"
    del exported.graph.value_info[:]
    onnx.save(exported, path)

    interpreter, pixels = Interpreter(exported), to_tensor(photo(71).resize((size, size))).flip(1) * 255
    [expected] = onnxruntime.InferenceSession(path).run(None, {interpreter.input: pixels.numpy()})
    np.testing.assert_allclose(interpreter(pixels).numpy(), expected, atol=1e-4 * np.abs(expected).max())

    model = nn.Sequential(interpreter, YoloXDecoder(size))
    if decoded:
        export(model, path, size, opset=12)
    layout = "yolox-decoded" if decoded else "yolox"
    settings = {"resize": "top-left", "channels": "bgr", "white": 255, "mean": [0] * 3, "std": [1] * 3}
    return YoloX(model, describe(path, None, layout=layout, **settings), size, coco_classes())


class Ultralytics(Exported):
    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        head: Any = self.model.get_submodule("model")[-1]  # type: ignore[index]
        decoded, branches = self.model(frame)
        if head.end2end:
            output = head._inference(branches["one2one"])[0].T
            return output[:, 4:], output[:, :4]
        return decoded[0].T[:, 4:], box_convert(decoded[0].T[:, :4], "cxcywh", "xyxy")

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        from ultralytics import YOLO

        runtime = YOLO(self.detector, task="detect")
        found = runtime.predict(image, imgsz=self.size, conf=min_score, rect=False)[0].boxes.data  # type: ignore
        return found[:, [5, 4, 0, 1, 2, 3]]


def ultralytics(name: str, folder: Path, size: int, **options: object) -> Reference:
    from ultralytics import YOLO

    weights = shutil.copy(test_data() / f"weights/{name}-dequantized.pt", folder)
    path = YOLO(weights).export(format="onnx", imgsz=size, simplify=False, **options)
    model: Any = YOLO(weights).model
    if "nms" in options:
        model.end2end = True
        # Its own forward pass detaches the one-to-one head from the backbone.
        head = model.model[-1]
        head.forward = lambda maps: (None, {"one2one": head.forward_head(maps, **head.one2one)})
    # As it is exported. PyTorch 2.16 also gets the gradient of YOLO12's batch norms wrong.
    return Ultralytics(model.fuse(verbose=False), Path(path), size, list(model.names.values()))


class YoloV5(Exported):
    clipped = True

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        return with_objectness(self.model(frame)[0])


class AnchoredHead(nn.Module):
    """One level with two anchors, in YOLOv5's output layout."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.anchors = size, torch.tensor([[20.0, 30.0], [45.0, 25.0]]).view(1, 2, 1, 1, 2)
        self.layers = nn.Sequential(nn.LazyConv2d(2 * (5 + len(CLASSES)), 1), nn.LazyBatchNorm2d())

    def forward(self, features: Tensor) -> Tensor:
        batch, _, rows, columns = features.shape
        outputs = self.layers(features).view(batch, 2, -1, rows, columns).permute(0, 1, 3, 4, 2).sigmoid()
        centres, sizes, scores = outputs.split([2, 2, 1 + len(CLASSES)], dim=4)
        cells = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), dim=2)
        centres = (centres * 2 - 0.5 + cells) * (self.size / rows)
        return torch.cat([centres, (sizes * 2) ** 2 * self.anchors, scores], dim=4).flatten(1, 3)


class Assorted(nn.Module):
    """A narrow backbone with many kinds of operators."""

    def __init__(self) -> None:
        super().__init__()
        block = torchvision.ops.Conv2dNormActivation
        self.stem = nn.Sequential(block(12, 8, stride=2, activation_layer=nn.SiLU), nn.MaxPool2d(3, 2, ceil_mode=True))
        self.body = nn.Sequential(
            block(8, 16, groups=2, dilation=2, activation_layer=nn.Hardswish),
            torchvision.ops.SqueezeExcitation(16, 4, scale_activation=nn.Hardsigmoid),
            nn.ReflectionPad2d(1),
            nn.AvgPool2d(3, 2),
            nn.BatchNorm2d(16),
            nn.PReLU(16),
            block(16, 16, groups=16, activation_layer=nn.Mish),
        )
        self.attention = nn.TransformerEncoderLayer(16, 2, 16, 0, "gelu", batch_first=True)

    def forward(self, image: Tensor) -> Tensor:
        fine = self.stem(torch.cat([image[..., y::2, x::2] for x in (0, 1) for y in (0, 1)], dim=1))
        coarse = self.body(fine)
        # With flatten(2).transpose(1, 2), PyTorch 2.16 gets the last batch norm's gradient wrong.
        tokens = torch.stack(coarse.flatten(2).unbind(1), dim=2)
        coarse = self.attention(tokens).transpose(1, 2).reshape(coarse.shape)
        gate = coarse.amax(1, keepdim=True).tanh()
        return torch.cat([fine, functional.interpolate(coarse * gate, scale_factor=2, mode="bilinear")], dim=1)


def anchored(backbone: Callable[[], nn.Module], opset: int, folder: Path, size: int) -> Reference:
    model = nn.Sequential(backbone(), head := AnchoredHead(size))
    model.eval()(torch.zeros(1, 3, size, size))
    calibrate(model, size, {})
    head.get_parameter("layers.1.bias").data.view(2, -1)[:, 4] -= 1
    # The metadata of the YOLOv5 repository's exports.
    path = export(model, folder / "model.onnx", size, opset, stride="32", names=str(dict(enumerate(CLASSES))))
    return YoloV5(model, path, size, CLASSES)


class Detr(Exported):
    resize, max_iou = "stretch", None

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.model(torchvision.transforms.functional.normalize(frame, MEAN, DEVIATION))
        return logits[0].softmax(1)[:, :-1], box_convert(boxes[0], "cxcywh", "xyxy") * self.size


class LogitsAndBoxes(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.model(pixel_values=pixels)
        return outputs.logits, outputs.pred_boxes


def small_detr(folder: Path, size: int) -> Reference:
    import transformers

    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32, 32, 64], depths=[1] * 4)
    layers = {"encoder_layers": 2, "decoder_layers": 2, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
    settings: dict[str, Any] = {"d_model": 32, "num_queries": 12, "num_labels": len(CLASSES), **layers}
    model = LogitsAndBoxes(
        transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone, **settings))
    )
    for name, weights in model.named_parameters():
        if weights.dim() > 1:
            nn.init.normal_(weights, std=1 if "query_position" in name else 1.3 / weights[0].numel() ** 0.5)
        # Strong tokens make the attention sharp, so that the scores follow the image.
        if "input_projection" in name:
            weights.data *= 5
    path = export(model, folder / "detr.onnx", size, opset=17)
    usage = {"layout": "detr", "resize": "stretch", "channels": "rgb", "white": 1, "mean": MEAN, "std": DEVIATION}
    return Detr(model, describe(path, CLASSES, **usage), size, CLASSES)


def trunk(model: nn.Module, layers: int) -> nn.Module:
    return nn.Sequential(*list(model.children())[:layers])


MODELS = torchvision.models
BACKBONES: dict[str, Callable[[], nn.Module]] = {
    "resnext": lambda: trunk(MODELS.ResNet(MODELS.resnet.Bottleneck, [1] * 4, groups=8, width_per_group=4), 7),
    "mobilenet": lambda: MODELS.mobilenet_v3_small().features[:6],
    "shufflenet": lambda: trunk(MODELS.shufflenet_v2_x0_5(), 4),
    "densenet": lambda: MODELS.DenseNet(8, (2, 2, 2), 16).features,
    "convnext": lambda: (
        MODELS.ConvNeXt(
            [MODELS.convnext.CNBlockConfig(*stage, 1) for stage in [(16, 24), (24, 32), (32, None)]], layer_scale=0.5
        ).features
    ),
}

CASES = [
    Case("onnx-yolox-nano", yolox_nano, trained=True),
    Case("onnx-yolox-nano-decoded", partial(yolox_nano, decoded=True), trained=True),
    Case("onnx-yolov8n", partial(ultralytics, "yolov8n", opset=12), trained=True),
    Case("onnx-yolov10n", partial(ultralytics, "yolov10n", nms=False), trained=True),
    Case("onnx-yolo11n", partial(ultralytics, "yolo11n"), trained=True),
    Case("onnx-yolo12n-dynamic", partial(ultralytics, "yolo12n", dynamic=True), trained=True),
    Case("onnx-detr", small_detr),
    Case("onnx-assorted", partial(anchored, Assorted, 20), golden=True),
    *(Case(f"onnx-{name}", partial(anchored, backbone, 13)) for name, backbone in BACKBONES.items()),
]
