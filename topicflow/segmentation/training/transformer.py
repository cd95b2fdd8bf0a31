"""Training the attention network: `prepare` each corpus, then `train` on them all."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from topicflow.segmentation.methods.attention.network import Network, Shape
from topicflow.segmentation.methods.weights import tensors_of
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.augmentation import augment
from topicflow.segmentation.training.examples import UNITS_PER_BATCH, BatchSampler, Example, make_example, minimise
from topicflow.segmentation.training.network import SideTasks, TrainableNetwork, boundary_loss

# A corpus with fewer boundaries counts for less, in proportion, or it would be learned by heart.
_BOUNDARIES_FOR_FULL_WEIGHT = 800

# So does one with fewer units, by the square root.
_UNITS_FOR_FULL_WEIGHT = 16_000

# A corpus of full weight is augmented to this many units. More give more variety, and take more time and memory.
_AUGMENTED_UNITS_PER_WEIGHT = 75_000

# Beyond this multiple of a corpus's size, further variations mostly repeat the others.
_MAX_AUGMENTATION_FACTOR = 7

# Even a tiny corpus or a short run gets this many units, so that its batches differ.
_MIN_AUGMENTED_UNITS = 4_000

# This share of the examples are put out of order for the `tssp` task. They teach no boundaries, so it is small.
_SHUFFLED_SHARE = 0.15

# In this share of the examples the vectors are distorted and hidden, so that other encoders work too.
_OTHER_ENCODER_SHARE = 0.25

# A step averages this many batches, each from one corpus, so that it sees several kinds of text.
_BATCHES_PER_STEP = 5

# Just under 1, so that rounding cannot carry a draw past the last corpus.
_MAX_DRAW_OFFSET = 0.999

# The peak learning rate for a new network.
_LEARNING_RATE_FROM_SCRATCH = 3e-3

# Lower for a trained one, so that it keeps what it knows.
_LEARNING_RATE_TO_ADAPT = 1e-3

# Side tasks only shape the states, so each counts for less than the boundaries do.
_SIDE_TASK_WEIGHT = 0.2

# The length of the noise added to each unit vector, which keeps the network from learning sentences by heart.
_VECTOR_NOISE = 1.3

# The standard deviation of the noise added to each feature, for the same reason.
_FEATURE_NOISE = 0.3

# The segment number of padding. It is above any real one, since the side tasks need the numbers in rising order.
_PADDING_SEGMENT_ID = 10**6


@dataclass(frozen=True)
class PreparedCorpus:
    """A corpus's training examples, and how often it is drawn on relative to the other corpora."""

    examples: list[Example]
    weight: float


def prepare(documents: Sequence[LabelledDocument], repeats: int, steps: int, seed: int) -> PreparedCorpus:
    """Augment one corpus into enough examples for `steps` steps, and weigh it. `repeats` multiplies its weight."""
    n_units = sum(len(document.units) for document in documents)
    n_boundaries = sum(len(document.boundaries) for document in documents)
    weight = repeats * min(1, n_boundaries / _BOUNDARIES_FOR_FULL_WEIGHT, (n_units / _UNITS_FOR_FULL_WEIGHT) ** 0.5)

    units_to_be_read = UNITS_PER_BATCH * steps
    n_augmented = min(_AUGMENTED_UNITS_PER_WEIGHT * weight, _MAX_AUGMENTATION_FACTOR * n_units, units_to_be_read)
    n_augmented = max(_MIN_AUGMENTED_UNITS, n_augmented)

    rng = random.Random(seed)
    examples = []
    for other_encoder in (False, True):
        share = _OTHER_ENCODER_SHARE if other_encoder else 1 - _OTHER_ENCODER_SHARE
        for document in augment(documents, int(share * n_augmented), _SHUFFLED_SHARE, rng, other_encoder=other_encoder):
            examples.append(make_example(document))
    return PreparedCorpus(examples, weight)


