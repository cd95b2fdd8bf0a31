"""Training the pair segmenters."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from topicflow.arrays import unit_rows
from topicflow.metrics.boundaries import pk
from topicflow.segmenters.pairs import change_scores
from topicflow.segmenters.pairs.network import PairNetwork, PairShape
from topicflow.segmenters.training.assembly import Labelled, Section

_BATCH, _MOST_LABELS = 192, 50
_THRESHOLDS = np.arange(-2, 8, 0.2)


def train_pairs(
    documents: Sequence[Labelled], span: int, steps: int, seed: int, on_step: Callable[[], None]
) -> PairNetwork:
    """With a `span` of 1, the next-sentence head and, where sections are labelled, the label head train too."""
    rng = random.Random(seed)
    documents = rng.sample(
        [document for document in documents if document.boundaries], k=sum(bool(d.boundaries) for d in documents)
    )
    # Balanced pairs say nothing of how rare boundaries are, so the threshold comes from whole documents.
    for_threshold, for_pairs = documents[: len(documents) // 5] or documents, documents[len(documents) // 5 :]
    sections = [document.sections for document in for_pairs]
    common = Counter(section.label for own in sections for section in own if section.label).most_common(_MOST_LABELS)
    labels = {label: number for number, (label, count) in enumerate(common) if count > 2 and span == 1}
    first = documents[0].units
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = PairNetwork(PairShape(first.encoder, first.vectors.shape[1], len(labels)))
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
        for _ in range(steps):
            pairs = [_pair(rng.choice(sections), span, labels, rng) for _ in range(_BATCH)]
            left, right, targets, label = (torch.tensor(np.array(column)) for column in zip(*pairs, strict=True))
            logits, label_logits = network(left, right)
            heads = slice(2 if span == 1 else 1)
            loss = binary_cross_entropy_with_logits(logits[:, heads], targets[:, heads].float())
            if (label >= 0).any():
                loss = loss + 0.2 * cross_entropy(label_logits, label, ignore_index=-1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            on_step()
    network.eval().shape = replace(network.shape, threshold=_best_threshold(network, for_threshold, span))
    return network


def _pair(sections: list[Section], span: int, labels: dict[str, int], rng: random.Random) -> tuple:
    """Adjacent in one section, apart in one section, or from two sections of one document."""
    at, kind = rng.randrange(len(sections)), rng.choice(["adjacent", "apart", "other", "other"])
    own = sections[at]
    if kind == "other" or len(own.rows) < 2:
        other = rng.choice(sections[:at] + sections[at + 1 :])
        starts = [rng.randrange(max(1, len(section.rows) - span + 1)) for section in (own, other)]
        left, right = own.rows[starts[0] :][:span], other.rows[starts[1] :][:span]
    else:
        other, gap = own, rng.randrange(1, len(own.rows))
        start = gap if kind == "adjacent" else rng.randrange(gap, len(own.rows))
        left, right = own.rows[max(0, gap - span) : gap], own.rows[start:][:span]
    vectors = [unit_rows(own.source.vectors[rows].sum(axis=0)) for rows in (left, right)]
    return *vectors, [other is own, other is own and right[0] == left[-1] + 1], labels.get(own.label, -1)


def _best_threshold(network: PairNetwork, documents: Sequence[Labelled], span: int) -> float:
    scored = [(d, change_scores(network, d.units, span)) for d in documents]
    errors = [
        fmean(pk(len(d.units), d.boundaries, np.flatnonzero(scores > threshold).tolist()) for d, scores in scored)
        for threshold in _THRESHOLDS
    ]
    # Of thresholds that do about as well, the lowest: one that never cuts would be no use on other text.
    return float(_THRESHOLDS[np.argmax(np.array(errors) <= min(errors) + 0.005)])
