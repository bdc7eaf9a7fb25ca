"""Darknet's files, run by a small PyTorch interpreter. opencv_darknet.py checks it against OpenCV."""

import itertools
import re
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import photo, test_data, to_tensor
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn
from torchvision.ops import box_iou, distance_box_iou

ACTIVATIONS = {
    "linear": nn.Identity,
    "leaky": partial(nn.LeakyReLU, 0.1),
    "relu": nn.ReLU,
    "logistic": nn.Sigmoid,
    "swish": nn.SiLU,
    "mish": nn.Mish,
}
ANCHORS = "10,13, 16,30, 33,23, 30,61, 62,45, 59,119, 116,90, 156,198, 373,326"
PJREDDIE, ALEXEYAB = 0, 5
"""The third number in the header of the weights that each Darknet saves."""


class Section(dict[str, str]):
    def __init__(self, text: str) -> None:
        self.name, *lines = text.replace(" ", "").replace("]", "").split()
        super().__init__(line.split("=") for line in lines)

    def number(self, key: str, default: int = 1) -> int:
        return int(self.get(key, default))

    def numbers(self, key: str) -> list[int]:
        return [int(item) for item in self[key].split(",")]


def reorg(x: Tensor, stride: int) -> Tensor:
    """Unshuffles the pixels of the map's memory, which it takes for a map with fewer channels and more pixels."""
    _, _, rows, columns = x.shape
    misread = x.reshape(-1, rows * stride, columns * stride)
    phases = [misread[:, row::stride, column::stride] for row in range(stride) for column in range(stride)]
    return torch.cat(phases).reshape(1, -1, rows // stride, columns // stride)


class Darknet(Reference):
    def __init__(self, cfg: Path, size: int, revision: int = ALEXEYAB) -> None:
        super().__init__()
        self.detector, self.size, self.revision = str(cfg), size, revision
        self.net, *self.sections = map(Section, re.sub("#.*", "", cfg.read_text()).split("[")[1:])
        self.layers = nn.ModuleList()
        channels: list[int] = []
        for section in self.sections:
            count = channels[-1] if channels else 3
            layer = nn.Sequential()
            if section.name == "convolutional":
                filters, kernel, stride, groups = map(section.number, ("filters", "size", "stride", "groups"))
                padding, normalized = kernel // 2 * section.number("pad", 0), section.number("batch_normalize", 0)
                layer.append(nn.Conv2d(count, filters, kernel, stride, padding, groups=groups, bias=not normalized))
                layer.extend(nn.Sequential(*[nn.BatchNorm2d(filters)] * normalized))
                count = filters
            elif section.name == "maxpool":
                kernel = section.number("size")
                layer.append(nn.ConstantPad2d(((kernel - 1) // 2, kernel // 2) * 2, -torch.inf))
                layer.append(nn.MaxPool2d(kernel, section.number("stride")))
            elif section.name == "upsample":
                layer.append(nn.Upsample(scale_factor=section.number("stride")))
            elif section.name == "reorg":
                count *= section.number("stride") ** 2
            elif section.name == "route":
                count = sum(channels[index] for index in section.numbers("layers")) // section.number("groups")
            self.layers.append(layer.append(ACTIVATIONS[section.get("activation", "linear")]()))
            channels.append(count)

    def stored(self) -> list[Tensor]:
        """The tensors, in the order of a weights file."""
        tensors = []
        for conv, after in itertools.pairwise(self.layers.modules()):
            if isinstance(conv, nn.Conv2d) and isinstance(after, nn.BatchNorm2d):
                tensors += [after.bias, after.weight, after.running_mean, after.running_var, conv.weight]
            elif isinstance(conv, nn.Conv2d):
                tensors += [conv.bias, conv.weight]
        return [tensor.detach() for tensor in tensors if tensor is not None]

    def read(self, weights: Path) -> None:
        numbers, tensors = torch.from_numpy(np.fromfile(weights, np.float32, offset=20)), self.stored()
        for tensor, values in zip(tensors, numbers.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(values.view_as(tensor))

    def write(self, weights: Path) -> None:
        header = np.array([0, 2, self.revision, 0, 0], np.int32).tobytes()
        weights.write_bytes(header + b"".join(tensor.numpy().tobytes() for tensor in self.stored()))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        letterbox = self.net.number("letter_box", self.revision == PJREDDIE)
        rows, columns = (side * self.size // max(height, width) if letterbox else self.size for side in (height, width))
        top, left = (self.size - rows) // 2, (self.size - columns) // 2
        x = image
        if (rows, columns) != (height, width):
            x = nn.functional.interpolate(x, (rows, columns), mode="bilinear", align_corners=True)
        if letterbox:
            x = nn.functional.pad(x, (left, self.size - columns - left, top, self.size - rows - top), value=0.5)

        outputs: list[Tensor] = []
        levels = []
        for section, layer in zip(self.sections, self.layers, strict=True):
            if section.name == "shortcut":
                x = x + outputs[section.number("from")]
            elif section.name == "route":
                groups, group = section.number("groups"), section.number("group_id", 0)
                parts = [outputs[index].chunk(groups, 1)[group] for index in section.numbers("layers")]
                x = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
            elif section.name == "reorg":
                x = reorg(x, section.number("stride"))
            elif section.name in ("yolo", "region"):
                levels.append(self.decode(section, x))
            x = layer(x)
            outputs.append(x)
        scores, boxes = (torch.cat(parts) for parts in zip(*levels, strict=True))
        return scores, (boxes - torch.tensor([left, top] * 2)) * torch.tensor([width / columns, height / rows] * 2)

    def decode(self, section: Section, level: Tensor) -> tuple[Tensor, Tensor]:
        anchors = torch.tensor([float(side) for side in section["anchors"].split(",")]).view(-1, 2)
        anchors = anchors[section.numbers("mask")] if section.name == "yolo" else anchors * self.size / level.shape[2]
        raw = level[0].permute(1, 2, 0).unflatten(2, (len(anchors), -1))
        side, stretch = len(raw), float(section.get("scale_x_y", 1))
        cells = torch.stack(torch.meshgrid(torch.arange(side), torch.arange(side), indexing="xy"), 2)[:, :, None]
        centres = (cells + 0.5 + (raw[..., :2].sigmoid() - 0.5) * stretch) * (self.size / side)
        sizes = raw[..., 2:4].exp() * anchors
        classes = raw[..., 5:].softmax(3) if section.number("softmax", 0) else raw[..., 5:].sigmoid()
        scores = raw[..., 4:5].sigmoid() * classes
        return scores.flatten(0, 2), torch.cat([centres - sizes / 2, centres + sizes / 2], 3).flatten(0, 2)

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        scores, boxes = self(to_tensor(image))
        rows, classes = (scores >= min_score).nonzero().T
        found = torch.cat([classes[:, None], scores[rows, classes, None], boxes[rows]], 1)
        found, last = found[found[:, 1].argsort(descending=True)], self.sections[-1]
        power = {"greedynms": 0.6, "diounms": float(last.get("beta_nms", 0.6))}.get(last.get("nms_kind", ""))
        kept = [found[:0]]
        while len(found):
            best, found = found[:1], found[1:]
            overlap = box_iou(best[:, 2:], found[:, 2:])[0]
            if power:
                overlap -= (overlap - distance_box_iou(best[:, 2:], found[:, 2:])[0]).clamp(min=0) ** power
            found = found[(overlap <= 0.45) | (found[:, 0] != best[0, 0])]
            kept.append(best)
        return torch.cat(kept)


def section(name: str, **options: object) -> str:
    return f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in options.items()) + "\n"


def conv(filters: int, size: int, stride: int = 1, activation: str = "leaky", **more: int) -> str:
    shape = {"filters": filters, "size": size, "stride": stride, "pad": 1}
    return section("convolutional", batch_normalize=1, **shape, **more, activation=activation)


def shortcut(back: int, activation: str = "linear") -> str:
    return section("shortcut", **{"from": back}, activation=activation)


def head(mask: str, classes: int, **more: object) -> list[str]:
    filters = len(mask.split(",")) * (classes + 5)
    return [
        section("convolutional", filters=filters, size=1, activation="linear"),
        section("yolo", mask=mask, anchors=ANCHORS, classes=classes, num=9, **more),
    ]


def yolov3() -> list[str]:
    """Darknet-53 and three heads, as in the paper."""
    layers = [section("net", width=416, height=416, channels=3), conv(32, 3)]
    for width, blocks in (64, 1), (128, 2), (256, 8), (512, 8), (1024, 4):
        layers += [conv(width, 3, 2)] + [conv(width // 2, 1), conv(width, 3), shortcut(-3)] * blocks
    for width, mask, lateral in (512, "6,7,8", None), (256, "3,4,5", 61), (128, "0,1,2", 36):
        if lateral:
            layers += [section("route", layers=-4), conv(width, 1), section("upsample", stride=2)]
            layers += [section("route", layers=f"-1,{lateral}")]
        layers += [conv(width, 1), conv(width * 2, 3)] * 3 + head(mask, 80)
    return layers


def narrow(letter_box: int, **suppression: object) -> list[str]:
    """Every kind of layer and activation, with few channels."""
    return [
        section("net", width=96, height=96, channels=3, letter_box=letter_box),
        conv(8, 3, 2, "mish"),
        section("maxpool", size=2, stride=2),
        conv(16, 3, 2, "swish"),
        section("route", layers=-1, groups=2, group_id=1),
        conv(16, 3, activation="relu", groups=2),
        section("dropout", probability=0.2),
        shortcut(-4, "leaky"),
        conv(16, 5, 2, groups=16),
        conv(24, 3, 2, "logistic"),
        section("maxpool", size=2, stride=1),
        section("maxpool", size=3, stride=1),
        section("route", layers="-1,-3"),
        conv(16, 1),
        *head("3,4,5", 3, scale_x_y=1.1),
        section("route", layers=-3),
        section("upsample", stride=2),
        section("route", layers="-1,7"),
        conv(16, 3),
        *head("1,2", 3, **suppression),
    ]


def yolov2(softmax: int) -> list[str]:
    """Its shape, with few channels and layers."""
    pool = section("maxpool", size=2, stride=2)
    return [
        section("net", width=96, height=96, channels=3),
        *(conv(8, 3), pool, conv(8, 3, 2), conv(16, 3, 2), pool, conv(16, 3), pool, conv(16, 3)),
        *(section("route", layers=-3), conv(8, 1), section("reorg", stride=2), section("route", layers="-1,-4")),
        conv(16, 3),
        section("convolutional", filters=24, size=1, activation="linear"),
        section("region", anchors="0.6,0.7, 1.9,2.1, 1.3,2.4", classes=3, coords=4, num=3, softmax=softmax, rescore=1),
    ]


def random(layers: list[str], classes: list[str] | None, folder: Path, size: int, revision: int = ALEXEYAB) -> Darknet:
    cfg = folder / "darknet.cfg"
    cfg.write_text("".join(layers).strip() + "\n")
    model = Darknet(cfg, size, revision).requires_grad_(False)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            # The running statistics become those of the photo below.
            module.momentum = 1.0
            module.weight.uniform_(0.5, 1.0)
            module.bias.normal_(0.5, 0.3)
    for section, layer in zip(model.sections[1:], model.layers, strict=False):
        if section.name in ("yolo", "region"):
            last = layer.get_submodule("0").state_dict()
            anchors = len(last["bias"]) // (5 + section.number("classes"))
            # Boxes near their anchors' sizes, and few of them with a high score.
            last["weight"].view(anchors, -1, last["weight"].shape[1])[:, 4:] *= 3
            last["bias"].view(anchors, -1)[:, 4:] = -1.5 if classes else -3.5
    # The stored runs in examples/tests hold the hash of the golden weights, which follow from this very input.
    model(nn.functional.interpolate(to_tensor(photo(71)), (size, size), mode="bilinear"))
    model.write(cfg.with_suffix(".weights"))
    if classes:
        model.classes, model.detector = classes, str(cfg.with_suffix(".toml"))
        Path(model.detector).write_text(f'weights = "darknet.weights"\nclasses = {classes}\n'.replace("'", '"'))
    return model


def trained(_: Path, size: int) -> Darknet:
    weights = test_data() / "weights/yolo-fastest-1.1-xl.weights"
    model = Darknet(weights.with_suffix(".cfg"), size)
    model.read(weights)
    return model


NAMES = ["person", "car", "truck"]
CASES = [
    Case("darknet-yolo-fastest", trained, trained=True),
    Case("darknet-yolov3", partial(random, yolov3(), None)),
    Case("darknet-narrow", partial(random, narrow(0), NAMES), golden=True),
    Case("darknet-letterbox", partial(random, narrow(1), NAMES)),
    Case("darknet-diou", partial(random, narrow(0, nms_kind="diounms", beta_nms=0.4), NAMES)),
    Case("darknet-yolov2", partial(random, yolov2(softmax=1), NAMES, revision=PJREDDIE), golden=True),
    Case("darknet-yolov2-logistic", partial(random, yolov2(softmax=0), NAMES)),
]
