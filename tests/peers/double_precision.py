"""ONNX Runtime's outputs for an export, with the gradient of its PyTorch model in f64.

PyTorch's own gradient is not that of the exported function wherever a model detaches a value, and one of its kernels is
wrong too. So nothing is detached here, and each gradient must agree with finite differences.
"""

import copy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

STEP = 1e-10
"""So small that hardly any ReLU, sample or selection changes sides."""
TOLERANCE = 1e-3
"""The error of a derivative along a direction, as a share of its usual size."""


@cache
def session(path: Path, outputs: tuple[str, ...]) -> onnxruntime.InferenceSession:
    """Narrows all doubles: `torch.linspace` is exported in them, and ONNX Runtime cannot sample at such a grid."""
    model = onnx.load(path)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "to" and attribute.i == onnx.TensorProto.DOUBLE:
                attribute.i = onnx.TensorProto.FLOAT
            if attribute.t.data_type == onnx.TensorProto.DOUBLE:
                narrow = onnx.numpy_helper.to_array(attribute.t).astype(np.float32)
                attribute.t.CopyFrom(onnx.numpy_helper.from_array(narrow))
    if outputs:
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


# Some layers ask for float32 by name, whose rounding would swallow the step.
@mock.patch.object(torch, "float32", torch.float64)
@mock.patch.object(Tensor, "float", Tensor.double)
def checked_gradient(loss: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
    with torch.enable_grad(), mock.patch.object(Tensor, "detach", lambda tensor: tensor):
        tracked = pixels.clone().requires_grad_()
        [gradient] = torch.autograd.grad(loss(tracked), tracked)
    # A random direction shows any error in the gradient, at about its own size.
    # Flat padding stays as it is, since a max pool has ties there.
    is_flat = (pixels == pixels[..., -1:, -1:]).all(1, keepdim=True)
    for direction in torch.randn(2, *pixels.shape, dtype=torch.float64) * ~is_flat:
        measured = (loss(pixels + STEP * direction) - loss(pixels - STEP * direction)) / (2 * STEP)
        torch.testing.assert_close((gradient * direction).sum(), measured, rtol=0, atol=TOLERANCE * gradient.norm())
    return gradient


class Runtime(nn.Module):
    """A file whose outputs are `(1, queries, n)`, and the model that it came from."""

    def __init__(self, path: Path, model: nn.Module, outputs: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.path, self.model, self.outputs = path, model, outputs

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        runtime = session(self.path, self.outputs)
        arrays = runtime.run(None, {runtime.get_inputs()[0].name: pixels.detach().contiguous().numpy()})
        rows = torch.from_numpy(np.concatenate(arrays, axis=2))
        return Differentiated.apply(pixels, rows, self.model).split([array.shape[2] for array in arrays], dim=2)


class Differentiated(torch.autograd.Function):
    """Has the value `rows`, and the gradient of `model` at `pixels`."""

    @staticmethod
    def forward(context: Any, pixels: Tensor, rows: Tensor, model: nn.Module) -> Tensor:
        context.kept = pixels.double(), rows[0].double(), model
        return rows.clone()

    @staticmethod
    def backward(context: Any, *weights: Tensor) -> tuple[Tensor, None, None]:
        pixels, rows, model = context.kept
        model = copy.deepcopy(model).double()
        # Its batch norm is the kernel that is wrong, for gradients that are not contiguous.
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.register_forward_hook(contiguous_gradient)

        used = weights[0][0].any(1)

        def loss(pixels: Tensor) -> Tensor:
            own = torch.cat(model(pixels), dim=2)[0]
            # Rounding may have swapped queries whose scores nearly tie.
            return (own[torch.cdist(rows[used], own).argmin(1)] * weights[0][0, used]).sum()

        return checked_gradient(loss, pixels).float(), None, None


def contiguous_gradient(_: nn.Module, __: object, output: Tensor) -> None:
    if output.requires_grad:
        output.register_hook(lambda gradient: gradient.clone(memory_format=torch.contiguous_format))
