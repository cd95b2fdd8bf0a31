"""Contextualized pointwise mutual information (Rahimi et al. 2023), on a bounded sample of windows."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

# Words in a window: about a sentence, which gives the model context and keeps each question cheap.
_WINDOW = 15
# Words from one window's start to the next. It is under a window's length, so adjacent words share a window.
_STRIDE = 10
# The weights of `_Cooccurrence.questions`: a difference of log-probabilities for each word, and the mean of the two.
_QUESTION_WEIGHTS = np.array([0.5, -0.5, 0.5, -0.5])


@dataclass(frozen=True)
class Cloze:
    """A question for a masked language model: ln P(words[target]), with that word masked and the one at `hidden`."""

    words: tuple[str, ...]
    target: int
    hidden: int | None


# Gives a log-probability for each question.
ClozeModel = Callable[[Sequence[Cloze]], np.ndarray]


@dataclass(frozen=True)
class _Cooccurrence:
    """A window of text, and the positions in it of two words of one topic."""

    window: tuple[str, ...]
    first: int
    second: int

    def questions(self) -> list[Cloze]:
        """The four questions that CPMI needs: each word with the other one visible, and then with it masked."""
        return [
            Cloze(self.window, self.first, hidden=None),
            Cloze(self.window, self.first, hidden=self.second),
            Cloze(self.window, self.second, hidden=None),
            Cloze(self.window, self.second, hidden=self.first),
        ]


def cpmi(
    topics: Sequence[Sequence[str]],
    reference: Sequence[Sequence[str]],
    model: ClozeModel,
    *,
    samples: int = 20,
    seed: int = 0,
) -> list[float]:
    """Each topic's mean CPMI over up to `samples` co-occurrences of two of its words; 0 if there are none.

    CPMI(i, j) = ln P(word i | i masked) - ln P(word i | i and j masked), averaged over both directions.
    """
    sampled = []
    for cooccurrences in _find_cooccurrences(topics, reference):
        size = min(samples, len(cooccurrences))
        sampled.append(random.Random(seed).sample(cooccurrences, size))

    questions: list[Cloze] = []
    for cooccurrence in chain.from_iterable(sampled):
        questions.extend(cooccurrence.questions())
    answers = _ask_once_each(model, questions)
    return [_mean_cpmi(cooccurrences, answers) for cooccurrences in sampled]


def _ask_once_each(model: ClozeModel, questions: list[Cloze]) -> dict[Cloze, float]:
    """The model's answer to each distinct question."""
    distinct = list(dict.fromkeys(questions))
    if not distinct:
        return {}
    return dict(zip(distinct, model(distinct), strict=True))


def _mean_cpmi(cooccurrences: list[_Cooccurrence], answers: dict[Cloze, float]) -> float:
    """The mean CPMI of one topic's co-occurrences, from the model's answers; 0 if there are none."""
    if not cooccurrences:
        return 0.0
    values = []
    for cooccurrence in cooccurrences:
        log_probabilities = [answers[question] for question in cooccurrence.questions()]
        values.append(_QUESTION_WEIGHTS @ log_probabilities)
    return float(np.mean(values))


def _find_cooccurrences(
    topics: Sequence[Sequence[str]], reference: Sequence[Sequence[str]]
) -> list[list[_Cooccurrence]]:
    """For each topic, every pair of its words that share a window. A repeated word counts at its first position."""
    topics_of_word = defaultdict(list)
    for topic, words in enumerate(topics):
        for word in set(words):
            topics_of_word[word].append(topic)

    cooccurrences: list[list[_Cooccurrence]] = [[] for _ in topics]
    for window in _windows(reference):
        positions_by_topic: dict[int, dict[str, int]] = defaultdict(dict)
        for position, word in enumerate(map(str.lower, window)):
            for topic in topics_of_word.get(word, ()):
                positions_by_topic[topic].setdefault(word, position)
        for topic, positions in positions_by_topic.items():
            for first, second in combinations(positions.values(), 2):
                cooccurrences[topic].append(_Cooccurrence(window, first, second))
    return cooccurrences


def _windows(documents: Sequence[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """The sliding windows of each document. A shorter text is one window, so that titles and tickets count."""
    for document in documents:
        n_starts = max(1, len(document) - _WINDOW + 1)
        for start in range(0, n_starts, _STRIDE):
            yield tuple(document[start : start + _WINDOW])
