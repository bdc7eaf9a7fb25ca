"""COCO AP beside pycocotools, on drawn labels and detections of the size of COCO's validation set."""

import contextlib
import io

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from timing.race import Bench, Race
from timing.sides import Call
from timing.tables import Row, Table

IMAGES = 5000
CLASSES = 80
OBJECTS = 7.3
"""The mean in an image."""
DETECTIONS = 100


def draw_image(rng: np.random.Generator, image: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (image, class, box, iscrowd) for the targets, and of (image, class, box, score) for the detections."""
    frequencies = 1 / np.arange(1, CLASSES + 1)

    def classes(count: int) -> np.ndarray:
        return rng.choice(CLASSES, count, p=frequencies / frequencies.sum())

    def boxes(count: int) -> np.ndarray:
        sizes = np.exp(rng.uniform(2.5, 5.5, (count, 1)) + rng.normal(0, 0.3, (count, 2)))
        return np.hstack([rng.random((count, 2)) * (640 - sizes), sizes])

    def rows(labels: np.ndarray, bounds: np.ndarray, last: np.ndarray) -> np.ndarray:
        # In 64ths of a pixel, whose sums are exact in f32, so that both sides see the same corners.
        return np.column_stack([np.full(len(labels), image), labels, np.round(bounds * 64) / 64, last])

    count = min(rng.geometric(1 / OBJECTS), DETECTIONS)
    labels, bounds = rng.choice(classes(4), count), boxes(count)
    # Each object draws a few detections, and the tighter ones score higher. The rest are strays with low scores.
    near = rng.integers(count, size=min(4 * count, DETECTIONS))
    strays, slack = DETECTIONS - len(near), rng.uniform(0.01, 0.3, (len(near), 1))
    moved = bounds[near] + slack * np.tile(bounds[near, 2:], 2) * rng.uniform(-1.5, 1.5, (len(near), 4))
    found = rows(labels[near], moved, (1 - 3 * slack[:, 0]) * rng.uniform(0.3, 1, len(near)))
    return (
        rows(labels, bounds, rng.random(count) < 0.01),
        np.vstack([found, rows(classes(strays), boxes(strays), 0.3 * rng.random(strays) ** 3)]),
    )


def indexed(rows: np.ndarray, last: str) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(IMAGES)],
        "categories": [{"id": label} for label in range(CLASSES)],
        "annotations": [
            {"id": number, "image_id": int(image), "category_id": int(label), "bbox": box, "area": box[2] * box[3]}
            | {last: value}
            for number, (image, label, *box, value) in enumerate(rows.tolist(), 1)
        ],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        coco.createIndex()
    return coco


def row(race: Race) -> Row:
    rng = np.random.default_rng(0)
    drawn = zip(*(draw_image(rng, image) for image in range(IMAGES)), strict=True)
    targets, detections = (np.vstack(rows).astype(np.float32) for rows in drawn)
    truth, found = indexed(targets, "iscrowd"), indexed(detections, "score")

    def evaluate() -> list[float]:
        evaluation = COCOeval(truth, found, "bbox")
        # Only what we compute too. Its defaults add three ranges of area and two limits on detections.
        settings = evaluation.params
        settings.areaRng, settings.areaRngLbl, settings.maxDets = settings.areaRng[:1], ["all"], [DETECTIONS]
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation.evaluate()
            evaluation.accumulate()
        precision = evaluation.eval["precision"]
        return [part[part > -1].mean() for part in (precision, precision[0])]

    def check() -> None:
        np.testing.assert_allclose(ours.answer()["ap"].numpy(), np.asarray(peer.answer), rtol=0, atol=1e-9)

    inputs = {"targets": torch.from_numpy(targets), "detections": torch.from_numpy(detections)}
    ours, peer = race.ours("coco-ap", inputs, images=IMAGES), Call("pycocotools", evaluate, warm_up=False)
    work = f"COCO AP, {IMAGES:,} images, {len(targets):,} objects, {len(detections):,} detections"
    return Row(Table.PARTS, work, [peer], ours, 20, check=check)


def coco_ap(bench: Bench) -> None:
    if bench.wants("coco-ap"):
        with bench.race("coco-ap") as race:
            race.rows.append(row(race))
