"""Training the pair classifier of the `siamese` and `topical-change` segmenters."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from topicflow.embed.devices import seeded
from topicflow.segmentation.evaluate import pk
from topicflow.segmentation.methods.pair_network import PairNetwork, PairShape
from topicflow.segmentation.methods.pairs import change_scores
from topicflow.segmentation.training.assembly import LabelledDocument, Section
from topicflow.support.arrays import unit_rows

# More pairs in a step give a steadier gradient, and take longer to draw.
_PAIRS_PER_BATCH = 192

# The kinds of pair, drawn evenly. One is listed twice, so that half of the pairs differ in topic.
_PAIR_KINDS = ("adjacent", "apart", "different sections", "different sections")

# The peak of the one-cycle schedule. A network this small bears a high rate.
_LEARNING_RATE = 5e-3

# Strong, so that the network does not learn the subjects of a few documents by heart.
_WEIGHT_DECAY = 0.3

# Only the commonest section labels are taught, which bounds the size of the label head.
_MAX_LABELS = 50

# A label on fewer sections than this names those sections, and not a kind of section.
_MIN_SECTIONS_PER_LABEL = 3

# The class of a section whose label is not taught. The loss skips it.
_NO_LABEL = -1

# Labels are a side task, so their loss counts for less than that of the pairs.
_LABEL_LOSS_WEIGHT = 0.2

# One document in this many is kept out of training, to choose the threshold on.
_DOCUMENTS_PER_HELD_OUT = 5

# The thresholds tried, in log-odds. Most are positive, since changes are rarer in documents than among the pairs.
_THRESHOLDS = np.arange(-2, 8, 0.2)

# Thresholds whose Pk is this near the best are taken to do equally well.
_PK_TOLERANCE = 0.005


@dataclass(frozen=True)
class _Pair:
    """A training example: two passages' unit vectors, how they are related, and the class of the left one's label."""

    left: np.ndarray
    right: np.ndarray
    same_topic: bool
    adjacent: bool
    label: int


def train_pairs(
    documents: Sequence[LabelledDocument], span: int, steps: int, seed: int, on_step: Callable[[], None]
) -> PairNetwork:
    """Train a classifier on pairs of passages of `span` units, and choose its threshold for a cut.

    With a `span` of 1, the next-sentence head trains too, and so does the label head if sections are labelled.
    """
    rng = random.Random(seed)
    with_boundaries = [document for document in documents if document.boundaries]
    shuffled = rng.sample(with_boundaries, len(with_boundaries))
    # Balanced pairs say nothing of how rare boundaries are, so the threshold comes from whole documents.
    n_held_out = len(shuffled) // _DOCUMENTS_PER_HELD_OUT
    threshold_documents = shuffled[:n_held_out] if n_held_out else shuffled
    sections_by_document = [document.sections for document in shuffled[n_held_out:]]
    label_classes = _number_common_labels(sections_by_document) if span == 1 else {}
    first = shuffled[0].units
    shape = PairShape(encoder=first.encoder, dimension=first.vectors.shape[1], labels=len(label_classes))

    with seeded(seed):
        network = PairNetwork(shape)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
        for _ in range(steps):
            pairs = []
            for _ in range(_PAIRS_PER_BATCH):
                sections = rng.choice(sections_by_document)
                pairs.append(_draw_pair(sections, span, label_classes, rng))
            loss = _pair_loss(network, pairs, with_next_sentence=span == 1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            on_step()

    network.eval()
    network.shape = replace(shape, threshold=_best_threshold(network, threshold_documents, span))
    return network


def _number_common_labels(sections_by_document: Sequence[list[Section]]) -> dict[str, int]:
    """Give a class number to each section label that is common enough to teach."""
    counts: Counter[str] = Counter()
    for sections in sections_by_document:
        counts.update(section.label for section in sections if section.label)
    common = [label for label, count in counts.most_common(_MAX_LABELS) if count >= _MIN_SECTIONS_PER_LABEL]
    return {label: number for number, label in enumerate(common)}


def _draw_pair(sections: list[Section], span: int, label_classes: dict[str, int], rng: random.Random) -> _Pair:
    """Draw two passages of one document: adjacent in a section, apart in a section, or from different sections."""
    index = rng.randrange(len(sections))
    section = sections[index]
    kind = rng.choice(_PAIR_KINDS)
    same_topic = kind != "different sections" and len(section) > 1
    if same_topic:
        left_end = rng.randrange(1, len(section))
        right_start = left_end if kind == "adjacent" else rng.randrange(left_end, len(section))
        left_rows = section.rows[max(0, left_end - span) : left_end]
        right_rows = section.rows[right_start : right_start + span]
    else:
        other_section = rng.choice(sections[:index] + sections[index + 1 :])
        left_rows = _draw_passage(section, span, rng)
        right_rows = _draw_passage(other_section, span, rng)

    vectors = section.source.vectors
    return _Pair(
        left=unit_rows(vectors[left_rows].sum(axis=0)),
        right=unit_rows(vectors[right_rows].sum(axis=0)),
        same_topic=same_topic,
        adjacent=same_topic and right_rows[0] == left_rows[-1] + 1,
        label=label_classes.get(section.label, _NO_LABEL),
    )


def _draw_passage(section: Section, span: int, rng: random.Random) -> list[int]:
    """Draw the rows of `span` consecutive units of a section, or of all of a shorter one."""
    start = rng.randrange(max(1, len(section) - span + 1))
    return section.rows[start : start + span]


def _pair_loss(network: PairNetwork, pairs: Sequence[_Pair], *, with_next_sentence: bool) -> Tensor:
    """Return a batch's loss on the same-topic task, and on the next-sentence and label tasks where they apply."""
    left = torch.tensor(np.array([pair.left for pair in pairs]))
    right = torch.tensor(np.array([pair.right for pair in pairs]))
    targets = torch.tensor([[pair.same_topic, pair.adjacent] for pair in pairs])
    labels = torch.tensor([pair.label for pair in pairs])

    pair_logits, label_logits = network(left, right)
    n_tasks = 2 if with_next_sentence else 1
    loss = binary_cross_entropy_with_logits(pair_logits[:, :n_tasks], targets[:, :n_tasks].float())
    if (labels != _NO_LABEL).any():
        loss = loss + _LABEL_LOSS_WEIGHT * cross_entropy(label_logits, labels, ignore_index=_NO_LABEL)
    return loss


def _best_threshold(network: PairNetwork, documents: Sequence[LabelledDocument], span: int) -> float:
    """Choose the threshold that gives these documents the lowest mean Pk."""
    scores_by_document = [change_scores(network, document.units, span) for document in documents]
    mean_errors = []
    for threshold in _THRESHOLDS:
        errors = []
        for document, scores in zip(documents, scores_by_document, strict=True):
            cuts = np.flatnonzero(scores > threshold).tolist()
            errors.append(pk(len(document.units), document.boundaries, cuts))
        mean_errors.append(fmean(errors))
    # Of thresholds that do about as well, take the lowest: one that never cuts would be no use on other text.
    is_near_best = np.array(mean_errors) <= min(mean_errors) + _PK_TOLERANCE
    return float(_THRESHOLDS[is_near_best][0])
