"""Training the ensemble's combiner, on the odds that the transformer and the wording networks give."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from topicflow.segmentation.methods.attention.ensemble import N_DOCUMENT_FEATURES, combine, combiner_features
from topicflow.segmentation.methods.attention.network import Network
from topicflow.segmentation.methods.attention.wording import WordingNetworks, read_wording
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.augmentation import easy_cases
from topicflow.segmentation.training.losses import minimise, window_targets

# Each corpus gives this many units of joined texts and of single sections. Without them, the combiner would not
# learn to trust the transformer where it is sure.
_EASY_CASE_UNITS = 1250

# Their share of a corpus's weight.
_EASY_CASE_SHARE = 0.35

# The standard deviation of the noise on a document's features, by which the combiner could otherwise tell its corpus.
_DOCUMENT_NOISE = 0.2

# The exact gap counts this many times as much as all the wider windows together.
_EXACT_GAP_WEIGHT = 2

# A step reads this many gaps.
_GAPS_PER_STEP = 1024

# The peak learning rate.
_LEARNING_RATE = 1e-2


@dataclass(frozen=True)
class CombinerExamples:
    """The gaps of one corpus: their features, their targets, and weights that sum to 1."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def combiner_examples(
    documents: Sequence[LabelledDocument], network: Network, wording: WordingNetworks, seed: int
) -> CombinerExamples:
    """Run the transformer and the wording networks over a corpus, and over easy cases made from it."""
    synthetic = list(easy_cases(documents, _EASY_CASE_UNITS, random.Random(seed)))
    real = _examples(documents, network, wording)
    easy = _examples(synthetic, network, wording)
    return _joined([real, easy], [1 - _EASY_CASE_SHARE, _EASY_CASE_SHARE])


def train_combiner(
    corpora: Sequence[CombinerExamples],
    corpus_weights: Sequence[float],
    start: Mapping[str, np.ndarray],
    steps: int,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Train a combiner from the weights of `start`, and return its weights by name."""
    examples = _joined(corpora, corpus_weights)
    tensors = {name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in start.items()}
    cumulative_weights = np.cumsum(examples.weights)

    def step_loss() -> Tensor:
        gaps = np.searchsorted(cumulative_weights, cumulative_weights[-1] * rng.random(_GAPS_PER_STEP))
        features = examples.features[gaps]
        features[:, -N_DOCUMENT_FEATURES:] += rng.normal(0, _DOCUMENT_NOISE, (len(gaps), N_DOCUMENT_FEATURES))
        logits = combine(tensors, torch.from_numpy(features))
        targets = torch.from_numpy(examples.targets[gaps]).float()
        losses = binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(dim=0)
        return _EXACT_GAP_WEIGHT * losses[0] + losses[1:].mean()

    return minimise(step_loss, tensors, steps, _LEARNING_RATE, on_step=lambda: None)


def _examples(documents: Sequence[LabelledDocument], network: Network, wording: WordingNetworks) -> CombinerExamples:
    """Describe each document's gaps. One that lists its paragraphs is also described without them."""
    parts = []
    weights = []
    for document in documents:
        n_units = len(document.units)
        if n_units < 2:
            continue
        (transformer,) = network.run([document.units])
        read_vectors = network.readable_vectors(document.units) is not None
        targets = window_targets(n_units, document.boundaries)
        versions = [document.units]
        if document.units.paragraph_starts:
            versions.append(replace(document.units, paragraph_starts=[]))
        for units in versions:
            by_wording = wording.log_odds(read_wording(units)).mean(axis=0)
            features = combiner_features(units, transformer, by_wording, read_vectors=read_vectors)
            parts.append(CombinerExamples(features[1:], targets[1:], np.full(n_units - 1, 1 / (n_units - 1))))
            # Between one vote a document and one a unit.
            weights.append(n_units**0.5 / len(versions))
    return _joined(parts, weights)


def _joined(parts: Sequence[CombinerExamples], part_weights: Sequence[float]) -> CombinerExamples:
    weights = np.concatenate([part.weights * weight for part, weight in zip(parts, part_weights, strict=True)])
    return CombinerExamples(
        features=np.concatenate([part.features for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        weights=weights / weights.sum(),
    )
