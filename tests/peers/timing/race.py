"""Timing sides in turns, so that a slow spell of the machine falls on all of them."""

import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from timing.sides import Side, Stopwatch
from timing.tables import Result, Row

SETTLE_SECONDS = 0.1
"""The idle threads of OpenMP and ONNX Runtime spin for a while, which would slow the next side."""
HOPELESS = 1.5
"""A peer that takes this many times as long as another in the first round sits out the rest."""


@dataclass
class Bench:
    """The settings of a run, and what it has found."""

    pattern: str
    threads: int
    rounds: int
    turn_seconds: float
    views: int
    compiled: str | None
    """A regular expression for the detectors that also go through torch.compile."""
    bfloat16: bool
    """Whether PyTorch may train in bfloat16, where the processor has it."""
    every_detector: bool
    listing: bool
    results: list[Result] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def wants(self, name: str, by_default: bool = True) -> bool:
        """Whether the row of this name is to be timed."""
        wanted = bool(re.search(self.pattern, name)) and (by_default or self.every_detector or bool(self.pattern))
        if wanted and self.listing:
            print(name)
        return wanted and not self.listing

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Notes a failure and goes on, so that it does not cost the rest of a long run."""
        try:
            yield
        except Exception as error:
            traceback.print_exc(limit=-3)
            self.failures.append(f"{what}: {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")

    @contextmanager
    def race(self, name: str, threads: int | None = None) -> Iterator["Race"]:
        """Gathers rows, and times them as the block ends."""
        with self.attempt(name), ExitStack() as resources:
            race = Race(self, threads or self.threads, resources)
            torch.set_num_threads(race.threads)
            torch.manual_seed(0)
            yield race
            race.run()


@dataclass
class Race:
    """Rows whose sides take turns. Several rows may share a side."""

    bench: Bench
    threads: int
    resources: ExitStack
    rows: list[Row] = field(default_factory=list)

    def folder(self) -> Path:
        return Path(self.resources.enter_context(tempfile.TemporaryDirectory()))

    def ours(self, job: str, inputs: Mapping[str, Tensor] | None = None, **settings: object) -> Stopwatch:
        side = Stopwatch(self.folder(), self.threads, {"job": job, **settings}, inputs or {})
        self.resources.callback(side.close)
        return side

    def run(self) -> None:
        sides = list(dict.fromkeys(side for row in self.rows for side in [*row.peers, row.ours]))
        for _ in range(self.bench.rounds):
            for side in sides:
                self.take_turn(side)
            sides = [side for side in sides if any(matters(side, row) for row in self.rows)]
        for row in self.rows:
            result = row.result()
            self.bench.results.append(result)
            print(result.table.name.lower(), *result.cells, sep=" | ", file=sys.stderr)
            if row.check:
                with self.bench.attempt(f"{row.work}: the answers differ"):
                    row.check()

    def take_turn(self, side: Side) -> None:
        time.sleep(SETTLE_SECONDS)
        end = time.perf_counter() + self.bench.turn_seconds
        side.lap()
        while time.perf_counter() < end:
            side.lap()


def matters(side: Side, row: Row) -> bool:
    return side is row.ours or side in row.peers and side.seconds < HOPELESS * min(peer.seconds for peer in row.peers)
