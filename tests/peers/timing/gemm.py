"""A large matrix product, whose rate is the most that a detector could reach."""

from functools import partial

import torch

from timing.race import Bench
from timing.sides import Call
from timing.tables import Row, Table


def gemm(bench: Bench) -> None:
    """Also timed whenever a detector was, whose rate is set beside this one."""
    if bench.wants("gemm") or any(result.operations for result in bench.results):
        with bench.race("gemm") as race:
            x, weights = torch.randn(4096, 1024), torch.randn(1024, 1024)
            ours = race.ours("gemm", {"x": x, "weights": weights})
            peer = Call("torch.matmul", partial(torch.matmul, x, weights.T, out=torch.empty_like(x)))
            check = partial(torch.testing.assert_close, ours.answer()["product"], peer.answer, rtol=0, atol=1e-2)
            race.rows.append(Row(Table.GEMM, "4096x1024 by 1024x1024", [peer], ours, check=check))
