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

_GPU_BATCH_TOKENS = 65_536
_CPU_BATCH_TOKENS = 4_096
PROBE = "A short example."


def model_inputs(example: dict[str, Any], input_ids: Any, attention_mask: Any) -> dict[str, Any]:
    """What the model's own preprocessing would give for these tokens. `example` is what it gave for `PROBE`."""
    inputs = {key: value for key, value in example.items() if not hasattr(value, "shape")}
    if "token_type_ids" in example:
        inputs["token_type_ids"] = input_ids * 0
    return inputs | {"input_ids": input_ids, "attention_mask": attention_mask}


class TorchBackend:
    """A copy of the model on each device. A call borrows whichever is free, so several threads can call at once."""

    def __init__(self, model: Any, prefix: str, probe_ids: list[int], devices: Sequence[str]) -> None:
        # One more than the devices, so that a part is being tokenised while all of them are busy.
        self.lanes = len(devices) + 1
        self._free: SimpleQueue[Replica] = SimpleQueue()
        for device in devices[1:]:
            self._free.put(Replica(copy.deepcopy(model), prefix, probe_ids, device))
        self._free.put(Replica(model, prefix, probe_ids, devices[0]))

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        replica = self._free.get()
        try:
            return replica.encode(texts, token_ids)
        finally:
            self._free.put(replica)


class Replica:
    """Batches by a token budget, which halves whenever the device runs out of memory."""

    def __init__(self, model: Any, prefix: str, probe_ids: list[int], device: str) -> None:
        self.device, self.prefix, self.is_half = device, prefix, device != "cpu"
        self.model = (model.half() if self.is_half else model).to(device)
        self.batch_tokens = _CPU_BATCH_TOKENS if device == "cpu" else _GPU_BATCH_TOKENS
        self._example = dict(model.preprocess([PROBE], prompt=prefix or None))
        # A few models put a template around the text. Those must tokenise it themselves.
        self._takes_ids = self._example["input_ids"].tolist() == [probe_ids]

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        lengths = np.array([max(1, len(ids)) for ids in token_ids])
        order = np.argsort(-lengths, kind="stable")
        batches, done = [], 0
        while done < len(order):
            rows = order[done : done + max(1, self.batch_tokens // lengths[order[done]])]
            try:
                vectors = self._forward([texts[row] for row in rows], [token_ids[row] for row in rows])
            except RuntimeError as error:
                # CUDA has an exception class for this; MPS has only the message.
                if "out of memory" not in str(error):
                    raise
                self._shrink(len(rows), int(lengths[rows[0]]))
                continue
            if self.is_half and not np.isfinite(vectors).all():
                notify("The encoder overflows in half precision; going on in full precision.")
                self.model, self.is_half = self.model.float(), False
                continue
            batches.append(vectors)
            done += len(rows)
        return np.concatenate(batches)[np.argsort(order)]

    def _shrink(self, n_texts: int, length: int) -> None:
        if n_texts == 1:
            raise TopicflowError(f"{self.device} has too little memory for one text. Set embed.device=cpu.")
        self.batch_tokens = n_texts * length // 2
        notify(f"{self.device} ran out of memory; going on with batches of {self.batch_tokens} tokens.")

    def _forward(self, texts: list[str], token_ids: TokenIds) -> np.ndarray:
        import torch

        if not self._takes_ids:
            options = {"prompt": self.prefix, "batch_size": len(texts), "show_progress_bar": False}
            return self.model.encode(texts, **options).astype(np.float32)
        lengths = np.array([len(ids) for ids in token_ids])
        real = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(real.shape, np.int64)
        padded[real] = np.fromiter(chain.from_iterable(token_ids), np.int64)
        tensors = [torch.from_numpy(part).to(self.model.device, torch.int64) for part in (padded, real)]
        with torch.inference_mode():
            return self.model(model_inputs(self._example, *tensors))["sentence_embedding"].cpu().float().numpy()
