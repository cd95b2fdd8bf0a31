"""Exporting a sentence-transformers model to ONNX, pooling included, and checking it against torch."""

from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from topicflow.arrays import unit_rows
from topicflow.embed.card import Card
from topicflow.embed.hub import quiet_libraries
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.torch_backend import PROBE, model_inputs
from topicflow.files import atomic

GRAPH = "model.onnx"
_LEAST_COSINE = 0.9995


class ExportError(Exception):
    """The model cannot be exported, or the export gives other vectors."""


def export(model: Any, card: Card, tokenizer: Tokenizer, folder: Path) -> None:
    """Write `folder`, but only if the graph in it agrees with torch. Large models need several files."""
    with atomic(folder) as scratch, quiet_libraries():
        scratch.mkdir()
        try:
            _trace(model, card.prefix, scratch / GRAPH)
            cosine = _agreement(model, card, tokenizer, scratch / GRAPH)
        except OSError:
            raise
        except Exception as error:  # Tracing runs the model's own code, which can raise anything.
            raise ExportError(f"{type(error).__name__}: {str(error).strip()[:200]}") from error
        if not cosine >= _LEAST_COSINE:
            raise ExportError(f"its vectors have a cosine of {cosine:.4f} to torch's")


def _trace(model: Any, prefix: str, path: Path) -> None:
    import torch

    example = model.preprocess([PROBE, PROBE], prompt=prefix or None)

    class Unpadded(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any) -> Any:
            return self.model(model_inputs(example, input_ids, torch.ones_like(input_ids)))["sentence_embedding"]

    with torch.no_grad():
        torch.onnx.export(
            Unpadded().eval(),
            (example["input_ids"],),
            str(path),
            input_names=["input_ids"],
            output_names=["vectors"],
            dynamic_axes={"input_ids": {0: "batch", 1: "tokens"}, "vectors": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )


def _agreement(model: Any, card: Card, tokenizer: Tokenizer, path: Path) -> float:
    """The lowest cosine over texts of several lengths and scripts, since tracing can freeze a shape."""
    long_text = " ".join(["the river rose"] * min(100, card.max_tokens // 8))
    texts = ["Yes", "No", "Old", "The CAFÉ charged €12, twice!", "今天 下雨", long_text]
    token_ids = [encoding.ids for encoding in tokenizer.encode_batch([card.prefix + text for text in texts])]
    exported = OnnxBackend(path).encode(texts, token_ids)
    reference = model.encode(texts, prompt=card.prefix, show_progress_bar=False)
    return float(np.min(np.sum(unit_rows(exported) * unit_rows(reference), axis=1)))
