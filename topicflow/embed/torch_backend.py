"""Encoding with torch: the GPU path, and the reference for the ONNX one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from topicflow.errors import ConfigError, TopicflowError
from topicflow.notices import notify

_GPU_BATCH_TOKENS = 65_536
_CPU_BATCH_TOKENS = 4_096


def choose_device(wanted: str) -> str:
    if wanted == "cpu":
        return wanted
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((device for device, found in present.items() if found), "cpu")
    if not present.get(wanted.partition(":")[0]):
        raise ConfigError(f"embed.device is {wanted!r}, but torch finds no such device. Set it to 'auto' or 'cpu'.")
    return wanted


class TorchBackend:
    """Batches by a token budget, which halves whenever the device runs out of memory."""

    def __init__(self, model: Any, prefix: str) -> None:
        on_gpu = model.device.type != "cpu"
        self.model = model.half() if on_gpu else model
        self.prefix = prefix
        self.batch_tokens = _GPU_BATCH_TOKENS if on_gpu else _CPU_BATCH_TOKENS

    def encode(self, texts: Sequence[str], token_ids: Sequence[Sequence[int]]) -> np.ndarray:
        lengths = np.array([max(1, len(ids)) for ids in token_ids])
        order = np.argsort(-lengths, kind="stable")
        batches, done = [], 0
        while done < len(order):
            rows = order[done : done + max(1, self.batch_tokens // lengths[order[done]])]
            try:
                batches.append(self._forward([texts[row] for row in rows]))
                done += len(rows)
            except RuntimeError as error:
                # CUDA has an exception class for this; MPS has only the message.
                if "out of memory" not in str(error):
                    raise
                self._shrink(len(rows), int(lengths[rows[0]]))
        return np.concatenate(batches)[np.argsort(order)]

    def _shrink(self, n_texts: int, length: int) -> None:
        if n_texts == 1:
            raise TopicflowError(f"{self.model.device} has too little memory for one text. Set embed.device=cpu.")
        self.batch_tokens = n_texts * length // 2
        notify(f"{self.model.device} ran out of memory; going on with batches of {self.batch_tokens} tokens.")

    def _forward(self, texts: list[str]) -> np.ndarray:
        vectors = self.model.encode(texts, prompt=self.prefix, batch_size=len(texts), show_progress_bar=False)
        if not np.isfinite(vectors).all() and self.model.device.type != "cpu":
            notify("The encoder overflows in half precision; going on in full precision.")
            self.model = self.model.float()
            vectors = self.model.encode(texts, prompt=self.prefix, batch_size=len(texts), show_progress_bar=False)
        return vectors.astype(np.float32)
