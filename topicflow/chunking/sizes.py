"""The sizes that a user asks of chunks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    """Bounds on a chunk. Tokens are those of its text and context, without the tokeniser's special tokens.

    Attributes:
        max_tokens: The ceiling, which outranks everything else.
        min_tokens: The fewest tokens of text. It outranks headings and changes of topic, as do the other minimums.
        min_seconds: The shortest duration.
        min_units: The fewest sentences, or given units.
        overlap: The most tokens of the chunk before that are repeated in a chunk's context.

    """

    max_tokens: int | None = None
    min_tokens: int = 0
    min_seconds: float = 0
    min_units: int = 1
    overlap: int = 0
