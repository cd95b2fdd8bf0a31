"""`tag`: give documents the labels that a tagger learned from `train --label`.

Training splits and encodes sentences with the functions here too, so that a tagger reads both alike.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from topicflow.coding.tagger import SentenceFeatures, load_tagger
from topicflow.config import Config, build_config, input_overrides
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance
from topicflow.exports.frames import as_frame, with_input_index
from topicflow.exports.tables import Rows
from topicflow.pipeline.factories import recorded_encoder
from topicflow.readers.document import Document
from topicflow.readers.spool import Spool
from topicflow.store import approvals
from topicflow.support.progress import Progress
from topicflow.text.analyzer import Analyzer, has_words, reason_to_skip
from topicflow.text.sentences import pieces
from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    import pandas as pd

_TAG_COLUMNS = ["id", "labels", "evidence", "skipped"]


@dataclass(frozen=True)
class SentenceTable:
    """The sentences of several documents, in order. Each list has one item for each sentence.

    Attributes:
        document_indices: The position of the sentence's document.
        starts: Its character offset in that document.
        texts: Its text, with the space that follows it.
        stems: The stems of its words.
    """

    document_indices: list[int]
    starts: list[int]
    texts: list[str]
    stems: list[list[str]]


def tag(
    tagger: str | os.PathLike,
    data: Any,
    *,
    together: bool = False,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Give each document its labels, with the sentence that supports each.

    Args:
        tagger: A file written by `train` with `label`.
        data: Paths, a list of texts or records, or a DataFrame.
        together: Whether to count the labels that occur together instead.
        settings: Settings by dotted key, as `--set` takes them.
        progress: Whether to show a progress bar on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One row for each document, with `id`, `labels`, `evidence` and `skipped`. With `together`, one row for each
        pair of labels.
    """
    config = build_config(None, input_overrides(columns, settings))
    table = tag_documents(Path(tagger).expanduser(), data, config, Progress(progress), together=together)
    if together:
        return as_frame(table)
    return with_input_index(as_frame(table), data, config.input)


def tag_documents(path: Path, data: Any, config: Config, progress: Progress, *, together: bool) -> Rows:
    """Do the work of `tag` with the tagger at `path`, and return its table as rows."""
    from topicflow.coding.decisions import PAIR_COLUMNS, label_pairs
    from topicflow.readers.sources import read_documents

    labeller = _Labeller(path, config)
    rows = labeller.tag(Spool(read_documents(data, config.input)), progress)
    if together:
        labels_by_document = (row["labels"] for row in rows if not row["skipped"])
        return Rows(PAIR_COLUMNS, label_pairs(labels_by_document))
    return Rows(_TAG_COLUMNS, rows)


class _Labeller:
    """A stored tagger, with the analyser, vocabulary and encoder that it was trained with."""

    def __init__(self, path: Path, config: Config) -> None:
        self.tagger, metadata = load_tagger(path)
        approvals.require(approvals.of_tagger(metadata), path)
        self.labels = metadata["labels"]
        self.analyzer = Analyzer(metadata["languages"], spacy_model=metadata["spacy_model"])
        # Counting needs only the terms, so their display forms and frequencies are not stored.
        terms = metadata["terms"]
        self.vocabulary = Vocabulary(terms, terms, np.zeros(len(terms)), metadata["stop_phrases"])
        embed_settings = config.embed.model_copy(update=metadata["embed"])
        self.encoder = recorded_encoder(embed_settings, metadata["encoder"], str(path))

    def tag(self, documents: Spool, progress: Progress) -> Iterator[dict[str, Any]]:
        """Yield a row of `_TAG_COLUMNS` for each document, in order. One with no words is marked as skipped."""
        with progress.stage("Tagging", documents.n_characters) as advance:
            for batch in documents.batches():
                with_words = [document for document in batch if has_words(document.text)]
                evidence_by_document = self._find_evidence(with_words, advance)
                for document in batch:
                    skipped = reason_to_skip(document.text)
                    evidence = [] if skipped else next(evidence_by_document)
                    labels = [item["label"] for item in evidence]
                    yield {"id": document.id, "labels": labels, "evidence": evidence, "skipped": skipped}

    def _find_evidence(self, documents: list[Document], advance: Advance) -> Iterator[list[dict[str, Any]]]:
        """Yield each document's labels, likeliest first, with the sentence that each attended to most."""
        sentences = split_into_sentences(documents, self.analyzer)
        features = sentence_features(sentences, self.vocabulary, self.encoder, advance)
        log_odds_by_document, attention = self.tagger.predict(features)
        document_edges = np.searchsorted(sentences.document_indices, np.arange(len(documents) + 1))
        for log_odds, (first, end) in zip(log_odds_by_document, pairwise(document_edges), strict=True):
            evidence = []
            for label in self._accepted_labels(log_odds):
                probability = float(expit(log_odds[label]))
                best_sentence = first + attention[first:end, label].argmax()
                quote = _quote(sentences, best_sentence)
                evidence.append({"label": self.labels[label], "score": round(probability, 4), **quote})
            yield evidence

    def _accepted_labels(self, log_odds: np.ndarray) -> list[int]:
        """Return the indices of the labels that reach their thresholds, likeliest first. `log_odds` is (labels,)."""
        accepted = np.flatnonzero(log_odds >= self.tagger.thresholds).tolist()
        return sorted(accepted, key=lambda label: -log_odds[label])


def _quote(sentences: SentenceTable, index: int) -> dict[str, Any]:
    """Return a sentence's text and its character span in its document."""
    text = sentences.texts[index].rstrip()
    start = sentences.starts[index]
    return {"sentence": text, "start": start, "end": start + len(text)}


def split_into_sentences(documents: Sequence[Document], analyzer: Analyzer) -> SentenceTable:
    """Split documents into sentences, or into their supplied units, and stem the words."""
    stem = stemmer(analyzer.languages[0])
    table = SentenceTable(document_indices=[], starts=[], texts=[], stems=[])
    for index, document in enumerate(documents):
        analysis = analyzer.analyze(document.text)
        starts = document.unit_starts or analysis.sentence_starts
        stems = [stem(word.lower()) for word in analysis.words]
        first_words = [bisect_left(analysis.offsets, start) for start in starts]
        table.document_indices.extend([index] * len(starts))
        table.starts.extend(starts)
        table.texts.extend(pieces(document.text, starts))
        table.stems.extend(stems[first:end] for first, end in pairwise([*first_words, len(stems)]))
    return table


def sentence_features(
    sentences: SentenceTable, vocabulary: Vocabulary, encoder: SentenceEncoder, advance: Advance
) -> SentenceFeatures:
    """Return a tagger's input: term counts (sentences, terms) and embeddings (sentences, dimensions)."""
    vectors = CachedEncoder(encoder).encode(sentences.texts, advance)
    counts = vocabulary.count(sentences.stems)
    return SentenceFeatures(np.array(sentences.document_indices), counts, vectors)
