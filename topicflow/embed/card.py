"""An encoder's metadata (its card) and tokeniser, cached so that later runs can read them without the model."""

import json
import re
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, normalizers

from topicflow.errors import ConfigError
from topicflow.support.files import atomic, write_json

# Static models read any length, and some others claim to. Longer inputs than this cost too much memory.
_MAX_TOKENS = 8192

# Both the pooling of a model that has only token vectors, and the variant that distils such vectors.
STATIC = "static"

# The pooling of a model whose mean of token vectors goes through further layers.
STATIC_WITH_LAYERS = "static with layers"

# The number is raised when a card gains a field, or a model must be checked again before it gets one.
_CARD_FILE = "card-3.json"

# These models were trained with a prefix, and their files do not say so.
_UNDECLARED_PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text": "clustering: ",
}


@dataclass(frozen=True)
class Card:
    """The facts about an encoder that planning and caching need.

    `max_tokens` includes the special tokens and the `prefix`, which is put before every text. `stated_tokens` is
    the limit that the model's files give, which may be more than it can read. Its fingerprint holds that one.
    """

    max_tokens: int
    dimension: int
    pooling: str
    prefix: str
    stated_tokens: int


def read_card(folder: Path) -> tuple[Card, Tokenizer] | None:
    """Load a cached card and its tokeniser. Return None if either is missing or damaged."""
    try:
        card = Card(**json.loads((folder / _CARD_FILE).read_text("utf-8")))
        return card, _parse_tokenizer((folder / "tokenizer.json").read_text("utf-8"))
    except Exception:  # `tokenizers` raises a bare Exception.
        return None


@lru_cache(maxsize=1)
def _parse_tokenizer(content: str) -> Tokenizer:
    """Build a tokeniser, which the calls of one process share, since that takes longer than encoding a few texts."""
    return Tokenizer.from_str(content)


def write_card(folder: Path, name: str, model: Any, prefix: str | None) -> tuple[Card, Tokenizer]:
    """Take the card and tokeniser from a loaded `SentenceTransformer`, save both in `folder`, and return them."""
    tokenizer = _copy_tokenizer(name, model)
    # Tokenisers often claim more than the model was trained on, so ask the model.
    stated_tokens = int(min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS))
    card = Card(
        max_tokens=min(stated_tokens, _usable_positions(model) or stated_tokens),
        stated_tokens=stated_tokens,
        dimension=model.get_embedding_dimension(),
        pooling=_pooling_name(model),
        prefix=_default_prefix(name, model) if prefix is None else prefix,
    )
    with atomic(folder / "tokenizer.json") as scratch:
        tokenizer.save(str(scratch))
    write_json(folder / _CARD_FILE, asdict(card))
    return card, tokenizer


def _copy_tokenizer(name: str, model: Any) -> Tokenizer:
    """Copy the model's tokeniser, with no padding or truncation, and lower-casing if the model does that itself."""
    source = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not isinstance(source, Tokenizer):
        raise ConfigError(f"Encoder {name!r} has no fast tokeniser (tokenizer.json). Choose another with --encoder.")
    tokenizer = Tokenizer.from_str(source.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if getattr(model[0], "do_lower_case", False):
        steps: list[Any] = [normalizers.Lowercase()]
        if tokenizer.normalizer:
            steps.append(tokenizer.normalizer)
        tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


def _pooling_name(model: Any) -> str:
    """Name the way in which the model turns token vectors into one vector."""
    if type(model[0]).__name__ == "StaticEmbedding":
        layers = [module for module in list(model)[1:] if type(module).__name__ != "Normalize"]
        return STATIC_WITH_LAYERS if layers else STATIC
    for module in model:
        if hasattr(module, "pooling_mode"):
            return str(module.pooling_mode)
    return "built in"


def _default_prefix(name: str, model: Any) -> str:
    """Return the prompt that a model expects before texts that will be clustered, or an empty string."""
    prompts = {key.lower(): value for key, value in model.prompts.items()}
    declared = prompts.get("clustering") or model.prompts.get(model.default_prompt_name)
    if declared:
        return declared
    bare_name = Path(name).name.lower()
    for pattern, prefix in _UNDECLARED_PREFIXES.items():
        if re.search(pattern, bare_name):
            return prefix
    return ""


def _usable_positions(model: Any) -> int | None:
    """Count the positions of a model that, as RoBERTa does, numbers them from past its padding token's id."""
    for name, module in model.named_modules():
        padding_id = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding_id is not None:
            return len(module.weight) - padding_id - 1
    return None
