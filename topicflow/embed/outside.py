"""Outside encoders, which topicflow knows only by their vectors: an embeddings endpoint, or the user's own object.

Nothing says which model is behind either, so its *revision* is a SimHash (Charikar 2002) of its vectors of a few fixed
texts. Rounding flips hardly a bit of that, and another model flips half of them.
"""

import os
import weakref
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from topicflow.embed.protocol import SHORT_TEXT_TOKENS, TokenIds
from topicflow.errors import ConfigError
from topicflow.support.files import cache_folder, fingerprint

# Every command imports this module, so it leaves the tokenizers library until there is text.
if TYPE_CHECKING:
    from topicflow.embed.card import Card

# An object's name is this, its class, "#" and its revision.
_OBJECT = "object:"

# The method that embeds a list of texts: in LangChain, in LlamaIndex, and in sentence-transformers and most others.
_METHODS = ("embed_documents", "get_text_embedding_batch", "encode")

_TEST_TEXTS = ("The parcel arrived late.", "Comets orbit the sun.", "Bake the dough for an hour.")

# At a cosine of 0.9999, as between two devices, under one bit differs on average. At 0.95, thirteen do.
_HASH_BITS = 128
_MOST_FLIPPED_BITS = 6

# About one token of the usual tokenisers: a Chinese, Japanese or Korean character, some letters or digits, or a sign.
_TOKEN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]|\p{Latin}{1,8}|[\p{L}\p{M}]{1,3}|\p{N}{1,3}|\S"

# Estimated tokens are hashed to this many ids, few of which then stand for two common tokens.
HASHED_VOCABULARY = 2**17

# The objects that a `Project` or a `Segmenter` of this process holds.
_objects: "weakref.WeakSet[EncoderObject]" = weakref.WeakSet()


def is_endpoint(name: str) -> bool:
    """Tell whether an encoder's name is a server's address."""
    return name.startswith(("http://", "https://"))


def is_object(name: str) -> bool:
    """Tell whether an encoder's name stands for an `EncoderObject`."""
    return name.startswith(_OBJECT)


def is_outside(name: str) -> bool:
    """Tell whether an encoder's name is that of an endpoint or an object."""
    return is_endpoint(name) or is_object(name)


def model_name(name: str) -> str:
    """Return what may be said of an outside encoder in public: its class or its model, and never its address."""
    place, _, model = name.partition("#")
    return place.removeprefix(_OBJECT) if is_object(name) else model or "an embeddings server"


def embedding_function(encoder: Any) -> Callable[[list[str]], Any] | None:
    """Return the function by which an object embeds a list of texts, or None if it is a name, a folder or nothing."""
    if encoder is None or isinstance(encoder, str | os.PathLike):
        return None
    function = next((getattr(encoder, method) for method in _METHODS if hasattr(encoder, method)), encoder)
    if not callable(function):
        raise ConfigError(
            f"encoder is a {type(encoder).__name__}. Give a name, a folder, a function from a list of texts to their "
            f"vectors, or an object with one of the methods {', '.join(_METHODS)}."
        )
    return function


