"""MMDetection's models with random weights, without the compiled operators of mmcv."""

import copy
import re
import sys
import types
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import torchvision
from calibration import Spreads, calibrate
from PIL import Image
from reference import Reference
from torch import Tensor, nn


class Operators(types.ModuleType):
    """Stands in for `mmcv._ext`. Suppression is torchvision's, and RoIAlign is told to use torchvision's too."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        assert offset == 0
        return torchvision.ops.nms(boxes, scores, iou_threshold)

    def __getattr__(self, name: str) -> None:
        if name.startswith("__"):
            raise AttributeError(name)


sys.modules["mmcv._ext"] = Operators("mmcv._ext")
warnings.filterwarnings("ignore", module="mmdet|mmcv|mmengine|torch.functional")

Form = Literal["3.x", "2.x", "bare"]
"""How a checkpoint is saved: as that version does it, or without a config and names."""

# Version 2's names for DETR's weights.
OLD_NAMES = {
    r"^neck\.convs\.0\.conv": "bbox_head.input_proj",
    r"^query_embedding": "bbox_head.query_embedding",
    r"^(encoder|decoder)": r"bbox_head.transformer.\1",
    r"\.self_attn\.": ".attentions.0.",
    r"\.cross_attn\.": ".attentions.1.",
    r"(coder\.layers\.\d+)\.ffn\.": r"\1.ffns.0.",
}


def old_name(name: str) -> str:
    for pattern, replacement in OLD_NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def old_config(config: Any) -> str:
    """The config with its preprocessing as version 2 writes it: all in the pipeline."""
    model = copy.deepcopy(config.model)
    settings = model.pop("data_preprocessor")
    steps = {step.type: step for step in config.test_dataloader.dataset.pipeline}
    transforms = [{"type": "Resize", "keep_ratio": True}, {"type": "RandomFlip"}]
    if "mean" in settings:
        transforms += [{"type": "Normalize", "mean": settings.mean, "std": settings.std, "to_rgb": settings.bgr_to_rgb}]
    transforms += [steps.get("Pad", {"type": "Pad", "size_divisor": settings.pad_size_divisor})]
    wrapper = {"type": "MultiScaleFlipAug", "img_scale": steps["Resize"].scale, "flip": False, "transforms": transforms}
    pipeline = [{"type": "LoadImageFromFile"}, wrapper]
    return type(config)({"model": model, "data": {"test": {"pipeline": pipeline}}}).pretty_text


class MmDetection(Reference):
    """A stock config with some `changes`. With its own `classes`, the model is saved in half precision."""

    spreads: Spreads

    def __init__(
        self,
        stock: str,
        folder: Path,
        size: int,
        form: Form = "3.x",
        changes: dict[str, Any] | None = None,
        classes: list[str] | None = None,
    ) -> None:
        # Imported here, since that takes seconds and only these cases need it.
        import mmdet
        from mmdet.datasets import CocoDataset
        from mmdet.registry import MODELS
        from mmengine import Config, init_default_scope

        super().__init__()
        init_default_scope("mmdet")
        self.detector, self.size = str(folder / "model.pth"), size
        self.classes = classes or list(CocoDataset.METAINFO["classes"])
        self.config = Config.fromfile(Path(mmdet.__file__).parent / ".mim/configs" / f"{stock}_coco.py")
        self.config.merge_from_dict({f"model.{key}": value for key, value in (changes or {}).items()})
        self.model = MODELS.build(copy.deepcopy(self.config.model))
        for module in self.model.modules():
            if hasattr(module, "use_torchvision"):
                module.use_torchvision = True
        calibrate(self, size, self.spreads)
        self.save(form, torch.float16 if classes else torch.float32)

    def save(self, form: Form, precision: torch.dtype) -> None:
        state = {name: value.to(precision) if value.dim() else value for name, value in self.model.state_dict().items()}
        self.model.load_state_dict(state)
        meta: dict[str, Any] = {}
        if form == "3.x":
            meta = {"cfg": self.config.pretty_text, "dataset_meta": {"classes": tuple(self.classes)}}
        elif form == "2.x":
            meta = {"config": old_config(self.config), "CLASSES": tuple(self.classes)}
            state = {old_name(name): value for name, value in state.items()}
            if self.config.model.type == "YOLOX":
                state["ema_backbone_stem_conv_bn_bias"] = state["backbone.stem.conv.bn.bias"] + 1
        torch.save({"meta": meta, "state_dict": state}, self.detector, _use_new_zipfile_serialization=form == "3.x")

    def fuse(self) -> None:
        """Also lets attention use PyTorch's fused kernel, by not asking for weights that nothing reads."""
        super().fuse()
        for module in self.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.register_forward_pre_hook(
                    lambda _, inputs, options: (inputs, options | {"need_weights": False}), with_kwargs=True
                )

    def predict(self, inputs: Tensor, samples: list[Any]) -> tuple[Tensor, Tensor]:
        """Scores, and boxes in the pixels of the preprocessed `inputs`."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        from mmdet.structures import DetDataSample

        height, width = image.shape[2:]
        rows, columns = (int(side * self.size / max(height, width) + 0.5) for side in (height, width))
        if max(height, width) != self.size:
            image = nn.functional.interpolate(image, (rows, columns), mode="bilinear")
        pixels = 255 * image.flip(1)
        for step in self.config.test_dataloader.dataset.pipeline:
            if step.type == "Pad":
                margins = (0, self.size - columns, 0, self.size - rows)
                pixels = nn.functional.pad(pixels, margins, value=step.pad_val.img[0])
        sample = DetDataSample(metainfo={"img_shape": (rows, columns)})
        batch = self.model.data_preprocessor({"inputs": pixels, "data_samples": [sample]})
        scores, boxes = self.predict(batch["inputs"], batch["data_samples"])
        return scores, boxes * torch.tensor([width / columns, height / rows]).repeat(2)

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        from mmcv.transforms import Compose

        steps = copy.deepcopy(self.config.test_dataloader.dataset.pipeline)
        steps[0].type, steps[1].scale = "LoadImageFromNDArray", (self.size, self.size)
        pipeline = Compose([step for step in steps if step.type != "LoadAnnotations"])
        sample = pipeline({"img": np.array(image)[..., ::-1].copy(), "img_id": 0})
        self.model.test_cfg.get("rcnn", self.model.test_cfg).score_thr = min_score
        found = self.model.test_step({key: [value] for key, value in sample.items()})[0].pred_instances
        rows = torch.cat([found.labels[:, None], found.scores[:, None], found.bboxes], dim=1)
        return rows[found.scores >= min_score]
