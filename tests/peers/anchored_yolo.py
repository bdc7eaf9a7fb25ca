"""Stand-ins for the classes of Ultralytics' older yolov3 and yolov5 repositories, which are no packages.

The blocks are the ultralytics package's own, which it inherited from them. The loop over the layers and the
anchor-based head are written here, so for those two the comparison is not with the framework's own code.
"""

import sys
import types
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn import modules

BLOCKS = ("Conv", "Focus", "Bottleneck", "BottleneckCSP", "C3", "SPP", "SPPF", "Concat")
ANCHORS = [[[1.25, 1.625], [2, 3.75], [4.125, 2.875]], [[1.875, 3.75], [3.875, 2.75], [3.625, 7.5]]]
"""In cells, for the levels of a random model in turn."""


class Detect(nn.Module):
    anchors: Tensor
    coefficients = 0
    """Those of a mask, which follow each anchor's classes."""

    def __init__(self, classes: int, channels: list[int], stride: Tensor) -> None:
        super().__init__()
        self.nc, self.no, self.stride = classes, 5 + classes + self.coefficients, stride
        self.register_buffer("anchors", torch.tensor([ANCHORS[level % 2] for level in range(len(channels))]))
        self.m = nn.ModuleList(nn.Conv2d(count, 3 * self.no, 1) for count in channels)

    def forward(self, maps: list[Tensor]) -> Tensor:
        """Rows of (centre, size, objectness, classes), by level, row, column and anchor."""
        levels = []
        for features, conv, anchors, stride in zip(maps, self.m, self.anchors, self.stride, strict=True):
            outputs = conv(features)[0].permute(1, 2, 0).unflatten(2, (len(anchors), -1)).sigmoid()
            centres, sizes, scores, _ = outputs.split([2, 2, 1 + self.nc, self.coefficients], dim=3)
            rows, columns = map(torch.arange, outputs.shape[:2])
            cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=2)[:, :, None]
            boxes = (2 * centres - 0.5 + cells) * stride, (2 * sizes) ** 2 * anchors * stride
            levels.append(torch.cat([*boxes, scores], dim=3).flatten(0, 2))
        return torch.cat(levels)


class Segment(Detect):
    coefficients = 4


class Model(nn.Module):
    def __init__(self, modern: Any, head: type[Detect]) -> None:
        """Puts an anchor-based head on the body of one of the package's models."""
        super().__init__()
        self.model, self.names, self.stride = modern.model, list(modern.names.values()), modern.stride
        old = self.model[-1]
        self.model[-1] = head(old.nc, [branch[0].conv.in_channels for branch in old.cv2], old.stride)
        self.model[-1].f = old.f
        for module in self.modules():
            module.__class__ = getattr(common, type(module).__name__, type(module))

    def forward(self, x: Any) -> Tensor:
        outputs: list[Tensor] = []
        for layer in self.model:
            if layer.f != -1:
                x = outputs[layer.f] if isinstance(layer.f, int) else [outputs[source] for source in layer.f]
            x = layer(x)
            outputs.append(x)
        return x


def register(name: str, classes: list[type]) -> types.ModuleType:
    """Makes a module in which pickle finds these classes."""
    module = sys.modules[name] = types.ModuleType(name)
    for each in classes:
        each.__module__ = name
        setattr(module, each.__name__, each)
    return module


register("models", [])
register("models.yolo", [Model, Detect, Segment])
common = register("models.common", [type(name, (getattr(modules, name),), {}) for name in BLOCKS])
