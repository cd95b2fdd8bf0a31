"""Contextualized pointwise mutual information (Rahimi et al. 2023), estimated from a sample of windows.

`cpmi` is the measure, and `MaskedModel` answers its cloze questions with a masked language model.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations
from statistics import fmean
from typing import Any

import numpy as np

from topicflow.embed.devices import is_out_of_memory, on_device, place
from topicflow.embed.hub import cached_first, failure_advice, load_tokenizer, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.llm.pretrained import has_fast_bfloat16
from topicflow.support.notices import notify

# Words in a window: about a sentence, which gives the model context and keeps each question cheap.
_WINDOW = 15

# Words from one window's start to the next. It is under a window's length, so adjacent words share a window.
_STRIDE = 10

# Questions in one pass. More are no faster on a CPU.
_BATCH_SIZE = 32

Window = tuple[str, ...]

# For one term, the positions of its words in each window that holds it.
_Places = dict[Window, range]


@dataclass(frozen=True)
class Cloze:
    """A cloze question: the sum of ln P(word) over the words at the positions `masked`, when all of them are masked."""

    words: Window
    masked: frozenset[int]


# Gives a log-probability for each question.
ClozeModel = Callable[[Sequence[Cloze]], np.ndarray]


@dataclass(frozen=True)
class _Meeting:
    """A window of text, and the positions in it of two terms of one topic."""

    window: Window
    first: range
    second: range

    def questions(self) -> list[Cloze]:
        """The window with the first term masked, with the second, and with both."""
        return [Cloze(self.window, frozenset(at)) for at in (self.first, self.second, [*self.first, *self.second])]

    def cpmi(self, answers: dict[Cloze, float]) -> float:
        """The size of ln P(one term | it is masked) - ln P(that term | both are masked), averaged over the two terms.

        A term that makes the other less likely still tells of it, so the sign is dropped.
        """
        first, second, both = (answers[question] for question in self.questions())
        return abs(first + second - both) / 2


def cpmi(
    topics: Sequence[Sequence[str]],
    reference: Sequence[Sequence[str]],
    model: ClozeModel,
    *,
    samples: int = 20,
    seed: int = 0,
) -> list[float]:
    """Each topic's mean, over its pairs of terms, of the pair's CPMI for each window that its terms occur in.

    As in the paper, a pair's CPMI is summed over the windows that hold both terms, so a pair that never meets counts
    as 0. That sum favours frequent words, so here it is divided by the geometric mean of the terms' counts of windows.
    The model reads only `samples` of each topic's meetings, drawn in proportion to what they weigh in that mean.
    """
    places = _find_terms(set(chain.from_iterable(topics)), reference)
    drawn = [_draw_meetings(terms, places, samples, seed) for terms in topics]

    meetings = chain.from_iterable(meetings for _, meetings in drawn)
    questions = list(dict.fromkeys(chain.from_iterable(meeting.questions() for meeting in meetings)))
    answers = dict(zip(questions, model(questions), strict=True)) if questions else {}
    return [rate * fmean(meeting.cpmi(answers) for meeting in meetings) if rate else 0.0 for rate, meetings in drawn]


def _draw_meetings(
    terms: Sequence[str], places: dict[str, _Places], samples: int, seed: int
) -> tuple[float, list[_Meeting]]:
    """Return the mean rate at which a topic's pairs meet, from 0 to 1, and a systematic sample of their meetings."""
    pairs = list(combinations(sorted(set(terms)), 2))
    meetings = [_meetings(places[first], places[second]) for first, second in pairs]
    rates = np.zeros(len(pairs))
    for pair, (first, second) in enumerate(pairs):
        if meetings[pair]:
            rates[pair] = len(meetings[pair]) / math.sqrt(len(places[first]) * len(places[second]))
    if not rates.any():
        return 0.0, []

    steps = (np.arange(samples) + 0.5) / samples * rates.sum()
    drawn = []
    for pair, count in Counter(np.searchsorted(rates.cumsum(), steps).tolist()).items():
        # Seeded by the pair, so that lists which share it are compared on the same windows.
        random.Random(f"{seed} {pairs[pair]}").shuffle(meetings[pair])
        drawn += [meetings[pair][draw % len(meetings[pair])] for draw in range(count)]
    return float(rates.mean()), drawn


def _meetings(first: _Places, second: _Places) -> list[_Meeting]:
    """The windows that hold two terms side by side, and not one within the other."""
    shared = [_Meeting(window, first[window], second[window]) for window in sorted(first.keys() & second.keys())]
    return [meeting for meeting in shared if set(meeting.first).isdisjoint(meeting.second)]


