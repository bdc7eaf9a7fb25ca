"""Sets our DETR beside the transformers library's on real photos. Fails outside the tolerances."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from common import ours, photo, to_tensor
from detr import Detr

TOLERANCES = {"score": 1e-3, "box (px)": 0.5, "gradient": 0.02}


def main() -> None:
    photos = [photo(number) for number in (71, 94, 257, 86)]
    photos += [photos[0].resize((640, 640)), photos[1].resize((320, 320)), photos[2].resize((333, 217))]
    passed = True
    for size in (320, 640):
        reference = Detr(size)
        with tempfile.TemporaryDirectory() as folder:
            # As PNG, since JPEG decoders differ by a grey level or two.
            paths = [Path(folder) / f"{index}.png" for index in range(len(photos))]
            for image, path in zip(photos, paths, strict=True):
                image.save(path)
            ours("predict", "detr-resnet-50", size, *paths)
            for image, path in zip(photos, paths, strict=True):
                actual, pixels = np.load(path.with_suffix(".npz")), to_tensor(image).requires_grad_()
                scores, boxes = reference(pixels)
                gradient = torch.autograd.grad(scores.max(), pixels)[0][0].permute(1, 2, 0).numpy()
                errors = {
                    "score": np.abs(actual["scores"] - scores.detach().numpy()).max(),
                    "box (px)": np.abs(actual["boxes"] - boxes.detach().numpy()).max(),
                    "gradient": np.linalg.norm(actual["gradient"] - gradient) / np.linalg.norm(gradient),
                }
                within = all(errors[name] <= tolerance for name, tolerance in TOLERANCES.items())
                passed &= within
                figures = "  ".join(f"{name} {error:.1e}" for name, error in errors.items())
                print(f"{image.width}x{image.height} at {size}: {figures}  {'ok' if within else 'FAILED'}")
    raise SystemExit(0 if passed else 1)


if __name__ == "__main__":
    main()
