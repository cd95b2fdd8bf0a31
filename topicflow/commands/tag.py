"""`train --label` and `tag`: learning the user's own labels, and giving them to other documents."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from topicflow.commands.train import check_weights_file
from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance
from topicflow.errors import ConfigError, InputError, suggest
from topicflow.hashing import text_key
from topicflow.notices import notify
from topicflow.outputs.tables import Rows
from topicflow.pipeline.components import choose_encoder, choose_languages, recorded_encoder
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.rows import in_batches
from topicflow.readers.document import Document
from topicflow.readers.labels import label_lists
from topicflow.readers.sources import read_documents
from topicflow.tagging.decisions import PAIR_COLUMNS, SCORE_COLUMNS, label_pairs, label_scores
from topicflow.tagging.tagger import FOLDS, Sentences, fit_tagger, load_tagger, save_tagger
from topicflow.text.analyzer import Analyzer, has_words, reason_to_skip
from topicflow.text.sentences import pieces
from topicflow.text.stems import stemmer
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

_FEWEST_TEXTS, _RARE = 10, 5
_COLUMNS = ["id", "labels", "evidence", "skipped"]


class Split(NamedTuple):
    """For each sentence: its document's position, its start there, its text and the stems of its words."""

    owners: list[int]
    starts: list[int]
    texts: list[str]
    words: list[list[str]]

    def read(self, vocabulary: Vocabulary, encoder: SentenceEncoder, advance: Advance) -> Sentences:
        vectors = CachedEncoder(encoder).encode(self.texts, advance)
        return Sentences(np.array(self.owners), vocabulary.count(self.words), vectors)


def _split(documents: Sequence[Document], analyzer: Analyzer) -> Split:
    split, stem = Split([], [], [], []), stemmer(analyzer.languages[0])
    for owner, document in enumerate(documents):
        analysis = analyzer.analyze(document.text)
        starts = document.unit_starts or analysis.sentence_starts
        words = [stem(word.lower()) for word in analysis.words]
        firsts = [bisect_left(analysis.offsets, start) for start in starts]
        split.owners.extend([owner] * len(starts))
        split.starts.extend(starts)
        split.texts.extend(pieces(document.text, starts))
        split.words.extend(words[low:high] for low, high in pairwise([*firsts, len(words)]))
    return split


def train_tagger(data: Any, output: Path, column: str, config: Config, progress: Progress) -> Rows:
    check_weights_file(output)
    documents, labels, truth = _labelled(list(read_documents(data, config.input)), column, config)
    names = _names_to_embed(labels, config)
    languages = choose_languages(config, [document.text for document in documents])
    encoder = choose_encoder(config.embed, languages)
    split = _split(documents, Analyzer(languages, spacy_model=config.text.spacy_model))
    ignored = stop_words(languages) | {word.lower() for word in config.text.stop_words}
    limits = config.text.model_dump(include={"min_documents", "max_terms", "phrases"})
    vocabulary = build_vocabulary(split.words, set(map(stemmer(languages[0]), ignored)), **limits)
    if not vocabulary.terms:
        raise InputError("The texts hold only numbers and symbols. Check the text column, which --text names.")
    with progress.stage("Embedding", sum(map(len, split.texts))) as advance:
        sentences = split.read(vocabulary, encoder, advance)
    # Copies of a text share a fold, or each would vouch for the other.
    distinct = {text: at for at, text in enumerate(dict.fromkeys(document.text for document in documents))}
    folds = np.array([distinct[document.text] % FOLDS for document in documents])
    with progress.stage("Training", 2 * FOLDS) as advance:
        tagger, odds = fit_tagger(sentences, truth, CachedEncoder(encoder).encode(names), folds, partial(advance, 1))
    used = {"name": encoder.name, "revision": encoder.revision, "identity": encoder.identity}
    about: dict[str, Any] = {"labels": labels, "terms": vocabulary.terms, "languages": languages, "encoder": used}
    about |= {"embed": config.embed.model_dump(include={"prefix", "variant"}), "spacy_model": config.text.spacy_model}
    save_tagger(tagger, about, output)
    return Rows(SCORE_COLUMNS, label_scores(labels, odds, tagger.thresholds, truth))


