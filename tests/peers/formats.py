"""Writes crates/detect/tests/formats: one object in each way that torch.save has, for the reader's tests."""

import os
import pickle

import numpy as np
import torch
from common import ROOT
from mmengine.logging import HistoryBuffer
from torch import nn

FOLDER = ROOT / "crates/detect/tests/formats"
# The stream format stores the path of each module's source.
__file__ = os.path.relpath(__file__)


class Leaf(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stride, self.bias, self.inplace = (2, 1), None, True
        self.weight = nn.Parameter(torch.tensor([[0.5, -1.5]]).half())
        self.register_buffer("mean", torch.tensor([3.0]))
        self.register_buffer("count", torch.tensor(7))


class Tree(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = self.again = Leaf()
        self.other = Leaf()


def main() -> None:
    grid = torch.arange(12.0).view(3, 4)
    saved = {
        "model": Tree(),
        "state_dict": {f"module.{name}": tensor for name, tensor in Leaf().state_dict().items()},
        "types": [grid[1].to(dtype) for dtype in (torch.half, torch.bfloat16, torch.double, torch.long, torch.int)],
        "views": [grid[1:, 1:3], grid.T[:2], grid[2, 3], grid[0, 1:3].expand(2, 2), grid[:0]],
        "numpy": [np.arange(6.0).reshape(2, 3) * 100, np.arange(6, dtype=np.float32).reshape(3, 2).T],
        "numbers": [255, 65535, -3, 2**40, -(2**40), 0.25, True, np.float64(1.5), np.int64(-9), torch.tensor([8.0])],
        "sets": [{4}, frozenset([4]), torch.Size([4])],
        "meta": {"names": {0: "café"}, "seed": 2**100, "history": HistoryBuffer([1.0], [1])},
        "optimizer": [torch.zeros(2, dtype=torch.cfloat), torch.zeros(1).expand(2**40)],
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    for container, protocol in ("zip", 2), ("zip", 3), ("zip", 5), ("stream", 2), ("stream", 4):
        path = FOLDER / f"{container}-{protocol}.pt"
        torch.save(saved, path, pickle, protocol, _use_new_zipfile_serialization=container == "zip")


if __name__ == "__main__":
    main()
