"""Planted controls: a judge must tell real topics from muddles of their words before its scores are given."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

from topicflow.evaluation.metrics.semantic import Embed, Topics, embedding_coherence

# The most real topics that a judge is tried on, and the number of muddles. Each costs as much as scoring a topic.
_N_CONTROLS = 20

# Halfway from chance to certainty. A judge that guesses reaches it once in 300 tries on 20 topics, and once in 50 on 8.
MIN_TOLD = 0.75

# Fewer topics than these say too little about a judge, so these make up the number.
STOCK_TOPICS = [
    words.split()
    for words in (
        "rain wind storm forecast cloud temperature snow thunder weather fog",
        "election vote candidate ballot campaign party voters poll senate president",
        "guitar album song band singer drums concert melody lyrics music",
        "train railway station track passenger platform ticket locomotive carriage timetable",
        "school teacher pupils lesson exam classroom homework curriculum university degree",
        "army soldiers battle troops war infantry enemy artillery attack regiment",
        "shirt dress jacket trousers shoes cotton fashion coat skirt tailor",
        "church priest prayer bishop faith worship bible saint chapel sermon",
    )
]


@dataclass(frozen=True)
class ControlResult:
    """How a judge did. `told` is how often it scored a real topic above a muddle, with a tie as half: its AUC."""

    told: float
    n_own: int
    n_stock: int

    @property
    def passed(self) -> bool:
        """Whether the judge's scores may be given."""
        return self.told >= MIN_TOLD

    def __str__(self) -> str:
        stock = f" and {self.n_stock} stock English ones" if self.n_stock else ""
        return (
            f"told real topics from muddled ones {self.told:.0%} of the time (chance is 50%), "
            f"on {self.n_own} of these topics{stock}"
        )


def run_controls(
    judge: Callable[[Topics], Sequence[float | None]], topics: Topics, embed: Embed, seed: int
) -> ControlResult:
    """Have a judge score some of the topics among muddles of their words."""
    rng = random.Random(seed)
    candidates = _clearer_half(sorted({tuple(words) for words in topics if len(words) > 1}), embed)
    own = rng.sample(candidates, min(_N_CONTROLS, len(candidates)))
    length = max(map(len, own), default=None)
    real = [*own, *(words[:length] for words in STOCK_TOPICS[len(own) :])]
    muddles = [_muddle(real, len(real[at % len(real)]), rng) for at in range(_N_CONTROLS)]

    values = judge([*real, *muddles])
    told = fmean(_win(*pair) for pair in product(values[: len(real)], values[len(real) :]))
    return ControlResult(told, len(own), len(real) - len(own))


def _clearer_half(topics: Topics, embed: Embed) -> Topics:
    """Return the topics whose words the encoder finds most alike. A judge is right to take a bad topic for a muddle."""
    n_kept = max(len(topics) // 2, len(STOCK_TOPICS))
    if len(topics) <= n_kept:
        return topics
    ranked = sorted(zip(embedding_coherence(topics, embed), topics, strict=True), reverse=True)
    return [words for _, words in ranked[:n_kept]]


def _muddle(topics: Topics, length: int, rng: random.Random) -> list[str]:
    """Take a word from each topic in turn. Each keeps its rank, so that a muddle's words are no rarer."""
    order = rng.sample(topics, len(topics))
    muddle: list[str] = []
    for rank in range(length):
        source = order[rank % len(order)]
        from_rank = [*source[rank:], *source[:rank]]
        muddle += [word for word in from_rank if word not in muddle][:1]
    return muddle


def _win(real: float | None, muddled: float | None) -> float:
    """1 if the real topic scored higher, and a half for a tie or a missing answer."""
    if real is None or muddled is None or real == muddled:
        return 0.5
    return float(real > muddled)
