"""`train --label`: train a tagger on a column of the user's labels, and score it by cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.coding.decisions import SCORE_COLUMNS, held_out_decisions, label_scores
from topicflow.coding.tag import SentenceTable, sentence_features, split_into_sentences
from topicflow.coding.tagger import FOLDS, fit_tagger, save_tagger
from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError, InputError, suggest
from topicflow.exports.tables import Rows
from topicflow.exports.writing import check_weights_file
from topicflow.pipeline.factories import choose_encoder, choose_languages, make_analyzer
from topicflow.readers.document import Document
from topicflow.readers.labels import label_lists
from topicflow.readers.sources import read_documents
from topicflow.store import approvals
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text.analyzer import Analyzer, has_words
from topicflow.text.cleaning.masking import mask_personal
from topicflow.text.stems import stemmer
from topicflow.text.stop_words import StopPhrases, stop_words
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

# Two texts for each of the five folds of cross-validation.
_MIN_DISTINCT_TEXTS = 10

# A label with fewer rows cannot appear in all five folds, and the user is told that it is rare.
_MIN_ROWS_PER_LABEL = 5

# Keeps the notice about rare labels to a few lines, however many there are.
_MAX_LISTED_CHARACTERS = 200


@dataclass(frozen=True)
class _TrainingSet:
    """The documents that a tagger learns from, and their labels.

    Attributes:
        documents: Those that have words, in an order that does not depend on the input's.
        labels: Every label, sorted.
        truth: Whether each document has each label, of shape (documents, labels).
    """

    documents: list[Document]
    labels: list[str]
    truth: np.ndarray


def train_tagger(data: Any, output: Path, column: str, config: Config, progress: Progress) -> Rows:
    """Train a tagger on the labels in `column` and save it. Return each label's cross-validated scores."""
    check_weights_file(output)
    training = _training_set(list(read_documents(data, config.input)), column, config)
    label_texts = _label_texts(training.labels, config)

    languages = choose_languages(config, [document.text for document in training.documents])
    encoder = choose_encoder(config.embed, languages)
    analyzer = make_analyzer(config, languages)
    sentences = split_into_sentences(training.documents, analyzer)
    vocabulary = _stem_vocabulary(_without_personal_data(training.documents, sentences, analyzer), languages, config)
    with progress.stage("Embedding", sum(len(text) for text in sentences.texts)) as advance:
        features = sentence_features(sentences, vocabulary, encoder, advance)

    folds = _assign_folds(training.documents)
    # Each fold is fitted twice: for the classifier on words, and for the network.
    with progress.stage("Training", 2 * FOLDS) as advance:
        label_vectors = CachedEncoder(encoder).encode(label_texts)
        tagger, held_out_log_odds = fit_tagger(features, training.truth, label_vectors, folds, partial(advance, 1))

    metadata = {
        "labels": training.labels,
        "terms": vocabulary.terms,
        "languages": languages,
        "encoder": {"name": encoder.name, "revision": encoder.revision, "identity": encoder.identity},
        "embed": {"prefix": config.embed.prefix, "variant": encoder.variant, "dimensions": encoder.dimensions},
        "spacy_model": config.text.spacy_model,
        "stop_phrases": vocabulary.stop_phrases,
    }
    save_tagger(tagger, metadata, output)
    approvals.grant(approvals.of_tagger(metadata), output)
    decisions = held_out_decisions(held_out_log_odds, training.truth, folds)
    return Rows(SCORE_COLUMNS, label_scores(training.labels, decisions, tagger.thresholds, training.truth))


def _training_set(documents: list[Document], column: str, config: Config) -> _TrainingSet:
    """Read the documents' labels, leave out documents with no words, and check that there is enough to learn from."""
    labels_by_document = label_lists(documents, column, config.train.separator)
    usable = [index for index, document in enumerate(documents) if has_words(document.text)]
    if len(usable) < len(documents):
        notify(f"{len(documents) - len(usable)} row(s) have no words, and are not used.")

    # Sorted by content, so that the same rows in any order train the same tagger.
    usable.sort(key=lambda index: (text_key(documents[index].text), labels_by_document[index]))
    documents = [documents[index] for index in usable]
    labels_by_document = [labels_by_document[index] for index in usable]
    labels = sorted({label for document_labels in labels_by_document for label in document_labels})
    _check_enough_texts(documents)
    _check_labels_are_learnable(labels, labels_by_document, column)

    truth = np.zeros((len(documents), len(labels)), dtype=bool)
    for row, document_labels in enumerate(labels_by_document):
        truth[row] = [label in document_labels for label in labels]
    _report_scarce_labels(labels, truth)
    return _TrainingSet(documents, labels, truth)


