"""Checks a GPU against the CPU executor, and times it beside PyTorch on the same card. Fails outside the tolerances.

It needs no network and no test data: the weights and the picture are seeded random numbers.
"""

import argparse
import importlib.util
import json
import os
import site
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn

ROOT = Path(__file__).resolve().parents[2]
# Those of compare.py, which needs more packages.
TOLERANCES = {"scores": 1e-3, "boxes": 1e-3, "pixels": 0.5, "gradient": 0.02}
ROUNDS = 5

Scores = Callable[[Tensor], Tensor]
"""From images (batch, 3, height, width): scores (batch, ...). PyTorch is spared the boxes."""


def picture(size: int) -> Tensor:
    """(1, 3, size, size) of noise at several scales."""
    torch.manual_seed(0)
    layers = [nn.functional.interpolate(torch.rand(1, 3, n, n), size, mode="bilinear") for n in (4, 16, 64, size)]
    return torch.stack(layers).mean(0)


def yolov3(folder: Path, size: int) -> tuple[Any, Scores]:
    # The interpreter is plain PyTorch. These are imported for photos, class names and suppression, which go unused.
    for modules in ["PIL"], ["torchvision", "torchvision.ops", "torchvision.models.detection"]:
        if importlib.util.find_spec(modules[0]) is None:
            sys.modules.update(dict.fromkeys(modules, mock.MagicMock()))
    from families import darknet

    pixels = (picture(size)[0].permute(1, 2, 0) * 255).byte().numpy()
    with mock.patch.object(darknet, "photo", return_value=pixels):
        model: Any = darknet.random(darknet.yolov3(), None, folder, size)

    def decode(_: object, level: Tensor) -> tuple[Tensor, Tensor]:
        raw = level.unflatten(1, (3, -1)).sigmoid()
        return (raw[:, :, 4:5] * raw[:, :, 5:]).flatten(1).T, torch.zeros(1, 4)

    model.decode = decode
    return model, lambda images: model(images)[0].T


def detr(folder: Path, size: int) -> tuple[Any, Scores]:
    import transformers
    from families import transformers_detr

    names = ["car", *map(str, range(90))]
    settings: dict[str, Any] = {"backbone": "resnet50", "id2label": dict(enumerate(names))}
    # At full strength, 16 random blocks amplify rounding until PyTorch's own f32 and f64 gradients differ by 2 %.
    model = transformers_detr.random(transformers.DetrConfig(**settings), picture(256), folder, size, branch=0.1)
    return model, lambda images: model.model(pixel_values=images).logits.softmax(2)[..., :-1]


# Each with the packages that it needs.
MODELS = {"yolov3": (yolov3, []), "detr": (detr, ["PIL", "torchvision", "timm", "transformers"])}


def built_program(device: str, features: str | None) -> Path:
    features = features or {"cuda": "cuda", "metal": "metal"}.get(device.split(":")[0], "")
    build = ["cargo", "build", "--quiet", "--release", "-p", "camouflage-tests", "--example", "gpu"]
    subprocess.run([*build, "--features", features], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/examples/gpu"


def ours(options: argparse.Namespace, task: str, detector: object, size: int) -> dict[str, float]:
    # Where there is no CUDA toolkit, PyTorch's wheels have the libraries.
    wheels = [str(path) for folder in site.getsitepackages() for path in Path(folder).glob("nvidia/*/lib")]
    libraries = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *wheels]))
    environment = os.environ | {"LD_LIBRARY_PATH": libraries, "NVIDIA_TF32_OVERRIDE": "0"}
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "picture.npy", picture(size)[0].permute(1, 2, 0).contiguous().numpy())
        command = [options.program.resolve(), task, options.device, str(detector), str(size), path]
        return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def check(options: argparse.Namespace, name: str, detector: object, size: int) -> bool:
    try:
        errors = ours(options, "check", detector, size)
    except subprocess.CalledProcessError as error:
        print(f"{name:28} {size:4}  FAILED with exit code {error.returncode}", flush=True)
        return False
    faults = [kind for kind, tolerance in TOLERANCES.items() if not errors[kind] <= tolerance]
    figures = "  ".join(f"{kind} {errors[kind]:.0e}" for kind in TOLERANCES)
    print(f"{name:28} {size:4}  {figures}  {'FAILED: ' + ', '.join(faults) if faults else 'ok'}", flush=True)
    return not faults


def their_seconds(model: nn.Module, scores: Scores, images: Tensor) -> float:
    """For each image, in the faster memory format. The images start on the device, and their gradients stay."""

    def once(layout: torch.memory_format) -> float:
        pixels, start = images.clone(memory_format=layout).requires_grad_(), time.perf_counter()
        # Reading one number waits for the device.
        torch.autograd.grad(scores(pixels).flatten(1).amax(1).sum(), pixels)[0][0, 0, 0, 0].item()
        return time.perf_counter() - start

    def median(layout: torch.memory_format) -> float:
        model.to(memory_format=layout)  # type: ignore[call-overload]
        return statistics.median([once(layout) for _ in range(2 + ROUNDS)][2:])

    return min(map(median, (torch.contiguous_format, torch.channels_last))) / len(images)


def race(options: argparse.Namespace, model: Any, scores: Scores, device: torch.device) -> None:
    mine = ours(options, "time", model.detector, options.size)
    model.eval().fuse()
    model.to(device)
    for work, count in ("batch 1", 1), ("batch 8", 8), ("training view", 0):
        theirs = {}
        for precision in ["f32", "TF32"][: 1 + (device.type == "cuda")] if count else []:
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "TF32"
            theirs[precision] = their_seconds(model, scores, picture(options.size).repeat(count, 1, 1, 1).to(device))
        beside = (
            f"; PyTorch in {name} {1e3 * each:.1f} ms ({each / mine[work]:.2f}x)" for name, each in theirs.items()
        )
        print(f"  {work:14} ours {1e3 * mine[work]:.1f} ms an image{''.join(beside)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="as the command takes it; candle-cpu needs no GPU")
    parser.add_argument("--size", type=int, default=640, help="a multiple of 32")
    parser.add_argument("--program", type=Path, help="a build of tests/examples/gpu.rs, in place of running cargo")
    parser.add_argument("--features", help="the cargo features to build it with, such as cudnn")
    options = parser.parse_args()
    options.program = options.program or built_program(options.device, options.features)
    os.environ["HF_HUB_OFFLINE"] = "1"
    torch.backends.cudnn.benchmark = True
    device = torch.device({"candle-cpu": "cpu", "metal": "mps"}.get(options.device, options.device))
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{options.device} against cpu, and beside PyTorch {torch.__version__} on {card}", flush=True)

    passed = []
    for path in sorted(ROOT.glob("tests/golden/*/case.json")):
        case = json.loads(path.read_text())
        passed.append(check(options, path.parent.name, path.with_name(case["detector"]), case["size"]))
    lacking = {name: [it for it in needs if not importlib.util.find_spec(it)] for name, (_, needs) in MODELS.items()}
    for name, (build, _) in MODELS.items():
        if lacking[name]:
            print(f"{name:28} skipped: it needs {', '.join(lacking[name])}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            model, scores = build(Path(folder), options.size)
            passed.append(check(options, name, model.detector, options.size))
            if passed[-1]:
                race(options, model, scores, device)
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    raise SystemExit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
