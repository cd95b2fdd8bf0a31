"""Encoding with torch: the GPU path."""

import copy
from collections.abc import Sequence
from itertools import chain
from queue import SimpleQueue
from typing import Any

import numpy as np

from topicflow.embed.protocol import TokenIds
from topicflow.errors import TopicflowError
from topicflow.notices import notify

# A GPU needs large batches to stay busy. One that runs out of memory is halved.
_GPU_BATCH_TOKENS = 65_536

# A CPU gains little from large batches, and they take memory.
_CPU_BATCH_TOKENS = 4_096

# Any short text will do: it is preprocessed once, to see which inputs a model takes.
EXAMPLE_TEXT = "A short example."


def model_inputs(example: dict[str, Any], input_ids: Any, attention_mask: Any) -> dict[str, Any]:
    """Build the inputs that the model's preprocessing would give for these (texts, tokens) tensors.

    `example` is what that preprocessing gave for `EXAMPLE_TEXT`. Its entries that are not tensors are carried over.
    """
    inputs = {key: value for key, value in example.items() if not hasattr(value, "shape")}
    if "token_type_ids" in example:
        inputs["token_type_ids"] = input_ids * 0
    inputs["input_ids"] = input_ids
    inputs["attention_mask"] = attention_mask
    return inputs


class TorchBackend:
    """Runs an encoder in torch, with a copy on each device.

    A call borrows whichever copy is free, so several threads can call at once.
    """

    def __init__(self, model: Any, prefix: str, example_ids: list[int], devices: Sequence[str]) -> None:
        # One more than the devices, so that a batch is being tokenised while all of them are busy.
        self.concurrency = len(devices) + 1
        self._free_replicas: SimpleQueue[Replica] = SimpleQueue()
        # The original goes last, because a replica moves and converts the model that it is given.
        for device in devices[1:]:
            self._free_replicas.put(Replica(copy.deepcopy(model), prefix, example_ids, device))
        self._free_replicas.put(Replica(model, prefix, example_ids, devices[0]))

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors from the first device that is free."""
        replica = self._free_replicas.get()
        try:
            return replica.encode(texts, token_ids)
        finally:
            self._free_replicas.put(replica)


class Replica:
    """One copy of the model on one device.

    It batches by a token budget, which halves whenever the device runs out of memory.
    """

    def __init__(self, model: Any, prefix: str, example_ids: list[int], device: str) -> None:
        self.device = device
        self.prefix = prefix
        self.is_half_precision = device != "cpu"
        if self.is_half_precision:
            model = model.half()
        self.model = model.to(device)
        self.batch_tokens = _CPU_BATCH_TOKENS if device == "cpu" else _GPU_BATCH_TOKENS
        self._example = dict(model.preprocess([EXAMPLE_TEXT], prompt=prefix or None))
        # A few models put a template around the text. Those must tokenise it themselves.
        self._accepts_token_ids = self._example["input_ids"].tolist() == [example_ids]

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors, trying a batch again if it runs out of memory or overflows."""
        lengths = np.array([max(1, len(ids)) for ids in token_ids])
        longest_first = np.argsort(-lengths, kind="stable")
        batches = []
        n_done = 0
        while n_done < len(longest_first):
            padded_length = int(lengths[longest_first[n_done]])
            batch_size = max(1, self.batch_tokens // padded_length)
            rows = longest_first[n_done : n_done + batch_size]
            try:
                vectors = self._forward([texts[row] for row in rows], [token_ids[row] for row in rows])
            except RuntimeError as error:
                # CUDA has an exception class for this; MPS has only the message.
                if "out of memory" not in str(error):
                    raise
                self._halve_batches(len(rows), padded_length)
                continue
            if self.is_half_precision and not np.isfinite(vectors).all():
                self._use_full_precision()
                continue
            batches.append(vectors)
            n_done += len(rows)
        return np.concatenate(batches)[np.argsort(longest_first)]

    def _halve_batches(self, n_texts: int, padded_length: int) -> None:
        """Set the token budget to half of a batch that did not fit."""
        if n_texts == 1:
            raise TopicflowError(f"{self.device} has too little memory for one text. Set embed.device=cpu.")
        self.batch_tokens = n_texts * padded_length // 2
        notify(f"{self.device} ran out of memory; going on with batches of {self.batch_tokens} tokens.")

    def _use_full_precision(self) -> None:
        notify("The encoder overflows in half precision; going on in full precision.")
        self.model = self.model.float()
        self.is_half_precision = False

    def _forward(self, texts: list[str], token_ids: TokenIds) -> np.ndarray:
        """Run the model on one batch, padded to its longest text."""
        import torch

        if not self._accepts_token_ids:
            vectors = self.model.encode(texts, prompt=self.prefix, batch_size=len(texts), show_progress_bar=False)
            return vectors.astype(np.float32)
        lengths = np.array([len(ids) for ids in token_ids])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(is_token.shape, np.int64)
        padded[is_token] = np.fromiter(chain.from_iterable(token_ids), np.int64)
        input_ids = torch.from_numpy(padded).to(self.model.device, torch.int64)
        attention_mask = torch.from_numpy(is_token).to(self.model.device, torch.int64)
        with torch.inference_mode():
            outputs = self.model(model_inputs(self._example, input_ids, attention_mask))
            return outputs["sentence_embedding"].cpu().float().numpy()