def _check_enough_texts(documents: list[Document]) -> None:
    n_texts = len({document.text for document in documents})
    if n_texts < _MIN_DISTINCT_TEXTS:
        raise InputError(
            f"A tagger needs at least {_MIN_DISTINCT_TEXTS} distinct texts, and there are {n_texts}. Add more."
        )


def _check_labels_are_learnable(labels: list[str], labels_by_document: list[list[str]], column: str) -> None:
    """Refuse a column whose labels hardly repeat, as ids would, or are the same in every row."""
    n_rows = len(labels_by_document)
    hardly_repeat = len(labels) > n_rows / 2
    never_differ = len({tuple(document_labels) for document_labels in labels_by_document}) == 1
    if hardly_repeat or never_differ:
        raise InputError(
            f"Column {column!r} has {len(labels)} label(s) for {n_rows} rows, which leaves nothing to learn. "
            "Name a column whose labels repeat, and differ between rows."
        )


def _report_scarce_labels(labels: list[str], truth: np.ndarray) -> None:
    """Tell the user of rows that have no label, and of labels that have few rows. `truth` is (documents, labels)."""
    n_unlabelled = np.count_nonzero(~truth.any(axis=1))
    if n_unlabelled:
        notify(
            f"{n_unlabelled} row(s) have no label, and are taught as having none. "
            "Leave out any that were never labelled."
        )
    rows_per_label = truth.sum(axis=0)
    rare = [label for label, n_rows in zip(labels, rows_per_label, strict=True) if n_rows < _MIN_ROWS_PER_LABEL]
    if rare:
        names = ", ".join(rare)[:_MAX_LISTED_CHARACTERS]
        notify(f"{len(rare)} label(s) have under {_MIN_ROWS_PER_LABEL} rows, so they lean on their names: {names}")


def _label_texts(labels: list[str], config: Config) -> list[str]:
    """Return the text to embed for each label: its name, with its description if `train.labels` gives one."""
    described = {label.name: f"{label.name}: {label.description}" for label in config.train.labels}
    unknown_names = described.keys() - set(labels)
    if unknown_names:
        name = min(unknown_names)
        raise ConfigError(f"train.labels describes {name!r}, which no row has. {suggest(name, labels)}")
    return [described.get(label, label).replace("_", " ") for label in labels]


def _without_personal_data(documents: list[Document], sentences: SentenceTable, analyzer: Analyzer) -> SentenceTable:
    """Return the documents' sentences with personal data masked, since the tagger's file holds their words."""
    masked = [replace(document, text=mask_personal(document.text)) for document in documents]
    return sentences if masked == documents else split_into_sentences(masked, analyzer)


def _stem_vocabulary(sentences: SentenceTable, languages: list[str], config: Config) -> Vocabulary:
    """Build a vocabulary of the sentences' stems, without those of stop words."""
    stem = stemmer(languages[0])
    stop_phrases = StopPhrases(config.text.stop_words, languages).entries
    vocabulary = build_vocabulary(
        sentences.stems,
        {stem(word) for word in stop_words(languages)},
        min_documents=config.text.min_documents,
        max_terms=config.text.max_terms,
        phrases=config.text.phrases,
        stop_phrases=[list(map(stem, phrase)) for phrase in stop_phrases],
    )
    if not vocabulary.terms:
        raise InputError("The texts hold only numbers and symbols. Check the text column, which --text names.")
    return vocabulary


def _assign_folds(documents: list[Document]) -> np.ndarray:
    """Return each document's cross-validation fold. Copies of a text share one, or its labels would leak."""
    distinct_texts = dict.fromkeys(document.text for document in documents)
    fold_of_text = {text: index % FOLDS for index, text in enumerate(distinct_texts)}
    return np.array([fold_of_text[document.text] for document in documents])
