"""YOLOv7 and YOLOv9, built and run by WongKinYiu's own code.

That code is no package. These cases exist only if CAMOUFLAGE_PEER_SOURCES names a folder with clones of
github.com/WongKinYiu/yolov7 and yolov9.
"""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import yaml
from common import to_tensor
from packaging.version import Version
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn
from ultralytics.utils import ops

from families.ultralytics_yolo import CLASSES, DOUBLE, Layers, Letterboxed, narrow, randomise

SOURCES = os.environ.get("CAMOUFLAGE_PEER_SOURCES", "")
PACKAGES = ("models", "utils")
UNUSED = ("pandas", "seaborn", "IPython", "IPython.display", "pkg_resources", "thop")
"""They import these only for plots, logs and checks of versions."""


@contextlib.contextmanager
def repository(name: str, scratch: Path) -> Iterator[None]:
    """Makes one clone importable. Both have packages of the same names, and so has anchored_yolo.py."""

    def unload() -> dict[str, Any]:
        return {key: sys.modules.pop(key) for key in list(sys.modules) if key.split(".")[0] in PACKAGES + UNUSED}

    others = unload()
    stand_in = mock.MagicMock(parse_version=Version, version_info=(9, 0), get_ipython=lambda: None)
    sys.modules.update(dict.fromkeys(UNUSED, stand_in))
    with (
        mock.patch.object(sys, "path", [str(Path(SOURCES, name)), *sys.path]),
        mock.patch.dict(os.environ, YOLOV5_CONFIG_DIR=str(scratch)),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            yield
        finally:
            unload()
            sys.modules.update(others)


class Yolo(Letterboxed):
    def __init__(self, name: str, path: Path, size: int) -> None:
        super().__init__(torch.load(path, weights_only=False)["model"].float(), path, size)
        self.is_v7, general = name == "yolov7", importlib.import_module("utils.general")
        self.frame = importlib.import_module("utils.datasets" if self.is_v7 else "utils.augmentations").letterbox
        # At the settings of each detect.py.
        self.suppress = partial(general.non_max_suppression, iou_thres=0.45, **{} if self.is_v7 else {"max_det": 1000})
        self.unframe = general.scale_coords if self.is_v7 else general.scale_boxes

    def output(self, framed: Tensor) -> Tensor:
        output = self.model(framed)
        output = output[0] if isinstance(output, tuple) else output
        # Its detect_dual.py takes the second of two.
        return output[1] if isinstance(output, list) else output

    def predict(self, framed: Tensor) -> tuple[Tensor, Tensor]:
        if not self.is_v7:
            rows = self.output(framed)[0].T
            return rows[:, 4 : 4 + len(self.classes)], ops.xywh2xyxy(rows[:, :4])
        # Its head decodes in place, into what the sigmoid's gradient needs.
        with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda kept: kept):
            decoded, maps = self.model(framed)
        # Within a level, its rows go by anchor first, and ours by cell.
        levels = decoded[0].split([level[..., 0].numel() for level in maps])
        rows = torch.cat([level.unflatten(0, (maps[0].shape[1], -1)).transpose(0, 1).flatten(0, 1) for level in levels])
        return rows[:, 4:5] * (rows[:, 5:] if len(self.classes) > 1 else 1), ops.xywh2xyxy(rows[:, :4])

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        pixels = self.frame(np.array(image), self.size, stride=self.letterbox.stride)[0]
        rows = self.output(to_tensor(Image.fromarray(pixels)))
        rows = rows if self.is_v7 else rows[:, : 4 + len(self.classes)]
        found = self.suppress(rows, min_score)[0]
        self.unframe(pixels.shape[:2], found[:, :4], (image.height, image.width))
        return found[:, [5, 4, 0, 1, 2, 3]]


def score_offsets(head: Any) -> dict[nn.Module, Tensor | float]:
    if hasattr(head, "m"):
        return dict.fromkeys(head.m, torch.tensor([0, 0, 0, 0, -2] + [0] * head.nc).repeat(head.na))
    lasts = [branch[-1] for name, levels in head.named_children() if name.startswith("cv") for branch in levels]
    return {conv: -3.0 if conv.out_channels == head.nc else 0.0 for conv in lasts}


def random(name: str, config: str | Layers, classes: int, fused: bool, folder: Path, size: int) -> Reference:
    """`config` is one of the repository's files, which is made narrow, or the layers themselves."""
    if isinstance(config, str):
        settings = yaml.safe_load(Path(SOURCES, name, config).read_text())
        settings["width_multiple"] /= 4 if name == "yolov7" else 1
    else:
        settings = narrow(config, anchors=ANCHORS, depth_multiple=1, width_multiple=1)
    with repository(name, folder):
        model = importlib.import_module("models.yolo").Model(settings | {"nc": classes})
        model.names = CLASSES[:classes]
        for key, parameter in model.named_parameters():
            if key.endswith("implicit"):
                parameter.data.add_(0.2 * torch.randn_like(parameter))
        randomise(model, score_offsets(model.model[-1])).requires_grad_(False)
        torch.save({"model": (model.fuse() if fused else model).half()}, folder / "model.pt")
        return Yolo(name, folder / "model.pt", size)


def case(name: str, config: str | Layers, classes: int = len(CLASSES), fused: bool = False) -> Case:
    source = "yolov7" if "v7" in name and "-af" not in name else "yolov9"
    return Case(f"wongkinyiu-{name}", partial(random, source, config, classes, fused), golden=isinstance(config, list))


ANCHORS = [[10, 14, 23, 27], [37, 58, 81, 82]]
V7: Layers = [
    (-1, "ReOrg", []),
    (-1, "Conv", [8, 3, 2]),
    (-1, "DownC", [16]),
    (-1, "MP", []),
    (-1, "RepConv", [16, 3, 1]),
    ([-1, -2], "Shortcut", [1]),
    (-1, "Conv", [8, 3, 2]),
    (-1, "SPPCSPC", [8]),
    DOUBLE,
    ([-1, 5], "Concat", [1]),
    (-1, "RepConv", [8, 3, 1]),
    ([-1, 7], "IDetect", ["nc", "anchors"]),
]
V9: Layers = [
    (-1, "Silence", []),
    (-1, "Conv", [8, 4, 4, 0]),
    (-1, "AConv", [8]),
    (-1, "RepNCSPELAN4", [8, 16, 8, 1]),
    (-1, "ADown", [8]),
    (-1, "SPPELAN", [8, 8]),
    ([4, 5], "DualDDetect", ["nc"]),
]
V7_FILES = "training/yolov7 training/yolov7-tiny training/yolov7-e6e deploy/yolov7 deploy/yolov7x deploy/yolov7-w6"
V9_FILES = (
    "detect/yolov9-t detect/yolov9-m detect/yolov9-e detect/yolov9-cf detect/gelan-t detect/yolov7-af "
    "segment/gelan-c-seg segment/gelan-c-dseg segment/yolov9-c-dseg"
)

ALL = [
    *(case(file.replace("/", "-"), f"cfg/{file}.yaml") for file in V7_FILES.split()),
    case("yolov7-one-class", "cfg/training/yolov7-tiny.yaml", classes=1),
    case("yolov7-fused", "cfg/training/yolov7.yaml", fused=True),
    *(case(Path(file).name, f"models/{file}.yaml") for file in V9_FILES.split()),
    case("yolov9-fused", "models/detect/yolov9-t.yaml", fused=True),
    case("v7", V7),
    case("v9", V9),
]
CASES = ALL if SOURCES else []
