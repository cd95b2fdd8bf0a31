"""An encoder's limits and tokeniser, kept in the cache so that later runs need not load the model to learn them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, normalizers

from topicflow.embed.hub import default_prefix
from topicflow.errors import ConfigError
from topicflow.files import atomic, write_json

# Static models read any length, and some others claim to. Passes longer than this cost too much memory.
_LONGEST_PASS = 8192
STATIC = "static"


@dataclass(frozen=True)
class Card:
    max_tokens: int
    dimension: int
    pooling: str
    prefix: str


def read_card(folder: Path) -> tuple[Card, Tokenizer] | None:
    """None if the card is missing or damaged."""
    try:
        card = Card(**json.loads((folder / "card.json").read_text("utf-8")))
        return card, Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception:  # `tokenizers` raises a bare Exception.
        return None


def write_card(folder: Path, name: str, model: Any, prefix: str | None) -> tuple[Card, Tokenizer]:
    source = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not isinstance(source, Tokenizer):
        raise ConfigError(f"Encoder {name!r} has no fast tokeniser (tokenizer.json). Choose another with --encoder.")
    tokenizer = Tokenizer.from_str(source.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if getattr(model[0], "do_lower_case", False):
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])])
    poolings = (str(module.pooling_mode) for module in model if hasattr(module, "pooling_mode"))
    card = Card(
        # Tokenisers often claim more than the model was trained on, so ask the model.
        max_tokens=int(min(model.max_seq_length or _LONGEST_PASS, _LONGEST_PASS)),
        dimension=model.get_embedding_dimension(),
        pooling=STATIC if type(model[0]).__name__ == "StaticEmbedding" else next(poolings, "built in"),
        prefix=default_prefix(name, model) if prefix is None else prefix,
    )
    with atomic(folder / "tokenizer.json") as scratch:
        tokenizer.save(str(scratch))
    write_json(folder / "card.json", asdict(card))
    return card, tokenizer
