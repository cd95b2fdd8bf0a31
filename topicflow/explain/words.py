"""Which words pull a text's embedding in a given direction."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from topicflow.arrays import largest
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.explain.attention import flow, rollout

METHODS = ("rollout", "flow")
# One Chinese or Japanese character, or a run of other letters and digits that apostrophes or hyphens may join.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’-][^\W\u3040-\u9fff]+)*")

# Flow solves a maximum-flow problem for each input token, on a graph that grows with the square of the length.
_MAX_FLOW_TOKENS = 64
# For the same reason, flow is traced only from the few output tokens that count most.
_FLOW_OUTPUTS = 4
# Attention takes memory by the square of the length.
_MAX_PART_TOKENS = 256
# A cut inside a word may add tokens, so each part has some room to spare.
_SPARE_TOKENS = 4


class WeightedSpan(NamedTuple):
    """A word or token, as character offsets into its text, and how much it counts."""

    start: int
    end: int
    weight: float


class WordTracer:
    """Traces a direction in an encoder's embedding space back to a text's words, through the encoder's attention."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        self.encoder = encoder

    @cached_property
    def _model(self) -> Any:
        """The encoder's torch model, loaded with eager attention, since no other kind gives its weights back."""
        return load_model(self.encoder.name, self.encoder.revision, for_export=True)

    def weights(self, text: str, direction: np.ndarray, method: str) -> list[WeightedSpan]:
        """Weigh each word by its pull towards `direction`, of shape (dimensions,). The largest weight is 1.

        All of a long text is read, in parts.
        """
        by_character = np.zeros(len(text))
        for part_start, part_end in self._part_spans(text, method):
            for token in self._token_weights(text[part_start:part_end], direction, method):
                characters = slice(part_start + token.start, part_start + token.end)
                by_character[characters] += token.weight / (token.end - token.start)

        spans = [match.span() for match in WORD.finditer(text)]
        by_word = np.array([by_character[start:end].sum() for start, end in spans])
        largest_weight = float(np.abs(by_word).max(initial=0))
        by_word /= max(largest_weight, 1e-12)
        words = []
        for (start, end), weight in zip(spans, by_word, strict=True):
            words.append(WeightedSpan(start, end, round(float(weight), 3)))
        return words

    def _part_spans(self, text: str, method: str) -> Iterator[tuple[int, int]]:
        """Cut a text into parts that fit the encoder, as character offsets. Refuse one that is too long for flow."""
        encoding = self.encoder.tokenizer.encode(text, add_special_tokens=False)
        token_starts = [start for start, _ in encoding.offsets]
        if method == "flow" and len(token_starts) > _MAX_FLOW_TOKENS:
            raise ConfigError(
                f"Attention flow takes up to {_MAX_FLOW_TOKENS} tokens, and this text has {len(token_starts)}. "
                "Use rollout."
            )
        part_tokens = min(self.encoder.window, _MAX_PART_TOKENS) - _SPARE_TOKENS
        cuts = token_starts[part_tokens::part_tokens]
        return pairwise([0, *cuts, len(text)])

    def _token_weights(self, text: str, direction: np.ndarray, method: str) -> Iterator[WeightedSpan]:
        """Weigh each token of a text that fits the encoder. Special tokens and the encoder's prefix are left out."""
        prefix = self.encoder.card.prefix
        encoding = self.encoder.tokenizer.encode(prefix + text)
        layers, token_vectors = self._attention_and_outputs(encoding.ids, len(direction))
        weights = _trace_to_inputs(layers, token_vectors @ direction, method)
        for (start, end), weight in zip(encoding.offsets, weights, strict=True):
            if end > start and end > len(prefix):
                yield WeightedSpan(max(0, start - len(prefix)), end - len(prefix), float(weight))

    def _attention_and_outputs(self, token_ids: list[int], dimensions: int) -> tuple[np.ndarray, np.ndarray]:
        """Run the encoder for its attention, (layers, tokens, tokens), and its outputs, (tokens, dimensions)."""
        import torch

        transformer = getattr(self._model[0], "auto_model", None)
        output = None
        if transformer:
            with quiet_libraries(), torch.inference_mode():
                output = transformer(input_ids=torch.tensor([token_ids]), output_attentions=True)
        if not output or not output.attentions or output.last_hidden_state.shape[-1] != dimensions:
            raise ConfigError(
                f"{self.encoder.name} cannot be traced: it has no attention, or layers after its pooling."
            )
        mean_over_heads = torch.cat(output.attentions).mean(dim=1)
        return mean_over_heads.numpy().astype(np.float64), output.last_hidden_state[0].numpy()


def _trace_to_inputs(layers: np.ndarray, projections: np.ndarray, method: str) -> np.ndarray:
    """Each input token's weight, given each output token's projection on the direction. Both are (tokens,)."""
    # Attention alone is the same whatever the topic, so each output counts by how far it points this way.
    output_weights = _excess_over_median(projections) + 1e-9
    if method == "rollout":
        input_weights = output_weights @ rollout(layers)
    else:
        top = largest(output_weights, _FLOW_OUTPUTS)
        input_weights = output_weights[top] @ flow(layers, top)
    # Every token gets some attention, so only an unusually large share means anything.
    return _excess_over_median(input_weights)


def _excess_over_median(values: np.ndarray) -> np.ndarray:
    return np.maximum(values - np.median(values), 0)
