"""Checks the interpreter in families/darknet.py against OpenCV. It needs OpenCV 4: 5 does not read Darknet."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import photo, to_tensor
from families.darknet import CASES
from reference import Case
from torch import nn

SIZE = 256
TOLERANCE = 1e-3
# OpenCV sets lower scores to zero.
LOWEST_SCORE = 0.2


def agrees(case: Case) -> bool:
    pixels = to_tensor(photo(71).resize((SIZE, SIZE)))
    with tempfile.TemporaryDirectory() as folder:
        reference = case.load(Path(folder), SIZE)
        files = [str(Path(reference.detector).with_suffix(suffix)) for suffix in (".cfg", ".weights")]
        net = cv2.dnn.readNet(*files)
    for module in reference.modules():
        if isinstance(module, nn.BatchNorm2d):
            # OpenCV's differs from Darknet's.
            module.eps = 1e-6
    scores, boxes = (tensor.numpy() for tensor in reference(pixels))

    net.setInput(pixels.numpy())
    rows = np.concatenate(net.forward(net.getUnconnectedOutLayersNames()))
    corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2]) * SIZE
    kept = (rows[:, 5:] > 0) | (scores > LOWEST_SCORE + TOLERANCE)
    errors = np.abs(rows[:, 5:] - scores)[kept].max(), np.abs(corners - boxes).max() / np.abs(boxes).max()
    print(f"{case.name:32} {kept.sum():5} scores {errors[0]:.0e}  boxes {errors[1]:.0e}", flush=True)
    return all(error <= TOLERANCE for error in errors)


if __name__ == "__main__":
    results = [agrees(case) for case in CASES]
    raise SystemExit(0 if all(results) else 1)
