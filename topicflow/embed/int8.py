"""An exported encoder with its weight products in 8-bit integers.

ONNX Runtime's own dynamic quantiser scales a whole batch at once, so a text's vector would depend on its neighbours.
Here each token has its own scale.
"""

from pathlib import Path
from typing import Any

import numpy as np

from topicflow.files import atomic

# Weights keep to 7 bits, because without VNNI instructions sums of larger products overflow.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127
_RUNTIME = "com.microsoft"


def quantised(graph: Path) -> Path:
    """The int8 graph beside this one, which is made if it is not there."""
    if not (path := graph.with_name("int8.onnx")).exists():
        import onnx

        model = onnx.load(graph)
        _rewrite(model.graph)
        model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME, 1))
        with atomic(path) as scratch:
            scratch.write_bytes(model.SerializeToString())
    return path


def _rewrite(graph: Any) -> None:
    from onnx import numpy_helper
    from onnx.helper import make_node

    def constant(name: str, value: Any, kind: type) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    stored = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    step, zero = constant("int8.step", 1 / _LARGEST_INPUT, np.float32), constant("int8.zero", 128, np.uint8)
    nodes, scaled = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in stored:
            nodes.append(node)
            continue
        x, y, weights = node.input[0], node.output[0], numpy_helper.to_array(stored[node.input[1]])
        if x not in scaled:
            scaled.add(x)
            nodes += [
                make_node("Abs", [x], [f"{x}.size"]),
                make_node("ReduceMax", [f"{x}.size"], [f"{x}.scale"], axes=[-1]),
                make_node("Div", [x, f"{x}.scale"], [f"{x}.unit"]),
                make_node("QuantizeLinear", [f"{x}.unit", step, zero], [f"{x}.int8"]),
            ]
        scales = np.maximum(np.abs(weights).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        integers = constant(f"{y}.weights", np.round(weights / scales), np.int8)
        inputs = [f"{x}.int8", integers, step, constant(f"{y}.scales", scales, np.float32), zero]
        nodes += [
            make_node("MatMulIntegerToFloat", inputs, [f"{y}.unscaled"], domain=_RUNTIME),
            make_node("Mul", [f"{y}.unscaled", f"{x}.scale"], [y]),
        ]
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(kept)
