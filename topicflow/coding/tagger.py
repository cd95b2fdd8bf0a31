"""The tagger: one-vs-rest linear SVMs on TF-IDF, whose scores feed an attention network over sentences.

This fits it with cross-validation, applies it, and reads and writes its file.
"""

import json
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from topicflow.coding.decisions import choose_thresholds
from topicflow.coding.network import LabelAttention, NetworkInput, fit_network, predict
from topicflow.errors import ConfigError
from topicflow.models.common.features import inverse_document_frequency, tfidf
from topicflow.store import migrate_files
from topicflow.support.arrays import membership, unit_rows
from topicflow.support.files import atomic

# The version of the file's format. A file with a higher one is refused.
_FORMAT = 1

# Folds of cross-validation: each fit sees four fifths of the documents, and each fold costs a fit.
FOLDS = 5

# The first sentence is often a title or a subject line, so its words count this many times.
_FIRST_SENTENCE_WEIGHT = 3

# The entry of the safetensors metadata that holds the header, and marks the file as a tagger.
_HEADER_KEY = "topicflow-tagger"

# The SVM's C, at scikit-learn's default.
_SVM_C = 1.0

# Looser than the default, since an SVM is fitted for every label in every fold.
_SVM_TOLERANCE = 0.01

# Terms are scaled by this power of their log-count ratio: halfway between a plain SVM, at 0, and NBSVM, at 1.
_RATIO_POWER = 0.5


@dataclass(frozen=True)
class SentenceFeatures:
    """Term counts and embeddings, with a row for each sentence. Every document has at least one."""

    # (sentences,): the position of each sentence's document, in order from 0.
    document_indices: np.ndarray
    # (sentences, terms)
    counts: sparse.csr_matrix
    # (sentences, dimensions)
    vectors: np.ndarray

    @property
    def document_counts(self) -> sparse.csr_matrix:
        """The term counts of each document, of shape (documents, terms), with its first sentence weighted up."""
        starts_document = np.diff(self.document_indices, prepend=-1) > 0
        weights = np.where(starts_document, _FIRST_SENTENCE_WEIGHT, 1)
        n_documents = self.document_indices[-1] + 1
        return membership(self.document_indices, n_documents, weights).tocsr() @ self.counts


