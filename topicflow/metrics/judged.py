"""Word lists judged by a chat model: CTC's rating and intrusion (Rahimi et al. 2023), and a planted intruder."""

import random
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from topicflow.llm.chat import Chat, Choice, quoted
from topicflow.llm.headings import DATA_ONLY
from topicflow.llm.protocol import Request
from topicflow.notices import notify

Topics = Sequence[Sequence[str]]

_GRADES = ("no", "hardly", "mostly", "yes")
_RATED = (
    ("violin, orchestra, concert, cello, symphony, conductor, sonata, piano", "yes"),
    ("said, green, number, put, window, later, three, kind", "no"),
    ("market, price, farm, year, company, wheat, report, sold", "mostly"),
    ("group, work, area, system, local, plan, public, part", "hardly"),
)
_FITS = (("apple, pear, hammer, plum, cherry", "pear", "yes"), ("judge, court, lawyer, cloud, trial", "cloud", "no"))
_PLANTED = (("dog, horse, invoice, cat, sheep, cow", "invoice"), ("salt, train, bus, tram, ferry, taxi", "salt"))
_SHOWN_WITH_INTRUDER, _TRIALS = 5, 3


def ctc_rating(topics: Topics, chat: Chat) -> list[float | None]:
    """The grade, from 0 to 3, of how well the words would find documents on one subject."""

    def question(words: str) -> str:
        return f"Words: {quoted(words)}\nDo these words belong to one subject: no, hardly, mostly or yes?"

    instruction = f"Rate how closely a list of words belongs to one subject. Answer in one word. {DATA_ONLY}"
    shown = [turn for words, grade in _RATED for turn in (question(words), grade)]
    asked = [[Request(instruction, (*shown, question(", ".join(words))), _GRADES, 8)] for words in topics]
    return _means(chat, asked, lambda topic, trial: np.arange(len(_GRADES)))


def ctc_intrusion(topics: Topics, chat: Chat) -> list[float | None]:
    """1 less the share of a list's own words that the model finds out of place. Each word is a question."""

    def question(words: str, word: str) -> str:
        return f"Words: {quoted(words)}\nDoes {quoted(word)} fit their common subject?"

    instruction = f"Say whether a word fits the common subject of a list. Answer yes or no. {DATA_ONLY}"
    shown = [turn for words, word, answer in _FITS for turn in (question(words, word), answer)]
    asked = [
        [Request(instruction, (*shown, question(", ".join(own), w)), ("no", "yes"), 8) for w in own] for own in topics
    ]
    return _means(chat, asked, lambda topic, trial: np.arange(2))


def planted_intrusion(topics: Topics, chat: Chat, seed: int) -> list[float | None]:
    """How often the model spots another list's word among five of this one's (Chang et al. 2009). Chance is 1 in 6."""

    def question(words: str) -> str:
        return f"Words: {quoted(words)}\nWhich word does not belong with the others?"

    instruction = f"Find the odd word out. Answer with that word alone. {DATA_ONLY}"
    shown = [turn for words, intruder in _PLANTED for turn in (question(words), intruder)]
    asked: list[list[Request]] = []
    for words in topics:
        rng = random.Random(f"{seed} {list(words)}")
        strangers = sorted({word for other in topics for word in other[:_SHOWN_WITH_INTRUDER]} - set(words))
        lists = [[*words[:_SHOWN_WITH_INTRUDER], word] for word in rng.sample(strangers, min(_TRIALS, len(strangers)))]
        mixed = [tuple(rng.sample(own, len(own))) for own in lists]
        asked.append([Request(instruction, (*shown, question(", ".join(own))), own, 16) for own in mixed])
    return _means(chat, asked, lambda topic, trial: ~np.isin(asked[topic][trial].options, topics[topic]))


def _means(chat: Chat, asked: list[list[Request]], worth: Callable[[int, int], np.ndarray]) -> list[float | None]:
    """For each topic, the mean worth of the answers to its questions; None if none was answered."""
    answers = chat.choose("Judging", [request for own in asked for request in own])
    # Expected values and plain answers are not on one scale, so a run uses one or the other.
    by_probability = all(answer.probabilities for answer in answers if answer)
    if not by_probability:
        notify("The model gave no probabilities for some answers, so all are scored by the answer alone.")

    def value(answer: Choice, worths: np.ndarray) -> float:
        return float(np.dot(answer.probabilities or [], worths) if by_probability else worths[answer.option])

    left = iter(answers)
    values = [
        [value(a, worth(topic, trial)) for trial in range(len(own)) if (a := next(left))]
        for topic, own in enumerate(asked)
    ]
    return [fmean(own) if own else None for own in values]
