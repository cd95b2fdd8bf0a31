"""A trained tagger: fitting it with cross-validation, applying it, and its file."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy import sparse

from topicflow.arrays import membership, unit_rows
from topicflow.errors import ConfigError
from topicflow.files import atomic
from topicflow.models.common.features import inverse_document_frequency
from topicflow.tagging.decisions import choose_thresholds
from topicflow.tagging.network import Evidence, LabelAttention, fit_network, judge
from topicflow.tagging.words import WordRule, fit_word_rule

FORMAT = 1
FOLDS = 5
_FIRST_SENTENCE = 3
_KEY = "topicflow-tagger"


@dataclass(frozen=True)
class Sentences:
    """One row for each sentence. `owners` numbers their documents, in order from 0; each has a sentence."""

    owners: np.ndarray
    counts: sparse.csr_matrix
    vectors: np.ndarray

    @property
    def document_counts(self) -> sparse.csr_matrix:
        """The first sentence is often a title or a subject line, so its words count for more."""
        weights = np.where(np.diff(self.owners, prepend=-1) > 0, _FIRST_SENTENCE, 1)
        return membership(self.owners, self.owners[-1] + 1, weights) @ self.counts


@dataclass(frozen=True)
class Tagger:
    """`centre` is the mean sentence vector, and `thresholds` are log-odds."""

    centre: np.ndarray
    thresholds: np.ndarray
    words: WordRule
    network: LabelAttention

    def judge(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
        scores = map(self.words.scores, (sentences.counts, sentences.document_counts))
        return judge(self.network, Evidence(sentences.owners, unit_rows(sentences.vectors - self.centre), *scores))


def fit_tagger(
    sentences: Sentences, truth: np.ndarray, names: np.ndarray, folds: np.ndarray, on_fold: Callable[[], None]
) -> tuple[Tagger, np.ndarray]:
    """The tagger, and each document's log-odds from the fit that left its fold out. `names` has a vector per label."""
    centre, counts = sentences.vectors.mean(axis=0), sentences.document_counts
    vectors, names = unit_rows(sentences.vectors - centre), unit_rows(names - centre)
    # The network must see the word rule as it does on new text, or it would trust it blindly.
    by_sentence, by_document = np.zeros((len(vectors), len(names)), np.float32), np.zeros(truth.shape, np.float32)
    held_out = [folds == fold for fold in np.unique(folds)]
    idf, rules = inverse_document_frequency(counts), []
    for held in held_out:
        rule, rows = fit_word_rule(counts[~held], truth[~held], idf), held[sentences.owners]
        rules.append(rule)
        by_sentence[rows], by_document[held] = rule.scores(sentences.counts[rows]), rule.scores(counts[held])
        on_fold()

    def evidence(chosen: np.ndarray) -> Evidence:
        rows = chosen[sentences.owners]
        owners = (np.cumsum(chosen) - 1)[sentences.owners[rows]]
        return Evidence(owners, vectors[rows], by_sentence[rows], by_document[chosen])

    odds = np.zeros(truth.shape, np.float32)
    for held in held_out:
        odds[held] = judge(fit_network(names, evidence(~held), truth[~held]), evidence(held))[0]
        on_fold()
    network = fit_network(names, evidence(np.ones(len(truth), bool)), truth)
    # The folds' mean, since a rule from all the documents would score higher than the network has learned to expect.
    words = WordRule(idf, np.mean([r.weights for r in rules], axis=0), np.mean([r.biases for r in rules], axis=0))
    return Tagger(centre, choose_thresholds(odds, truth), words, network), odds


def save_tagger(tagger: Tagger, about: dict[str, Any], path: Path) -> None:
    arrays = {"centre": tagger.centre, "thresholds": tagger.thresholds}
    arrays |= {f"words.{name}": array for name, array in asdict(tagger.words).items()}
    arrays |= {f"network.{name}": tensor.numpy() for name, tensor in tagger.network.state_dict().items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={_KEY: json.dumps({"format": FORMAT, "about": about})}))


def load_tagger(path: Path) -> tuple[Tagger, dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError):
        raise ConfigError(
            f"{path} is missing, damaged or not a tagger. Give a file made by `topicflow train --label COLUMN`."
        ) from None
    if header["format"] > FORMAT:
        raise ConfigError(f"{path} was saved in a newer format ({header['format']}). Upgrade topicflow.")

    def under(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    network = LabelAttention(arrays["network.names"].T)
    network.load_state_dict({name: torch.tensor(array) for name, array in under("network.").items()})
    return Tagger(arrays["centre"], arrays["thresholds"], WordRule(**under("words.")), network), header["about"]
