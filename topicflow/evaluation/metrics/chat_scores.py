"""Word lists scored by a chat model: CTC's rating and intrusion (Rahimi et al. 2023), and a planted intruder.

Each measure gives one value per topic, or None for a topic whose questions all went unanswered.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

from topicflow.llm.chat import Chat, Choice, quoted
from topicflow.llm.headings import DATA_ONLY
from topicflow.llm.protocol import Request

Topics = Sequence[Sequence[str]]

# The judge when the settings name no model. The default for names is no better than chance at judging.
LOCAL_JUDGE = "google/flan-t5-large"

# A grade's position here is its score.
_GRADES = ("no", "hardly", "mostly", "yes")

# Worked examples that open each prompt, to show a small model the form of an answer. Each ends with its answer.
_RATING_EXAMPLES = (
    ("violin, orchestra, concert, cello, symphony, conductor, sonata, piano", "yes"),
    ("said, green, number, put, window, later, three, kind", "no"),
    ("market, price, farm, year, company, wheat, report, sold", "mostly"),
    ("group, work, area, system, local, plan, public, part", "hardly"),
)
_CLEAR_EXAMPLE = _RATING_EXAMPLES[0][0]
_RANDOM_EXAMPLE = "judge, cloud, wheat, goal, invoice, comet, nurse, sofa"
_VAGUE_EXAMPLE = _RATING_EXAMPLES[-1][0]
_WORD_FIT_EXAMPLES = (
    ("apple, pear, hammer, plum, cherry", "pear", "yes"),
    ("judge, court, lawyer, cloud, trial", "cloud", "no"),
)
_INTRUDER_EXAMPLES = (
    ("dog, horse, invoice, cat, sheep, cow", "invoice"),
    ("salt, train, bus, tram, ferry, taxi", "salt"),
)

# A topic's top words that are shown beside an intruder, as in Chang et al. 2009.
_WORDS_BESIDE_INTRUDER = 5
# Intruders tried on each topic. One alone would be mostly luck, and each costs a request.
_INTRUDERS_PER_TOPIC = 3
# Room for a reply of one short word.
_GRADE_TOKENS = 8
# Room for a reply of one of the topic's words, which may be rare and take several tokens.
_WORD_TOKENS = 16


@dataclass(frozen=True)
class _Question:
    """A multiple-choice request, and the score that each of its options earns."""

    request: Request
    option_scores: Sequence[int]


def ctc_rating(topics: Topics, chat: Chat) -> list[float | None]:
    """The model's grade, from 0 to 3, of how closely each topic's words belong to one subject.

    It is the mean over three questions, since a small model errs differently on each.
    """
    questions = []
    for words in topics:
        is_random = _either_question(words, "one topic, or random", ("random", "one topic"), _RANDOM_EXAMPLE)
        is_vague = _either_question(words, "a clear topic, or vague", ("vague", "clear topic"), _VAGUE_EXAMPLE)
        questions.append([_rating_question(words), is_random, is_vague])
    return _mean_scores(chat, questions)


def ctc_intrusion(topics: Topics, chat: Chat) -> list[float | None]:
    """The share of each topic's words that the model says fit its subject. Each word is one question."""
    questions = []
    for words in topics:
        questions.append([_word_fit_question(words, word) for word in words])
    return _mean_scores(chat, questions)


def planted_intrusion(topics: Topics, chat: Chat, seed: int) -> list[float | None]:
    """How often the model spots another list's word among five of this one's (Chang et al. 2009). Chance is 1 in 6."""
    top_words = set(chain.from_iterable(words[:_WORDS_BESIDE_INTRUDER] for words in topics))
    questions = []
    for words in topics:
        rng = random.Random(f"{seed} {list(words)}")
        candidates = sorted(top_words - set(words))
        intruders = rng.sample(candidates, min(_INTRUDERS_PER_TOPIC, len(candidates)))
        questions.append([_intruder_question(words, intruder, rng) for intruder in intruders])
    return _mean_scores(chat, questions)


