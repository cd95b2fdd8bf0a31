"""Encoding with ONNX Runtime: the CPU path."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from topicflow.embed.devices import usable_cores
from topicflow.embed.protocol import TokenIds

# Batches this small keep the activations in the processor's cache.
_BATCH_TOKENS = 512


def equal_length_batches(lengths: Sequence[int], batch_tokens: int) -> list[list[int]]:
    """Group rows of one length, longest first. With no padding, a vector cannot depend on its batch."""
    by_length = defaultdict(list)
    for row, length in enumerate(lengths):
        by_length[length].append(row)
    batches = []
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(1, batch_tokens // max(1, length))
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches


class OnnxBackend:
    """One single-threaded call per core, which beats one call that shares all cores."""

    lanes = 1

    def __init__(self, path: Path, threads: int | None = None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        self.threads = threads or usable_cores()

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        def forward(rows: list[int]) -> np.ndarray:
            return self.session.run(None, {"input_ids": np.array([token_ids[row] for row in rows], np.int64)})[0]

        batches = equal_length_batches([len(ids) for ids in token_ids], _BATCH_TOKENS)
        with ThreadPoolExecutor(self.threads) as pool:
            vectors = np.concatenate(list(pool.map(forward, batches)))
        return vectors[np.argsort(np.concatenate(batches))]
