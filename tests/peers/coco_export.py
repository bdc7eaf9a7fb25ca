"""Checks that plain pycocotools, given the files of `evaluate --export-coco`, finds our AP.

Usage: tests/peers/run coco_export [VIEWS]
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

from common import camouflage, test_data
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

TOLERANCE = 1e-9


def reference(annotations: Path, results: Path) -> dict[str, float]:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(annotations))
        evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return {"ap": float(evaluation.stats[0]), "ap50": float(evaluation.stats[1])}


def difference(name: str, ours: dict[str, float], theirs: dict[str, float]) -> float:
    worst = max(abs(ours[measure] - theirs[measure]) for measure in theirs)
    print(f"{name:32} AP {ours['ap']:.6f}  AP@0.5 {ours['ap50']:.6f}  difference {worst:.1e}")
    return worst


def check_export(out: Path, detector: Path, *arguments: object) -> list[float]:
    """The difference for each texture of one evaluation."""
    camouflage("evaluate", *arguments, "--detector", detector, "--export-coco", "--out", out)
    results = json.loads((out / detector.stem / "results.json").read_text())
    ours = dict(results["summary"])
    for number, control in enumerate(results.get("controls", []), 1):
        ours["control" if number == 1 else f"control-{number}"] = control
    if "hard_edged" in results:
        ours["hard-edged"] = results["hard_edged"]
    assert set(ours) == {file.stem for file in (out / "coco/annotations").iterdir()}
    return [
        difference(
            f"{out.name} {name}",
            summary,
            reference(out / f"coco/annotations/{name}.json", out / detector.stem / f"coco-results/{name}.json"),
        )
        for name, summary in ours.items()
    ]


def check_sample(out: Path) -> float:
    """The other way round: we score the sample that pycocotools ships."""
    sample = test_data() / "coco/pycocotools-sample"
    annotations = sample / "instances_val2014_100.json"
    results = sample / "instances_val2014_fakebbox100_results.json"
    camouflage("evaluate", "--results", results, "--data", annotations, "--class", "person", "--out", out)
    ours = json.loads((out / results.stem / "photos.json").read_text())["all_classes"]
    return difference(out.name, ours, reference(annotations, results))


def main() -> None:
    views = ("--eval-views", sys.argv[1] if len(sys.argv) > 1 else 40)
    detector = test_data() / "weights/yolov8n-dequantized.pt"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        Image.effect_mandelbrot((128, 128), (-2, -1.5, 1, 1.5), 20).save(work / "paint.png")
        camouflage("voronoi", "--detector", detector, "--views", 0, "--eval-views", 0, "--out", work / "run")
        car, photos = ("--texture", work / "paint.png"), test_data() / "coco/coco128-json/instances_train2017.json"
        differences = [
            *check_export(work / "car", detector, *car, *views),
            *check_export(work / "figures", detector, work / "run", *views),
            # Complete labels, with crowd regions and photos that show nobody.
            *check_export(work / "photos", detector, work / "run", "--data", photos, *views),
            # No detections at all.
            *check_export(work / "nothing", detector, *car, "--class", "toaster", "--kin", "--size", 32, *views),
            check_sample(work / "sample"),
        ]
    print(f"worst difference {max(differences):.1e}")
    if max(differences) > TOLERANCE:
        raise SystemExit(f"that is more than {TOLERANCE}")


if __name__ == "__main__":
    main()