def _rating_question(words: Sequence[str]) -> _Question:
    """Ask for a grade of a whole list. The examples show the grades."""

    def prompt(listed: str) -> str:
        return f"Words: {quoted(listed)}\nAre all of these words about the same subject?"

    turns = (*_worked(_RATING_EXAMPLES, prompt), prompt(", ".join(words)))
    return _Question(Request(DATA_ONLY, turns, _GRADES, _GRADE_TOKENS), option_scores=range(len(_GRADES)))


def _either_question(words: Sequence[str], wording: str, options: tuple[str, str], bad_example: str) -> _Question:
    """Ask for a choice between a fault and its opposite, which earn the lowest grade and the highest."""
    bad, good = options

    def prompt(listed: str) -> str:
        return f"Keywords: {quoted(listed)}\nAre these keywords on {wording}?\nOPTIONS:\n- {good}\n- {bad}"

    turns = (*_worked([(_CLEAR_EXAMPLE, good), (bad_example, bad)], prompt), prompt(", ".join(words)))
    return _Question(Request(DATA_ONLY, turns, options, _GRADE_TOKENS), option_scores=[0, len(_GRADES) - 1])


def _word_fit_question(words: Sequence[str], word: str) -> _Question:
    """Ask whether one word fits its list."""

    def prompt(listed: str, candidate: str) -> str:
        return f"Words: {quoted(listed)}\nDoes {quoted(candidate)} fit their common subject?"

    turns = (*_worked(_WORD_FIT_EXAMPLES, prompt), prompt(", ".join(words), word))
    instruction = f"Say whether a word fits the common subject of a list. Answer yes or no. {DATA_ONLY}"
    request = Request(instruction, turns, ("no", "yes"), _GRADE_TOKENS)
    return _Question(request, option_scores=[0, 1])


def _intruder_question(words: Sequence[str], intruder: str, rng: random.Random) -> _Question:
    """Ask which word is the odd one out, among a topic's top words and an intruder in random order."""

    def prompt(listed: str) -> str:
        return f"Words: {quoted(listed)}\nWhich word does not belong with the others?"

    shown = [*words[:_WORDS_BESIDE_INTRUDER], intruder]
    options = tuple(rng.sample(shown, len(shown)))
    turns = (*_worked(_INTRUDER_EXAMPLES, prompt), prompt(", ".join(options)))
    instruction = f"Find the odd word out. Answer with that word alone. {DATA_ONLY}"
    request = Request(instruction, turns, options, _WORD_TOKENS)
    return _Question(request, option_scores=[1 if option == intruder else 0 for option in options])


def _worked(examples: Sequence[Sequence[str]], prompt: Callable[..., str]) -> list[str]:
    """Write worked examples as turns: each one's question, and then its answer."""
    turns = []
    for *shown, answer in examples:
        turns += [prompt(*shown), answer]
    return turns


def _mean_scores(chat: Chat, questions_by_topic: list[list[_Question]]) -> list[float | None]:
    """Ask all the questions together, and give each topic the mean score of the answers that came back."""
    # Questions with the same examples go one after another, so that a model reads those once.
    requests = [question.request for question in chain.from_iterable(questions_by_topic)]
    requests.sort(key=lambda request: request.turns[:-1])
    answers = dict(zip(requests, chat.choose("Judging", requests), strict=True))

    means = []
    for questions in questions_by_topic:
        scores = [_score_answer(question, answer) for question in questions if (answer := answers[question.request])]
        means.append(fmean(scores) if scores else None)
    return means


def _score_answer(question: _Question, answer: Choice) -> float:
    """The expected score under the answer's probabilities, or else the score of the option chosen."""
    if answer.probabilities:
        return float(np.dot(answer.probabilities, question.option_scores))
    return float(question.option_scores[answer.option])