def _labelled(documents: list[Document], column: str, config: Config) -> tuple[list[Document], list[str], np.ndarray]:
    """The usable documents in an order of their own, the labels, and which document has which."""
    pairs = zip(documents, label_lists(documents, column, config.train.separator), strict=True)
    usable = sorted((p for p in pairs if has_words(p[0].text)), key=lambda pair: (text_key(pair[0].text), pair[1]))
    if len(usable) < len(documents):
        notify(f"{len(documents) - len(usable)} row(s) have no words, and are not used.")
    if (n_texts := len({document.text for document, _ in usable})) < _FEWEST_TEXTS:
        raise InputError(f"A tagger needs at least {_FEWEST_TEXTS} distinct texts, and there are {n_texts}. Add more.")
    labels = sorted({label for _, own in usable for label in own})
    if len(labels) > len(usable) / 2 or len({tuple(own) for _, own in usable}) == 1:
        raise InputError(
            f"Column {column!r} has {len(labels)} label(s) for {len(usable)} rows, which leaves nothing to learn. "
            "Name a column whose labels repeat, and differ between rows."
        )
    if n_bare := sum(not own for _, own in usable):
        notify(f"{n_bare} row(s) have no label, and are taught as having none. Leave out any that were never labelled.")
    truth = np.array([[label in own for label in labels] for _, own in usable])
    if rare := [label for label, size in zip(labels, truth.sum(axis=0), strict=True) if size < _RARE]:
        notify(f"{len(rare)} label(s) have under {_RARE} rows, so they lean on their names: {', '.join(rare)[:200]}")
    return [document for document, _ in usable], labels, truth


def _names_to_embed(labels: list[str], config: Config) -> list[str]:
    described = {label.name: f"{label.name}: {label.description}" for label in config.train.labels}
    for name in sorted(described.keys() - set(labels)):
        raise ConfigError(f"train.labels describes {name!r}, which no row has. {suggest(name, labels)}")
    return [described.get(label, label).replace("_", " ") for label in labels]


def tag_documents(path: Path, data: Any, config: Config, progress: Progress, *, together: bool) -> Rows:
    labeller, documents = Labeller(path, config), list(read_documents(data, config.input))

    def rows() -> Iterator[dict[str, Any]]:
        with progress.stage("Tagging", sum(len(document.text) for document in documents)) as advance:
            for batch in in_batches(documents):
                found = labeller.evidence([document for document in batch if has_words(document.text)], advance)
                for document in batch:
                    skipped = reason_to_skip(document.text)
                    own = [] if skipped else next(found)
                    yield dict(zip(_COLUMNS, (document.id, [item["label"] for item in own], own, skipped), strict=True))

    if together:
        return Rows(PAIR_COLUMNS, label_pairs(row["labels"] for row in rows() if not row["skipped"]))
    return Rows(_COLUMNS, rows())


class Labeller:
    """A stored tagger, with the analyser, vocabulary and encoder that it was trained with."""

    def __init__(self, path: Path, config: Config) -> None:
        self.tagger, about = load_tagger(path)
        self.labels, terms = about["labels"], about["terms"]
        self.analyzer = Analyzer(about["languages"], spacy_model=about["spacy_model"])
        self.vocabulary = Vocabulary(terms, terms, np.zeros(len(terms)))
        self.encoder = recorded_encoder(config.embed.model_copy(update=about["embed"]), about["encoder"], str(path))

    def evidence(self, documents: list[Document], advance: Advance) -> Iterator[list[dict[str, Any]]]:
        """Each document's labels, likeliest first, with the sentence that each attended to most."""
        split = _split(documents, self.analyzer)
        sentences = split.read(self.vocabulary, self.encoder, advance)
        all_odds, attention = self.tagger.judge(sentences)
        edges = sentences.owners.searchsorted(np.arange(len(documents) + 1))
        for odds, (first, end) in zip(all_odds, pairwise(edges), strict=True):
            given = sorted(np.flatnonzero(odds >= self.tagger.thresholds), key=lambda label: -odds[label])
            yield [
                {"label": self.labels[label], "score": round(float(expit(odds[label])), 4)}
                | _quoted(split, first + attention[first:end, label].argmax())
                for label in given
            ]


def _quoted(split: Split, sentence: int) -> dict[str, Any]:
    text, start = split.texts[sentence].rstrip(), split.starts[sentence]
    return {"sentence": text, "start": start, "end": start + len(text)}