def _find_terms(terms: set[str], reference: Sequence[Sequence[str]]) -> dict[str, _Places]:
    """Find each word or phrase in the windows. It counts once in each, at its first place, and so do equal windows."""
    starting_with = defaultdict(list)
    for term in terms:
        words = term.split(" ")
        starting_with[words[0]].append((term, words))

    places: dict[str, _Places] = {term: {} for term in terms}
    for window in _windows(reference):
        lowercase = [word.lower() for word in window]
        for start, word in enumerate(lowercase):
            for term, words in starting_with.get(word, ()):
                if lowercase[start : start + len(words)] == words:
                    places[term].setdefault(window, range(start, start + len(words)))
    return places


def _windows(documents: Sequence[Sequence[str]]) -> Iterator[Window]:
    """The sliding windows of each document. The last may be short, so that titles and the ends of texts count."""
    for document in documents:
        for start in range(0, max(1, len(document) - _WINDOW + _STRIDE), _STRIDE):
            yield tuple(document[start : start + _WINDOW])


class MaskedModel:
    """A Hugging Face masked language model, loaded on first use. `track` wraps the batches to show progress."""

    def __init__(self, name: str, device: str = "auto", track: Callable = lambda batches: batches) -> None:
        self.name = name
        self.device = device
        self.track = track

    def __call__(self, questions: Sequence[Cloze]) -> np.ndarray:
        """The log-probability of each question's masked words, of shape (questions,)."""
        batches = [questions[start : start + _BATCH_SIZE] for start in range(0, len(questions), _BATCH_SIZE)]
        return np.concatenate([self._answer_with_cpu_fallback(batch) for batch in self.track(batches)])

    @cached_property
    def _tokenizer_and_model(self) -> tuple[Any, Any]:
        with quiet_libraries():
            import torch
            from transformers import AutoModelForMaskedLM

            load = partial(AutoModelForMaskedLM.from_pretrained, self.name, dtype=torch.float32)
            try:
                model, loading_info = cached_first(
                    lambda offline: load(local_files_only=offline, output_loading_info=True)
                )
                tokenizer = load_tokenizer(self.name, add_prefix_space=True)
            except (OSError, ValueError) as error:
                raise self._unusable_error(f"it could not be loaded. {failure_advice(error).rstrip('.')}") from None
        # transformers fills a missing head with random weights, which would give scores that mean nothing.
        if loading_info["missing_keys"] or tokenizer.mask_token_id is None:
            raise self._unusable_error("it has no trained head for masked words")
        return tokenizer, place(model.eval(), self.device)

    def _unusable_error(self, cause: str) -> ConfigError:
        return ConfigError(f"score.cpmi_model is {self.name!r}, but {cause}. Name a masked language model.")

    def _answer_with_cpu_fallback(self, questions: Sequence[Cloze]) -> np.ndarray:
        """Answer some questions on the model's device, or on the CPU from the time that the device's memory fails."""
        _, model = self._tokenizer_and_model
        try:
            return on_device(model.device, self._answer_batch, questions)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        notify(f"{model.device} ran out of memory for {self.name}; going on with the CPU.")
        on_device(model.device, model.to, "cpu")
        return self._answer_batch(questions)

    def _answer_batch(self, questions: Sequence[Cloze]) -> np.ndarray:
        """Answer some questions in one pass. A word of several tokens gets the sum of their log-probabilities."""
        import torch

        tokenizer, model = self._tokenizer_and_model
        texts = [list(question.words) for question in questions]
        batch = tokenizer(texts, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
        rows = [[word in question.masked for word in batch.word_ids(row)] for row, question in enumerate(questions)]
        is_masked = torch.tensor(rows)
        true_ids = batch["input_ids"][is_masked]
        batch["input_ids"] = batch["input_ids"].masked_fill(is_masked, tokenizer.mask_token_id)

        def keep_masked_states(_module: Any, _inputs: Any, output: Any) -> None:
            """Spare the head, which is a third of the work, the tokens that are not asked about."""
            output.last_hidden_state = output.last_hidden_state[is_masked.to(model.device)][None]

        halved = torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16())
        with torch.inference_mode(), halved, model.base_model.register_forward_hook(keep_masked_states):
            logits = model(**batch.to(model.device)).logits[0].float().cpu()
        log_probabilities = logits.log_softmax(-1)[torch.arange(len(true_ids)), true_ids]
        question_of_token = is_masked.nonzero()[:, 0]
        return np.bincount(question_of_token.numpy(), log_probabilities.numpy(), minlength=len(questions))
