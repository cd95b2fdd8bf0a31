"""Exporting a sentence-transformers model to ONNX, pooling included, and checking it against torch."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from topicflow.arrays import unit_rows
from topicflow.embed.card import Card
from topicflow.embed.hub import quiet_libraries
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.torch_backend import model_inputs, probe_texts
from topicflow.embed.weights import EXAMPLE_TEXT
from topicflow.files import atomic
from topicflow.hashing import fingerprint

# The graph's name in the export folder. A large model's weights lie beside it in other files.
GRAPH_FILE = "model.onnx"

# A faithful export differs from torch only by rounding, which leaves the cosine above this.
_MIN_COSINE = 0.9995

# The int8 rewrite gives ReduceMax its axes as an attribute, which later operator sets do not accept.
_OPSET_VERSION = 17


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
    texts = probe_texts(card, tokenizer)
    encodings = tokenizer.encode_batch([card.prefix + text for text in texts])
    exported = OnnxBackend(path).encode(texts, [encoding.ids for encoding in encodings])
    reference = model.encode(texts, prompt=card.prefix, show_progress_bar=False)
    cosines = np.sum(unit_rows(exported) * unit_rows(reference), axis=1)
    return float(cosines.min())
