"""Runs the ONNX standard's own operator tests through the import. Each must be right, or be refused.

A test's node is wrapped as a detector whose boxes are the node's result. It runs twice: on constants, and with
its data and indices computed from the image and lying transposed in memory.
"""

import argparse
import collections
import importlib
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from common import program
from onnx.backend.test.case import node as standard
from onnx.helper import make_graph, make_model, make_node, make_tensor_value_info
from PIL import Image

MODULES = """abs add and_ argmax argmin averagepool batch_normalization ceil clip concat constantofshape conv
convtranspose cos cumsum div dropout einsum equal erf exp expand flatten floor gather gatherelements gathernd gelu gemm
globalaveragepool globalmaxpool greater greater_or_equal gridsample groupnormalization hardsigmoid hardswish
instance_normalization layernormalization leakyrelu less less_or_equal log matmul max maxpool min mish mod mul neg not_
or_ pad pow prelu rangeop reciprocal reducemax reducemean reducemin reduceprod reducesum relu reshape resize round
scatterelements scatternd shape sigmoid sin size slice softmax softplus split sqrt squeeze sub sum tanh tile topk
transpose unsqueeze upsample where xor"""
ALL_DATA = """Add And Concat Div Einsum Equal Gather GatherElements GatherND Gemm Greater GreaterOrEqual GridSample Less
LessOrEqual MatMul Max Min Mod Mul Or ScatterElements ScatterND Sub Sum Where Xor"""
COMPUTED_INPUTS = dict.fromkeys(ALL_DATA.split(), 3) | dict.fromkeys(["ConstantOfShape", "Range"], 0)
"""How many of an operator's first inputs may be computed, if not just one."""
DESCRIPTION = """weights = "test.onnx"
classes = ["any"]
[onnx]
layout = "yolov10"
outputs = ["_output"]
scores = "logits"
resize = "stretch"
channels = "rgb"
white = 1
mean = [0, 0, 0]
std = [1, 1, 1]
"""


def wrapped(model: onnx.ModelProto, inputs: list[np.ndarray], computed: bool) -> onnx.ModelProto:
    arrays = {"_first": np.array(0), "_flat": np.array([1, 1, -1]), "_rows": np.array([1, 5, 1])}
    # The picture is black.
    nodes = [
        make_node("Reshape", ["_image", "_all"], ["_pixels"]),
        make_node("Gather", ["_pixels", "_first"], ["_zero"]),
    ]
    arrays["_all"] = np.array([-1])
    for place, (value, array) in enumerate(zip(model.graph.input, map(np.asarray, inputs), strict=True)):
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        if computed and place < COMPUTED_INPUTS.get(model.graph.node[0].op_type, 1):
            arrays[f"_{place}"] = array.T.astype(np.float32)
            nodes += [make_node("Add", [f"_{place}", "_zero"], [f"_{place}+"])]
            nodes += [make_node("Cast", [f"_{place}+"], [f"_{place}="], to=kind)]
            nodes += [make_node("Transpose", [f"_{place}="], [value.name])]
        else:
            arrays[value.name] = array
    nodes += [*model.graph.node, make_node("Reshape", [model.graph.output[0].name, "_flat"], ["_row"])]
    nodes += [make_node("Expand", ["_row", "_rows"], ["_table"]), make_node("Add", ["_table", "_zero"], ["_output"])]
    image, output = (make_tensor_value_info(name, 1, [1, 3, 32, 32]) for name in ("_image", "_output"))
    weights = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    return make_model(make_graph(nodes, "test", [image], [output], weights), opset_imports=model.opset_import)


def verdict(folder: Path, model: onnx.ModelProto, expected: np.ndarray) -> tuple[str, str]:
    onnx.save(model, folder / "test.onnx")
    command = [program("predict"), folder / "test.toml", "32", folder / "black.png"]
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return "refused" if run.returncode == 1 else "FAILED", run.stderr.split("test.onnx: ")[-1].split(". Export")[0]
    actual, expected = np.load(folder / "black.npz")["boxes"][:, 0], np.ravel(expected).astype(np.float32)
    right = actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-3, atol=1e-4, equal_nan=True)
    return ("right", "") if right else ("FAILED", f"{actual[:8]} is not {expected[:8]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the tests' names")
    pattern, counts = parser.parse_args().pattern, collections.Counter[str]()
    with warnings.catch_warnings(action="ignore"):
        for module in MODULES.split():
            importlib.import_module(f"{standard.__name__}.{module}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test.toml").write_text(DESCRIPTION)
        Image.new("RGB", (32, 32)).save(folder / "black.png")
        for test in standard._NodeTestCases:
            if (
                test.model is None
                or not test.data_sets
                or "_expanded" in test.name
                or not re.search(pattern, test.name)
            ):
                continue
            inputs, [expected, *_] = test.data_sets[0]
            # Integers serve only for shapes and indices, and are not made to overflow as narrow ones do.
            if all(getattr(array, "dtype", None) in (np.float32, np.int64, np.int32, np.bool) for array in inputs):
                for computed in (False, True):
                    result, detail = verdict(folder, wrapped(test.model, list(inputs), computed), expected)
                    counts[result] += 1
                    if result == "FAILED" or (result == "refused" and computed):
                        print(f"{test.name}: {result}: {detail.strip()}")
    print(dict(counts))
    raise SystemExit(1 if counts["FAILED"] or not counts["right"] else 0)


if __name__ == "__main__":
    main()
