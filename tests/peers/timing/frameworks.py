"""A detector in PyTorch and ONNX Runtime, in each way that may be the fastest."""

import copy
import re
import warnings
from collections.abc import Callable
from functools import cached_property, partial

import onnxruntime
import torch
from common import photo, to_tensor
from reference import Case, Reference
from torch import Tensor, nn
from torch._inductor import config as inductor

from timing.race import Race
from timing.sides import Abreast, Call, Side

Model = Callable[[Tensor], tuple[Tensor, Tensor]]
SCORE_TOLERANCE = 2e-3


def input_gradient(model: Model, image: Tensor) -> Tensor:
    pixels = image.detach().requires_grad_()
    return torch.autograd.grad(model(pixels)[0].max(), pixels)[0]


def bfloat16_gradient(model: Model, image: Tensor) -> Tensor:
    return input_gradient(torch.autocast("cpu", torch.bfloat16)(model), image)


def has_bfloat16() -> bool:
    """Whether the processor multiplies it. Elsewhere PyTorch emulates it, slowly."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


@torch.inference_mode()
def scores(model: Model, image: Tensor) -> Tensor:
    return model(image)[0]


class Peers:
    """One case on a street photo of one size. Each part is made when a row first asks for it."""

    def __init__(self, race: Race, case: Case, width: int, height: int) -> None:
        self.race, self.case, self.size = race, case, max(width, height)
        self.image = to_tensor(photo(94).resize((width, height)))

    @cached_property
    def reference(self) -> Reference:
        return self.case.load(self.race.folder(), self.size)

    @cached_property
    def fused(self) -> Reference:
        model = copy.deepcopy(self.reference)
        model.fuse()
        best = [each(self.image)[0].max() for each in (model, self.reference)]
        torch.testing.assert_close(*best, rtol=0, atol=SCORE_TOLERANCE)
        return model

    @cached_property
    def deployed(self) -> Reference:
        return self.reference.deployed() or self.fused

    @cached_property
    def gradient(self) -> list[Call]:
        """The forward pass, and the input gradient of the highest score."""
        return self.in_pytorch(input_gradient, self.fused)

    @cached_property
    def forward(self) -> list[Call]:
        """Scores and boxes. Unlike ours, these sides select and suppress nothing."""
        return self.in_pytorch(scores, self.deployed)

    @cached_property
    def gradients(self) -> list[Side]:
        """The same as `gradient` in training, where each thread may take an image of its own, and bfloat16 will do."""
        rounded = self.in_bfloat16() if self.race.bench.bfloat16 and has_bfloat16() else []
        return [*self.gradient, *rounded, *self.abreast([*self.gradient[1:], *rounded])]

    @cached_property
    def forwards(self) -> list[Side]:
        """The same as `forward` where each thread may take an image of its own."""
        return [*self.forward, *self.abreast(self.forward[1:])]

    def abreast(self, sides: list[Call]) -> list[Side]:
        if self.race.threads == 1:
            return []
        return [Abreast(f"{side.name}, an image a thread", side.work, self.race.threads) for side in sides]

    @cached_property
    def runtime(self) -> list[Call]:
        """The same as `forward` in ONNX Runtime, or nothing if the export fails."""
        with self.race.bench.attempt(f"{self.case.name} in ONNX Runtime"), warnings.catch_warnings(action="ignore"):
            path, options = self.race.folder() / "model.onnx", onnxruntime.SessionOptions()
            torch.onnx.export(self.deployed, (self.image,), path, input_names=["image"], opset_version=20, dynamo=False)
            options.intra_op_num_threads = self.race.threads
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
            session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            return [Call("ONNX Runtime", lambda: session.run(None, {"image": self.image.numpy()})[0])]
        return []

    def in_pytorch(self, work: Callable[[Model, Tensor], Tensor], model: Reference) -> list[Call]:
        eager = Call("PyTorch, eager", partial(work, model, self.image))
        return [eager, *self.channels_last(work, copy.deepcopy(model))]

    def in_bfloat16(self) -> list[Call]:
        """Under autocast, which is as fast as converting the whole model and works for all of them."""
        model = copy.deepcopy(self.fused)
        # Autocast would convert frozen weights again in every pass.
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.bfloat16()
        return self.channels_last(bfloat16_gradient, model, ", bfloat16")

    def channels_last(self, work: Callable[[Model, Tensor], Tensor], model: Reference, suffix: str = "") -> list[Call]:
        last = model.to(memory_format=torch.channels_last)
        image = self.image.contiguous(memory_format=torch.channels_last)
        sides = [Call(f"PyTorch, channels-last{suffix}", partial(work, last, image))]
        compiled, name = self.race.bench.compiled, f"torch.compile{suffix}"
        if compiled is not None and re.search(compiled, self.case.name):
            self.race.resources.callback(torch.compiler.reset)
            # Freezing lets the compiler pack the weights once. It applies only where no gradient is taken.
            with self.race.bench.attempt(f"{self.case.name} in {name}"), inductor.patch(freezing=work is scores):
                sides.append(Call(name, partial(work, torch.compile(last), image)))
        return sides
