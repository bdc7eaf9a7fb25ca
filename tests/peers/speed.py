"""Times every feature beside its peer in one run, and prints Markdown tables.

Progress goes to stderr. The exit code is 1 if a side failed or two got different answers, but not for a missed target.
"""

import argparse
import os
import time

from common import target_folder

# Before PyTorch's compiler is imported, so that what it compiled outlasts a reboot.
os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(target_folder() / "torch-compile"))

import onnxruntime
import torch
from timing import commands, detectors, gemm, gradients, precision, voronoi
from timing.race import Bench
from timing.tables import report

SECTIONS = [
    detectors.at_640,
    detectors.shares,
    gradients.ngc,
    gradients.lpgd,
    voronoi.voronoi,
    precision.coco_ap,
    detectors.distances,
    detectors.sweeps,
    commands.commands,
    gemm.gemm,
]


def settings() -> Bench:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression for the rows' names, such as view/detr or ^ngc")
    add("--list", dest="listing", action="store_true", help="print the rows' names, and time nothing")
    add("--all", dest="every_detector", action="store_true", help="add the detectors that have no target")
    add("--threads", type=int, default=os.cpu_count(), help="for each side (default: all)")
    add("--compile", dest="compiled", default="", metavar="PATTERN", help="use torch.compile only for these detectors")
    add("--no-compile", dest="compiled", action="store_const", const=None, help="leave out torch.compile")
    add("--no-bfloat16", dest="bfloat16", action="store_false", help="keep PyTorch's training views in float32")
    add("--rounds", type=int, default=3, help="turns for each side (default: 3)")
    add("--turn-seconds", type=float, default=0.5, help="a turn is one lap, or as many as fill this (default: 0.5)")
    add("--views", type=int, default=12, help="training views in a lap, a multiple of 4 (default: 12)")
    return Bench(**vars(parser.parse_args()))


def main() -> None:
    bench, start = settings(), time.perf_counter()
    try:
        for section in SECTIONS:
            section(bench)
    except KeyboardInterrupt:
        bench.failures.append("the run was interrupted")
    if bench.listing:
        return
    if not bench.results and not bench.failures:
        raise SystemExit(f"no row matches {bench.pattern!r}: --list prints their names")

    compiled = "no detector" if bench.compiled is None else bench.compiled or "every detector"
    print(
        f"PyTorch {torch.__version__} and ONNX Runtime {onnxruntime.__version__} on {bench.threads} threads,", end=" "
    )
    print(f"with `torch.compile` for {compiled}. The run took {(time.perf_counter() - start) / 60:.1f} minutes.\n")
    print(*report(bench.results), sep="\n")
    if bench.failures:
        print("## Failures\n", *(f"- {failure}" for failure in bench.failures), sep="\n")
        raise SystemExit(1)


if __name__ == "__main__":
    main()
