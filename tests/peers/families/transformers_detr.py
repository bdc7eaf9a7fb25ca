"""DETR in the transformers library."""

from pathlib import Path

import torch
import transformers
from PIL import Image
from reference import Case, Reference
from torch import Tensor, nn

REPOSITORY = "facebook/detr-resnet-50"
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Detr(Reference):
    def __init__(self, source: str, detector: str, size: int) -> None:
        super().__init__()
        self.detector, self.size = detector, size
        self.model = transformers.DetrForObjectDetection.from_pretrained(source)
        self.classes = [name for _, name in sorted(self.model.config.id2label.items())]

    def scaled(self, height: int, width: int) -> list[int]:
        return [int(side * self.size / max(height, width) + 0.5) for side in (height, width)]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        if max(height, width) != self.size:
            image = nn.functional.interpolate(image, self.scaled(height, width), mode="bilinear", antialias=True)
        outputs = self.model(pixel_values=(image - MEAN) / DEVIATION)
        centres, sizes = outputs.pred_boxes[0].split(2, dim=1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
        return outputs.logits[0].softmax(1)[:, :-1], corners * torch.tensor([width, height, width, height])

    def detections(self, image: Image.Image, min_score: float) -> Tensor:
        height, width = self.scaled(image.height, image.width)
        processor = transformers.DetrImageProcessor(size={"height": height, "width": width})
        outputs = self.model(**processor(images=image, return_tensors="pt"))
        found = processor.post_process_object_detection(outputs, min_score, [(image.height, image.width)])[0]
        return torch.cat([found["labels"][:, None], found["scores"][:, None], found["boxes"]], dim=1)


def trained(_: Path, size: int) -> Reference:
    return Detr(REPOSITORY, "detr-resnet-50", size)


CASES = [Case("detr-resnet-50", trained, trained=True, timed=True)]
