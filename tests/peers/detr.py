"""DETR in the transformers library."""

import torch
from torch import Tensor, nn
from transformers import DetrForObjectDetection

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)


class Detr(nn.Module):
    """Maps an RGB image (1, 3, height, width) in [0, 1] to scores and corner boxes in its pixels."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval().requires_grad_(False)
        self.classes = [name for _, name in sorted(self.model.config.id2label.items())]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        height, width = image.shape[2:]
        if max(height, width) != self.size:
            scaled = [int(side * self.size / max(height, width) + 0.5) for side in (height, width)]
            image = nn.functional.interpolate(image, scaled, mode="bilinear", antialias=True)
        outputs = self.model(pixel_values=(image - MEAN) / DEVIATION)
        centres, sizes = outputs.pred_boxes[0].split(2, dim=1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
        return outputs.logits[0].softmax(1)[:, :-1], corners * torch.tensor([width, height, width, height])
