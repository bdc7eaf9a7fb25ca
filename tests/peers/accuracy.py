"""COCO AP on the COCO128 photos: `camouflage detect` beside each trained model's framework, at the same settings."""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path
from typing import Any

from common import camouflage, test_data
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from reference import Case, Reference, cases

MIN_SCORE = 0.001
TOLERANCE = 0.005

Found = list[dict[str, Any]]
"""Detections as `camouflage detect --json` prints them."""


def theirs(reference: Reference, photos: list[Path]) -> Found:
    found = []
    for path in photos:
        for label, score, x, y, right, bottom in reference.detections(
            Image.open(path).convert("RGB"), MIN_SCORE
        ).tolist():
            name, box = reference.classes[int(label)], [x, y, right - x, bottom - y]
            found.append({"image": str(path), "label": name, "score": score, "bbox": box})
    return found


def average_precision(labels: Path, found: Found) -> tuple[float, float]:
    """AP over IoUs from 0.5 to 0.95, and at 0.5."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(labels)
        images = {Path(image["file_name"]).name: number for number, image in truth.imgs.items()}
        categories = {category["name"]: number for number, category in truth.cats.items()}
        results = [
            each | {"image_id": images[Path(each["image"]).name], "category_id": categories[each["label"]]}
            for each in found
            if each["label"] in categories
        ]
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0], evaluation.stats[1]


def compare(case: Case, size: int) -> bool:
    labels = test_data() / "coco/coco128-json/instances_train2017.json"
    photos = sorted((test_data() / "coco/coco128/images/train2017").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        reference = case.load(Path(folder), size)
        settings = "--detector", reference.detector, "--size", size, "--min-score", MIN_SCORE
        actual = average_precision(labels, json.loads(camouflage("detect", "--json", *settings, *photos)))
        expected = average_precision(labels, theirs(reference, photos))
    passed = abs(actual[0] - expected[0]) <= TOLERANCE
    figures = f"AP {actual[0]:.4f} beside {expected[0]:.4f}  AP@0.5 {actual[1]:.4f} beside {expected[1]:.4f}"
    print(f"{case.name:32} {size:4}  {figures}  {'ok' if passed else 'FAILED'}", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--size", type=int, default=640)
    arguments = parser.parse_args()
    passed = [compare(case, arguments.size) for case in cases(arguments.pattern) if case.trained]
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    raise SystemExit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
