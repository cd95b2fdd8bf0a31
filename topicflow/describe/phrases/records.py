"""The records of one use of a phrase, and of a text's phrases."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# "noun" is a noun with its modifiers, and "linked" two of those with a preposition or "and" between them.
# "action" is a verb with its object ("reset password"), and "state" a subject with what befell it ("card declined").
Kind = Literal["noun", "linked", "action", "state"]


class Phrase(NamedTuple):
    """One use of a phrase.

    Attributes:
        words: Its words as they are written, less articles.
        stems: The stems of its content words, which the other forms of the phrase share.
        kind: Its grammatical form.
        is_whole: Whether it stood alone, and was not cut from a longer noun phrase.
        has_true_case: Whether its capitals are its own, and not those of a headline or a sentence's start.
        position: The number of tokens before it.
    """

    words: tuple[str, ...]
    stems: tuple[str, ...]
    kind: Kind
    is_whole: bool
    has_true_case: bool
    position: int


@dataclass(frozen=True)
class TextPhrases:
    """A text's phrases, the stems of all its content words in order, its length in tokens, and its language."""

    phrases: list[Phrase]
    stems: list[str]
    n_tokens: int
    language: str
