"""Training the attention segmenter's transformer: `prepare` each corpus, then `train_transformer` on them all."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from topicflow.embed.devices import seeded
from topicflow.segmentation.methods.attention.features import gap_features
from topicflow.segmentation.methods.attention.network import Network, Shape
from topicflow.segmentation.methods.weights import tensors_of
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.augmentation import augment
from topicflow.segmentation.training.losses import SideTasks, boundary_loss, minimise, window_targets
from topicflow.segmentation.training.network import TrainableNetwork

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

# A batch holds about this many units, whatever its documents' length, so that steps cost about the same.
_UNITS_PER_BATCH = 300

# A longer document is cropped to this many units, since attention in training costs the square of the length.
_CROP_UNITS = 96

# A document is drawn in proportion to its length to this power: between one vote a document and one a unit.
_LENGTH_EXPONENT = 0.7

# In order of length, a batch reaches one such part of the corpus to each side. More parts need less padding.
_LENGTH_BANDS = 20

# Allows for the padding of each document when a batch's size is worked out.
_PADDING_ALLOWANCE = 4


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
class Example:
    """One training document, as tensors with a row for each unit. In a batch, each gains a first axis of documents.

    Attributes:
        features: The gap features, of shape (units, features).
        band: The similarities between nearby units, as in `GapFeatures`.
        vectors: The embeddings, of shape (units, dimension). They are zero for a simulated encoder.
        targets: Whether each window around each gap holds a boundary, of shape (units, window widths).
        segment_ids: The number of each unit's segment.
        follows: Whether each unit came right after the previous one in its source.
        is_shuffled: Whether the document was put out of order; the same for all its units.
        is_real: False for the padding in a batch.

    """

    features: Tensor
    band: Tensor
    vectors: Tensor
    targets: Tensor
    segment_ids: Tensor
    follows: Tensor
    is_shuffled: Tensor
    is_real: Tensor

    def __len__(self) -> int:
        return len(self.features)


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

    units_to_be_read = _UNITS_PER_BATCH * steps
    n_augmented = min(_AUGMENTED_UNITS_PER_WEIGHT * weight, _MAX_AUGMENTATION_FACTOR * n_units, units_to_be_read)
    n_augmented = max(_MIN_AUGMENTED_UNITS, n_augmented)

    rng = random.Random(seed)
    examples = []
    for other_encoder in (False, True):
        share = _OTHER_ENCODER_SHARE if other_encoder else 1 - _OTHER_ENCODER_SHARE
        for document in augment(documents, int(share * n_augmented), _SHUFFLED_SHARE, rng, other_encoder=other_encoder):
            examples.append(_make_example(document))
    return PreparedCorpus(examples, weight)


def _make_example(document: LabelledDocument) -> Example:
    """Compute an assembled document's features and targets."""
    units = document.units
    features = gap_features(units)
    vectors = units.vectors if units.encoder else np.zeros_like(units.vectors)
    is_boundary = np.isin(np.arange(len(units)), document.boundaries)
    # All examples stay in memory, so the large tensors are kept at half precision.
    return Example(
        features=torch.tensor(features.values, dtype=torch.float16),
        band=torch.tensor(features.band, dtype=torch.float16),
        vectors=torch.tensor(vectors, dtype=torch.float16),
        targets=torch.tensor(window_targets(len(units), document.boundaries)),
        segment_ids=torch.tensor(is_boundary.cumsum()),
        follows=torch.tensor(document.follows),
        is_shuffled=torch.full((len(units),), document.shuffled),
        is_real=torch.ones(len(units), dtype=torch.bool),
    )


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
    samplers = [_BatchSampler(_usable_examples(corpus, ideas)) for corpus in prepared]
    corpus_weights = [corpus.weight for corpus in prepared]
    example = prepared[0].examples[0]
    shape = Shape(example.features.shape[1], encoder, example.vectors.shape[1], patterns="patterns" in ideas)

    with seeded(seed):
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


class _BatchSampler:
    """Draws random batches from one corpus. A batch's documents have similar lengths, and so need little padding."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._examples = sorted(examples, key=len)
        self._cumulative_weights = list(accumulate(len(example) ** _LENGTH_EXPONENT for example in self._examples))

    def draw(self, rng: random.Random) -> Example:
        """Draw one batch of cropped and padded examples."""
        examples = self._examples
        (centre,) = rng.choices(range(len(examples)), cum_weights=self._cumulative_weights)
        radius = len(examples) // _LENGTH_BANDS
        of_similar_length = examples[max(0, centre - radius) : centre + radius + 1]
        padded_length = min(_CROP_UNITS, len(examples[centre]) + _PADDING_ALLOWANCE)
        chosen = rng.choices(of_similar_length, k=_UNITS_PER_BATCH // padded_length)
        return _pad_and_stack([_random_crop(example, rng) for example in chosen])


def _random_crop(example: Example, rng: random.Random) -> Example:
    """Keep a random run of an example's units, or all of a short one."""
    # Drawn past both ends and then clamped, so that openings and endings are seen as often as the middle.
    start = rng.randint(-_CROP_UNITS // 2, len(example) - _CROP_UNITS // 2)
    start = max(0, min(start, len(example) - _CROP_UNITS))
    cropped = {name: tensor[start : start + _CROP_UNITS] for name, tensor in vars(example).items()}
    return Example(**cropped)


def _pad_and_stack(examples: Sequence[Example]) -> Example:
    """Make one batch of examples, padding the shorter ones with zeros."""
    stacked = {}
    for field in fields(Example):
        tensors = [getattr(example, field.name) for example in examples]
        stacked[field.name] = pad_sequence(tensors, batch_first=True)
    return Example(**stacked)
