"""The sentence-transformers encoder: any length of text, on the fastest back end at hand."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from filelock import FileLock
from tokenizers import Tokenizer

from topicflow.embed import hub, onnx_export, outside, static
from topicflow.embed.card import STATIC, STATIC_WITH_LAYERS, Card, read_card, write_card
from topicflow.embed.devices import choose_devices
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.protocol import Backend
from topicflow.embed.torch_backend import LengthRouter, TorchBackend
from topicflow.errors import ConfigError
from topicflow.support.arrays import centroids, unit_rows
from topicflow.support.files import atomic, cache_folder, fingerprint, remove
from topicflow.support.notices import notify

# Texts go to the back end in batches of about this size, so that one is tokenised while another is encoded.
_BATCH_CHARACTERS = 250_000

# Less text is shared among the devices in smaller batches. Under this size, one is hardly worth a call.
_MIN_BATCH_CHARACTERS = 10_000

# Counting tokens this many texts at a time bounds the memory that their encodings take.
_TEXTS_PER_COUNT = 1024

# A window shorter than this would hardly hold a phrase.
_MIN_WINDOW = 8


@dataclass(frozen=True)
class _Chunk:
    """A text, or a part of one, that fits the model's window. `token_ids` include the prefix and special tokens."""

    text: str
    token_ids: list[int]


