"""Ways to do a piece of work, each of which can be timed lap by lap."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from common import program
from safetensors.torch import load_file, save_file
from torch import Tensor


class Side:
    """One way to do the work. It is warm once it is made."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.laps: list[float] = []

    def lap(self) -> None:
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        return statistics.median(self.laps)


class Call(Side):
    """A Python function."""

    def __init__(self, name: str, work: Callable[[], object], warm_up: bool = True) -> None:
        super().__init__(name)
        self.work = work
        self.answer = work() if warm_up else None

    def lap(self) -> None:
        start = time.perf_counter()
        self.answer = self.work()
        self.laps.append(time.perf_counter() - start)


class Abreast(Side):
    """A Python function, run at once by workers that each give PyTorch one thread. A lap is the time for each call."""

    CALLS = 2

    def __init__(self, name: str, work: Callable[[], object], workers: int) -> None:
        super().__init__(name)
        self.work, self.workers = work, workers
        self.pool = ThreadPoolExecutor(workers, initializer=self.on_one_thread)
        self.lap()
        self.laps.clear()

    @staticmethod
    def on_one_thread() -> None:
        # The first call settles this thread's count, which would otherwise be taken over from the process later.
        torch.get_num_threads()
        torch.set_num_threads(1)

    def lap(self) -> None:
        threads, calls, start = torch.get_num_threads(), self.CALLS * self.workers, time.perf_counter()
        list(self.pool.map(lambda _: self.work(), range(calls)))
        self.laps.append((time.perf_counter() - start) / calls)
        torch.set_num_threads(threads)


class Stopwatch(Side):
    """A job of tests/examples/stopwatch, in a process that waits between its laps."""

    def __init__(self, folder: Path, threads: int, job: Mapping[str, object], inputs: Mapping[str, Tensor]) -> None:
        super().__init__("ours")
        self.folder, self.operations = folder, list[int]()
        # Laps over different views differ in their work, and a run pays for the slow ones too.
        self.average: Callable[[list[float]], float] = statistics.fmean if "views" in job else statistics.median
        save_file({name: tensor.contiguous() for name, tensor in inputs.items()}, folder / "inputs.safetensors")
        command, environment = [str(program("stopwatch")), str(folder), json.dumps(job)], on_threads(threads)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=environment)
        self.reply()

    def reply(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return line
        raise subprocess.CalledProcessError(self.process.wait(), "stopwatch")

    def lap(self) -> None:
        print(file=self.process.stdin)
        reply = json.loads(self.reply())
        self.laps.append(reply["seconds"])
        self.operations.append(reply["operations"])

    @property
    def seconds(self) -> float:
        return self.average(self.laps)

    def answer(self) -> dict[str, Tensor]:
        return load_file(self.folder / "answer.safetensors")

    def peak_memory(self) -> str:
        status = Path(f"/proc/{self.process.pid}/status")
        found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
        return f"{int(found[1]) * 1024 / 1e6:.0f} MB" if found else "unknown"

    def close(self) -> None:
        self.process.communicate()


def on_threads(threads: int) -> dict[str, str]:
    """The environment of a child process of either side."""
    return os.environ | dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
