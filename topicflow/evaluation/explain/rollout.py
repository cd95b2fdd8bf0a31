"""Word attribution by attention rollout or attention flow: which words pull an embedding in a given direction.

Both methods say how much each input token contributes to each output token. Throughout, `layers` is a model's
attention, of shape (layers, outputs, inputs), with the heads averaged.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.support.arrays import largest

METHODS = ("rollout", "flow")

# One Chinese or Japanese character, or a run of other letters and digits that apostrophes or hyphens may join.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’-][^\W\u3040-\u9fff]+)*")

# Flow solves a maximum-flow problem for each input token, on a graph that grows with the square of the length.
_MAX_FLOW_TOKENS = 64

# For the same reason, flow is traced only from the few output tokens that count most.
_FLOW_OUTPUTS = 4

# Attention takes memory by the square of the length.
_MAX_PART_TOKENS = 256

# A cut inside a word may add tokens, so each part has some room to spare.
_SPARE_TOKENS = 4

# SciPy's maximum flow takes whole numbers, so attention is counted in millionths.
_CAPACITY_SCALE = 1_000_000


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
        return load_model(self.encoder.name, self.encoder.revision, eager_attention=True)

    def weights(self, text: str, direction: np.ndarray, method: str) -> list[WeightedSpan]:
        """Weigh each word by its pull towards `direction`, of shape (dimensions,). The largest weight is 1.

        All of a long text is read, in parts.
        """
        by_character = np.zeros(len(text))
        for part_start, part_end in self._part_spans(text, method):
            for token in self._token_weights(text[part_start:part_end], direction, method):
                characters = slice(part_start + token.start, part_start + token.end)
                by_character[characters] += token.weight / (token.end - token.start)

        spans = [match.span() for match in _WORD.finditer(text)]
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
        if not output or not output.attentions or output.last_hidden_state.shape[-1] != self.encoder.card.dimension:
            raise ConfigError(
                f"{self.encoder.name} cannot be traced: it has no attention, or layers after its pooling."
            )
        mean_over_heads = torch.cat(output.attentions).mean(dim=1)
        return mean_over_heads.numpy().astype(np.float64), output.last_hidden_state[0, :, :dimensions].numpy()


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


def rollout(layers: np.ndarray) -> np.ndarray:
    """The attention rollout: the product of the layers, of shape (outputs, inputs), with rows that sum to 1."""
    product, *later_layers = _with_residual(layers)
    for layer in later_layers:
        product = layer @ product
    return product


def flow(layers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The attention flow: the maximum flow from each given output to each input, with attention as the capacity.

    `outputs` holds token positions. The result has shape (len(outputs), inputs).
    """
    n_layers, n_tokens, _ = layers.shape
    graph = _capacity_graph(layers)
    first_output_node = n_layers * n_tokens
    flows = []
    for output in outputs:
        source = first_output_node + output
        flows.append([maximum_flow(graph, source, token).flow_value for token in range(n_tokens)])
    return np.array(flows) / _CAPACITY_SCALE


def _with_residual(layers: np.ndarray) -> np.ndarray:
    """The layers with their residual connections counted in: half of each output is its own input."""
    return (layers + np.eye(layers.shape[-1])) / 2


def _capacity_graph(layers: np.ndarray) -> sparse.csr_matrix:
    """A graph with a node for each token at each level, inputs first, and edges from each level to the one below."""
    n_layers, n_tokens, _ = layers.shape
    n_nodes = (n_layers + 1) * n_tokens
    capacity = np.zeros((n_nodes, n_nodes))
    for level, layer in enumerate(_with_residual(layers)):
        below = slice(level * n_tokens, (level + 1) * n_tokens)
        above = slice((level + 1) * n_tokens, (level + 2) * n_tokens)
        capacity[above, below] = layer
    return sparse.csr_matrix(np.round(_CAPACITY_SCALE * capacity).astype(np.int32))
