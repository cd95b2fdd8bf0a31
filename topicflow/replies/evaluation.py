"""Response selection tests (the rank of the true reply among sampled distractors), and two cosine baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from topicflow.replies.conversations import Context, TextTable

# The usual test in the literature is one true reply in ten.
_DISTRACTORS = 9

# Takes a context, candidates as rows of a table, and that table. Gives a score for each candidate.
Scorer = Callable[[Context, np.ndarray, TextTable], np.ndarray]


@dataclass(frozen=True)
class Question:
    """One test: the turns so far, and candidates of which the first is the true reply. Both are rows of a table."""

    dialogue: int
    turns: np.ndarray
    candidates: np.ndarray


def reply_places(dialogues: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """Return the dialogue and the index of each turn that follows another."""
    return [(number, end) for number, turns in enumerate(dialogues) for end in range(1, len(turns))]


def draw_questions(dialogues: Sequence[np.ndarray], most: int, seed: int) -> list[Question]:
    """Draw up to `most` questions from these dialogues. Distractors are replies that the dialogue does not have."""
    rng = np.random.default_rng(seed)
    places = reply_places(dialogues)
    replies = np.unique([dialogues[number][end] for number, end in places])
    questions = []
    for index in sorted(rng.permutation(len(places))[:most]):
        number, end = places[index]
        turns = dialogues[number]
        others = replies[~np.isin(replies, turns)]
        if len(others) >= _DISTRACTORS:
            distractors = rng.choice(others, _DISTRACTORS, replace=False)
            questions.append(Question(number, turns[:end], np.array([turns[end], *distractors])))
    return questions


def true_ranks(
    scorer: Scorer, questions: Sequence[Question], contexts: Sequence[Context], table: TextTable
) -> np.ndarray:
    """Return the rank of each question's true reply, from 1. A tie counts against it."""
    ranks = []
    for question, context in zip(questions, contexts, strict=True):
        scores = scorer(context, question.candidates, table)
        ranks.append(np.count_nonzero(scores >= scores[0]))
    return np.array(ranks)


def last_turn_cosine(context: Context, candidates: np.ndarray, table: TextTable) -> np.ndarray:
    """Score candidates by their cosine with the last turn."""
    return table.vectors[candidates] @ table.vectors[context.turns[-1]]


def context_cosine(context: Context, candidates: np.ndarray, table: TextTable) -> np.ndarray:
    """Score candidates by their cosine with the centroid of all the turns."""
    centroid = table.vectors[context.turns].mean(axis=0)
    return table.vectors[candidates] @ centroid / np.linalg.norm(centroid)
