"""Which words pull a text's embedding in a given direction."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from topicflow.arrays import largest
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.explain.attention import flow, rollout

METHODS = ("rollout", "flow")
_LONGEST_FOR_FLOW, _OUTPUTS_FOR_FLOW = 64, 4
# Attention takes memory by the square of the length.
_LONGEST_PART = 256
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’-][^\W\u3040-\u9fff]+)*")


class WordTracer:
    def __init__(self, encoder: SentenceEncoder) -> None:
        self.encoder = encoder

    @cached_property
    def _model(self) -> Any:
        # Only eager attention gives its weights back.
        return load_model(self.encoder.name, self.encoder.revision, for_export=True)

    def weights(self, text: str, direction: np.ndarray, method: str) -> list[tuple[int, int, float]]:
        """The span and weight of each word, the largest weight being 1. All of a long text is read, in parts."""
        by_character = np.zeros(len(text))
        for start, end in self._parts(text, method):
            for (low, high), weight in self._token_weights(text[start:end], direction, method):
                by_character[start + low : start + high] += weight / (high - low)
        spans = [match.span() for match in WORD.finditer(text)]
        totals = np.array([by_character[start:end].sum() for start, end in spans])
        totals /= max(float(np.abs(totals).max(initial=0)), 1e-12)
        return [(*span, round(float(weight), 3)) for span, weight in zip(spans, totals, strict=True)]

    def _parts(self, text: str, method: str) -> Iterator[tuple[int, int]]:
        starts = [start for start, _ in self.encoder.tokenizer.encode(text, add_special_tokens=False).offsets]
        if method == "flow" and len(starts) > _LONGEST_FOR_FLOW:
            raise ConfigError(
                f"Attention flow takes up to {_LONGEST_FOR_FLOW} tokens, and this text has {len(starts)}. Use rollout."
            )
        # A cut inside a word may add tokens, so there is some room to spare.
        size = min(self.encoder.window, _LONGEST_PART) - 4
        return pairwise([0, *starts[size::size], len(text)])

    def _token_weights(self, text: str, direction: np.ndarray, method: str) -> Iterator[tuple[tuple[int, int], float]]:
        import torch

        prefix, transformer = self.encoder.card.prefix, getattr(self._model[0], "auto_model", None)
        encoding = self.encoder.tokenizer.encode(prefix + text)
        with quiet_libraries(), torch.inference_mode():
            output = (
                transformer(input_ids=torch.tensor([encoding.ids]), output_attentions=True) if transformer else None
            )
        if not (output and output.attentions and output.last_hidden_state.shape[-1] == len(direction)):
            raise ConfigError(
                f"{self.encoder.name} cannot be traced: it has no attention, or layers after its pooling."
            )
        layers = torch.cat(output.attentions).mean(dim=1).numpy().astype(np.float64)
        # Attention alone is the same whatever the topic, so each output counts by how far it leans this way.
        leaning = output.last_hidden_state[0].numpy() @ direction
        supply = np.maximum(leaning - np.median(leaning), 0) + 1e-9
        top = largest(supply, _OUTPUTS_FOR_FLOW)
        traced = supply @ rollout(layers) if method == "rollout" else supply[top] @ flow(layers, top)
        # Every token gets a share of all attention. What tells is a share above the usual.
        traced = np.maximum(traced - np.median(traced), 0)
        for (start, end), weight in zip(encoding.offsets, traced, strict=True):
            if end > max(start, len(prefix)):
                yield (max(0, start - len(prefix)), end - len(prefix)), float(weight)