def train_transformer(
    prepared: Sequence[PreparedCorpus],
    encoder: str,
    ideas: Collection[str],
    steps: int,
    seed: int,
    *,
    start: Network | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> Network:
    """Train an attention network on the prepared corpora, from scratch or from the weights of `start`.

    `encoder` identifies the encoder that embedded them, and `ideas` is the setting `train.ideas`. Corpora are drawn
    on by weight, not by size, so that no kind of text outweighs the others.
    """
    rng = random.Random(seed)
    samplers = [BatchSampler(_usable_examples(corpus, ideas)) for corpus in prepared]
    corpus_weights = [corpus.weight for corpus in prepared]
    example = prepared[0].examples[0]
    shape = Shape(example.features.shape[1], encoder, example.vectors.shape[1], patterns="patterns" in ideas)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = TrainableNetwork(shape)
        learning_rate = _LEARNING_RATE_FROM_SCRATCH
        if start is not None:
            _copy_weights(start, network)
            learning_rate = _LEARNING_RATE_TO_ADAPT
        side_tasks = SideTasks(network.shape.width)

        def step_loss() -> Tensor:
            batches = [samplers[index].draw(rng) for index in _draw_corpora(corpus_weights, rng)]
            return torch.stack([_batch_loss(network, side_tasks, batch, ideas) for batch in batches]).mean()

        parameters = dict(network.named_parameters()) | dict(side_tasks.named_parameters())
        minimise(step_loss, parameters, steps, learning_rate, on_step)
    return Network(shape, tensors_of(network))


def _usable_examples(corpus: PreparedCorpus, ideas: Collection[str]) -> list[Example]:
    """Return a corpus's examples, without the shuffled ones unless the task that needs them is trained."""
    if "tssp" in ideas:
        return corpus.examples
    return [example for example in corpus.examples if not example.is_shuffled[0]]


def _copy_weights(source: Network, target: TrainableNetwork) -> None:
    """Start `target` from the weights of `source`. With another encoder, the layers that read vectors start anew."""
    weights = {name: torch.tensor(array) for name, array in source.tensors.items()}
    if source.shape.encoder != target.shape.encoder:
        weights["read_vectors.weight"] = target.read_vectors.weight
        # At zero, the untrained layer above does not disturb the trained ones.
        weights["mix_vectors.weight"] = torch.zeros_like(target.mix_vectors.weight)
    target.load_state_dict(weights)


def _draw_corpora(weights: Sequence[float], rng: random.Random) -> np.ndarray:
    """Draw the index of a corpus for each batch of a step. Systematic sampling gives every step about the same mix."""
    cumulative_shares = np.cumsum(weights) / sum(weights)
    offset = _MAX_DRAW_OFFSET * rng.random()
    evenly_spaced = (np.arange(_BATCHES_PER_STEP) + offset) / _BATCHES_PER_STEP
    return np.searchsorted(cumulative_shares, evenly_spaced)


def _batch_loss(network: TrainableNetwork, side_tasks: SideTasks, batch: Example, ideas: Collection[str]) -> Tensor:
    """Return one batch's boundary loss plus that of the chosen side tasks, with noise added to the inputs."""
    vectors = _noisy_vectors(batch)
    features = batch.features.float() + _FEATURE_NOISE * torch.randn(batch.features.shape)
    states = network(features, batch.band.float(), vectors, batch.is_real)

    segment_ids = batch.segment_ids.masked_fill(~batch.is_real, _PADDING_SEGMENT_ID)
    has_gap_before = batch.is_real & (torch.arange(batch.is_real.shape[1]) > 0)
    side_losses = []
    if "tssp" in ideas:
        side_losses.append(side_tasks.tssp(states, segment_ids, batch.follows, has_gap_before))
    if "cssl" in ideas:
        side_losses.append(side_tasks.cssl(states, segment_ids, batch.is_real))
    if "same-topic" in ideas:
        side_losses.append(side_tasks.same_topic(states, segment_ids, batch.is_real))
    if "next-sentence" in ideas:
        side_losses.append(side_tasks.next_sentence(states, batch.is_real))

    main_loss = boundary_loss(network.boundaries(states), batch.targets.float(), has_gap_before & ~batch.is_shuffled)
    return main_loss + _SIDE_TASK_WEIGHT * sum(side_losses)


def _noisy_vectors(batch: Example) -> Tensor:
    """Add noise to a batch's vectors. Those that are hidden, or are padding, stay zero."""
    dimension = batch.vectors.shape[-1]
    noise = _VECTOR_NOISE * torch.randn(batch.vectors.shape) / dimension**0.5
    is_visible = batch.vectors.any(dim=-1, keepdim=True)
    return torch.where(is_visible, batch.vectors + noise, 0.0)
