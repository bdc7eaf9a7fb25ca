"""Times a Voronoi pattern's forward and backward pass beside the dense formula in PyTorch, and measures a large one."""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable

import torch
from common import ours
from torch import Tensor

SIZE = 256
SEEDS = 256
TEMPERATURE = 0.001
LARGE = 4096
ROUNDS = 3

DISTANCES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "norm": lambda pixels, seeds: (pixels[:, None] - seeds).norm(dim=2),
    # Quicker and less exact: it goes through a matrix product.
    "cdist": torch.cdist,
}


def dense_seconds(distances: Callable[[Tensor, Tensor], Tensor], passes: int) -> list[float]:
    centres = (torch.arange(SIZE) + 0.5) / SIZE
    pixels, seeds, colours = torch.cartesian_prod(centres, centres), torch.rand(SEEDS, 2), torch.rand(SEEDS, 3)
    seeds.requires_grad_()

    def once() -> float:
        start = time.perf_counter()
        image = torch.softmax(distances(pixels, seeds) / -TEMPERATURE, dim=1) @ colours
        torch.autograd.grad(image.sum(), seeds)
        return time.perf_counter() - start

    return [once() for _ in range(passes)]


def our_run(size: int, seeds: int, passes: int) -> dict:
    return json.loads(ours("time_voronoi", size, seeds, passes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    threads = parser.parse_args().threads
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    print(f"PyTorch {torch.__version__}, {threads} threads, {SIZE}x{SIZE}, {SEEDS} seeds")

    times: dict[str, list[float]] = {name: [] for name in [*DISTANCES, "ours"]}
    # In turns, so that a slow spell of the machine falls on all of them. Each first pass is a warm-up.
    for _ in range(ROUNDS):
        for name, distances in DISTANCES.items():
            times[name] += dense_seconds(distances, 3)[1:]
        times["ours"] += our_run(SIZE, SEEDS, 200)["seconds"][1:]
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    print(f"ours: {median['ours'] * 1000:.2f} ms")
    for name in DISTANCES:
        print(f"dense with {name}: {median[name] * 1000:.0f} ms ({median[name] / median['ours']:.0f}x)")

    for seeds in 1024, 4096:
        print(f"ours with {seeds} seeds: {statistics.median(our_run(SIZE, seeds, 50)['seconds']) * 1000:.2f} ms")
    large = our_run(LARGE, LARGE, 1)
    memory = f"{large['peak_bytes'] / 1e6:.0f} MB" if large["peak_bytes"] else "unknown"
    print(f"ours at {LARGE}x{LARGE} with {LARGE} seeds: {large['seconds'][0]:.2f} s, peak memory {memory}")


if __name__ == "__main__":
    main()
