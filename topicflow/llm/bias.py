"""A TA-Seq2Seq-style bias towards some words (Xing et al. 2017), for a language model that is not retrained.

The paper gives each topic word a second term in the softmax. With that term as `strength` times the first, the
word's logit rises by ln(1 + strength).
"""

import math
from collections.abc import Sequence
from typing import Any


class WordBias:
    """Favours the tokens that spell any of some words, until that word has been written."""

    def __init__(self, words: Sequence[str], strength: float, tokenizer: Any) -> None:
        self.strength = strength
        # With the space, since a tokeniser spells a word differently at the start of a text.
        spellings = [tokenizer.encode(f" {word}", add_special_tokens=False) for word in words]
        self._spellings = [spelling for spelling in spellings if spelling]

    def favoured_tokens(self, written: list[int]) -> list[int]:
        """Return the tokens that would continue a word that is not yet among the `written`, or else start one."""
        unwritten = [spelling for spelling in self._spellings if not _contains(written, spelling)]
        continuations = set()
        for spelling in unwritten:
            for length in range(1, len(spelling)):
                if written[-length:] == spelling[:length]:
                    continuations.add(spelling[length])
        return sorted(continuations or {spelling[0] for spelling in unwritten})

    def __call__(self, written: list[int], logits: Any) -> Any:
        """Return the next token's logits, a tensor of shape (..., vocabulary), with the bias added."""
        biased = logits.clone()
        biased[..., self.favoured_tokens(written)] += math.log1p(self.strength)
        return biased


def _contains(tokens: list[int], run: list[int]) -> bool:
    return any(tokens[start : start + len(run)] == run for start in range(len(tokens)))
