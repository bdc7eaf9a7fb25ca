"""`camouflage detect` and `saliency` as one would write them in Python. Only the framework in use is imported."""

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

os.environ.update(HF_HUB_OFFLINE="1", YOLO_OFFLINE="1", YOLO_VERBOSE="0", YOLO_AUTOINSTALL="0")

MIN_SCORE = 0.25


def save_gradient(score: torch.Tensor, pixels: torch.Tensor, path: Path) -> None:
    np.save(path, torch.autograd.grad(score, pixels)[0][0].permute(1, 2, 0).numpy())


def detr(arguments: argparse.Namespace) -> None:
    from transformers import DetrForObjectDetection, DetrImageProcessor

    model: Any = DetrForObjectDetection.from_pretrained(f"facebook/{arguments.detector}").requires_grad_(False)
    processor = DetrImageProcessor(size={"max_height": arguments.size, "max_width": arguments.size})
    for path in arguments.images:
        image = Image.open(path).convert("RGB")
        pixels = processor(images=image, return_tensors="pt").pixel_values
        outputs = model(pixel_values=pixels.requires_grad_(arguments.command == "saliency"))
        if arguments.command == "saliency":
            save_gradient(outputs.logits.softmax(2)[..., model.config.label2id["car"]].max(), pixels, arguments.out)
        else:
            print(processor.post_process_object_detection(outputs, MIN_SCORE, [(image.height, image.width)]))


def yolo(arguments: argparse.Namespace) -> None:
    from ultralytics import YOLO
    from ultralytics.data.augment import LetterBox

    detector: Any = YOLO(arguments.detector)
    for path in arguments.images:
        if arguments.command == "saliency":
            framed = LetterBox(arguments.size, auto=True)(image=np.array(Image.open(path).convert("RGB")))
            pixels = (torch.as_tensor(framed).permute(2, 0, 1)[None] / 255).requires_grad_()
            decoded, _ = detector.model.fuse(verbose=False).requires_grad_(False)(pixels)
            save_gradient(decoded[0, 4 + list(detector.names.values()).index("car")].max(), pixels, arguments.out)
        else:
            print(detector.predict(path, imgsz=arguments.size, conf=MIN_SCORE, device="cpu")[0].boxes.data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["detect", "saliency"])
    parser.add_argument("--detector", required=True)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--out", type=Path)
    parser.add_argument("images", nargs="+", type=Path)
    arguments = parser.parse_args()
    (yolo if arguments.detector.endswith(".pt") else detr)(arguments)


if __name__ == "__main__":
    main()
