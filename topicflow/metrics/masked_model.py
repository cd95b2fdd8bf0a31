"""A masked language model that answers cloze questions in batches."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from topicflow.embed.devices import is_out_of_memory, place
from topicflow.embed.hub import cached_first, failure_advice, load_tokenizer, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.metrics.cpmi import Cloze
from topicflow.notices import notify

# Questions in one pass. Every token gets a logit for the whole vocabulary, so large batches take much memory.
_BATCH_SIZE = 32
# The word position given to padding and special tokens. Real positions start at 0.
_NOT_A_WORD = -1
# The hidden position of a question that hides no second word. It matches no token, not even padding.
_NOTHING_HIDDEN = -2
# A sentence on which a GPU must give the CPU's answers.
_PROBE_WORDS = ("the", "river", "rose", "after", "a", "week", "of", "rain")


class MaskedModel:
    """A Hugging Face masked language model, loaded on first use. `track` wraps the batches to show progress."""

    def __init__(self, name: str, device: str = "auto", track: Callable = lambda batches: batches) -> None:
        self.name = name
        self.device = device
        self.track = track

    def __call__(self, questions: Sequence[Cloze]) -> np.ndarray:
        """The log-probability of each question's target word, of shape (questions,)."""
        batches = [questions[start : start + _BATCH_SIZE] for start in range(0, len(questions), _BATCH_SIZE)]
        return np.concatenate([self._answer_anywhere(batch) for batch in self.track(batches)])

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

    def _answer_anywhere(self, questions: Sequence[Cloze]) -> np.ndarray:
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
