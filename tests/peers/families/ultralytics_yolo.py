"""YOLOv3 to YOLO26 in the ultralytics package, and the anchor-based files of its older repositories."""

import copy
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(YOLO_OFFLINE="1", YOLO_VERBOSE="0", YOLO_AUTOINSTALL="0")

import anchored_yolo
import numpy as np
import torch
from common import photo, test_data, to_tensor
from PIL import Image
from reference import Case, Reference, coco_classes
from torch import Tensor, nn
from ultralytics import YOLO
from ultralytics.data.augment import LetterBox
from ultralytics.nn.tasks import DetectionModel, PoseModel, SegmentationModel, guess_model_task, load_checkpoint
from ultralytics.utils import nms, ops

Build = Callable[[Path, int], Reference]
Layers = list[tuple[Any, str, list[Any]]]
CLASSES = ["person", "car", "traffic cone", "Straßenbahn", "7"]


class Letterboxed(Reference):
    def __init__(self, model: Any, path: Path, size: int) -> None:
        super().__init__()
        self.model, self.detector, self.size = model, str(path), size
        self.classes = [model.names[index] for index in range(len(model.names))]
        self.letterbox: Any = LetterBox((size, size), auto=True, stride=max(int(model.stride.max()), 32))

    def predict(self, framed: Tensor) -> tuple[Tensor, Tensor]:
        """Scores, and corners in the letterbox."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        # Plain numbers, even while an export traces the sizes.
        height, width = map(int, image.shape[2:])
        frame = torch.compiler.disable(self.letterbox.get_params)({"img": np.empty((height, width))})
        columns, rows = frame["new_unpad"]
        if (rows, columns) != (height, width):
            image = nn.functional.interpolate(image, (rows, columns), mode="bilinear")
        margins = [int(frame[side]) for side in ("left", "right", "top", "bottom")]
        scores, corners = self.predict(nn.functional.pad(image, margins, value=114 / 255) if any(margins) else image)
        return scores, (corners - torch.tensor(margins[::2] * 2)) * torch.tensor([width / columns, height / rows] * 2)


@functools.lru_cache(1)
def predictor(path: str) -> Any:
    return YOLO(path)


def straighten_gradient(_: nn.Module, __: object, output: Tensor) -> None:
    """Avoids a fault of PyTorch 2.16 on the CPU, which finite differences show.

    For one image, a batch norm's backward pass misreads the strides of the gradient that area attention sends it.
    """
    if output.requires_grad:
        output.register_hook(lambda gradient: gradient.clone(memory_format=torch.contiguous_format))


class AnchorFree(Letterboxed):
    def __init__(self, path: Path, size: int, head: str | None = None) -> None:
        super().__init__(load_checkpoint(path)[0], path, size)
        self.head, self.model.end2end, self.model.model[-1].xyxy = head, head == "one-to-one", True
        self.has_one_to_one = getattr(self.model.model[-1], "one2one_cv2", None) is not None
        for name, module in self.model.named_modules():
            if name.endswith("qkv.bn"):
                module.register_forward_hook(straighten_gradient)

    def predict(self, framed: Tensor) -> tuple[Tensor, Tensor]:
        decoded, raw = self.model(framed)
        if self.has_one_to_one:
            order = ("one2one", "one2many") if self.model.end2end else ("one2many", "one2one")
            decoded = torch.cat([self.model.model[-1]._inference(raw[name]) for name in order if raw[name]], dim=2)
        # Masks come beside the rows, and their coefficients or any key points after the scores.
        rows = (decoded[0] if isinstance(decoded, tuple) else decoded)[0].T
        return rows[:, 4 : 4 + len(self.classes)], rows[:, :4]

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        head = {"nms": False} if self.head == "one-to-one" else {}
        found = predictor(self.detector).predict(image, imgsz=self.size, conf=min_score, device="cpu", **head)
        return found[0].boxes.data[:, [5, 4, 0, 1, 2, 3]]

    def fuse(self) -> None:
        """The framework's own fusing, except that it keeps both heads, as we do."""
        self.model.model[-1].fuse = lambda: None
        self.model.fuse(verbose=False).requires_grad_(False)

    def deployed(self) -> Reference | None:
        if not self.has_one_to_one:
            return None
        lean = copy.deepcopy(self)
        lean.has_one_to_one = False
        lean.model.fuse(verbose=False)
        # In place of picking the best predictions.
        lean.model.model[-1].postprocess = lambda rows: rows.transpose(1, 2)
        return lean.requires_grad_(False)


class Anchored(Letterboxed):
    def __init__(self, path: Path, size: int) -> None:
        super().__init__(torch.load(path, weights_only=False)["model"].float(), path, size)
        for module in self.model.modules():
            if isinstance(module, nn.Upsample):
                module.recompute_scale_factor = None

    def predict(self, framed: Tensor) -> tuple[Tensor, Tensor]:
        rows = self.model(framed)
        return rows[:, 4:5] * rows[:, 5:], ops.xywh2xyxy(rows[:, :4])

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        """With the package's letterbox and suppression, at the settings of the old detect.py."""
        framed = to_tensor(Image.fromarray(np.asarray(self.letterbox(image=np.array(image)))))
        scores, corners = self.predict(framed)
        rows = torch.cat([ops.xyxy2xywh(corners), scores], dim=1)
        found = nms.non_max_suppression(rows.T[None], min_score, iou_thres=0.45, max_det=1000)[0]
        ops.scale_boxes((framed.shape[2], framed.shape[3]), found[:, :4], (image.height, image.width))
        return found[:, [5, 4, 0, 1, 2, 3]]


