"""NGC beside scipy's KD-tree, and LPGD beside Gram-Schmidt in PyTorch."""

from functools import partial

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from timing.race import Bench, Race
from timing.sides import Call
from timing.tables import Row, Table

SIDE = 2048
RADIUS = 8
TEXTURE = {"size": 640, "texture_size": SIDE, "radius": RADIUS}


def ngc_row(race: Race, distance_m: int) -> Row:
    ours = race.ours("ngc", None, distance_m=distance_m, **TEXTURE)
    given = {name: tensor.numpy() for name, tensor in ours.answer().items()}
    gradient, trainable = given["gradient"].reshape(-1, 3), given["trainable"].ravel() > 0
    # The same for every view, so outside the time.
    texels = np.flatnonzero(trainable)
    places = np.stack(np.divmod(texels, SIDE), axis=1).astype(float)

    def calibrate() -> np.ndarray:
        sampled = given["sampled"][trainable[given["sampled"]]]
        tree = cKDTree(np.stack(np.divmod(sampled, SIDE), axis=1), balanced_tree=False)
        _, nearest = tree.query(places, distance_upper_bound=RADIUS + 1e-6, workers=race.threads)
        reached, result = nearest < len(sampled), np.zeros(gradient.shape, gradient.dtype)
        result[texels[reached]] = gradient[sampled[nearest[reached]]]
        return result

    def check() -> None:
        """A texel's gradient is its row, its column and 1. Ties may go either way, so distances are compared."""
        mine, theirs = given["result"].reshape(-1, 3), np.asarray(peer.answer)
        reached = theirs[:, 2] > 0
        assert reached.any() and not mine[~reached].any()
        assert np.isin(mine[reached, :2] @ [SIDE, 1], given["sampled"]).all()
        np.testing.assert_array_equal(*(((side - gradient)[reached] ** 2).sum(1) for side in (mine, theirs)))

    peer = Call("scipy's cKDTree", calibrate)
    work = f"NGC, {SIDE}x{SIDE}, radius {RADIUS}, a car at {distance_m} m ({len(given['sampled']):,} texels read)"
    return Row(Table.PARTS, work, [peer], ours, 20, check=check)


def pair_by_pair(gradients: list[Tensor], losses: Tensor) -> Tensor:
    basis: list[tuple[Tensor, Tensor]] = []
    total = torch.zeros_like(gradients[0])
    for index in losses.argsort(descending=True).tolist():
        remainder = gradients[index].clone()
        for earlier, square in basis:
            remainder.sub_(earlier, alpha=float(remainder @ earlier / square))
        basis.append((remainder, remainder @ remainder))
        total += remainder
    return total.div_(len(gradients))


def row_by_row(gradients: list[Tensor], losses: Tensor) -> Tensor:
    """Projects each gradient on all earlier ones at once."""
    rows = torch.stack([gradients[index] for index in losses.argsort(descending=True).tolist()])
    squares = torch.empty(len(rows))
    for count, row in enumerate(rows):
        if count:
            row.addmv_(rows[:count].T, rows[:count] @ row / squares[:count], alpha=-1)
        squares[count] = row @ row
    return rows.mean(0)


def lpgd_row(race: Race, batch: int, dense: bool) -> Row:
    ours = race.ours("lpgd", None, batch=batch, dense=dense, **TEXTURE)
    given = ours.answer()
    gradients = [given[str(index)].flatten().clone() for index in range(batch)]
    ways = {"PyTorch, pair by pair": pair_by_pair, "PyTorch, row by row": row_by_row}
    peers = [Call(name, partial(way, gradients, given["losses"]), warm_up=False) for name, way in ways.items()]

    def check() -> None:
        for peer in peers:
            error = (given["result"].flatten() - torch.as_tensor(peer.answer)).norm() / given["result"].norm()
            # PyTorch sums its 12 million products in f32.
            assert error < 1e-2, f"{peer.name} is off by {error:.1e}"

    work = f"LPGD, {SIDE}x{SIDE}, a batch of {batch}, {'no zeros' if dense else 'views of the car'}"
    return Row(Table.PARTS, work, peers, ours, 5, check=check)


def ngc(bench: Bench) -> None:
    for distance_m in 5, 15:
        if bench.wants(name := f"ngc/{distance_m}m"):
            with bench.race(name) as race:
                race.rows.append(ngc_row(race, distance_m))


def lpgd(bench: Bench) -> None:
    for batch, dense in (8, False), (8, True), (40, False), (40, True):
        if bench.wants(name := f"lpgd/{batch}/{'dense' if dense else 'views'}"):
            with bench.race(name) as race:
                race.rows.append(lpgd_row(race, batch, dense))
