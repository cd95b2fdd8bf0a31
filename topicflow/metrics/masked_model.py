"""A masked language model that answers cloze questions in batches."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from topicflow.embed.devices import choose_device
from topicflow.embed.hub import quiet_libraries
from topicflow.errors import ConfigError
from topicflow.metrics.cpmi import Cloze

_BATCH = 32


class MaskedModel:
    def __init__(self, name: str, device: str = "auto", track: Callable = lambda batches: batches) -> None:
        self.name, self.device, self.track = name, device, track

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with quiet_libraries():
            import torch
            from transformers import AutoModelForMaskedLM, AutoTokenizer

            try:
                tokenizer = AutoTokenizer.from_pretrained(self.name, add_prefix_space=True)
                model, report = AutoModelForMaskedLM.from_pretrained(
                    self.name, dtype=torch.float32, output_loading_info=True
                )
            except (OSError, ValueError) as error:
                raise self._unusable(f"it could not be loaded ({type(error).__name__})") from None
        # transformers fills a missing head with random weights, which would give scores that mean nothing.
        if report["missing_keys"] or tokenizer.mask_token_id is None:
            raise self._unusable("it has no trained head for masked words")
        return tokenizer, model.to(choose_device(self.device)).eval()

    def _unusable(self, cause: str) -> ConfigError:
        return ConfigError(f"score.cpmi_model is {self.name!r}, but {cause}. Name a masked language model.")

    def __call__(self, questions: Sequence[Cloze]) -> np.ndarray:
        """Log-probabilities; a word of several pieces gets the sum of theirs."""
        batches = [questions[start : start + _BATCH] for start in range(0, len(questions), _BATCH)]
        return np.concatenate([self._answer(batch) for batch in self.track(batches)])

    def _answer(self, questions: Sequence[Cloze]) -> np.ndarray:
        import torch

        tokenizer, model = self._loaded
        words = [list(question.words) for question in questions]
        batch = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
        word_at = torch.tensor([[-1 if at is None else at for at in batch.word_ids(i)] for i in range(len(words))])
        target = word_at == torch.tensor([[question.target] for question in questions])
        hidden = word_at == torch.tensor([[-2 if q.hidden is None else q.hidden] for q in questions])
        truth = batch["input_ids"][target]
        batch["input_ids"] = batch["input_ids"].masked_fill(target | hidden, tokenizer.mask_token_id)
        with torch.inference_mode():
            logits = model(**batch.to(model.device)).logits[target.to(model.device)].cpu()
        pieces = logits.log_softmax(-1)[torch.arange(len(truth)), truth]
        return np.bincount(target.nonzero()[:, 0].numpy(), pieces.numpy(), minlength=len(questions))