def calibration() -> Tensor:
    """Photos, and blocks of more contrast than any, so that no score saturates and loses its gradient."""
    blocks = nn.functional.interpolate(torch.rand(1, 3, 32, 32), scale_factor=8)
    return torch.cat([blocks, *(to_tensor(photo(number).resize((256, 256))) for number in (71, 94, 86))])


def randomise(model: Any, offsets: dict[nn.Module, Tensor | float]) -> Any:
    """Draws the weights, takes the batch norms' statistics from photos, and has a few predictions score well."""
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for name, module in model.named_modules():
        if isinstance(module, nn.Conv2d) and "dfl" not in name:
            module.reset_parameters()
        if getattr(module, "gamma", None) is not None:
            module.gamma.data.uniform_(0.2, 0.8)
    for norm in norms:
        # Mostly above the activation's bend: about it, a deep random network amplifies contrast without bound.
        norm.weight.data.uniform_(0.5, 1.0)
        norm.bias.data.normal_(1.5, 0.5)
        norm.momentum = 1.0

    def level(conv: Any, _: object, output: Tensor) -> None:
        """Gives each of a head's outputs its mean, and the same spread."""
        spread = output.std((0, 2, 3))
        conv.weight.data /= spread[:, None, None, None]
        conv.bias.data = (conv.bias - output.mean((0, 2, 3))) / spread + offsets[conv]

    hooks = [conv.register_forward_hook(level) for conv in offsets]
    model.eval()
    for norm in norms:
        norm.train()
    with torch.no_grad():
        model(calibration())
    for hook in hooks:
        hook.remove()
    return model.eval()


def score_offsets(head: Any) -> dict[nn.Module, Tensor | float]:
    """The mean that each of a head's last convolutions is to have."""
    if isinstance(head, anchored_yolo.Detect):
        return dict.fromkeys(head.m, torch.tensor([0, 0, 0, 0, -2] + [0] * (head.no - 5)).repeat(3))
    # Coefficients above 0 leave no mask empty, for which the package would drop its box.
    means = {"cv2": 0.0, "cv3": -3.0} | ({"cv4": 3.0} if hasattr(head, "proto") else {})
    if head.reg_max == 1:
        # These are distances and no logits, and a box needs positive ones.
        means["cv2"] = 4.0
    branches = [(name[-3:], levels) for name, levels in head.named_children() if name[-3:] in means]
    return {branch[-1]: means[name] for name, levels in branches for branch in levels}


def untrained(config: str | dict[str, Any], classes: int) -> DetectionModel:
    name = config if isinstance(config, str) else config["backbone"][-1][2].lower()
    kind = SegmentationModel if "seg" in name else PoseModel if "pose" in name else DetectionModel
    model = kind(config, nc=classes, verbose=False)
    model.names = dict(enumerate(CLASSES[:classes] if classes <= len(CLASSES) else coco_classes()))
    return model


def anchor_free(
    config: str | dict[str, Any], classes: int = len(CLASSES), saved: str = "stripped", head: str | None = None
) -> Build:
    """`saved` is "stripped" as for a release, "fused" or "fused one-to-one", or "training" for both averages."""

    def build(folder: Path, size: int) -> Reference:
        model = untrained(config, classes)
        randomise(model, score_offsets(model.model[-1]))
        if saved.startswith("fused"):
            model.end2end = saved.endswith("one-to-one")
            model.fuse(verbose=False)
        checkpoint = {"model": model.half(), "ema": None, "train_args": {"task": guess_model_task(model)}}
        if saved == "training":
            checkpoint |= {"ema": model, "model": untrained(config, classes)}
        torch.save(checkpoint, folder / "model.pt")
        return AnchorFree(folder / "model.pt", size, head)

    return build


def anchored(config: str | dict[str, Any], activation: nn.Module, masks: bool = False) -> Build:
    def build(folder: Path, size: int) -> Reference:
        head = anchored_yolo.Segment if masks else anchored_yolo.Detect
        model = anchored_yolo.Model(untrained(config, len(CLASSES)), head)
        for module in list(model.modules()):
            if hasattr(module, "act"):
                leaky = type(module).__name__ == "BottleneckCSP"
                module.act = nn.LeakyReLU(0.1) if leaky else copy.copy(activation)
        torch.save({"model": randomise(model, score_offsets(model.model[-1])).half()}, folder / "model.pt")
        return Anchored(folder / "model.pt", size)

    return build


def trained(file: str, kind: Callable[[Path, int], Reference] = AnchorFree) -> Build:
    return lambda _, size: kind(test_data() / "weights" / file, size)


