"""A name for each group of texts that is one phrase, and differs from its siblings'."""

import re
from collections.abc import Iterable, Sequence

from topicflow.describe.name_ranking import RankedName
from topicflow.describe.phrases import capitalised
from topicflow.text.stems import stemmer

# Two names that differ only in these words are the same name.
_SMALL_WORDS = frozenset(["of", "the", "a", "an", "and", "for", "in", "on", "to", "with", "my", "s"])


def choose_names(rankings: Sequence[Sequence[RankedName]], taken: Iterable[str], language: str) -> list[str | None]:
    """Give each group its best name whose words are not those of another's name, or None if it has no such name.

    A name that two groups want goes to the one that it fits better.
    """
    stem = stemmer(language)

    def key(name: str) -> frozenset[str]:
        return frozenset(stem(word) for word in re.findall(r"[\w+#]+", name.casefold()) if word not in _SMALL_WORDS)

    used = set(map(key, taken))
    bids = [(name, group) for group, ranking in enumerate(rankings) for name in ranking]
    names: list[str | None] = [None] * len(rankings)
    for name, group in sorted(bids, key=lambda bid: -bid[0].score):
        if names[group]:
            continue
        words = key(name.candidate.text)
        if words not in used:
            names[group] = capitalised(name.candidate.text)
            used.add(words)
    return names
