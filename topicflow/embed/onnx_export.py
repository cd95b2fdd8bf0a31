"""Export a sentence-transformers model to ONNX, pooling included, and quantise the export to int8.

An export is kept only if it gives torch's vectors. Quantisation gives each token its own scale: ONNX Runtime's
dynamic quantiser scales a whole batch at once, so a text's vector would depend on its neighbours.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from topicflow.embed.card import Card
from topicflow.embed.hub import EXAMPLE_TEXT, quiet_libraries
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.torch_backend import model_inputs
from topicflow.support.arrays import unit_rows
from topicflow.support.files import atomic, fingerprint

# The graph's name in the export folder. A large model's weights lie beside it in other files.
GRAPH_FILE = "model.onnx"

# A faithful export differs from torch only by rounding, which leaves the cosine above this.
_MIN_COSINE = 0.9995

# The int8 rewrite gives ReduceMax its axes as an attribute, which later operator sets do not accept.
_OPSET_VERSION = 17

# Weights keep to 7 bits, because without VNNI instructions sums of larger products overflow.
_MAX_WEIGHT = 63

# Inputs use all 8 bits.
_MAX_INPUT = 127

# Inputs are unsigned bytes, so zero lies in the middle of their range.
_INPUT_ZERO_POINT = 128

# Keeps a column of zero weights from being divided by zero.
_MIN_MAGNITUDE = 1e-12

# MatMulIntegerToFloat is one of ONNX Runtime's operators, not a standard one.
_RUNTIME_DOMAIN = "com.microsoft"


class ExportError(Exception):
    """The model cannot be exported, or the export gives other vectors."""


def export(model: Any, card: Card, tokenizer: Tokenizer, folder: Path) -> None:
    """Export a `SentenceTransformer` to `folder`, which appears only if the graph gives torch's vectors."""
    with atomic(folder) as scratch, quiet_libraries():
        scratch.mkdir()
        try:
            _trace(model, card.prefix, scratch / GRAPH_FILE)
            cosine = _lowest_cosine_to_torch(model, card, tokenizer, scratch / GRAPH_FILE)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # Tracing runs the model's own code, which can raise anything.
            raise ExportError(f"{type(error).__name__}: {str(error).strip()[:200]}") from error
        if np.isnan(cosine) or cosine < _MIN_COSINE:
            raise ExportError(f"its vectors have a cosine of {cosine:.4f} to torch's")


def failure_file(folder: Path) -> Path:
    """Return the file that says why an export to `folder` failed. Other releases of the libraries get a new try."""
    versions = [version(name) for name in ("torch", "transformers", "sentence-transformers", "onnxruntime")]
    return folder.with_name(f"failed-{fingerprint(versions)}.txt")


def _trace(model: Any, prefix: str, path: Path) -> None:
    """Write the graph that takes (texts, tokens) ids, with no padding, to (texts, dimension) vectors."""
    import torch

    example = model.preprocess([EXAMPLE_TEXT, EXAMPLE_TEXT], prompt=prefix or None)

    class Unpadded(torch.nn.Module):
        """The model with token ids as its only input."""

        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any) -> Any:
            attention_mask = torch.ones_like(input_ids)
            return self.model(model_inputs(example, input_ids, attention_mask))["sentence_embedding"]

    with torch.no_grad():
        torch.onnx.export(
            Unpadded().eval(),
            (example["input_ids"],),
            str(path),
            input_names=["input_ids"],
            output_names=["vectors"],
            dynamic_axes={"input_ids": {0: "batch", 1: "tokens"}, "vectors": {0: "batch"}},
            opset_version=_OPSET_VERSION,
            dynamo=False,
        )


