"""DETR in the transformers library."""

from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from common import photo, to_tensor
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn

REPOSITORY = "facebook/detr-resnet-50"
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Detr(Reference):
    mean: Tensor
    deviation: Tensor

    def __init__(self, source: str, detector: str, size: int) -> None:
        super().__init__()
        self.detector, self.size = detector, size
        self.model: Any = transformers.DetrForObjectDetection.from_pretrained(source, dtype=torch.float32)
        has_own = Path(source, "preprocessor_config.json").exists()
        kind = transformers.DetrImageProcessor
        self.processor: Any = kind.from_pretrained(source) if has_own else kind()
        self.classes = [name for _, name in sorted((self.model.config.id2label or {}).items())]
        self.white = 255 * self.processor.rescale_factor
        for name, values in ("mean", self.processor.image_mean), ("deviation", self.processor.image_std):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1))

    def scaled(self, height: int, width: int) -> list[int]:
        return [int(side * self.size / max(height, width) + 0.5) for side in (height, width)]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        if max(height, width) != self.size:
            image = nn.functional.interpolate(image, self.scaled(height, width), mode="bilinear", antialias=True)
        outputs = self.model(pixel_values=(image * self.white - self.mean) / self.deviation)
        centres, sizes = outputs.pred_boxes[0].split(2, dim=1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
        return outputs.logits[0].softmax(1)[:, :-1], corners * torch.tensor([width, height, width, height])

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        height, width = self.scaled(image.height, image.width)
        outputs = self.model(**self.processor(image, size={"height": height, "width": width}, return_tensors="pt"))
        found = self.processor.post_process_object_detection(outputs, min_score, [(image.height, image.width)])[0]
        return torch.cat([found["labels"][:, None], found["scores"][:, None], found["boxes"]], dim=1)


def trained(_: Path, size: int) -> Reference:
    return Detr(REPOSITORY, "detr-resnet-50", size)


@timm.models.register_model
def narrow_resnet(pretrained: bool = False, **settings: Any) -> nn.Module:
    shape: dict[str, Any] = {"block": timm.models.resnet.Bottleneck, "layers": (1, 2, 1, 1), "channels": (4, 4, 8, 8)}
    return timm.models.build_model_with_cfg(timm.models.ResNet, "resnet50", pretrained, **shape, **settings)


def narrow(folder: Path, size: int) -> Reference:
    sizes = {"layers": 2, "ffn_dim": 32, "attention_heads": 2}
    settings: dict[str, Any] = {f"{stack}_{name}": sizes[name] for stack in ("encoder", "decoder") for name in sizes}
    settings |= {"backbone": "narrow_resnet", "id2label": dict(enumerate(["person", "car", "traffic cone"]))}
    config = transformers.DetrConfig(d_model=16, num_queries=12, **settings)
    return random(config, to_tensor(photo(71).resize((256, 256))), folder, size)


def with_own_colours(folder: Path, size: int) -> Reference:
    colours: dict[str, Any] = {"rescale_factor": 1 / 127.5, "image_mean": [1, 0.8, 1.2], "image_std": [0.4, 0.6, 0.5]}
    transformers.DetrImageProcessor(**colours).save_pretrained(folder)
    return narrow(folder, size)


def random(config: transformers.DetrConfig, image: Tensor, folder: Path, size: int, branch: float = 1.0) -> Detr:
    """Random weights whose norms suit an image, as `save_pretrained` writes them.

    `branch` scales the backbone's residual branches.
    """
    model: Any = transformers.DetrForObjectDetection(config).eval().requires_grad_(False)

    def calibrate(norm: Any, inputs: tuple[Tensor]) -> None:
        norm.running_var[:], norm.running_mean[:] = torch.var_mean(inputs[0], dim=(0, 2, 3))

    for name, module in model.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d | nn.Embedding):
            nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
        if "Norm" in type(module).__name__:
            module.weight.uniform_(0.5, 1.5).mul_(branch if name.endswith("bn3") else 1)
        if getattr(module, "bias", None) is not None:
            module.bias.normal_(0, 0.2)
        if "BatchNorm" in type(module).__name__:
            module.register_forward_pre_hook(calibrate)
    model.model.query_position_embeddings.weight.normal_(0, 2)
    model(pixel_values=(image - MEAN) / DEVIATION)
    model.half().save_pretrained(folder)
    return Detr(str(folder), str(folder / "model.safetensors"), size)


CASES = [
    Case("detr-resnet-50", trained, trained=True),
    Case("transformers-detr", narrow, golden=True),
    Case("transformers-preprocessor", with_own_colours),
]
