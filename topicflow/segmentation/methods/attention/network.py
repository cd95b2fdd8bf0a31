"""A small transformer over a document's units, run in NumPy. Attention is local, so its cost is linear in the length.

`training.network` has the same layers in torch. Files of weights hold the names of the layers and of `Shape`'s fields,
so those names must stay.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import erf, softmax

from topicflow.segmentation.methods.attention.features import ATTENTION_RADIUS, GapFeatures, stacked_features
from topicflow.segmentation.methods.protocol import Units, pad_units

# Added to an attention logit to forbid it. It is finite, so that a row with nothing allowed gives no NaN.
BLOCKED = -1e4

# The convolution over raw vectors reads this many units on each side of a gap, where greetings and closings are.
CUE_RADIUS = 2

# Unit vectors are rescaled so that their components are about one over this, whatever the dimension.
VECTOR_DIVISOR = 4

# Cosines are small beside attention logits, so their learned bias is scaled up.
SIMILARITY_BIAS_SCALE = 4

# Attention is worked out for this many units at a time. Larger chunks spend more on pairs that are out of reach.
_CHUNK_UNITS = 64

# Two units are taken to share a word above this TF-IDF cosine. Lower would let in more hash collisions.
_SHARED_WORD_SIMILARITY = 0.15

# Between an allowed logit and a blocked one, so that a unit attends to itself only if it has nothing else.
_SELF_AS_LAST_RESORT = -30.0

# The value that torch's layer normalisation adds to the variance.
_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Shape:
    """The network's architecture, which is stored beside its weights.

    Attributes:
        features: The number of features for each unit.
        encoder: Identifies the one encoder whose raw vectors the network may read.
        dimension: The size of those vectors.
        width: The size of each unit's hidden state.
        layers: The number of transformer blocks.
        heads: The number of attention heads in a block.
        neck: The size of the bottleneck through which the raw vectors pass.
        patterns: Whether three heads are held to fixed attention patterns.

    """

    features: int
    encoder: str
    dimension: int
    width: int = 64
    layers: int = 3
    heads: int = 4
    neck: int = 16
    patterns: bool = False


@dataclass(frozen=True)
class Network:
    """The trained transformer, which gives the odds of a boundary at, and around, each gap."""

    shape: Shape
    tensors: Mapping[str, np.ndarray]

    def readable_vectors(self, units: Units) -> np.ndarray | None:
        """Return the units' vectors if the transformer was trained with their encoder, and otherwise None.

        Another encoder's vectors lie in another space, so the transformer then goes by the gap features alone.
        """
        if units.encoder == self.shape.encoder:
            return units.vectors
        return None

    def run(self, documents: Sequence[Units]) -> np.ndarray:
        """Return `log_odds` for documents of one encoder and one length, with a first axis for the documents."""
        vectors = None
        if self.readable_vectors(documents[0]) is not None:
            vectors = np.stack([units.vectors for units in documents])
        return self.log_odds(stacked_features(documents), vectors)

    def log_odds(self, features: GapFeatures, vectors: np.ndarray | None) -> np.ndarray:
        """Return the log-odds of a boundary in each window around each gap, of shape (units, window widths).

        `vectors` is None if they are of another encoder. With several documents, all arrays gain a first axis.
        """
        states = self._first_states(features.values, vectors)
        bias = self._attention_bias(features.band)
        for layer in range(self.shape.layers):
            states, _ = self._block(f"blocks.{layer}", states, bias)
        return self._linear("boundaries", self._normalise("final_norm", states))

    def attention(
        self, features: GapFeatures, vectors: np.ndarray | None, start: int, end: int
    ) -> tuple[int, np.ndarray]:
        """Return the attention among one document's units `start` to `end` and their context.

        The result is the index of the first unit covered, and the heads' mean weights, of shape (layers, units, units).
        """
        # With all that the layers can see, the units get the same result as in the whole document.
        margin = self.shape.layers * ATTENTION_RADIUS + CUE_RADIUS
        context = slice(max(0, start - margin), end + margin)
        states = self._first_states(features.values[context], None if vectors is None else vectors[context])
        bias = self._attention_bias(features.band[context])
        matrices = []
        for layer in range(self.shape.layers):
            states, weights = self._block(f"blocks.{layer}", states, bias)
            matrices.append(_spread_band(weights.mean(axis=0))[:, ATTENTION_RADIUS:-ATTENTION_RADIUS])
        return context.start, np.stack(matrices)

    def _first_states(self, values: np.ndarray, vectors: np.ndarray | None) -> np.ndarray:
        """Read each unit's features, and the vectors around it, into a state."""
        states = self._feed_forward("read_features", values)
        if vectors is None:
            return states
        scaled = vectors.astype(np.float32) * self.shape.dimension**0.5 / VECTOR_DIVISOR
        narrowed = pad_units(scaled @ self.tensors["read_vectors.weight"].T, CUE_RADIUS, CUE_RADIUS)
        n_units = values.shape[-2]
        for offset, kernel in enumerate(self.tensors["mix_vectors.weight"].T):
            states += narrowed[..., offset : offset + n_units, :] @ kernel
        return states

    def _attention_bias(self, band: np.ndarray) -> np.ndarray:
        """Build what is added to the attention logits, of shape (..., heads, units, band)."""
        similarity_bias = band.astype(np.float32) @ self.tensors["likeness_bias"] * SIMILARITY_BIAS_SCALE
        bias = np.moveaxis(similarity_bias, -1, -3) + self.tensors["distance_bias"][:, None]
        if self.shape.patterns:
            bias += fixed_patterns(band, self.shape.heads)
        n_units = band.shape[-3]
        neighbours = np.arange(n_units)[:, None] + np.arange(-ATTENTION_RADIUS, ATTENTION_RADIUS + 1)
        return np.where((neighbours >= 0) & (neighbours < n_units), bias, -np.inf)

    def _block(self, name: str, states: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run one pre-norm layer. Return the new states, and the attention weights in the shape of `bias`."""
        projected = self._linear(f"{name}.queries_keys_values", self._normalise(f"{name}.before_attention", states))
        by_head = projected.reshape(*states.shape[:-1], 3 * self.shape.heads, -1).swapaxes(-2, -3)
        queries, keys, values = np.split(by_head, 3, axis=-3)
        attended, weights = _local_attention(queries, keys, values, bias)
        states = states + self._linear(f"{name}.output", attended.swapaxes(-2, -3).reshape(states.shape))
        states = states + self._feed_forward(f"{name}.mixing", self._normalise(f"{name}.before_mixing", states))
        return states, weights

    def _feed_forward(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """Run two linear layers with a GELU between them."""
        hidden = self._linear(f"{name}.0", inputs)
        return self._linear(f"{name}.2", hidden * (1 + erf(hidden * 0.5**0.5)) / 2)

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"]

    def _normalise(self, name: str, states: np.ndarray) -> np.ndarray:
        centred = states - states.mean(axis=-1, keepdims=True)
        standardised = centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + _NORM_EPSILON)
        return standardised * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]


def fixed_patterns(band: np.ndarray, n_heads: int) -> np.ndarray:
    """Build a bias that holds three heads to fixed patterns (Li et al. 2022). Shape (..., heads, units, band)."""
    offsets = np.broadcast_to(np.arange(-ATTENTION_RADIUS, ATTENTION_RADIUS + 1), band.shape[:-1])
    previous_unit = offsets == -1
    next_unit = offsets == 1
    shares_a_word = band[..., 1] > _SHARED_WORD_SIMILARITY
    allowed_by_head = [previous_unit, next_unit, shares_a_word]
    while len(allowed_by_head) < n_heads:
        allowed_by_head.append(np.ones_like(previous_unit))
    bias_if_forbidden = np.expand_dims(np.where(offsets == 0, _SELF_AS_LAST_RESORT, BLOCKED), -3)
    return np.where(np.stack(allowed_by_head, axis=-3), 0.0, bias_if_forbidden).astype(np.float32)


def _local_attention(
    queries: np.ndarray, keys: np.ndarray, values: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Let each unit attend to those within the radius. Return what each gathered, and the weights.

    The first three arrays have shape (..., heads, units, width / heads), and `bias` (..., heads, units, band).
    """
    scaled_queries = queries * queries.shape[-1] ** -0.5
    padded_keys = pad_units(keys, ATTENTION_RADIUS, ATTENTION_RADIUS)
    padded_values = pad_units(values, ATTENTION_RADIUS, ATTENTION_RADIUS)
    attended = np.empty_like(values)
    weights = np.empty_like(bias)
    for start in range(0, queries.shape[-2], _CHUNK_UNITS):
        chunk = np.s_[..., start : start + _CHUNK_UNITS, :]
        in_reach = np.s_[..., start : start + _CHUNK_UNITS + 2 * ATTENTION_RADIUS, :]
        products = scaled_queries[chunk] @ padded_keys[in_reach].mT
        rows = np.arange(products.shape[-2])[:, None]
        logits = products[..., rows, rows + np.arange(bias.shape[-1])] + bias[chunk]
        weights[chunk] = softmax(logits, axis=-1)
        attended[chunk] = _spread_band(weights[chunk]) @ padded_values[in_reach]
    return attended, weights


def _spread_band(banded: np.ndarray) -> np.ndarray:
    """Spread (..., units, band) into (..., units, units + band - 1), each row one place right of the row above."""
    n_units, band_size = banded.shape[-2:]
    rows = np.arange(n_units)[:, None]
    matrix = np.zeros((*banded.shape[:-1], n_units + band_size - 1), banded.dtype)
    matrix[..., rows, rows + np.arange(band_size)] = banded
    return matrix
