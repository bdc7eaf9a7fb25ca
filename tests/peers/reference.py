"""The form in which each framework's models are set beside ours."""

import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from PIL import Image
from torch import Tensor, nn


class Reference(nn.Module):
    """A frozen model in its own framework, at one input size."""

    detector: str
    """What our `--detector` takes for the same weights."""
    classes: list[str]
    head: str | None = None
    """What our `--head` takes, unless the model predicts as its framework does by default."""
    unordered = False
    """Whether its rows are sorted by a score, so that rounding can swap near ties."""

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """From RGB (1, 3, height, width) in [0, 1]: scores (n, classes), and corners (n, 4) in its pixels.

        A model that fits a box for each class gives corners (n, classes, 4).
        """
        raise NotImplementedError

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        """Rows of (class, score, corners), through the framework's own preprocessing and suppression."""
        raise NotImplementedError

    def fuse(self) -> None:
        """Folds each batch norm into the convolution that its parent registered just before it."""
        for parent in list(self.modules()):
            children = list(parent.named_children())
            for (_, conv), (name, norm) in zip(children, children[1:], strict=False):
                if isinstance(conv, nn.Conv2d) and "BatchNorm" in type(norm).__name__:
                    state = norm.state_dict()
                    statistics = state["running_mean"], state["running_var"], getattr(norm, "eps", 1e-5)
                    conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                        conv.weight, conv.bias, *statistics, state["weight"], state["bias"]
                    )
                    setattr(parent, name, nn.Identity())
        self.requires_grad_(False)

    def deployed(self) -> "Reference | None":
        """A fused copy without the parts that only training uses, if the model has any."""
        return None


def coco_classes() -> list[str]:
    categories = torchvision.models.detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
    return [name for name in categories[1:] if name != "N/A"]


@dataclass(frozen=True)
class Case:
    """One checkpoint to compare."""

    name: str
    build: Callable[[Path, int], Reference]
    """Given a folder to save the checkpoint in, and the input size."""
    trained: bool = False
    golden: bool = False
    """Whether it is small enough to be kept in tests/golden."""

    def load(self, folder: Path, size: int) -> Reference:
        torch.manual_seed(0)
        return self.build(folder, size).eval().requires_grad_(False)


def cases(pattern: str) -> list[Case]:
    """The cases in families/ whose names match a regular expression."""
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("families"))])
    every = [case for module in modules for case in importlib.import_module(f"families.{module.name}").CASES]
    return [case for case in every if re.search(pattern, case.name)]
