"""Contextualized pointwise mutual information (Rahimi et al. 2023), on a bounded sample of windows.

`cpmi` is the measure, and `MaskedModel` answers its cloze questions with a masked language model.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations
from typing import Any

import numpy as np

from topicflow.embed.devices import is_out_of_memory, place
from topicflow.embed.hub import cached_first, failure_advice, load_tokenizer, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.support.notices import notify

# Words in a window: about a sentence, which gives the model context and keeps each question cheap.
_WINDOW = 15

# Words from one window's start to the next. It is under a window's length, so adjacent words share a window.
_STRIDE = 10

# The weights of `_Cooccurrence.questions`: a difference of log-probabilities for each word, and the mean of the two.
_QUESTION_WEIGHTS = np.array([0.5, -0.5, 0.5, -0.5])

# Questions in one pass. Every token gets a logit for the whole vocabulary, so large batches take much memory.
_BATCH_SIZE = 32

# The word position given to padding and special tokens. Real positions start at 0.
_NOT_A_WORD = -1

# The hidden position of a question that hides no second word. It matches no token, not even padding.
_NOTHING_HIDDEN = -2

# A sentence on which a GPU must give the CPU's answers.
_PROBE_WORDS = ("the", "river", "rose", "after", "a", "week", "of", "rain")


@dataclass(frozen=True)
class Cloze:
    """A cloze question: ln P(words[target]), when that word is masked, and so is any at position `hidden`."""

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


class MaskedModel:
    """A Hugging Face masked language model, loaded on first use. `track` wraps the batches to show progress."""

    def __init__(self, name: str, device: str = "auto", track: Callable = lambda batches: batches) -> None:
        self.name = name
        self.device = device
        self.track = track

    def __call__(self, questions: Sequence[Cloze]) -> np.ndarray:
        """The log-probability of each question's target word, of shape (questions,)."""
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
        return tokenizer, place(model.eval(), self.device, partial(_probe, tokenizer))

    def _unusable_error(self, cause: str) -> ConfigError:
        return ConfigError(f"score.cpmi_model is {self.name!r}, but {cause}. Name a masked language model.")

    def _answer_with_cpu_fallback(self, questions: Sequence[Cloze]) -> np.ndarray:
        """Answer some questions on the model's device, or on the CPU from the time that the device's memory fails."""
        _, model = self._tokenizer_and_model
        try:
            return self._answer_batch(questions)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        notify(f"{model.device} ran out of memory for {self.name}; going on with the CPU.")
        model.to("cpu")
        return self._answer_batch(questions)

    def _answer_batch(self, questions: Sequence[Cloze]) -> np.ndarray:
        """Answer some questions in one pass. A word of several tokens gets the sum of their log-probabilities."""
        import torch

        tokenizer, model = self._tokenizer_and_model
        texts = [list(question.words) for question in questions]
        batch = tokenizer(texts, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")

        # These have shape (questions, tokens).
        word_of_token = torch.tensor([_word_positions(batch, row) for row in range(len(questions))])
        is_target = word_of_token == torch.tensor([[question.target] for question in questions])
        is_hidden = word_of_token == torch.tensor([[_hidden_position(question)] for question in questions])

        target_ids = batch["input_ids"][is_target]
        batch["input_ids"] = batch["input_ids"].masked_fill(is_target | is_hidden, tokenizer.mask_token_id)
        with torch.inference_mode():
            logits = model(**batch.to(model.device)).logits
            target_logits = logits[is_target.to(model.device)].cpu()
        log_probabilities = target_logits.log_softmax(-1)[torch.arange(len(target_ids)), target_ids]
        question_of_token = is_target.nonzero()[:, 0]
        return np.bincount(question_of_token.numpy(), log_probabilities.numpy(), minlength=len(questions))


def _probe(tokenizer: Any, model: Any) -> np.ndarray:
    """Return a fixed sentence's logits, of shape (tokens, vocabulary)."""
    import torch

    batch = tokenizer([list(_PROBE_WORDS)], is_split_into_words=True, return_tensors="pt")
    with torch.inference_mode():
        return model(**batch.to(model.device)).logits[0].cpu().numpy()


def _word_positions(batch: Any, row: int) -> list[int]:
    """For each token of one row of a tokenized batch, the position of the word that it came from."""
    return [_NOT_A_WORD if position is None else position for position in batch.word_ids(row)]


def _hidden_position(question: Cloze) -> int:
    return _NOTHING_HIDDEN if question.hidden is None else question.hidden
