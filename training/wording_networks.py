"""Training the wording networks, and choosing their vocabulary of cues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from topicflow.segmentation.methods.attention.expected_error import WINDOW_WIDTHS
from topicflow.segmentation.methods.attention.wording import DILATIONS, MARGIN, Wording, cue_ids, run_layers
from topicflow.segmentation.training.losses import boundary_loss, minimise, window_targets
from topicflow.support.arrays import largest

# The vocabulary's size. With 8,000, the networks learned the corpora's subjects and did worse on left-out kinds.
_MAX_CUES = 2000

# The size of a cue's vector: narrow, so that it holds a role such as "greeting" and not a subject.
_CUE_DIMENSION = 8

# The size of each unit's hidden state.
_WIDTH = 32

# Cue vectors are this small at first, so that one that is never trained says nothing.
_INITIAL_CUE_SCALE = 0.01

# A step reads this many stretches of text, each from a corpus drawn at random.
_CROPS_PER_STEP = 24

# The most units in a stretch. Those near its ends lack context, so it is several times the margin.
_CROP_UNITS = 112

# Paragraphs and speakers are hidden in this share of the stretches, so that text without them is cut well too.
_HIDDEN_LAYOUT_SHARE = 0.35

# Cues are hidden in this share, as they are in a language that the vocabulary lacks.
_HIDDEN_CUES_SHARE = 0.15

# In the other stretches this share of the cues is dropped, so that no stock phrase is relied on.
_CUE_DROPOUT = 0.4

# The standard deviation of the noise on the text's features, which blurs what is particular to a corpus.
_FEATURE_NOISE = 0.3

# The peak learning rate.
_LEARNING_RATE = 8e-3


@dataclass(frozen=True)
class WordingExample:
    """One labelled document as the wording networks read it."""

    wording: Wording
    boundaries: list[int]


@dataclass(frozen=True)
class _Rows:
    """Units of one document or of several, with a row for each in every array."""

    cue_ids: np.ndarray
    text: np.ndarray
    layout: np.ndarray
    targets: np.ndarray
    is_real: np.ndarray
    has_gap_before: np.ndarray


def choose_cues(corpora: Sequence[Sequence[WordingExample]]) -> np.ndarray:
    """Return the sorted hashes of the cues that are common in several corpora, after a 0 for all the others.

    The corpus that uses a cue most is not counted, which keeps out its subjects and its stock phrases.
    """
    hashes = []
    scores = []
    for corpus in corpora:
        by_document = [np.unique(example.wording.cues) for example in corpus]
        corpus_hashes, n_documents = np.unique(np.concatenate(by_document), return_counts=True)
        hashes.append(corpus_hashes)
        scores.append(np.log(n_documents))
    distinct, ids = np.unique(np.concatenate(hashes), return_inverse=True)
    all_scores = np.concatenate(scores)
    highest = np.zeros(len(distinct))
    second_highest = np.zeros(len(distinct))
    np.maximum.at(highest, ids, all_scores)
    np.maximum.at(second_highest, ids, np.where(all_scores < highest[ids], all_scores, 0))
    best = largest(second_highest, _MAX_CUES)
    return np.union1d(distinct[best], np.zeros(1, np.uint32))


def train_wording_network(
    corpora: Sequence[Sequence[WordingExample]],
    vocabulary: np.ndarray,
    steps: int,
    seed: int,
    on_step: Callable[[], None],
) -> dict[str, np.ndarray]:
    """Train one network, with every corpus counting alike, and return its weights by name."""
    rng = np.random.default_rng(seed)
    documents_by_corpus = [[_as_rows(example, vocabulary) for example in corpus] for corpus in corpora]
    first = documents_by_corpus[0][0]
    tensors = _initial_tensors(len(vocabulary), first.text.shape[1] + first.layout.shape[1], rng)

    def step_loss() -> Tensor:
        crops = []
        for index in rng.integers(len(corpora), size=_CROPS_PER_STEP):
            documents = documents_by_corpus[index]
            crops.append(_random_crop(documents[rng.integers(len(documents))], rng))
        return _loss(tensors, _end_to_end(crops), rng)

    return minimise(step_loss, tensors, steps, _LEARNING_RATE, on_step)


def _as_rows(example: WordingExample, vocabulary: np.ndarray) -> _Rows:
    wording = example.wording
    n_units = len(wording.text)
    return _Rows(
        cue_ids=cue_ids(vocabulary, wording.cues).astype(np.int16),
        text=wording.text,
        layout=np.hstack([wording.paragraphs, wording.speakers]),
        targets=window_targets(n_units, example.boundaries),
        is_real=np.ones((n_units, 1), np.float32),
        has_gap_before=np.arange(n_units) > 0,
    )


def _initial_tensors(n_cues: int, n_features: int, rng: np.random.Generator) -> dict[str, Tensor]:
    """Draw the weights that `run_layers` needs, small enough that each layer starts by changing little."""

    def matrix(n_inputs: int, n_outputs: int) -> np.ndarray:
        return rng.normal(0, (3 * n_inputs) ** -0.5, (n_inputs, n_outputs))

    arrays = {
        "cues": rng.normal(0, _INITIAL_CUE_SCALE, (n_cues, _CUE_DIMENSION)),
        "read_cues": matrix(_CUE_DIMENSION, _WIDTH),
        "read_features": matrix(n_features, _WIDTH),
        "read_bias": np.zeros((1, _WIDTH)),
        "output": matrix(_WIDTH, len(WINDOW_WIDTHS)),
        # The odds of a window's holding a boundary, if segments have 16 units.
        "output_bias": np.log([WINDOW_WIDTHS]) - np.log(16),
    }
    arrays["cues"][0] = 0
    for layer in range(len(DILATIONS)):
        for side in ("before", "here", "after"):
            arrays[f"{side}.{layer}"] = matrix(_WIDTH, _WIDTH) / 2
        arrays[f"bias.{layer}"] = np.zeros((1, _WIDTH))
    return {name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in arrays.items()}


def _random_crop(document: _Rows, rng: np.random.Generator) -> _Rows:
    """Keep a random run of a document's units, and sometimes hide its layout or its cues."""
    n_units = len(document.text)
    # Drawn past both ends and then clamped, so that openings and endings are seen as often as the middle.
    start = int(rng.integers(n_units)) - _CROP_UNITS // 2
    start = max(0, min(start, n_units - _CROP_UNITS))
    arrays = {name: array[start : start + _CROP_UNITS] for name, array in vars(document).items()}
    if rng.random() < _HIDDEN_LAYOUT_SHARE:
        arrays["layout"] = np.zeros_like(arrays["layout"])
    if rng.random() < _HIDDEN_CUES_SHARE:
        arrays["cue_ids"] = np.zeros_like(arrays["cue_ids"])
    return _Rows(**arrays)


