"""The rows that run a detector through the library."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from reference import Case, cases

from timing.frameworks import SCORE_TOLERANCE, Peers
from timing.race import Bench, Race
from timing.sides import Stopwatch
from timing.tables import Row, Table

SIZE = 640
METHODS = {"paper": "`--method paper`", None: "default method"}
NEAR_M, MIDDLE_M, FAR_M = 5, 10, 15
TEXTURES = 8


@dataclass(frozen=True)
class Subject:
    """A detector, and the least ratios that it is held to. One without any is timed only when asked for."""

    case: str
    title: str
    view: float | None = None
    detection: float | None = None
    repeated: float | None = None
    gradient: float | None = None


DETR = Subject("detr-resnet-50", "DETR", view=2, detection=1.2, repeated=3.5)
NANO = Subject("yolov8n", "YOLOv8n", view=2, detection=1.2)
SUBJECTS = [
    Subject("darknet-yolov3", "YOLOv3", view=3, detection=1.2, repeated=3.5),
    DETR,
    Subject("yolov10b-random", "YOLOv10b", view=2, detection=1.2),
    Subject("torchvision-faster-rcnn", "Faster R-CNN", view=2),
    Subject("yolov5n", "YOLOv5n", view=2, detection=1.2),
    NANO,
    Subject("yolov10n", "YOLOv10n", view=2, detection=1.2),
    Subject("yolo11n", "YOLO11n", view=2, detection=1.2),
    Subject("yolo12n", "YOLO12n", view=2, detection=1.2),
    Subject("onnx-yolox-nano", "YOLOX-Nano", view=2, detection=1.2),
    Subject("onnx-rt-detr", "RT-DETR-R50", gradient=2),
    Subject("onnx-rt-detr-ultralytics", "RT-DETR-L, Ultralytics", gradient=2),
    Subject("onnx-deformable-detr", "Deformable DETR", gradient=2),
    Subject("yolov9s-random", "YOLOv9s"),
    Subject("mmdet-yolox-s", "YOLOX-s"),
    Subject("mmdet-mask-rcnn", "Mask R-CNN, boxes only"),
    Subject("mmdet-retinanet-pvt-tiny", "RetinaNet, PVT-tiny"),
]


def case_of(subject: Subject) -> Case:
    [case] = cases(f"^{subject.case}$")
    return case


class Rows:
    """Makes the rows of one detector at one size, which share their peers."""

    def __init__(self, race: Race, subject: Subject, width: int = SIZE, height: int = SIZE) -> None:
        self.race, self.subject, self.height = race, subject, height
        self.peers = Peers(race, case_of(subject), width, height)
        self.trainers: dict[object, Stopwatch] = {}

    def add(self, name: str, row: Callable[..., Row], *arguments: object) -> None:
        """Adds `row(*arguments)` to the race, if its name is wanted."""
        if self.race.bench.wants(name, by_default=bool(self.subject.view or self.subject.gradient)):
            with self.race.bench.attempt(name):
                self.race.rows.append(row(*arguments))

    def ours(self, job: str, inputs: dict[str, torch.Tensor] | None = None, **settings: object) -> Stopwatch:
        return self.race.ours(job, inputs, detector=self.peers.reference.detector, size=self.peers.size, **settings)

    def train(self, method: str | None, texture_size: int | None = None, **flags: bool) -> Stopwatch:
        key = method, texture_size, *flags
        if key not in self.trainers:
            views = self.race.bench.views
            self.trainers[key] = self.ours(
                "train", None, views=views, method=method, texture_size=texture_size, **flags
            )
        return self.trainers[key]

    def view(self, method: str | None) -> Row:
        work = f"{self.subject.title}, {METHODS[method]}"
        return Row(Table.VIEWS, work, self.peers.gradients, self.train(method), self.subject.view)

    def repeated(self) -> Row:
        work = f"{self.subject.title}, {METHODS['paper']}, epochs of {self.race.bench.views} views"
        return Row(
            Table.REPEATED, work, self.peers.gradients, self.train("paper", repeated=True), self.subject.repeated
        )

    def share(self, method: str | None, texture_size: int | None) -> Row:
        texture = f"a texture of {texture_size}x{texture_size}" if texture_size else "default texture"
        whole, rest = self.train(method, texture_size), self.train(method, texture_size, stand_in=True)
        return Row(Table.SHARE, f"{self.subject.title}, {METHODS[method]}, {texture}", [whole], rest, 0.08)

    def gradient(self, table: Table, work: str, distance_m: float, target: float | None = None) -> Row:
        ours = self.ours("gradient", height=self.height, distance_m=distance_m)
        return Row(table, work, self.peers.gradient, ours, target)

    def detection(self, table: Table, work: str, target: float | None) -> Row:
        peers = self.peers.forward + self.peers.runtime
        ours = self.ours("detect", {"image": self.peers.image[0].permute(1, 2, 0)})

        def check() -> None:
            for peer in peers:
                best = torch.as_tensor(peer.answer).max()
                torch.testing.assert_close(ours.answer()["score"], best, rtol=0, atol=SCORE_TOLERANCE)

        return Row(table, work, peers, ours, target, check=check)

    def textures(self) -> Row:
        ours = self.ours("evaluate", controls=TEXTURES - 2, views=min(self.race.bench.views, 8))
        return Row(Table.TEXTURES, f"{self.subject.title}, a view", self.peers.forwards, ours, 2.5, peer_laps=TEXTURES)


def at_640(bench: Bench) -> None:
    for subject in SUBJECTS:
        with bench.race(subject.case) as race:
            rows, name = Rows(race, subject), subject.case
            for method in METHODS if subject.view else ():
                rows.add(f"view/{name}/{method or 'default'}", rows.view, method)
            if subject.repeated:
                rows.add(f"repeated/{name}", rows.repeated)
            rows.add(f"gradient/{name}", rows.gradient, Table.GRADIENT, subject.title, MIDDLE_M, subject.gradient)
            if subject.detection:
                rows.add(f"detection/{name}", rows.detection, Table.DETECTION, subject.title, subject.detection)
            if subject is DETR:
                rows.add(f"textures/{name}", rows.textures)


def shares(bench: Bench) -> None:
    # A race for each, since every side is a process that holds the whole detector.
    for method, side in ("paper", None), (None, None), ("paper", 2048), (None, 2048):
        with bench.race(name := f"share/{DETR.case}/{method or 'default'}/{side or 'default'}") as race:
            rows = Rows(race, DETR)
            rows.add(name, rows.share, method, side)


def distances(bench: Bench) -> None:
    for subject in DETR, NANO:
        with bench.race(f"sweep/{subject.case}") as race:
            rows = Rows(race, subject)
            for distance in NEAR_M, FAR_M:
                work = f"{subject.title}, gradient, {SIZE}x{SIZE}, a car at {distance} m"
                rows.add(f"sweep/{subject.case}/gradient/{distance}m", rows.gradient, Table.SWEEP, work, distance)


def sweeps(bench: Bench) -> None:
    shapes = [(320, 320, None), (SIZE, 427, None), (1280, 1280, None), (SIZE, SIZE, 1)]
    for subject in DETR, NANO:
        for width, height, threads in shapes:
            with bench.race(f"sweep/{subject.case}", threads) as race:
                rows, shape = Rows(race, subject, width, height), f"{width}x{height}"
                name, work = (f"{shape}/1-thread", f"{shape}, one thread") if threads else (shape, shape)
                gradient, detection = (f"{subject.title}, {kind}, {work}" for kind in ("gradient", "detection"))
                rows.add(f"sweep/{subject.case}/gradient/{name}", rows.gradient, Table.SWEEP, gradient, MIDDLE_M)
                rows.add(f"sweep/{subject.case}/detection/{name}", rows.detection, Table.SWEEP, detection, None)
