"""Writes tests/golden: small checkpoints with their frameworks' outputs, which `cargo test` checks without Python."""

import argparse
import json
import shutil

import numpy as np
from common import ROOT
from compare import expected_outputs
from PIL import Image, ImageDraw
from reference import Case, cases
from safetensors.numpy import save_file

SIZE = 96
PICTURE = (SIZE, 56)
"""No multiple of a stride, so that padding is checked too."""
LOWEST_SCORE = 0.01
MOST_DETECTIONS = 20


def picture() -> Image.Image:
    """Ellipses of random colours under some grain, which leaves a max pool no ties."""
    random = np.random.default_rng(0)
    image = Image.new("RGB", PICTURE, (120, 130, 110))
    for _ in range(16):
        centre, radii = random.uniform(0, PICTURE), random.uniform(4, 18, 2)
        colour = tuple(random.integers(30, 226, 3).tolist())
        ImageDraw.Draw(image).ellipse([*(centre - radii), *(centre + radii)], colour)
    pixels = np.array(image)
    return Image.fromarray((pixels + random.integers(-12, 13, pixels.shape)).astype(np.uint8))


def threshold(scores: np.ndarray) -> float:
    """A score in a wide gap below the best detections, so that rounding cannot move one across it."""
    best = np.append(np.sort(scores)[::-1], LOWEST_SCORE)[: MOST_DETECTIONS + 1]
    best = best[(len(best) - 1) // 2 :]
    if len(best) < 2:
        raise SystemExit("it detects nothing in the picture")
    widest = np.argmin(np.diff(best))
    return float(best[widest : widest + 2].mean())


def write(case: Case) -> None:
    folder, image = ROOT / "tests/golden" / case.name, picture()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    reference = case.load(folder, SIZE)
    min_score = threshold(reference.detections(image, LOWEST_SCORE)[:, 1].numpy())
    expected = expected_outputs(reference, image, min_score)
    detector = (folder / reference.detector).relative_to(folder).as_posix()
    settings = {"detector": detector, "size": SIZE, "classes": list(reference.classes), "min_score": min_score}
    settings |= {"head": reference.head} if reference.head else {}

    image.save(folder / "picture.png", optimize=True)
    save_file(expected, folder / "expected.safetensors")
    (folder / "case.json").write_text(json.dumps(settings) + "\n")
    kilobytes = sum(file.stat().st_size for file in folder.rglob("*")) // 1000
    print(f"{case.name}: {kilobytes} kB, {len(expected['detections'])} detections from a score of {min_score:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    for case in cases(parser.parse_args().pattern):
        if case.golden:
            write(case)


if __name__ == "__main__":
    main()
