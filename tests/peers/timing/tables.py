"""Times as Markdown tables."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from timing.sides import Side, Stopwatch


class Table(Enum):
    """The headings, in the order of the report."""

    VIEWS = "A whole training view, never seen before, at 640 and the paper's distances"
    REPEATED = "A repeated view (a later epoch)"
    GRADIENT = "Forward pass and windowed gradient"
    DETECTION = "Detection alone"
    TEXTURES = "Evaluating eight textures on the same views"
    SHARE = "Everything but the detector, as a share of a DETR view at 640"
    PARTS = "NGC, LPGD, Voronoi and COCO AP"
    SWEEP = "Sizes, distances and threads"
    COMMANDS = "Whole commands"
    GEMM = "Matrix products"


COLUMNS = ["work", "fastest peer", "its time", "ours", "ratio", "target", "result"]
SHARE_COLUMNS = ["work", "a whole view", "without the detector", "share", "target", "result"]


@dataclass(frozen=True)
class Result:
    """What remains of a row once its sides, and the memory that they hold, are gone."""

    table: Table
    cells: list[str]
    seconds: float
    peer_seconds: float | None
    operations: float
    """The floating-point operations of our matrix products and convolutions."""


@dataclass
class Row:
    """Ours beside the fastest of some peers, if there are any."""

    table: Table
    work: str
    peers: Sequence[Side]
    ours: Side
    target: float | None = None
    """The least ratio, or in Table.SHARE the largest share."""
    peer_laps: int = 1
    """How many of a peer's laps do the work of one of ours."""
    check: Callable[[], None] | None = None
    """Raises unless both sides got the same answer."""

    def result(self) -> Result:
        best, ours = min(self.peers, key=lambda peer: peer.seconds, default=None), self.ours.seconds
        operations = statistics.fmean(self.ours.operations) if isinstance(self.ours, Stopwatch) else 0
        if best is None:
            return Result(self.table, [self.work, "none", "", duration(ours), "", "", ""], ours, None, operations)
        theirs, target = best.seconds * self.peer_laps, self.target
        cells = [duration(theirs), duration(ours)]
        if self.table is Table.SHARE:
            verdict = [f"at most {100 * target:g} %", outcome(ours / theirs <= target)] if target else ["", ""]
            cells = [*cells, f"{100 * ours / theirs:.1f} %", *verdict]
        else:
            verdict = [f"{target:g}x", outcome(theirs / ours >= target)] if target else ["", ""]
            cells = [best.name, *cells, f"{theirs / ours:.{2 if theirs < 10 * ours else 0}f}x", *verdict]
        return Result(self.table, [self.work, *cells], ours, theirs, operations)


def outcome(met: bool) -> str:
    return "met" if met else "**missed**"


def duration(seconds: float) -> str:
    number, unit = (seconds, "s") if seconds >= 1 else (seconds * 1000, "ms")
    return f"{number:.{(number < 10) + (number < 100)}f} {unit}"


def markdown(heading: str, columns: list[str], rows: list[list[str]]) -> str:
    """A table without its empty columns."""
    kept = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    lines = ["| " + " | ".join(row[index] for index in kept) + " |" for row in [columns, *rows]]
    return "\n".join([f"## {heading}\n", lines[0], "|---" * len(kept) + "|", *lines[1:], ""])


def arithmetic(results: list[Result]) -> list[list[str]]:
    """The rate of each detector's work, beside the highest at which either side multiplies large matrices."""
    gemm = next((result for result in results if result.table is Table.GEMM), None)
    if not gemm or not gemm.operations or not gemm.peer_seconds:
        return []
    listed = [
        ("torch.matmul", gemm.operations, gemm.peer_seconds),
        ("our matrix product", gemm.operations, gemm.seconds),
    ]
    limit = max(operations / seconds for _, operations, seconds in listed)
    for table, label in (Table.VIEWS, "training view"), (Table.GRADIENT, "gradient"), (Table.DETECTION, "detection"):
        listed += [(f"{label}: {it.cells[0]}", it.operations, it.seconds) for it in results if it.table is table]
    return [
        [work, f"{operations / 1e9:.1f}", f"{operations / seconds / 1e9:.0f}", f"{operations / seconds / limit:.0%}"]
        for work, operations, seconds in listed
    ]


def report(results: list[Result]) -> Iterator[str]:
    for table in Table:
        if rows := [result.cells for result in results if result.table is table]:
            yield markdown(table.value, SHARE_COLUMNS if table is Table.SHARE else COLUMNS, rows)
    if rows := arithmetic(results):
        yield markdown("Arithmetic", ["work", "GFLOP", "GFLOP/s", "of the GEMM rate"], rows)
