"""Compares our closed-form Grad-CAM of ResNet-50, and its gradient, with PyTorch's autograd applied twice."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from common import ours, photo, to_tensor
from PIL import Image
from torch import Tensor
from transformers import ResNetForImageClassification

# A street with cars, and ImageNet's cab.
PHOTO = 94
CLASS = 468
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
# Rounding flips a few ReLUs, which changes the gradient more than the map.
TOLERANCES = {"map": 1e-4, "gradient": 1e-2}


def reference(image: Tensor) -> dict[str, Tensor]:
    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50").eval()
    image.requires_grad_()
    small = torch.nn.functional.interpolate(image, (224, 224), mode="bilinear", antialias=True)
    output = model((small - MEAN) / DEVIATION, output_hidden_states=True)
    features = output.hidden_states[-1]
    (slopes,) = torch.autograd.grad(output.logits[0, CLASS] - output.logits.mean(), features, create_graph=True)
    attention = (slopes.mean((2, 3), keepdim=True) * features).sum(1)[0].relu()
    (gradient,) = torch.autograd.grad(attention.sum(), image)
    return {"map": attention.detach(), "gradient": gradient[0].permute(1, 2, 0)}


def main() -> None:
    pixels = np.array(photo(PHOTO))
    # In a flat sky the max pool has ties, which rounding decides. Noise leaves none.
    image = Image.fromarray(
        pixels // 16 * 16 + np.random.default_rng(0).integers(16, size=pixels.shape, dtype=np.uint8)
    )
    expected = reference(to_tensor(image))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "photo.png"
        image.save(path)
        ours("grad_cam", CLASS, path)
        found = dict(np.load(path.with_suffix(".npz")))
    errors = {name: float((torch.from_numpy(found[name]) - it).norm() / it.norm()) for name, it in expected.items()}
    for name, error in errors.items():
        print(f"{name}: relative error {error:.1e}")
    if not all(error < TOLERANCES[name] for name, error in errors.items()):
        raise SystemExit("ours differs from PyTorch's")


if __name__ == "__main__":
    main()
