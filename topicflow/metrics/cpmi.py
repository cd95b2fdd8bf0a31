"""Contextualized pointwise mutual information (Rahimi et al. 2023), on a bounded sample of windows."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

_WINDOW, _STEP = 15, 10


class Cloze(NamedTuple):
    """Asks for ln p(words[target]), with that word masked and also the word at `hidden`, if any."""

    words: tuple[str, ...]
    target: int
    hidden: int | None


ClozeModel = Callable[[Sequence[Cloze]], np.ndarray]
Meeting = tuple[tuple[str, ...], int, int]


def cpmi(
    topics: Sequence[Sequence[str]],
    reference: Sequence[Sequence[str]],
    model: ClozeModel,
    *,
    samples: int = 20,
    seed: int = 0,
) -> list[float]:
    """For each topic, the mean CPMI over up to `samples` meetings of two of its words in a window; 0 if none meet.

    CPMI(i, j) = ln p(word i | i masked) - ln p(word i | i and j masked), averaged over both directions.
    """
    meetings = _sample_meetings(topics, reference, samples, seed)
    questions = list(dict.fromkeys(question for found in meetings for one in found for question in _questions(*one)))
    answers = dict(zip(questions, model(questions), strict=True)) if questions else {}
    signs = np.array([0.5, -0.5, 0.5, -0.5])
    return [
        float(np.mean([signs @ [answers[question] for question in _questions(*one)] for one in found] or [0.0]))
        for found in meetings
    ]


def _questions(words: tuple[str, ...], i: int, j: int) -> list[Cloze]:
    return [Cloze(words, i, None), Cloze(words, i, j), Cloze(words, j, None), Cloze(words, j, i)]


def _sample_meetings(
    topics: Sequence[Sequence[str]], reference: Sequence[Sequence[str]], samples: int, seed: int
) -> list[list[Meeting]]:
    topics_of = defaultdict(list)
    for topic, words in enumerate(topics):
        for word in set(words):
            topics_of[word].append(topic)
    meetings: list[list[Meeting]] = [[] for _ in topics]
    for document in reference:
        # A text shorter than a window is one window, so that titles and tickets count.
        for start in range(0, max(1, len(document) - _WINDOW + 1), _STEP):
            window = tuple(document[start : start + _WINDOW])
            first_places: dict[int, dict[str, int]] = defaultdict(dict)
            for place, word in enumerate(window):
                for topic in topics_of.get(word.lower(), ()):
                    first_places[topic].setdefault(word.lower(), place)
            for topic, places in first_places.items():
                meetings[topic] += [(window, i, j) for i, j in combinations(places.values(), 2)]
    return [random.Random(seed).sample(found, min(samples, len(found))) for found in meetings]
