"""The Voronoi picture beside its dense formula."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from timing.race import Bench, Race
from timing.sides import Call
from timing.tables import Row, Table

TEMPERATURE = 0.001
PAPER = (256, 256)
"""The side of the picture, and the number of seeds."""
LARGER = [(256, 1024), (256, 4096), (4096, 4096)]

DISTANCES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "PyTorch, `norm`": lambda pixels, seeds: (pixels[:, None] - seeds).norm(dim=2),
    # Quicker and less exact: it goes through a matrix product.
    "PyTorch, `cdist`": torch.cdist,
}


def dense(distances: Callable[[Tensor, Tensor], Tensor], pixels: Tensor, seeds: Tensor, colours: Tensor) -> object:
    seeds = seeds.detach().requires_grad_()
    picture = torch.softmax(distances(pixels, seeds) / -TEMPERATURE, dim=1) @ colours
    return {"picture": picture.detach(), "gradient": torch.autograd.grad(picture.sum(), seeds)[0]}


def voronoi_row(race: Race, side: int, count: int) -> Row:
    seeds, colours = torch.rand(count, 2), torch.rand(count, 3)
    ours = race.ours("voronoi", {"seeds": seeds, "colours": colours}, side=side)
    work = f"Voronoi forward and backward, {side}x{side}, {count:,} seeds"
    if (side, count) != PAPER:
        return Row(Table.PARTS, f"{work} (peak memory {ours.peak_memory()})", [], ours)
    centres = (torch.arange(side) + 0.5) / side
    pixels = torch.cartesian_prod(centres, centres).flip(1)
    peers = [Call(name, partial(dense, way, pixels, seeds, colours)) for name, way in DISTANCES.items()]

    def check() -> None:
        assert isinstance(exact := peers[0].answer, dict)
        for name, mine in ours.answer().items():
            assert (mine.flatten() - exact[name].flatten()).norm() < 1e-3 * mine.norm(), name

    return Row(Table.PARTS, work, peers, ours, 100, check=check)


def voronoi(bench: Bench) -> None:
    for side, count in PAPER, *LARGER:
        if bench.wants(name := f"voronoi/{side}/{count}"):
            with bench.race(name) as race:
                race.rows.append(voronoi_row(race, side, count))
