"""Whole commands, start-up and loading included, beside a Python script that does the same."""

import subprocess
import sys
from pathlib import Path

from common import binary, test_data

from timing.race import Bench, Race
from timing.sides import Call, on_threads
from timing.tables import Row, Table

PHOTOS = 8
SIZE = 640
RUN = ("--views", 16, "--eval-views", 4)
SCRIPT = Path(__file__).with_name("script.py")


def process(race: Race, name: str, *words: object, out: str | None = None) -> Call:
    """With `out`, each lap writes a file or a folder of that name in a new place."""

    def run() -> None:
        command = [str(word) for word in [*words, *(["--out", race.folder() / out] if out else [])]]
        done = subprocess.run(command, env=on_threads(race.threads), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{name} failed: {done.stderr}")

    return Call(name, run, warm_up=False)


def row(race: Race, command: str, title: str, detector: object) -> Row:
    photos = sorted((test_data() / "coco/coco128/images/train2017").glob("*.jpg"))[:PHOTOS]
    if command == "vehicle":
        ours = process(race, "ours", binary(), command, "--detector", detector, *RUN, out="run")
        return Row(Table.COMMANDS, f"`vehicle {' '.join(map(str, RUN))}`, {title}", [], ours)
    photos, out = (photos, None) if command == "detect" else (photos[:1], "gradient.npy")
    words = command, "--detector", detector, "--size", SIZE, *photos
    peer = process(race, "a Python script", sys.executable, SCRIPT, *words, out=out)
    work = f"`{command}`, {title}, {len(photos)} photo{'s' * (len(photos) > 1)} at {SIZE}"
    return Row(Table.COMMANDS, work, [peer], process(race, "ours", binary(), *words, out=out))


def commands(bench: Bench) -> None:
    nano = test_data() / "weights/yolov8n-dequantized.pt"
    for case, title, detector in ("detr-resnet-50", "DETR", "detr-resnet-50"), ("yolov8n", "YOLOv8n", nano):
        for command in "detect", "saliency", "vehicle":
            if bench.wants(name := f"command/{case}/{command}"):
                with bench.race(name) as race:
                    race.rows.append(row(race, command, title, detector))
