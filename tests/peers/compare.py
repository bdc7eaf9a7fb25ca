"""Sets each detector beside its own framework on real photos. Fails outside the tolerances."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import grainy, ours, photo, to_tensor
from PIL import Image
from reference import Case, Reference, cases
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

# Scores and boxes: the largest error, as a share of the largest value. Gradient: the relative L2 error.
TOLERANCES = {"scores": 1e-3, "boxes": 1e-3, "pixels": 0.5, "gradient": 0.02, "unmatched": 0}
MIN_SCORE = 0.25
GRAINS = 3
Outputs = dict[str, np.ndarray]


def gradient_of(score: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(score, pixels)[0][0].permute(1, 2, 0).contiguous()


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def expected_outputs(reference: Reference, image: Image.Image, min_score: float = MIN_SCORE) -> Outputs:
    """The framework's side of what tests/examples/predict.rs writes."""
    pixels = to_tensor(image).requires_grad_()
    scores, boxes = reference(pixels)
    outputs = {"scores": scores, "boxes": boxes, "gradient": gradient_of(scores.max(), pixels)}
    outputs["detections"] = reference.detections(image, min_score)
    return {name: tensor.detach().float().contiguous().numpy() for name, tensor in outputs.items()}


def unmatched(found: np.ndarray, other: np.ndarray) -> int:
    """Counts detections without a twin, unless rounding alone could put them under the threshold."""
    twins = (np.abs(found[:, None] - other[None]) <= [0, 1e-3, 0.5, 0.5, 0.5, 0.5]).all(axis=2).any(axis=1)
    return int((~twins & (found[:, 1] > MIN_SCORE + 1e-3)).sum())


def match_rows(actual: Outputs, expected: Outputs) -> None:
    """Puts our predictions in the framework's order, one for one."""
    rows = [np.hstack([side["scores"], side["boxes"].reshape(len(side["boxes"]), -1)]) for side in (expected, actual)]
    if rows[0].shape == rows[1].shape:
        _, order = linear_sum_assignment(cdist(*rows))
        actual.update(scores=actual["scores"][order], boxes=actual["boxes"][order])


def errors(actual: Outputs, expected: Outputs, resized: bool) -> dict[str, float]:
    worst = {name: np.abs(actual[name] - expected[name]).max() for name in ("scores", "boxes")}
    found = {name: error / np.abs(expected[name]).max() for name, error in worst.items()}
    found["pixels"] = worst["boxes"]
    found["gradient"] = relative_error(actual["gradient"], expected["gradient"])
    # A framework's own resizing rounds to 8 bits, which a differentiable one must not.
    pair = actual["detections"], expected["detections"]
    found["unmatched"] = 0 if resized else unmatched(*pair) + unmatched(*reversed(pair))
    return found


def has_tie(reference: Reference, image: Image.Image, gradient: np.ndarray) -> bool:
    """Whether the framework fails the comparison with itself, once its input moves by a few rounding errors."""
    pixels = to_tensor(image)
    nudged = ((pixels + 1e-6 * torch.randn_like(pixels)).requires_grad_() for _ in range(8))
    others = (gradient_of(reference(each)[0].max(), each).numpy() for each in nudged)
    return any(relative_error(other, gradient) > TOLERANCES["gradient"] for other in others)


def both_sides(reference: Reference, size: int, plain: Image.Image, path: Path) -> tuple[Outputs, Outputs]:
    """Ours and the framework's, for a photo under grain. A grain that happens to leave a tie is drawn again."""
    for seed in range(GRAINS):
        image = grainy(plain, seed)
        image.save(path)
        ours("predict", *(["--head", reference.head] if reference.head else []), reference.detector, size, path)
        actual, expected = dict(np.load(path.with_suffix(".npz"))), expected_outputs(reference, image)
        agrees = relative_error(actual["gradient"], expected["gradient"]) <= TOLERANCES["gradient"]
        if agrees or not has_tie(reference, image, expected["gradient"]):
            break
        print(f"The framework's own gradient is not unique under grain {seed}.", flush=True)
    return actual, expected


def compare(case: Case, size: int) -> bool:
    images = [photo(71).resize((size, size)), photo(94).resize((size, size * 2 // 3)), photo(86).resize((217, 333))]
    with tempfile.TemporaryDirectory() as folder:
        reference = case.load(Path(folder), size)
        # As PNG, since JPEG decoders differ by a grey level or two.
        sides = [both_sides(reference, size, image, Path(folder) / "photo.png") for image in images]
        actual, expected = zip(*sides, strict=True)
        other_scores, _ = reference(to_tensor(grainy(images[0], 0).transpose(Image.Transpose.FLIP_LEFT_RIGHT)))

    if reference.unordered:
        for mine, theirs in zip(actual, expected, strict=True):
            match_rows(mine, theirs)
    resized = [max(image.size) != size for image in images]
    each = [errors(*one) for one in zip(actual, expected, resized, strict=True)]
    worst = {name: np.max([found[name] for found in each]) for name in TOLERANCES}
    faults = [name for name, tolerance in TOLERANCES.items() if not worst[name] <= tolerance]
    scores, detections = expected[0]["scores"], sum(len(outputs["detections"]) for outputs in expected[:2])
    if other_scores.shape == scores.shape and np.abs(other_scores.numpy() - scores).max() < 0.02 * scores.max():
        faults.append("its scores hardly depend on the image")
    if detections == 0:
        faults.append("it detects nothing")
    figures = "  ".join(f"{name} {worst[name]:.0e}" for name in TOLERANCES if name != "unmatched")
    verdict = f"FAILED: {', '.join(faults)}" if faults else "ok"
    print(f"{case.name:32} {size:4}  {figures}  unmatched {worst['unmatched']} of {detections}  {verdict}", flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    chosen = cases(parser.parse_args().pattern)
    passed = [compare(case, size) for case in chosen for size in ((320, 640) if case.trained else (256,))]
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    raise SystemExit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