class SentenceEncoder:
    """Turns texts into unit vectors with a sentence-transformers model, which is loaded only when it is needed.

    A text longer than the window is read in chunks, whose vectors are averaged.
    `variant` is `full`, `int8` or `static`. A model that is static to begin with has no other variant. `int8` is how
    a CPU computes: a GPU stands in for it with half precision, so that a project can move between the two.
    `dimensions` keeps only the start of each vector, which suits a Matryoshka model. An `outside` name also serves.
    """

    def __init__(
        self,
        name: str = hub.ENGLISH_ENCODER,
        *,
        revision: str | None = None,
        prefix: str | None = None,
        variant: str = "full",
        dimensions: int | None = None,
        device: str = "auto",
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.name = hub.full_name(name)
        self._wanted_revision = revision
        self._wanted_prefix = prefix
        self.variant = variant
        self.dimensions = dimensions
        self._device = device
        self._backend_name = backend
        self._threads = threads
        # Threads that come at once must not each load the model.
        self._opening_backend = Lock()
        self.is_outside = outside.is_outside(self.name)
        if self.is_outside and variant != "full":
            raise ConfigError(f"An endpoint or an encoder object has no {variant} variant. Leave out embed.variant.")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was loaded, which cannot be pickled. A copy loads it again when it is needed."""
        loaded = ("backend", "input_embeddings", "_reference_model", "_card_and_tokenizer", "_folder", "_outside")
        return {name: value for name, value in vars(self).items() if name not in (*loaded, "_opening_backend")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _opening_backend=Lock())

    @property
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments that give these vectors again, on any machine."""
        options = {"prefix": self._wanted_prefix, "variant": self.variant, "dimensions": self.dimensions}
        return {"name": self.name, "revision": self.revision} | options

    @cached_property
    def revision(self) -> str:
        """The model's commit on the hub, or a hash of its folder or of its vectors."""
        if self.is_outside:
            return self._outside.revision
        return hub.resolve_revision(self.name, self._wanted_revision)

    @property
    def card(self) -> Card:
        """The model's token limit, dimension, pooling and prefix."""
        card, _ = self._card_and_tokenizer
        return card

    @property
    def tokenizer(self) -> Tokenizer:
        """The model's tokeniser, with no padding or truncation."""
        _, tokenizer = self._card_and_tokenizer
        return tokenizer

    @property
    def is_static(self) -> bool:
        """Whether a text's vector is a mean of fixed token vectors, with no transformer pass."""
        return self.card.pooling in (STATIC, STATIC_WITH_LAYERS) or self.variant == STATIC

    @property
    def space(self) -> str:
        """A fingerprint of the vector space. The int8 variant shares the full model's."""
        if self.is_static and self.card.pooling != STATIC_WITH_LAYERS:
            whole = fingerprint(self.revision, STATIC)
        else:
            whole = fingerprint(self.revision, self.card.pooling, self.card.prefix, self.card.stated_tokens)
        return whole if self.dimension == self.card.dimension else fingerprint(whole, self.dimension)

    @property
    def identity(self) -> str:
        """A fingerprint of the model and its variant, on whatever device. It names the cache of its vectors."""
        if self.variant == "int8" and not self.is_static:
            return fingerprint(self.space, "int8")
        return self.space

    @property
    def dimension(self) -> int:
        """The length of a vector."""
        if self.dimensions and self.dimensions > self.card.dimension:
            raise ConfigError(
                f"embed.dimensions is {self.dimensions}, and the encoder has {self.card.dimension}. Lower it."
            )
        return self.dimensions or self.card.dimension

    @property
    def is_default_english(self) -> bool:
        """Whether it gives the default English encoder's own vectors, for which some shipped weights were fitted."""
        is_changed = self.is_static or self.card.prefix or self.dimension != self.card.dimension
        return self.name == hub.ENGLISH_ENCODER and not is_changed

    @cached_property
    def window(self) -> int:
        """The tokens of text that one pass reads, after the prefix and the special tokens."""
        reserved_tokens = len(self.tokenizer.encode(self.card.prefix.strip()))
        window = self.card.max_tokens - reserved_tokens
        if window < _MIN_WINDOW:
            raise ConfigError(f"embed.prefix leaves no room for text in {self.card.max_tokens} tokens. Shorten it.")
        return window

    @cached_property
    def backend(self) -> Backend:
        """The back end that runs the model: a static table, ONNX Runtime, torch or an outside model."""
        if self.is_outside:
            return self._outside
        backend = self._static_backend() if self.is_static else self._transformer_backend()
        self._free_reference_model()
        return backend

    def uses_gpu(self) -> bool:
        """Tell whether it runs on a GPU, without loading it."""
        return not (self.is_outside or self.is_static) and self._devices() != ["cpu"]

    @cached_property
    def input_embeddings(self) -> np.ndarray:
        """The transformer's own (vocabulary, width) table of token vectors, from which a student starts."""
        return self._cached_table("input-embeddings", self._read_input_embeddings)

    def count_tokens(self, texts: Sequence[str]) -> np.ndarray:
        """Count each text's tokens, without the prefix or special tokens. The result has shape (texts,)."""
        counts: list[int] = []
        for start in range(0, len(texts), _TEXTS_PER_COUNT):
            batch = texts[start : start + _TEXTS_PER_COUNT]
            encodings = self.tokenizer.encode_batch_fast(batch, add_special_tokens=False)
            counts.extend(len(encoding) for encoding in encodings)
        return np.array(counts, dtype=np.int64)

    def token_ids(self, texts: Sequence[str]) -> tuple[list[list[int]], int]:
        """Return each text's token ids, without the prefix or special tokens, and the size of the vocabulary."""
        if self.is_outside:
            return self._outside.token_ids(texts), outside.HASHED_VOCABULARY
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings], self.tokenizer.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return unit vectors of shape (texts, dimension)."""
        if len(texts) == 0:
            return np.zeros((0, self.dimension), np.float32)
        with self._opening_backend:
            concurrency = self.backend.concurrency
        batches = _batches_by_length(texts, concurrency)
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = []
            for rows in batches:
                batch = [texts[row] for row in rows]
                # Each thread gets the caller's context, so that its notices are collected.
                futures.append(pool.submit(copy_context().run, self._encode_batch, batch))
            vectors = np.concatenate([future.result() for future in futures])
        finally:
            pool.shutdown(cancel_futures=True)
        input_order = np.argsort(np.concatenate(batches))
        if self.dimension < vectors.shape[1]:
            vectors = unit_rows(vectors[:, : self.dimension])
        return vectors[input_order]

    def _encode_batch(self, texts: list[str]) -> np.ndarray:
        """Encode one batch. A long text's vector is the mean of its chunks' vectors, weighted by their lengths."""
        stripped = [text.strip() for text in texts]
        if self.is_static:
            encodings = self.tokenizer.encode_batch_fast(stripped, add_special_tokens=False)
            return unit_rows(self.backend.encode(stripped, [encoding.ids for encoding in encodings]))

        encodings = self.tokenizer.encode_batch_fast([self.card.prefix + text for text in stripped])
        chunks = []
        text_of_chunk = []
        for row, (text, encoding) in enumerate(zip(stripped, encodings, strict=True)):
            for chunk in self._split_to_fit(text, encoding.ids):
                chunks.append(chunk)
                text_of_chunk.append(row)
        token_ids = [chunk.token_ids for chunk in chunks]
        chunk_vectors = unit_rows(self.backend.encode([chunk.text for chunk in chunks], token_ids))
        chunk_lengths = np.array([max(1, len(ids)) for ids in token_ids])
        return centroids(chunk_vectors, np.array(text_of_chunk), len(texts), chunk_lengths)

    def _split_to_fit(self, text: str, token_ids: list[int]) -> list[_Chunk]:
        """Split a text into chunks of about equal length that each fit the window."""
        if len(token_ids) <= self._max_tokens:
            return [_Chunk(text, token_ids)]
        chunks = []
        for start, end in pairwise([0, *self._cut_offsets(text), len(text)]):
            part = text[start:end].strip()
            # A cut inside a word changes its tokens, so each part is measured again.
            part_ids = self.tokenizer.encode(self.card.prefix + part).ids
            chunks.extend(self._split_to_fit(part, part_ids))
        return chunks

    def _cut_offsets(self, text: str) -> list[int]:
        """Return the character offsets, at least one, that share a long text's tokens out evenly."""
        token_starts = [start for start, _ in self.tokenizer.encode(text, add_special_tokens=False).offsets]
        n_tokens = len(token_starts)
        n_parts = n_tokens // min(self.window, self._max_tokens) + 1
        cuts = {token_starts[n_tokens * part // n_parts] for part in range(1, n_parts)}
        cuts -= {0, len(text)}
        if not cuts:
            return [len(text) // 2]
        return sorted(cuts)

    @cached_property
    def _max_tokens(self) -> int:
        return self._outside.max_tokens if self.is_outside else self.card.max_tokens

    @cached_property
    def _outside(self) -> outside.OutsideModel:
        return outside.OutsideModel(self.name, self._wanted_revision, self._wanted_prefix)

    @cached_property
    def _folder(self) -> Path:
        """The cache folder for this model's card, export and tables."""
        key = fingerprint(self.revision, Path(self.name).name, self._wanted_prefix)
        return cache_folder("encoders", f"{key}-own-code" if hub.may_run_code(self.name) else key)

    @cached_property
    def _reference_model(self) -> Any:
        """The `SentenceTransformer` that the card and the export are made from."""
        return hub.load_model(self.name, self.revision, eager_attention=True)

    @cached_property
    def _card_and_tokenizer(self) -> tuple[Card, Tokenizer]:
        if self.is_outside:
            return self._outside.card, self._outside.tokenizer
        cached = read_card(self._folder)
        if cached is not None:
            return cached
        return write_card(self._folder, self.name, self._reference_model, self._wanted_prefix)

    def _free_reference_model(self) -> None:
        self.__dict__.pop("_reference_model", None)

    def _devices(self) -> list[str]:
        return ["cpu"] if self._backend_name == "onnx" else choose_devices(self._device)

    def _transformer_backend(self) -> Backend:
        """Choose torch on a GPU and ONNX Runtime on a CPU, unless the settings ask for one of them."""
        devices = self._devices()
        needs_onnx = self._backend_name == "onnx" or self.variant == "int8"
        if devices != ["cpu"] or (self._backend_name == "torch" and not needs_onnx):
            return self._torch_backend(devices)
        if self._backend_name == "torch":
            notify("On a CPU, the int8 variant runs in ONNX Runtime, whatever embed.backend is.")
        try:
            exported = self._onnx_backend(try_again=needs_onnx)
        except onnx_export.ExportError as error:
            problem = f"{self.name} does not export to ONNX ({error})."
            if needs_onnx:
                raise ConfigError(f"{problem} Set embed.backend=torch and embed.variant=full.") from None
            notify(f"{problem} Using torch, which gives the same vectors more slowly.")
            return self._torch_backend(devices)
        if not needs_onnx and LengthRouter.is_needed(self.card):
            return LengthRouter(exported, partial(self._torch_backend, devices))
        return exported

    def _torch_backend(self, devices: list[str]) -> TorchBackend:
        card, tokenizer = self._card_and_tokenizer
        self._free_reference_model()
        return TorchBackend(partial(hub.load_model, self.name, self.revision), card, tokenizer, devices)

    def _onnx_backend(self, *, try_again: bool) -> OnnxBackend:
        """Open the cached ONNX export, making it first if it is missing or damaged, and has not failed before."""
        folder = self._folder / "onnx"
        with FileLock(self._folder / "export.lock"):
            if folder.exists():
                try:
                    return self._open_export(folder)
                except Exception:  # ONNX Runtime's errors share no narrower base.
                    notify(f"The cached export of {self.name} is damaged; exporting it again.")
                    remove(folder)
            failure = onnx_export.failure_file(folder)
            if failure.exists() and not try_again:
                raise onnx_export.ExportError(failure.read_text("utf-8", "replace"))
            try:
                onnx_export.export(self._reference_model, self.card, self.tokenizer, folder)
            except onnx_export.ExportError as error:
                failure.write_text(str(error), "utf-8")
                raise
            return self._open_export(folder)

    def _open_export(self, folder: Path) -> OnnxBackend:
        graph = folder / onnx_export.GRAPH_FILE
        if self.variant == "int8":
            graph = onnx_export.quantised_graph(graph)
        return OnnxBackend(graph, self._threads)

    def _static_backend(self) -> Backend:
        """Open the table of token vectors, or the whole model if it has layers after that."""
        if self.card.pooling == STATIC_WITH_LAYERS:
            return static.LayeredBackend(self._reference_model)
        return static.StaticBackend(self._cached_table(f"static-{self.card.dimension}", self._make_static_table))

    def _cached_table(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        """Map an array from the model's cache folder, making it first if it is missing or damaged."""
        path = self._folder / f"{name}.npy"
        with FileLock(self._folder / f"{name}.lock"):
            with suppress(OSError, ValueError, EOFError):
                return np.load(path, mmap_mode="r")
            table = make()
            with atomic(path) as scratch, scratch.open("wb") as file:
                np.save(file, table)
        return np.load(path, mmap_mode="r")

    def _read_input_embeddings(self) -> np.ndarray:
        """Take the first layer's table from the model. Those of positions and token types are smaller."""
        tables = [module.weight for module in self._reference_model.modules() if hasattr(module, "num_embeddings")]
        return max(tables, key=len).detach().half().numpy()

    def _make_static_table(self) -> np.ndarray:
        """Read a static model's (vocabulary, dimension) token vectors, or distil them from a transformer."""
        if self.card.pooling == STATIC:
            # A Matryoshka model publishes more columns than its `truncate_dim` keeps.
            return static.published_table(self.name, self.revision)[:, : self.card.dimension]
        notify(f"Distilling static vectors from {self.name}. This is done once.")
        return static.distil(self._transformer_backend(), self.tokenizer)


def _batches_by_length(texts: Sequence[str], concurrency: int) -> list[np.ndarray]:
    """Group the texts' row numbers into even batches, shortest texts first, so that the back end can fill its own.

    Where there is text enough, there is a batch for each of the `concurrency` calls that keep the back end busy.
    """
    lengths = np.array([len(text) for text in texts])
    order = np.argsort(lengths, kind="stable")
    batch_characters = np.clip(lengths.sum() // concurrency + 1, _MIN_BATCH_CHARACTERS, _BATCH_CHARACTERS)
    batch_numbers = np.cumsum(lengths[order]) // batch_characters
    batch_starts = np.flatnonzero(np.diff(batch_numbers)) + 1
    return np.split(order, batch_starts)
