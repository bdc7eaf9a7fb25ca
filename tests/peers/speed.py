"""Times a forward pass with its input gradient at 640x640, beside PyTorch at its best."""

import argparse
import copy
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from common import ours, photo, to_tensor
from reference import Case, Reference, cases
from torch import Tensor

SIZE = 640
WINDOW = (240, 110)
"""A car at about 10 m."""
ROUNDS = 3
PASSES = 4
VIEWS = 16


def seconds(model: Callable[[Tensor], tuple[Tensor, Tensor]], image: Tensor) -> list[float]:
    def once() -> float:
        pixels, start = image.clone().requires_grad_(), time.perf_counter()
        torch.autograd.grad(model(pixels)[0].max(), pixels)
        return time.perf_counter() - start

    return [once() for _ in range(PASSES)]


def variants(reference: Reference, image: Tensor, compiled: bool) -> dict[str, Callable[[], list[float]]]:
    before = reference(image)[0].max()
    reference.fuse()
    torch.testing.assert_close(reference(image)[0].max(), before, rtol=0, atol=2e-3)
    last = copy.deepcopy(reference).to(memory_format=torch.channels_last)
    image_last = image.contiguous(memory_format=torch.channels_last)
    ways = {"eager": lambda: seconds(reference, image), "channels-last": lambda: seconds(last, image_last)}
    if compiled:
        torch.compiler.reset()
        model = torch.compile(last)
        try:
            seconds(model, image_last)
            ways["torch.compile"] = lambda: seconds(model, image_last)
        except torch._dynamo.exc.TorchDynamoException as error:
            print(f"torch.compile fails: {str(error).splitlines()[0]}")
    return ways


def race(case: Case, compiled: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        reference, path, picture = case.load(Path(folder), SIZE), Path(folder) / "photo.png", photo(94)
        picture = picture.resize((SIZE, SIZE))
        picture.save(path)
        theirs = variants(reference, to_tensor(picture), compiled)
        mine = {"window": lambda: json.loads(ours("time_detector", reference.detector, path, *WINDOW, PASSES))}
        if case.name == "detr-resnet-50":
            mine["whole view"] = lambda: json.loads(ours("time_views", reference.detector, SIZE, VIEWS))
        for warm_up in theirs.values():
            warm_up()
        # In turns, so that a slow spell of the machine falls on all of them.
        rounds = [{name: way() for name, way in (theirs | mine).items()} for _ in range(ROUNDS)]

    median = {name: statistics.median(time for turn in rounds for time in turn[name]) for name in rounds[0]}
    best = min(median[name] for name in theirs)
    print(f"{case.name}: PyTorch", ", ".join(f"{name} {median[name]:.3f} s" for name in theirs), end="; ours ")
    print(", ".join(f"{name} {median[name]:.3f} s ({best / median[name]:.2f}x)" for name in mine), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which takes minutes")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    os.environ["RAYON_NUM_THREADS"] = str(arguments.threads)
    print(f"PyTorch {torch.__version__}, {arguments.threads} threads, {SIZE}x{SIZE}")
    for case in cases(arguments.pattern):
        if case.timed:
            race(case, not arguments.no_compile)


if __name__ == "__main__":
    main()
