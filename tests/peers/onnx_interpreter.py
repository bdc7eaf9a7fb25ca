"""Runs the few operators of a YOLOX export in PyTorch, since ONNX Runtime gives no gradients."""

from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional


class Interpreter(nn.Module):
    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self.input, self.output = model.graph.input[0].name, model.graph.output[0].name
        arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        # Filters and biases are buffers, so that they follow the module's memory format.
        used_by_conv = [name for node in model.graph.node if node.op_type == "Conv" for name in node.input[1:]]
        self.buffer_names = {name: f"weight{index}" for index, name in enumerate(used_by_conv)}
        for name, buffer in self.buffer_names.items():
            self.register_buffer(buffer, torch.tensor(arrays.pop(name)))
        self.lists = {name: array.tolist() for name, array in arrays.items()}

        gates = {node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "Sigmoid"}
        self.steps: list[tuple[str, list[str], str, dict[str, Any]]] = []
        for node in model.graph.node:
            attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
            if node.op_type == "Mul" and gates.get(node.input[1]) == node.input[0]:
                self.steps = [step for step in self.steps if step[2] != node.input[1]]
                self.steps.append(("Silu", [node.input[0]], node.output[0], {}))
            else:
                self.steps.append((node.op_type, list(node.input), node.output[0], attributes))

    def forward(self, image: Tensor) -> Tensor:
        weights = {name: getattr(self, buffer) for name, buffer in self.buffer_names.items()}
        values = {self.input: image, **self.lists, **weights}
        for operator, inputs, output, attributes in self.steps:
            values[output] = apply(operator, [values[name] for name in inputs], attributes)
        return values[self.output]


def apply(operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Tensor:
    x = inputs[0]
    match operator:
        case "Conv":
            return functional.conv2d(
                x, inputs[1], inputs[2], attributes["strides"], attributes["pads"][:2], groups=attributes["group"]
            )
        case "MaxPool":
            return functional.max_pool2d(x, attributes["kernel_shape"], attributes["strides"], attributes["pads"][:2])
        case "Resize":
            return functional.interpolate(x, scale_factor=inputs[2][2:])
        case "Slice":
            [start], [end], [axis], [step] = inputs[1:]
            return x[(*[slice(None)] * axis, slice(start, end, step))]
        case "Silu":
            return functional.silu(x)
        case "Sigmoid":
            return x.sigmoid()
        case "Add":
            return x + inputs[1]
        case "Concat":
            return torch.cat(inputs, attributes["axis"])
        case "Reshape":
            return x.reshape(inputs[1])
        case "Transpose":
            return x.permute(attributes["perm"])
    raise NotImplementedError(operator)
