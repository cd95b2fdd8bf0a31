"""The sentence-transformers encoder: any length of text, on the fastest back end at hand."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tokenizers import Tokenizer

from topicflow.arrays import centroids, unit_rows
from topicflow.embed import hub, onnx_export
from topicflow.embed.card import Card, read_card, write_card
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.torch_backend import TorchBackend, choose_device
from topicflow.errors import ConfigError
from topicflow.files import cache_folder, remove
from topicflow.hashing import fingerprint
from topicflow.notices import notify


class SentenceEncoder:
    """Loads nothing until it is needed. A text longer than the window is read in parts, which are averaged."""

    def __init__(
        self,
        name: str = hub.ENGLISH_ENCODER,
        *,
        revision: str | None = None,
        prefix: str | None = None,
        device: str = "auto",
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.name = hub.full_name(name)
        self._wanted_revision, self._wanted_prefix = revision, prefix
        self._device, self._backend_name, self._threads = device, backend, threads

    @cached_property
    def revision(self) -> str:
        return hub.resolve_revision(self.name, self._wanted_revision)

    @property
    def card(self) -> Card:
        return self._card_and_tokenizer[0]

    @property
    def tokenizer(self) -> Tokenizer:
        return self._card_and_tokenizer[1]

    @property
    def identity(self) -> str:
        return fingerprint(self.revision, self.card.pooling, self.card.prefix, self.card.max_tokens)

    @property
    def dimension(self) -> int:
        return self.card.dimension

    @cached_property
    def window(self) -> int:
        window = self.card.max_tokens - len(self.tokenizer.encode(self.card.prefix.strip()))
        if window < 8:
            raise ConfigError(f"embed.prefix leaves no room for text in {self.card.max_tokens} tokens. Shorten it.")
        return window

    def count_tokens(self, texts: Sequence[str]) -> np.ndarray:
        counts = []
        for start in range(0, len(texts), 1024):
            encodings = self.tokenizer.encode_batch_fast(texts[start : start + 1024], add_special_tokens=False)
            counts += [len(encoding) for encoding in encodings]
        return np.array(counts, dtype=np.int64)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors of shape (texts, dimension)."""
        if not len(texts):
            return np.zeros((0, self.dimension), np.float32)
        stripped = [text.strip() for text in texts]
        encodings = self.tokenizer.encode_batch_fast([self.card.prefix + text for text in stripped])
        owners, parts, token_ids = [], [], []
        for row, (text, encoding) in enumerate(zip(stripped, encodings, strict=True)):
            for part, ids in self._within_window(text, encoding.ids):
                owners.append(row)
                parts.append(part)
                token_ids.append(ids)
        vectors = unit_rows(self.backend.encode(parts, token_ids))
        return centroids(vectors, np.array(owners), len(texts), np.array([len(ids) for ids in token_ids]))

    def _within_window(self, text: str, ids: list[int]) -> list[tuple[str, list[int]]]:
        if len(ids) <= self.card.max_tokens:
            return [(text, ids)]
        starts = [start for start, _ in self.tokenizer.encode(text, add_special_tokens=False).offsets]
        n_parts = len(starts) // self.window + 1
        cuts = {starts[len(starts) * i // n_parts] for i in range(1, n_parts)} - {0, len(text)} or {len(text) // 2}
        parts = [text[start:end].strip() for start, end in pairwise([0, *sorted(cuts), len(text)])]
        # A cut inside a word changes its tokens, so each part is measured again.
        return [
            fitting
            for part in parts
            for fitting in self._within_window(part, self.tokenizer.encode(self.card.prefix + part).ids)
        ]

    @cached_property
    def _folder(self) -> Path:
        return cache_folder("encoders", fingerprint(self.revision, Path(self.name).name, self._wanted_prefix))

    @cached_property
    def _reference_model(self) -> Any:
        return hub.load_model(self.name, self.revision, for_export=True)

    @cached_property
    def _card_and_tokenizer(self) -> tuple[Card, Tokenizer]:
        return read_card(self._folder) or write_card(
            self._folder, self.name, self._reference_model, self._wanted_prefix
        )

    @cached_property
    def backend(self) -> OnnxBackend | TorchBackend:
        device = "cpu" if self._backend_name == "onnx" else choose_device(self._device)
        backend = self._onnx_backend() if device == "cpu" and self._backend_name != "torch" else None
        self.__dict__.pop("_reference_model", None)  # It is large, and has served.
        return backend or TorchBackend(hub.load_model(self.name, self.revision, device=device), self.card.prefix)

    def _onnx_backend(self) -> OnnxBackend | None:
        folder = self._folder / "onnx"
        with FileLock(self._folder / "export.lock"):
            if folder.exists():
                try:
                    return OnnxBackend(folder / onnx_export.GRAPH, self._threads)
                except Exception:  # ONNX Runtime's errors share no narrower base.
                    notify(f"The cached export of {self.name} is damaged; exporting it again.")
                    remove(folder)
            try:
                onnx_export.export(self._reference_model, self.card, self.tokenizer, folder)
            except onnx_export.ExportError as error:
                problem = f"{self.name} does not export to ONNX ({error})."
                if self._backend_name == "onnx":
                    raise ConfigError(f"{problem} Set embed.backend=torch.") from None
                notify(f"{problem} Using torch, which gives the same vectors more slowly.")
                return None
        return OnnxBackend(folder / onnx_export.GRAPH, self._threads)
