"""What the comparisons share: photos, and our own programs."""

import os
import subprocess
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

ROOT = Path(__file__).resolve().parents[2]


def test_data() -> Path:
    if "CAMOUFLAGE_TEST_DATA" not in os.environ:
        raise SystemExit("set CAMOUFLAGE_TEST_DATA to the folder of test files (see docs/testing.md)")
    return Path(os.environ["CAMOUFLAGE_TEST_DATA"]).resolve()


def photo(number: int) -> Image.Image:
    """One of the COCO128 photos."""
    return Image.open(test_data() / f"coco/coco128/images/train2017/{number:012}.jpg").convert("RGB")


def grainy(image: Image.Image, seed: int, levels: int = 12) -> Image.Image:
    """Adds seeded noise of up to so many levels. Flat parts would leave a max pool ties, and so no one gradient."""
    pixels = np.clip(np.array(image), levels, 255 - levels)
    noise = np.random.default_rng(seed).integers(-levels, levels + 1, pixels.shape)
    return Image.fromarray((pixels + noise).astype(np.uint8))


def to_tensor(image: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous()[None] / 255


def target_folder() -> Path:
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))


def program(example: str) -> Path:
    """One of the programs in tests/examples."""
    return target_folder() / "release/examples" / example


def binary() -> Path:
    return target_folder() / "release/camouflage"


def output_of(path: Path, *arguments: object) -> str:
    return subprocess.run([path, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def ours(example: str, *arguments: object) -> str:
    """Runs one of the programs in tests/examples, and returns what it printed."""
    return output_of(program(example), *arguments)


def camouflage(*arguments: object) -> str:
    """Runs our command, and returns what it printed."""
    return output_of(binary(), *arguments)
