"""Encoding with torch: the GPU path."""

import gc
from collections.abc import Callable, Sequence
from itertools import chain
from queue import SimpleQueue
from threading import Lock
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from topicflow.embed.card import Card
from topicflow.embed.devices import is_out_of_memory, on_device
from topicflow.embed.hub import EXAMPLE_TEXT
from topicflow.embed.protocol import Backend, TokenIds
from topicflow.errors import TopicflowError
from topicflow.support.notices import notify

# A GPU needs large batches to stay busy. One that runs out of memory is halved.
_GPU_BATCH_TOKENS = 65_536

# A CPU gains little from large batches, and they take memory.
_CPU_BATCH_TOKENS = 4_096

# An exported graph holds every head's attention at once: at this many tokens, 50 MB for each layer on each core.
# It grows with the square of the length.
_MAX_EXPORTED_TOKENS = 1_024

# Loads the `SentenceTransformer`, given `device` and `half_precision` as keywords.
Load = Callable[..., Any]

# transformers sets torch's default type for the whole process while it loads, so copies load one at a time.
_loading = Lock()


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

    def __init__(self, load: Load, card: Card, tokenizer: Tokenizer, devices: Sequence[str]) -> None:
        # Each device runs one batch while its next is being tokenised.
        self.concurrency = 2 * len(devices)
        self._free_replicas: SimpleQueue[Replica] = SimpleQueue()
        for device in devices:
            self._free_replicas.put(on_device(device, Replica, load, card, tokenizer, device))

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors from the first device that is free."""
        replica = self._free_replicas.get()
        try:
            return on_device(replica.device, replica.encode, texts, token_ids)
        finally:
            self._free_replicas.put(replica)


class LengthRouter:
    """Gives short texts to an exported model, and long ones to torch, whose attention needs far less memory."""

    concurrency = 1

    def __init__(self, exported: Backend, load_torch: Callable[[], Backend]) -> None:
        self.exported = exported
        self._load_torch = load_torch
        self._torch: Backend | None = None
        self._loading = Lock()

    @staticmethod
    def is_needed(card: Card) -> bool:
        """Tell whether a model can read texts that are too long for its export."""
        return card.max_tokens > _MAX_EXPORTED_TOKENS

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors. torch is loaded when the first long text comes."""
        is_long = np.array([len(ids) > _MAX_EXPORTED_TOKENS for ids in token_ids])
        short_rows = np.flatnonzero(~is_long)
        long_rows = np.flatnonzero(is_long)
        vectors = []
        if len(short_rows):
            vectors.append(_encode_rows(self.exported, short_rows, texts, token_ids))
        if len(long_rows):
            with self._loading:
                self._torch = self._torch or self._load_torch()
            # One at a time, since a padding mask would bring back the square.
            vectors.extend(_encode_rows(self._torch, [row], texts, token_ids) for row in long_rows)
        return np.concatenate(vectors)[np.argsort(np.concatenate([short_rows, long_rows]))]


def _encode_rows(backend: Backend, rows: Any, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
    return backend.encode([texts[row] for row in rows], [token_ids[row] for row in rows])


class Replica:
    """One copy of the model on one device: in half precision on a GPU, unless that overflows.

    It batches by a token budget, which halves whenever the device runs out of memory.
    """

    def __init__(self, load: Load, card: Card, tokenizer: Tokenizer, device: str) -> None:
        self.prefix = card.prefix
        self._load = load
        self._load_on(device, half_precision=device != "cpu")
        self._example = dict(self.model.preprocess([EXAMPLE_TEXT], prompt=card.prefix or None))
        # A few models put a template around the text. Those must tokenise it themselves.
        example_ids = tokenizer.encode(card.prefix + EXAMPLE_TEXT).ids
        self._accepts_token_ids = self._example["input_ids"].tolist() == [example_ids]

    def _load_on(self, device: str, *, half_precision: bool = False) -> None:
        """Load the model from its files, in place of any earlier copy, or onto the CPU if it does not fit."""
        self.model: Any = None
        # A `SentenceTransformer` refers to itself, so only this frees an earlier one.
        gc.collect()
        try:
            with _loading:
                self.model = self._load(device=device, half_precision=half_precision)
        except RuntimeError as error:
            if device == "cpu" or not is_out_of_memory(error):
                raise
        if self.model is None:
            notify(f"{device} has too little memory for the encoder; using the CPU.")
            self._load_on("cpu")
            return
        self.device = device
        self.is_half_precision = half_precision
        self.batch_tokens = _CPU_BATCH_TOKENS if device == "cpu" else _GPU_BATCH_TOKENS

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
                if not is_out_of_memory(error):
                    raise
                vectors = None
            # Not in the `except` block, whose traceback still holds the device's memory.
            if vectors is None:
                self._make_room(len(rows), padded_length)
                continue
            if self.is_half_precision and not np.isfinite(vectors).all():
                notify("The encoder overflows in half precision; going on in full precision.")
                self._load_on(self.device)
                continue
            batches.append(vectors)
            n_done += len(rows)
        return np.concatenate(batches)[np.argsort(longest_first)]

    def _make_room(self, n_texts: int, padded_length: int) -> None:
        """Recover from running out of memory: halve the batch, or move to the CPU if one text does not fit."""
        if n_texts > 1:
            self.batch_tokens = n_texts * padded_length // 2
            notify(f"{self.device} ran out of memory; going on with batches of {self.batch_tokens} tokens.")
        elif self.device != "cpu":
            notify(f"{self.device} has too little memory for one text; going on with the CPU.")
            self._load_on("cpu")
        else:
            raise TopicflowError("There is too little memory to encode one text. Choose a smaller encoder.")

    def _forward(self, texts: list[str], token_ids: TokenIds) -> np.ndarray:
        """Run the model on one batch, padded to its longest text."""
        import torch

        model = self.model
        if not self._accepts_token_ids:
            vectors = model.encode(texts, prompt=self.prefix, batch_size=len(texts), show_progress_bar=False)
            return vectors.astype(np.float32)
        lengths = np.array([len(ids) for ids in token_ids])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(is_token.shape, np.int64)
        padded[is_token] = np.fromiter(chain.from_iterable(token_ids), np.int64)
        input_ids = torch.from_numpy(padded).to(model.device, torch.int64)
        attention_mask = torch.from_numpy(is_token).to(model.device, torch.int64)
        with torch.inference_mode():
            outputs = model(model_inputs(self._example, input_ids, attention_mask))
            return outputs["sentence_embedding"].cpu().float().numpy()
