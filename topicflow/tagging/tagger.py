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
from topicflow.store import migrate_files
from topicflow.tagging.decisions import choose_thresholds
from topicflow.tagging.network import Evidence, LabelAttention, fit_network, predict
from topicflow.tagging.words import WordClassifier, fit_word_classifier

# The version of the file's layout. A file with a higher one is refused.
FORMAT = 1
# Folds of cross-validation: each fit sees four fifths of the documents, and each fold costs a fit.
FOLDS = 5
# The first sentence is often a title or a subject line, so its words count this many times.
_FIRST_SENTENCE_WEIGHT = 3
# The entry of the safetensors metadata that holds the header, and marks the file as a tagger.
_HEADER_KEY = "topicflow-tagger"


@dataclass(frozen=True)
class Sentences:
    """The sentences of some documents, with a row for each. Every document has at least one."""

    # (sentences,): the position of each sentence's document, in order from 0.
    owners: np.ndarray
    # (sentences, terms)
    counts: sparse.csr_matrix
    # (sentences, dimensions)
    vectors: np.ndarray

    @property
    def document_counts(self) -> sparse.csr_matrix:
        """The term counts of each document, of shape (documents, terms), with its first sentence weighted up."""
        starts_document = np.diff(self.owners, prepend=-1) > 0
        weights = np.where(starts_document, _FIRST_SENTENCE_WEIGHT, 1)
        n_documents = self.owners[-1] + 1
        return membership(self.owners, n_documents, weights).tocsr() @ self.counts


@dataclass(frozen=True)
class Tagger:
    """A trained multi-label classifier: a word classifier, an attention network over sentences, and thresholds."""

    # (dimensions,): the mean of the training sentences' vectors.
    centre: np.ndarray
    # (labels,): the log-odds from which a document gets each label.
    thresholds: np.ndarray
    words: WordClassifier
    network: LabelAttention

    def predict(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
        evidence = Evidence(
            owners=sentences.owners,
            vectors=unit_rows(sentences.vectors - self.centre),
            sentence_words=self.words.scores(sentences.counts),
            document_words=self.words.scores(sentences.document_counts),
        )
        return predict(self.network, evidence)


@dataclass(frozen=True)
class _CrossValidatedWords:
    """A word classifier, and scores of the training texts from the fits that left each of them out."""

    classifier: WordClassifier
    # (sentences, labels)
    sentence_scores: np.ndarray
    # (documents, labels)
    document_scores: np.ndarray


def fit_tagger(
    sentences: Sentences, truth: np.ndarray, names: np.ndarray, folds: np.ndarray, on_fold: Callable[[], None]
) -> tuple[Tagger, np.ndarray]:
    """Train a tagger, and give with it each document's log-odds from the fit that left its fold out.

    The boolean `truth` and the log-odds have shape (documents, labels). `names`, of shape (labels, dimensions), embeds
    the labels' names. `folds` numbers each document's fold. `on_fold` is called twice for each fold, to show progress.
    """
    centre = sentences.vectors.mean(axis=0)
    names = unit_rows(names - centre)
    fold_masks = [folds == fold for fold in np.unique(folds)]

    # The network must see word scores as they are on new text, or it would trust them blindly.
    words = _cross_validate_words(sentences, truth, fold_masks, on_fold)
    evidence = Evidence(
        owners=sentences.owners,
        vectors=unit_rows(sentences.vectors - centre),
        sentence_words=words.sentence_scores,
        document_words=words.document_scores,
    )

    log_odds = np.zeros(truth.shape, np.float32)
    for held_out in fold_masks:
        fold_network = fit_network(names, _select_documents(evidence, ~held_out), truth[~held_out])
        log_odds[held_out], _ = predict(fold_network, _select_documents(evidence, held_out))
        on_fold()

    network = fit_network(names, evidence, truth)
    return Tagger(centre, choose_thresholds(log_odds, truth), words.classifier, network), log_odds


def _cross_validate_words(
    sentences: Sentences, truth: np.ndarray, fold_masks: list[np.ndarray], on_fold: Callable[[], None]
) -> _CrossValidatedWords:
    """Fit a word classifier without each fold in turn, and score that fold's sentences and documents with it."""
    counts = sentences.document_counts
    idf = inverse_document_frequency(counts)
    sentence_scores = np.zeros((len(sentences.owners), truth.shape[1]), np.float32)
    document_scores = np.zeros(truth.shape, np.float32)
    classifiers = []
    for held_out in fold_masks:
        classifier = fit_word_classifier(counts[~held_out], truth[~held_out], idf)
        held_out_sentences = held_out[sentences.owners]
        sentence_scores[held_out_sentences] = classifier.scores(sentences.counts[held_out_sentences])
        document_scores[held_out] = classifier.scores(counts[held_out])
        classifiers.append(classifier)
        on_fold()

    # The folds' mean is kept, since a fit on all the documents would score higher than the network learns to expect.
    mean_weights = np.mean([classifier.weights for classifier in classifiers], axis=0)
    mean_biases = np.mean([classifier.biases for classifier in classifiers], axis=0)
    return _CrossValidatedWords(WordClassifier(idf, mean_weights, mean_biases), sentence_scores, document_scores)


def _select_documents(evidence: Evidence, is_chosen: np.ndarray) -> Evidence:
    """The evidence of the documents that a mask chooses, numbered again from 0."""
    sentence_is_chosen = is_chosen[evidence.owners]
    new_positions = np.cumsum(is_chosen) - 1
    return Evidence(
        owners=new_positions[evidence.owners[sentence_is_chosen]],
        vectors=evidence.vectors[sentence_is_chosen],
        sentence_words=evidence.sentence_words[sentence_is_chosen],
        document_words=evidence.document_words[is_chosen],
    )


def save_tagger(tagger: Tagger, about: dict[str, Any], path: Path) -> None:
    """Write a tagger as one safetensors file. `about`, such as its labels and encoder, goes in the header as JSON."""
    arrays = {"centre": tagger.centre, "thresholds": tagger.thresholds}
    for name, array in asdict(tagger.words).items():
        arrays[f"words.{name}"] = array
    for name, tensor in tagger.network.state_dict().items():
        arrays[f"network.{name}"] = tensor.numpy()
    header = json.dumps({"format": FORMAT, "about": about})
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={_HEADER_KEY: header}))


def load_tagger(path: Path) -> tuple[Tagger, dict[str, Any]]:
    """Read a tagger, and the `about` that it was saved with. Raise ConfigError if the file is not a usable one."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata[_HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError):
        raise ConfigError(
            f"{path} is missing, damaged or not a tagger. Give a file made by `topicflow train --label COLUMN`."
        ) from None
    if header["format"] > FORMAT:
        raise ConfigError(f"{path} was saved in a newer format ({header['format']}). Upgrade topicflow.")

    words = WordClassifier(**_arrays_under("words.", arrays))
    network_arrays = _arrays_under("network.", arrays)
    network = LabelAttention(network_arrays["names"].T)
    network.load_state_dict({name: torch.tensor(array) for name, array in network_arrays.items()})
    return Tagger(arrays["centre"], arrays["thresholds"], words, network), migrate_files.tagger_metadata(
        header["about"]
    )


def _arrays_under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays whose names start with a prefix, named without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
