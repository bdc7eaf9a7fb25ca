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
from torch import Tensor
from torch._inductor import config as inductor

from timing.race import Race
from timing.sides import Abreast, Call, Side

Model = Callable[[Tensor], tuple[Tensor, Tensor]]
SCORE_TOLERANCE = 2e-3


def input_gradient(model: Model, image: Tensor) -> Tensor:
    pixels = image.detach().requires_grad_()
    return torch.autograd.grad(model(pixels)[0].max(), pixels)[0]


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
        """The same as `gradient` where there are many images, so that each thread may take one of its own."""
        return self.also_abreast(self.gradient)

    @cached_property
    def forwards(self) -> list[Side]:
        """What `gradients` is to `gradient`, for `forward`."""
        return self.also_abreast(self.forward)

    def also_abreast(self, sides: list[Call]) -> list[Side]:
        if self.race.threads == 1:
            return [*sides]
        return [
            *sides,
            *(Abreast(f"{side.name}, an image a thread", side.work, self.race.threads) for side in sides[1:]),
        ]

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
        last = copy.deepcopy(model).to(memory_format=torch.channels_last)
        image_last = self.image.contiguous(memory_format=torch.channels_last)
        sides = [
            Call("PyTorch, eager", partial(work, model, self.image)),
            Call("PyTorch, channels-last", partial(work, last, image_last)),
        ]
        compiled = self.race.bench.compiled
        if compiled is not None and re.search(compiled, self.case.name):
            self.race.resources.callback(torch.compiler.reset)
            # Freezing lets the compiler pack the weights once. It applies only where no gradient is taken.
            with self.race.bench.attempt(f"{self.case.name} in torch.compile"), inductor.patch(freezing=work is scores):
                sides.append(Call("torch.compile", partial(work, torch.compile(last), image_last)))
        return sides