class EncoderObject:
    """The user's own encoder. While this is held, its `name` stands for it in this process's settings."""

    def __init__(self, encoder: Any, function: Callable[[list[str]], Any]) -> None:
        self._encoder = encoder
        self.embed = function
        # sentence-transformers cuts a longer text off, and says nothing.
        self.max_tokens = getattr(encoder, "max_seq_length", None)
        label = f"{_OBJECT}{getattr(encoder, '__name__', type(encoder).__name__)}"
        self.revision = _revision_of(label, function)
        self.name = f"{label}#{self.revision}"
        _objects.add(self)

    @classmethod
    def of(cls, encoder: Any) -> "EncoderObject | None":
        """Take hold of an `encoder` argument, unless it is a name, a folder or None."""
        function = embedding_function(encoder)
        return cls(encoder, function) if function else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Make a copy known to the process that it is sent to."""
        return EncoderObject.of, (self._encoder,)


class OutsideModel:
    """The model behind an outside encoder's name, as a `Backend`. Given its revision, it is called only to encode."""

    concurrency = 1

    def __init__(self, name: str, revision: str | None, prefix: str | None) -> None:
        from tokenizers import Regex, Tokenizer, models, pre_tokenizers

        self._name = name
        self._wanted_revision = name.partition("#")[2] if is_object(name) else revision
        self._prefix = prefix or ""
        self.tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
        self.tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN), "removed", invert=True)

    @cached_property
    def revision(self) -> str:
        """The length of its vectors, and their SimHash."""
        return self._wanted_revision or _revision_of(self._name, self._embed)

    @property
    def card(self) -> "Card":
        """What can be known of the model. Whatever its own window is, it is given only short texts."""
        from topicflow.embed.card import Card

        dimension = int(self.revision.partition("-")[0])
        return Card(SHORT_TEXT_TOKENS, dimension, "outside", self._prefix, SHORT_TEXT_TOKENS)

    @property
    def max_tokens(self) -> int:
        """The most estimated tokens in one text. An object's own limit is in its tokens, which may be twice as many."""
        own_limit = self._object.max_tokens if is_object(self._name) else None
        return min(SHORT_TEXT_TOKENS, own_limit // 2) if own_limit else SHORT_TEXT_TOKENS

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return a hash of each estimated token of each text."""
        split = self.tokenizer.pre_tokenizer.pre_tokenize_str
        return [[zlib.crc32(token.encode()) % HASHED_VOCABULARY for token, _ in split(text.lower())] for text in texts]

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors."""
        return _vectors(self._name, self._embed, [self._prefix + text for text in texts])

    @cached_property
    def _embed(self) -> Callable[[list[str]], Any]:
        if is_object(self._name):
            return self._object.embed
        from topicflow.embed.hosted import HostedModel

        embed = HostedModel(self._name).embed
        if self._wanted_revision and not _are_alike(_simhash(self._name, embed), self._wanted_revision):
            raise ConfigError(
                f"{self._name} now gives other vectors than those that were stored, so another model is behind it. "
                "Serve the same model again, or fit again with `run`."
            )
        return embed

    @cached_property
    def _object(self) -> EncoderObject:
        for candidate in _objects:
            if _are_alike(candidate.revision, self.revision):
                return candidate
        raise ConfigError(
            f"This needs the encoder object of the fit, a {model_name(self._name)}, or one with the same vectors. "
            "Open the project in Python, with topicflow.load(folder, encoder=...)."
        )


def hold(encoder: Any) -> tuple[Any, EncoderObject | None]:
    """Return the setting for an `encoder` argument, and what the caller must keep for as long as that is in use."""
    held = EncoderObject.of(encoder)
    return (held.name if held else encoder), held


def _vectors(name: str, embed: Callable[[list[str]], Any], texts: list[str]) -> np.ndarray:
    """Embed texts, and refuse anything but a vector of finite numbers for each."""
    result = embed(texts)
    try:
        vectors = np.asarray(result.cpu() if hasattr(result, "cpu") else result, np.float32)
    except (TypeError, ValueError):
        vectors = np.zeros(0, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
        raise ConfigError(
            f"The encoder ({model_name(name)}) did not give one vector of finite numbers for each of {len(texts):,} "
            "texts. Give an encoder that does."
        )
    return vectors


def _simhash(name: str, embed: Callable[[list[str]], Any]) -> str:
    vectors = _vectors(name, embed, list(_TEST_TEXTS))
    # NumPy never changes this generator's numbers, and the hashes are stored.
    directions = np.random.RandomState(0).normal(size=(_HASH_BITS, vectors.size))
    return f"{vectors.shape[1]}-{np.packbits(directions @ vectors.ravel() > 0).tobytes().hex()}"


def _revision_of(name: str, embed: Callable[[list[str]], Any]) -> str:
    """Return a model's SimHash: the first that the cache has seen of it, so that its cached vectors are found."""
    simhash = _simhash(name, embed)
    known = cache_folder("encoders", fingerprint(name))
    revision = next((path.name for path in sorted(known.glob("*-*")) if _are_alike(path.name, simhash)), simhash)
    (known / revision).touch()
    return revision


def _are_alike(revision: str, other: str) -> bool:
    (dimension, _, bits), (other_dimension, _, other_bits) = revision.partition("-"), other.partition("-")
    return dimension == other_dimension and (int(bits, 16) ^ int(other_bits, 16)).bit_count() <= _MOST_FLIPPED_BITS