def narrow(layers: Layers, **settings: object) -> dict[str, Any]:
    """The configuration of a tiny model, from each layer's inputs, class and arguments."""
    rows = [[inputs, 1, block, arguments] for inputs, block, arguments in layers]
    return {"backbone": rows, "head": [], "nc": len(CLASSES), "reg_max": 4} | settings


DOUBLE: tuple[Any, str, list[Any]] = (-1, "nn.Upsample", [None, 2, "nearest"])
V3_V5: Layers = [
    (-1, "Focus", [8, 3]),
    (-1, "Conv", [8, 6, 2, 2]),
    (-1, "BottleneckCSP", [8]),
    (-1, "nn.MaxPool2d", [2, 2, 0]),
    (-1, "C3", [16]),
    (-1, "Conv", [16, 3, 2]),
    (-1, "nn.ZeroPad2d", [[0, 1, 0, 1]]),
    (-1, "nn.MaxPool2d", [2, 1, 0]),
    (-1, "SPP", [16, [3, 5]]),
    DOUBLE,
    ([-1, 4], "Concat", [1]),
    ([-1, -3], "Detect", ["nc"]),
]
V8_V9: Layers = [
    (-1, "Conv", [8, 3, 2]),
    (-1, "Conv", [8, 3, 2]),
    (-1, "C2f", [8, True]),
    (-1, "AConv", [16]),
    (-1, "RepNCSPELAN4", [16, 16, 8, 1]),
    (-1, "ADown", [16]),
    (-1, "SPPELAN", [16, 8]),
    (-1, "CBLinear", [[8, 16]]),
    ([7, 4], "CBFuse", [[1]]),
    ([-1, 6], "Detect", ["nc"]),
]
V10_TO_12: Layers = [
    (-1, "Conv", [8, 3, 2]),
    (-1, "Conv", [8, 3, 2]),
    (-1, "C3k2", [16, False]),
    (-1, "SCDown", [16, 3, 2]),
    (-1, "C2fCIB", [16, True, True]),
    (-1, "Conv", [16, 3, 2]),
    (-1, "SPPF", [16, 3]),
    (-1, "C2PSA", [16]),
    (-1, "A2C2f", [16, True, 4, True, 0.5, 2.0]),
    ([-1], "Detect", ["nc"]),
]
V26_SEG: Layers = [
    (-1, "Conv", [8, 3, 2]),
    (-1, "Conv", [8, 3, 2]),
    (-1, "Conv", [16, 3, 2]),
    (-1, "Conv", [16, 3, 2]),
    (-1, "SPPF", [16, 3, 2, True]),
    ([-1], "Segment26", ["nc", 2, 8]),
]
RANDOM = (
    "yolov3 yolov3-spp yolov3-tiny yolov5n yolov5m yolov5x yolov5n-p6 yolov8m yolov8x yolov8n-p2 yolov8n-p6 yolov9t "
    "yolov9m yolov9c yolov9e yolov10n yolov10m yolov10x yolo11m yolo11x yolo12n yolo12m yolo12x "
    "yolo26n yolo26m yolo26n-p2 yolo26n-p6 yolov8n-seg yolo11n-seg yolo26n-seg"
)

CASES = [
    Case("yolov5n", trained("yolov5n.pt", Anchored), trained=True),
    *(
        Case(name, trained(f"{name}-dequantized.pt"), trained=True)
        for name in ("yolov8n", "yolov10n", "yolo11n", "yolo12n")
    ),
    *(Case(f"{name}-random", anchor_free(f"{name}.yaml", 80)) for name in ("yolov9s", "yolov10b")),
    *(Case(f"{name}-random", anchor_free(f"{name}.yaml")) for name in RANDOM.split()),
    *(Case(f"{name}-pose-random", anchor_free(f"{name}-pose.yaml", 1)) for name in ("yolov8n", "yolo26n")),
    *(Case(f"{name}-one-to-one", anchor_free(f"{name}.yaml", head="one-to-one")) for name in ("yolov10n", "yolo26n")),
    Case("yolo26n-fused", anchor_free("yolo26n.yaml", saved="fused")),
    Case("yolov8n-training", anchor_free("yolov8n.yaml", saved="training")),
    Case("yolov9t-fused", anchor_free("yolov9t.yaml", saved="fused")),
    Case("yolov10n-fused", anchor_free("yolov10n.yaml", saved="fused one-to-one")),
    Case("yolov3-anchored", anchored("yolov3.yaml", nn.LeakyReLU(0.1))),
    Case("yolov3-tiny-anchored", anchored("yolov3-tiny.yaml", nn.SiLU())),
    Case("yolov5n-seg-anchored", anchored("yolov5n.yaml", nn.SiLU(), masks=True)),
    Case("ultralytics-anchored", anchored(narrow(V3_V5), nn.Hardswish()), golden=True),
    Case("ultralytics-v8-v9", anchor_free(narrow(V8_V9)), golden=True),
    Case("ultralytics-v10-to-12", anchor_free(narrow(V10_TO_12, end2end=True), head="one-to-one"), golden=True),
    Case("ultralytics-26-seg", anchor_free(narrow(V26_SEG, end2end=True, reg_max=1)), golden=True),
]