def _end_to_end(crops: Sequence[_Rows]) -> _Rows:
    """Join stretches into one sequence, with enough padding around each that no layer reads across."""
    joined = {}
    for name, first in vars(crops[0]).items():
        padding = np.zeros((MARGIN, *first.shape[1:]), first.dtype)
        parts = [padding]
        for crop in crops:
            parts.extend([getattr(crop, name), padding])
        joined[name] = np.concatenate(parts)
    return _Rows(**joined)


def _loss(tensors: dict[str, Tensor], rows: _Rows, rng: np.random.Generator) -> Tensor:
    """Return the boundary loss of a sequence, with some cues dropped and noise added to the features."""
    is_kept = (rows.cue_ids > 0) & (rng.random(rows.cue_ids.shape, np.float32) > _CUE_DROPOUT)
    n_kept = is_kept.sum(axis=1)
    cue_vectors = torch.nn.functional.embedding_bag(
        torch.from_numpy(rows.cue_ids[is_kept]).long(),
        tensors["cues"],
        offsets=torch.from_numpy(np.cumsum(n_kept) - n_kept),
        mode="sum",
    )
    noisy_text = rows.text + _FEATURE_NOISE * rng.standard_normal(rows.text.shape, np.float32)
    features = torch.from_numpy(np.hstack([noisy_text, rows.layout]))
    logits = run_layers(tensors, cue_vectors / (1 - _CUE_DROPOUT), features, torch.from_numpy(rows.is_real))
    targets = torch.from_numpy(rows.targets[MARGIN:-MARGIN]).float()
    return boundary_loss(logits, targets, torch.from_numpy(rows.has_gap_before[MARGIN:-MARGIN]))