@dataclass(frozen=True)
class WordClassifier:
    """A linear classifier for each label, on TF-IDF. The fields' names are stored in a tagger's file."""

    # (terms,)
    idf: np.ndarray
    # (terms, labels)
    weights: np.ndarray
    # (labels,)
    biases: np.ndarray

    def scores(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Each label's decision value, of shape (texts, labels), from counts of shape (texts, terms)."""
        return tfidf(counts, self.idf) @ self.weights + self.biases


@dataclass(frozen=True)
class Tagger:
    """A trained multi-label classifier: a word classifier, an attention network over sentences, and thresholds."""

    # (dimensions,): the mean of the training sentences' vectors.
    centre: np.ndarray
    # (labels,): the log-odds from which a document gets each label.
    thresholds: np.ndarray
    words: WordClassifier
    network: LabelAttention

    def predict(self, sentences: SentenceFeatures) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
        inputs = NetworkInput(
            document_indices=sentences.document_indices,
            vectors=unit_rows(sentences.vectors - self.centre),
            sentence_words=self.words.scores(sentences.counts),
            document_words=self.words.scores(sentences.document_counts),
        )
        return predict(self.network, inputs)


@dataclass(frozen=True)
class _CrossValidatedWords:
    """A word classifier, and scores of the training texts from the fits that left each of them out."""

    classifier: WordClassifier
    # (sentences, labels)
    sentence_scores: np.ndarray
    # (documents, labels)
    document_scores: np.ndarray


def fit_tagger(
    sentences: SentenceFeatures, truth: np.ndarray, names: np.ndarray, folds: np.ndarray, on_fold: Callable[[], None]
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
    inputs = NetworkInput(
        document_indices=sentences.document_indices,
        vectors=unit_rows(sentences.vectors - centre),
        sentence_words=words.sentence_scores,
        document_words=words.document_scores,
    )

    log_odds = np.zeros(truth.shape, np.float32)
    for held_out in fold_masks:
        fold_network = fit_network(names, _select_documents(inputs, ~held_out), truth[~held_out])
        log_odds[held_out], _ = predict(fold_network, _select_documents(inputs, held_out))
        on_fold()

    network = fit_network(names, inputs, truth)
    return Tagger(centre, choose_thresholds(log_odds, truth), words.classifier, network), log_odds


def _cross_validate_words(
    sentences: SentenceFeatures, truth: np.ndarray, fold_masks: list[np.ndarray], on_fold: Callable[[], None]
) -> _CrossValidatedWords:
    """Fit a word classifier without each fold in turn, and score that fold's sentences and documents with it."""
    counts = sentences.document_counts
    idf = inverse_document_frequency(counts)
    sentence_scores = np.zeros((len(sentences.document_indices), truth.shape[1]), np.float32)
    document_scores = np.zeros(truth.shape, np.float32)
    classifiers = []
    for held_out in fold_masks:
        classifier = _fit_word_classifier(counts[~held_out], truth[~held_out], idf)
        held_out_sentences = held_out[sentences.document_indices]
        sentence_scores[held_out_sentences] = classifier.scores(sentences.counts[held_out_sentences])
        document_scores[held_out] = classifier.scores(counts[held_out])
        classifiers.append(classifier)
        on_fold()

    # The folds' mean is kept, since a fit on all the documents would score higher than the network learns to expect.
    mean_weights = np.mean([classifier.weights for classifier in classifiers], axis=0)
    mean_biases = np.mean([classifier.biases for classifier in classifiers], axis=0)
    return _CrossValidatedWords(WordClassifier(idf, mean_weights, mean_biases), sentence_scores, document_scores)


def _fit_word_classifier(counts: sparse.csr_matrix, truth: np.ndarray, idf: np.ndarray) -> WordClassifier:
    """Fit an SVM for each label. `counts` is (documents, terms), and the boolean `truth` is (documents, labels)."""
    features = tfidf(counts, idf).astype(np.float64)
    n_terms = counts.shape[1]
    n_labels = truth.shape[1]
    weights = np.zeros((n_terms, n_labels), np.float32)
    biases = np.zeros(n_labels, np.float32)
    for label in range(n_labels):
        weights[:, label], biases[label] = _fit_one_label(features, truth[:, label])
    return WordClassifier(idf, weights, biases)


def _fit_one_label(features: sparse.csr_matrix, has_label: np.ndarray) -> tuple[np.ndarray, float]:
    """The term weights and bias of one label's SVM. A label that all documents have, or none, gets only a bias."""
    if has_label.all():
        return np.zeros(features.shape[1]), 1.0
    if not has_label.any():
        return np.zeros(features.shape[1]), -1.0
    scales = _term_scales(features, has_label)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm = LinearSVC(C=_SVM_C, class_weight="balanced", tol=_SVM_TOLERANCE, random_state=0)
        svm.fit(features @ sparse.diags(scales), has_label)
    return svm.coef_[0] * scales, svm.intercept_[0]


def _term_scales(features: sparse.csr_matrix, has_label: np.ndarray) -> np.ndarray:
    """A scale for each term that grows with how much likelier the term is on one side of the label.

    As in NBSVM (Wang and Manning 2012), the SVM is then penalised less for relying on such terms.
    """
    # Document frequencies, with add-one smoothing.
    inside = features[has_label].getnnz(axis=0) + 1.0
    outside = features[~has_label].getnnz(axis=0) + 1.0
    log_ratios = np.log(inside / inside.sum() * outside.sum() / outside)
    return np.abs(log_ratios) ** _RATIO_POWER


def _select_documents(inputs: NetworkInput, is_chosen: np.ndarray) -> NetworkInput:
    """The network inputs of the documents that a mask chooses, numbered again from 0."""
    sentence_is_chosen = is_chosen[inputs.document_indices]
    new_positions = np.cumsum(is_chosen) - 1
    return NetworkInput(
        document_indices=new_positions[inputs.document_indices[sentence_is_chosen]],
        vectors=inputs.vectors[sentence_is_chosen],
        sentence_words=inputs.sentence_words[sentence_is_chosen],
        document_words=inputs.document_words[is_chosen],
    )


def save_tagger(tagger: Tagger, about: dict[str, Any], path: Path) -> None:
    """Write a tagger as one safetensors file. `about`, such as its labels and encoder, goes in the header as JSON."""
    arrays = {"centre": tagger.centre, "thresholds": tagger.thresholds}
    for name, array in asdict(tagger.words).items():
        arrays[f"words.{name}"] = array
    for name, tensor in tagger.network.state_dict().items():
        arrays[f"network.{name}"] = tensor.numpy()
    header = json.dumps({"format": _FORMAT, "about": about})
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
    if header["format"] > _FORMAT:
        raise ConfigError(f"{path} was saved in a newer format ({header['format']}). Upgrade topicflow.")

    words = WordClassifier(**_arrays_under("words.", arrays))
    network_arrays = _arrays_under("network.", arrays)
    network = LabelAttention(network_arrays["names"].T)
    network.load_state_dict({name: torch.tensor(array) for name, array in network_arrays.items()})
    tagger = Tagger(arrays["centre"], arrays["thresholds"], words, network)
    return tagger, migrate_files.tagger_metadata(header["about"])


def _arrays_under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays whose names start with a prefix, named without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
