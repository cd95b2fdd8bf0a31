"""Applying a stored tagger to documents."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from topicflow import approvals
from topicflow.approvals import references
from topicflow.commands.tag.sentences import SentenceTable, sentence_features, split_into_sentences
from topicflow.config import Config
from topicflow.embed.protocol import Advance
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import recorded_encoder
from topicflow.pipeline.rows import in_batches
from topicflow.readers.document import Document
from topicflow.tagging.tagger import load_tagger
from topicflow.text.analyzer import Analyzer, has_words, reason_to_skip
from topicflow.text.vocabulary import Vocabulary

TAG_COLUMNS = ["id", "labels", "evidence", "skipped"]


class Labeller:
    """A stored tagger, with the analyser, vocabulary and encoder that it was trained with."""

    def __init__(self, path: Path, config: Config) -> None:
        self.tagger, metadata = load_tagger(path)
        approvals.require(references.of_tagger(metadata), path)
        self.labels = metadata["labels"]
        self.analyzer = Analyzer(metadata["languages"], spacy_model=metadata["spacy_model"])
        # Counting needs only the terms, so their display forms and frequencies are not stored.
        terms = metadata["terms"]
        self.vocabulary = Vocabulary(terms, terms, np.zeros(len(terms)), metadata["stop_phrases"])
        embed_settings = config.embed.model_copy(update=metadata["embed"])
        self.encoder = recorded_encoder(embed_settings, metadata["encoder"], str(path))

    def tag(self, documents: list[Document], progress: Progress) -> Iterator[dict[str, Any]]:
        """Yield a row of `TAG_COLUMNS` for each document, in order. One with no words is marked as skipped."""
        n_characters = sum(len(document.text) for document in documents)
        with progress.stage("Tagging", n_characters) as advance:
            for batch in in_batches(documents):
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
