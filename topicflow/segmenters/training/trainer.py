"""The training loop."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from topicflow.segmenters.attention.expected_error import WIDTHS
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.attention.network import Network, Shape
from topicflow.segmenters.training.assembly import Labelled, assemble
from topicflow.segmenters.training.losses import SideTasks, boundary_loss

_CROP = 96
_BATCHES, _UNITS_PER_BATCH = 5, 300
_ENOUGH_BOUNDARIES, _ENOUGH_UNITS = 800, 16_000
_UNITS_PER_WEIGHT, _FEWEST_UNITS = 75_000, 4_000
_SIDE_WEIGHT = 0.2
_SHUFFLED_SHARE = 0.15
# In this share of the examples the vectors are distorted and hidden, so that other encoders work too.
_FOREIGN_SHARE = 0.25
_VECTOR_NOISE, _FEATURE_NOISE = 1.3, 0.3


@dataclass(frozen=True)
class Example:
    """Tensors with one row per unit."""

    features: Tensor
    band: Tensor
    vectors: Tensor
    targets: Tensor
    topics: Tensor
    follows: Tensor
    shuffled: Tensor

    def __len__(self) -> int:
        return len(self.features)


def prepare(documents: Sequence[Labelled], repeats: int, steps: int, seed: int) -> tuple[list[Example], float]:
    """A corpus's examples and its weight. A small one counts for less, or it would be learned by heart."""
    n_units, n_boundaries = sum(len(d.units) for d in documents), sum(len(d.boundaries) for d in documents)
    weight = repeats * min(1, n_boundaries / _ENOUGH_BOUNDARIES, (n_units / _ENOUGH_UNITS) ** 0.5)
    # Variations are worth making only up to a few times the corpus's size, and only as many as will be read.
    size = max(_FEWEST_UNITS, min(_UNITS_PER_WEIGHT * weight, 7 * n_units, _UNITS_PER_BATCH * steps))
    rng, parts = random.Random(seed), ((False, 1 - _FOREIGN_SHARE), (True, _FOREIGN_SHARE))
    made = (assemble(documents, int(share * size), _SHUFFLED_SHARE, rng, foreign=foreign) for foreign, share in parts)
    return [_example(document) for part in made for document in part], weight


def _example(document: Labelled) -> Example:
    found, n = gap_features(document.units), len(document.units)
    starts = np.isin(np.arange(n), document.boundaries)
    targets = np.column_stack([maximum_filter1d(starts, width, mode="constant") for width in WIDTHS])
    vectors = document.units.vectors * bool(document.units.encoder)
    halves = (torch.tensor(part, dtype=torch.float16) for part in (found.values, found.band, vectors))
    others = targets, starts.cumsum(), document.follows, np.full(n, document.shuffled)
    return Example(*halves, *map(torch.tensor, others))


def train(
    prepared: Sequence[tuple[list[Example], float]],
    encoder: str,
    ideas: Collection[str],
    steps: int,
    seed: int,
    *,
    start: Network | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> Network:
    """Corpora are drawn on by weight, not by size, so that no kind of text outweighs the others."""
    rng = random.Random(seed)
    # Sorted by length, so that neighbours make a batch with little padding.
    corpora = [sorted((e for e in own if "tssp" in ideas or not e.shuffled[0]), key=len) for own, _ in prepared]
    odds = [np.cumsum([len(example) ** 0.7 for example in examples]).tolist() for examples in corpora]
    weights = [weight for _, weight in prepared]
    edges, first = np.cumsum(weights) / sum(weights), corpora[0][0]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(Shape(first.features.shape[1], encoder, first.vectors.shape[1], patterns="patterns" in ideas))
        if start:
            _continue_from(start, network)
        side = SideTasks(network.shape.width)
        optimiser = torch.optim.AdamW([*network.parameters(), *side.parameters()], weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 1e-3 if start else 3e-3, total_steps=steps + 20, pct_start=0.1
        )
        for _ in range(steps):
            # Evenly spaced draws, so that every step has about the same mix.
            drawn = np.searchsorted(edges, (np.arange(_BATCHES) + 0.999 * rng.random()) / _BATCHES)
            batches = [_batch(corpora[at], odds[at], rng) for at in drawn]
            optimiser.zero_grad()
            torch.stack([_loss(network, side, batch, ideas) for batch in batches]).mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            on_step()
    return network.eval()


def _continue_from(start: Network, network: Network) -> None:
    """With another encoder, the layers that read its vectors begin at zero."""
    learned = start.state_dict()
    if start.shape.encoder != network.shape.encoder:
        learned["read_vectors.weight"] = network.read_vectors.weight
        learned["mix_vectors.weight"] = torch.zeros_like(network.mix_vectors.weight)
    network.load_state_dict(learned)


def _batch(examples: Sequence[Example], odds: list[float], rng: random.Random) -> list[Tensor]:
    (centre,) = rng.choices(range(len(examples)), cum_weights=odds)
    near = examples[max(0, centre - len(examples) // 20) : centre + len(examples) // 20 + 1]
    crops = []
    for example in rng.choices(near, k=_UNITS_PER_BATCH // min(_CROP, len(examples[centre]) + 4)):
        # Drawn past both ends and then clamped, so that openings and endings are seen as often as the middle.
        start = max(0, min(rng.randint(-_CROP // 2, len(example) - _CROP // 2), len(example) - _CROP))
        parts = [part[start : start + _CROP] for part in vars(example).values()]
        crops.append([*parts, torch.ones(len(parts[0]), dtype=torch.bool)])
    return [pad_sequence(list(column), batch_first=True) for column in zip(*crops, strict=True)]


def _loss(network: Network, side: SideTasks, batch: list[Tensor], ideas: Collection[str]) -> Tensor:
    features, band, vectors, targets, topics, follows, shuffled, real = batch
    topics = topics.masked_fill(~real, 10**6)
    shown = vectors.any(dim=-1, keepdim=True)
    # Noise keeps the network from learning particular sentences by heart.
    vectors = (vectors + _VECTOR_NOISE * torch.randn(vectors.shape) / vectors.shape[-1] ** 0.5) * (
        shown & real[..., None]
    )
    states, _ = network(features.float() + _FEATURE_NOISE * torch.randn(features.shape), band.float(), vectors, real)
    gaps = real & (torch.arange(real.shape[1]) > 0)
    tasks = {
        "tssp": lambda: side.tssp(states, topics, follows, gaps),
        "cssl": lambda: side.cssl(states, topics, real),
        "same-topic": lambda: side.pair(states, topics, real, 0),
        "next-sentence": lambda: side.pair(states, topics, real, 1),
    }
    side_loss = sum(task() for name, task in tasks.items() if name in ideas)
    return boundary_loss(network.boundaries(states), targets.float(), gaps & ~shuffled) + _SIDE_WEIGHT * side_loss
