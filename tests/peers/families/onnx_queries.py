"""The successors of DETR as ONNX files, at their published sizes and with random weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
import transformers
from calibration import calibrate
from common import to_tensor
from double_precision import Runtime
from PIL import Image
from reference import Case, Reference, coco_classes
from torch import Tensor, nn
from torchvision.ops import box_convert
from torchvision.transforms import Normalize
from transformers.models.deformable_detr.modeling_deformable_detr import MultiScaleDeformableAttention

from families.onnx_exports import CLASSES, DEVIATION, MEAN, Exported, LogitsAndBoxes, describe, export

Levels = tuple[list[float], list[float]]
"""The mean and the deviation that a model takes off its input."""
UNCHANGED, IMAGENET = ([0.0] * 3, [1.0] * 3), (MEAN, DEVIATION)
SPREADS = {
    r"(class_embed|class_labels_classifier|score_head)(\.\d)?$": (-4.0, 1.0),
    # As after training, a layer moves its boxes and changes its tokens only a little.
    r"bbox_(embed|head|predictor)(\.\d)?\.layers\.2$": (0.0, 0.05),
    r"(o_proj|output_proj|fc2|linear2|reg_conf\.layers\.1)$": (0.0, 0.3),
}


class Queries(Exported):
    """A model that gives logits and boxes, with a sigmoid for each class and no suppression."""

    resize, unordered, most = "stretch", True, 100
    model: Any
    normalize: nn.Module

    def predict(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.model(self.normalize(frame))
        return logits[0].sigmoid(), box_convert(boxes[0], "cxcywh", "xyxy") * self.size

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        scores, corners = self(to_tensor(image))
        best, places = scores.flatten().topk(min(self.most, scores.numel()))
        queries, labels = torch.unravel_index(places, scores.shape)
        return torch.cat([labels[:, None], best[:, None], corners[queries]], dim=1)[best >= min_score]

    def fuse(self) -> None:
        """What is timed is the PyTorch model itself."""
        self.model = self.model.model
        Reference.fuse(self)


def exported(build: Callable[[], nn.Module], levels: Levels, classes: list[str], folder: Path, size: int) -> Reference:
    model = build()
    # D-FINE's backbone is a long chain of ReLUs, which would amplify rounding errors.
    calibrate(nn.Sequential(Normalize(*levels), model), size, SPREADS, raised=r"blocks.*normalization\.bias$")
    path = export(model, folder / "model.onnx", size, opset=17)
    usage = {"layout": "detr-sigmoid", "resize": "stretch", "channels": "rgb", "white": 1}
    reference = Queries(
        Runtime(path, model), describe(path, classes, **usage, mean=levels[0], std=levels[1]), size, classes
    )
    reference.normalize = Normalize(*levels)
    return reference


def from_transformers(name: str, levels: Levels, **settings: object) -> Any:
    def build() -> nn.Module:
        config = getattr(transformers, f"{name}Config")(num_labels=len(coco_classes()), **settings)
        model = getattr(transformers, f"{name}ForObjectDetection")(config)
        for layer in model.modules():
            if isinstance(layer, nn.Embedding):
                nn.init.normal_(layer.weight)
        return LogitsAndBoxes(model)

    return partial(exported, build, levels, coco_classes())


class BeforeSelection(nn.Module):
    """Ultralytics' RT-DETR, up to the logits and boxes of its last layer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # It keeps its anchors in the type of an earlier call.
        self.model.get_submodule("model")[-1].shapes = []  # type: ignore[index]
        _, (boxes, logits, *_) = self.model(pixels)
        return logits[0], boxes[0]


def ultralytics(folder: Path, size: int) -> Reference:
    from ultralytics import RTDETR

    framework: Any = RTDETR("rtdetr-l.yaml")
    framework.model.names = dict(enumerate(coco_classes()))
    calibrate(framework.model, size, SPREADS)
    torch.save({"model": framework.model, "train_args": {}}, weights := folder / "rtdetr.pt")
    path = Path(RTDETR(str(weights)).export(format="onnx", imgsz=size, simplify=False))
    boxes, logits = [node.output[0] for node in onnx.load(path).graph.node if node.op_type == "Squeeze"][-2:]
    model = BeforeSelection(framework.model.fuse(verbose=False))
    reference = Queries(Runtime(path, model, (logits, boxes)), path, size, coco_classes())
    reference.normalize, reference.most = nn.Identity(), 300
    return reference


class Selecting(nn.Module):
    """A narrow detector that takes its queries from the best tokens, and refines them by deformable attention."""

    WIDTH, HEADS, POINTS, QUERIES = 16, 2, 2, 10

    def __init__(self) -> None:
        super().__init__()
        width, samples = self.WIDTH, self.HEADS * 2 * self.POINTS
        self.coarse = nn.Sequential(
            nn.Conv2d(3, 8, 4, 4),
            nn.SiLU(),
            nn.Conv2d(8, width, 3, 2, padding=3, dilation=3),
            nn.GroupNorm(4, width),
            nn.SiLU(),
        )
        self.fine = nn.ConvTranspose2d(width, width, 3, 2, padding=1, output_padding=1, groups=2)
        self.proposals, self.waves = nn.Linear(width, 5), nn.Parameter(torch.randn(4, width) * 3)
        self.offsets, self.shares = nn.Linear(width, 2 * samples), nn.Linear(width, samples)
        self.attention, self.head = MultiScaleDeformableAttention(), nn.Linear(width, len(CLASSES))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        levels = [coarse := self.coarse(pixels), self.fine(coarse)]
        tokens = torch.cat([level.flatten(2).transpose(1, 2) for level in levels], dim=1)
        proposals = self.proposals(tokens)
        best = proposals[..., 4].topk(self.QUERIES).indices
        boxes = proposals.gather(1, best[..., None].expand(-1, -1, 4)).sigmoid()
        queries = tokens[:, best[0]] + torch.einsum("bqi,ic->bqc", boxes, self.waves).sin()

        shape = 1, self.QUERIES, self.HEADS, 2, self.POINTS
        places = boxes[:, :, None, None, None, :2] + 0.2 * self.offsets(queries).view(*shape, 2)
        shares = self.shares(queries).view(*shape[:3], -1).softmax(3).view(shape)
        values, sizes = tokens.unflatten(2, (self.HEADS, -1)), [level.shape[2:] for level in levels]
        mixed = self.attention(values, None, sizes, None, places, shares, 0)
        return self.head(queries + torch.where(mixed > 0, mixed, mixed.cos() - 1)), boxes


CASES = [
    Case("onnx-rt-detr", from_transformers("RTDetr", UNCHANGED)),
    Case("onnx-rt-detr-ultralytics", ultralytics),
    Case("onnx-d-fine", from_transformers("DFine", UNCHANGED)),
    Case("onnx-deformable-detr", from_transformers("DeformableDetr", IMAGENET)),
    Case(
        "onnx-deformable-detr-two-stage",
        from_transformers("DeformableDetr", IMAGENET, two_stage=True, with_box_refine=True),
    ),
    Case("onnx-conditional-detr", from_transformers("ConditionalDetr", IMAGENET)),
    Case("onnx-selecting", partial(exported, Selecting, UNCHANGED, CLASSES), golden=True),
]
