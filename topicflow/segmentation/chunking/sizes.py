"""Size limits on chunks, and token counting with the user's tokeniser."""

import math
import os
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tokenizers import Tokenizer

from topicflow.embed import hub
from topicflow.errors import ConfigError, suggest

_TIKTOKEN_PREFIX = "tiktoken:"

# The file in which a Hugging Face model keeps its whole tokeniser.
_TOKENIZER_FILE = "tokenizer.json"

# YouTube shows no chapters if one is shorter.
_YOUTUBE_MIN_SECONDS = 10
# A longer talk has both more chapters and longer ones, so the shortest grows with the square root of its length:
# 37 seconds in ten minutes, a minute and a half in an hour.
_CHAPTER_SECONDS_PER_ROOT = 1.5


@dataclass(frozen=True)
class Sizes:
    """Bounds on a chunk. Tokens are those of its text and context, without the tokeniser's special tokens.

    Attributes:
        max_tokens: The ceiling, which outranks everything else.
        min_tokens: The fewest tokens of text. It outranks headings and changes of topic, as do the other minimums.
        min_seconds: The shortest duration. With "auto", it follows the length of a document with times or speakers.
        min_units: The fewest sentences, or given units.
        overlap: The most tokens of the chunk before that are repeated in a chunk's context.

    """

    max_tokens: int | None = None
    min_tokens: int = 0
    min_seconds: float | Literal["auto"] = 0
    min_units: int = 1
    overlap: int = 0

    def least_seconds(self, duration: float) -> float:
        """Return the shortest duration of a chunk in a document that lasts this many seconds."""
        if self.min_seconds != "auto":
            return self.min_seconds
        return max(_YOUTUBE_MIN_SECONDS, _CHAPTER_SECONDS_PER_ROOT * math.sqrt(max(duration, 0)))


class TokenCounter:
    """Counts the tokens of texts.

    Attributes:
        special: The tokens that every input to the model has, whatever its text. `count` leaves them out.

    """

    def __init__(self, count: Callable[[Sequence[str]], np.ndarray], special: int) -> None:
        self.count = count
        self.special = special

    def count_one(self, text: str) -> int:
        """Count the tokens of one text."""
        return int(self.count([text])[0])


def make_counter(tokenizer: Any) -> TokenCounter:
    """Return a counter for a tokeniser of any supported kind.

    That is a Hugging Face name, folder or file; `tiktoken:NAME`; a tokeniser from `tokenizers`, `transformers` or
    `tiktoken`; or a function from a text to its tokens, or to their number.
    """
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = _load(os.fspath(tokenizer))
    tokenizer = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if isinstance(tokenizer, Tokenizer):
        # A saved tokeniser often truncates and pads. The copy leaves the caller's as it is.
        tokenizer = Tokenizer.from_str(tokenizer.to_str())
        tokenizer.no_truncation()
        tokenizer.no_padding()
    # tiktoken's `encode` refuses a text that spells one of its special tokens.
    encode = getattr(tokenizer, "encode_ordinary", None) or getattr(tokenizer, "encode", tokenizer)
    if not callable(encode):
        raise ConfigError(f"tokenizer is {tokenizer!r}. Give a Hugging Face name, tiktoken:NAME or a function.")
    special = _length(encode(""))

    def count(texts: Sequence[str]) -> np.ndarray:
        return np.array([max(0, _length(encode(text)) - special) for text in texts], np.int64)

    return TokenCounter(count, special)


def _length(tokens: Any) -> int:
    """Return the number of tokens, given the tokens or their number."""
    if isinstance(tokens, Integral):
        return int(tokens)
    if isinstance(tokens, Sized) and not hasattr(tokens, "keys"):
        return len(tokens)
    raise ConfigError(f"The tokenizer returned a {type(tokens).__name__}. Return a list of tokens, or their number.")


def _load(name: str) -> Any:
    if name.startswith(_TIKTOKEN_PREFIX):
        return _load_tiktoken(name.removeprefix(_TIKTOKEN_PREFIX))
    try:
        return _load_hugging_face(name)
    except Exception as error:  # The tokenizers library raises plain `Exception` for a damaged file.
        raise ConfigError(
            f"Tokenizer {name!r} could not be loaded. {hub.failure_advice(error)} "
            f"Give a Hugging Face name, a folder, a {_TOKENIZER_FILE}, or tiktoken:NAME."
        ) from None


def _load_hugging_face(name: str) -> Any:
    """Load a tokeniser from its one file. An older model has none, and needs transformers, which is slow to import."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    path = Path(name).expanduser()
    name = hub.full_name(name)
    if (path.is_absolute() or path.suffix == ".json") and not path.exists():
        raise FileNotFoundError("There is no such file or folder.")
    if path.is_dir():
        path /= _TOKENIZER_FILE
    elif not path.is_file():
        try:
            path = Path(
                hub.cached_first(lambda offline: hf_hub_download(name, _TOKENIZER_FILE, local_files_only=offline))
            )
        except RemoteEntryNotFoundError:
            return hub.load_tokenizer(name)
    return Tokenizer.from_file(str(path)) if path.is_file() else hub.load_tokenizer(name)


def _load_tiktoken(name: str) -> Any:
    """Load a tiktoken encoding, by its own name or a model's."""
    try:
        import tiktoken
    except ImportError:
        raise ConfigError("tiktoken is not installed. Run: pip install 'topicflow[tiktoken]'") from None

    encodings = tiktoken.list_encoding_names()
    try:
        return tiktoken.get_encoding(name) if name in encodings else tiktoken.encoding_for_model(name)
    except KeyError:
        raise ConfigError(f"tiktoken has no encoding or model {name!r}. {suggest(name, encodings)}") from None
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"tiktoken could not fetch {name!r} ({type(error).__name__}). Check the network, or TIKTOKEN_CACHE_DIR."
        ) from None