def _lowest_cosine_to_torch(model: Any, card: Card, tokenizer: Tokenizer, path: Path) -> float:
    """Compare the export with torch on texts of several lengths and scripts, since tracing can freeze a shape."""
    long_text = " ".join(["the river rose"] * min(100, card.max_tokens // 8))
    texts = ["Yes", "No", "Old", "The CAFÉ charged €12, twice!", "今天 下雨", long_text]
    texts = [text for text in texts if len(tokenizer.encode(card.prefix + text)) <= card.max_tokens]
    encodings = tokenizer.encode_batch([card.prefix + text for text in texts])
    exported = OnnxBackend(path).encode(texts, [encoding.ids for encoding in encodings])
    reference = model.encode(texts, prompt=card.prefix, show_progress_bar=False)
    cosines = np.sum(unit_rows(exported) * unit_rows(reference), axis=1)
    return float(cosines.min())


def quantised_graph(graph: Path) -> Path:
    """Return the path of a graph's int8 version, which is written beside it on first use."""
    path = graph.with_name("int8.onnx")
    if path.exists():
        return path
    import onnx

    model = onnx.load(graph)
    _quantise_in_place(model.graph)
    model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME_DOMAIN, 1))
    with atomic(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
    return path


def _quantise_in_place(graph: Any) -> None:
    """Replace every product with a stored weight matrix by its integer form."""
    from onnx import numpy_helper

    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    step = _add_constant(graph, "int8.step", 1 / _MAX_INPUT, np.float32)
    zero_point = _add_constant(graph, "int8.zero", _INPUT_ZERO_POINT, np.uint8)
    nodes = []
    quantised_inputs = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        source = node.input[0]
        if source not in quantised_inputs:
            quantised_inputs.add(source)
            nodes.extend(_input_quantising_nodes(source, step, zero_point))
        weights = numpy_helper.to_array(matrices[node.input[1]])
        nodes.extend(_integer_product_nodes(graph, node, weights, step, zero_point))
    _replace_nodes(graph, nodes)


def _input_quantising_nodes(source: str, step: str, zero_point: str) -> list[Any]:
    """Make the nodes that divide each token by its largest magnitude, `<source>.scale`, to give `<source>.int8`."""
    from onnx.helper import make_node

    return [
        make_node("Abs", [source], [f"{source}.size"]),
        make_node("ReduceMax", [f"{source}.size"], [f"{source}.scale"], axes=[-1]),
        make_node("Div", [source, f"{source}.scale"], [f"{source}.unit"]),
        make_node("QuantizeLinear", [f"{source}.unit", step, zero_point], [f"{source}.int8"]),
    ]


def _integer_product_nodes(graph: Any, matmul: Any, weights: np.ndarray, step: str, zero_point: str) -> list[Any]:
    """Make the nodes that stand in for one MatMul, and add its (inputs, outputs) weights to the graph as integers."""
    from onnx.helper import make_node

    source = matmul.input[0]
    output = matmul.output[0]
    column_scales = np.maximum(np.abs(weights).max(axis=0), _MIN_MAGNITUDE) / _MAX_WEIGHT
    weights_name = _add_constant(graph, f"{output}.weights", np.round(weights / column_scales), np.int8)
    scales_name = _add_constant(graph, f"{output}.scales", column_scales, np.float32)
    inputs = [f"{source}.int8", weights_name, step, scales_name, zero_point]
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{output}.unscaled"], domain=_RUNTIME_DOMAIN),
        make_node("Mul", [f"{output}.unscaled", f"{source}.scale"], [output]),
    ]


def _add_constant(graph: Any, name: str, value: Any, dtype: type) -> str:
    """Add a constant tensor to the graph, and return its name."""
    from onnx import numpy_helper

    graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
    return name


def _replace_nodes(graph: Any, nodes: list[Any]) -> None:
    """Give the graph these nodes, and drop the tensors that none of them reads."""
    used_names = {name for node in nodes for name in node.input}
    used_tensors = [tensor for tensor in graph.initializer if tensor.name in used_names]
    del graph.node[:]
    del graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(used_tensors)
