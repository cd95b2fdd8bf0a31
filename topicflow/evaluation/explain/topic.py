"""`explain topic` and `explain attention`, for a project whose encoder is a transformer.

The first weighs the words that pull a text's embedding towards its topic. The second measures how much the words of
each two topics attend to one another.
"""

import random
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.errors import ConfigError, InputError, suggest
from topicflow.evaluation.explain.boundaries import write_heat_map
from topicflow.evaluation.explain.cleaning import document_to_explain
from topicflow.evaluation.explain.rollout import METHODS, WeightedSpan, WordTracer
from topicflow.evaluation.metrics.attention import topic_attention
from topicflow.exports.hidden import shown
from topicflow.exports.tables import Rows, rounded
from topicflow.pipeline.assign import Predictor
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.factories import make_cleaner, project_chat
from topicflow.pipeline.sampling import draw_sample
from topicflow.pipeline.stages.score import evidence_for
from topicflow.pipeline.topic_tables import read_reference_texts
from topicflow.report import figures
from topicflow.report.page import check_page_path, write_page
from topicflow.support.arrays import centroids, largest
from topicflow.support.progress import Progress

# An explanation is checked by deleting this share of the words: enough to move the score, with most of the text left.
_DELETED_SHARE = 0.15

# The check's baseline is the mean of this many random deletions. Each steadies it, and costs one more embedding.
_RANDOM_DELETIONS = 5

_ATTENTION_COLUMNS = ["topic", "name", "other_topic", "other_name", "ratio", "pairs"]


def explain_topic(
    predictor: Predictor, text: str | None, document_id: str | None, method: str, output: Path | None
) -> dict[str, Any]:
    """Weigh the words of a text or of a document, and draw their heat map if `output` names a file."""
    document = document_to_explain(predictor.folder, predictor.manifest, text, document_id)
    explained = TopicExplainer(predictor).explain(document["text"], method)
    if output:
        write_heat_map([explained], output)
    return explained


class TopicExplainer:
    """Finds the words that put a text in its topic, for a project whose encoder has attention."""

    def __init__(self, predictor: Predictor) -> None:
        encoder = predictor.topics.encoder
        if predictor.manifest.resolved.given_dimension:
            raise ConfigError("This project has your own vectors, and so no attention to show. Read the keywords.")
        if not (encoder and predictor.assigner.model.uses_embeddings):
            name = predictor.config.model.name
            raise ConfigError(f"Model {name} uses no encoder, so it has no attention to show. Read its keywords.")
        if encoder.is_static:
            raise ConfigError("This project has static vectors, which have no attention to show. Read the keywords.")
        self.predictor = predictor
        self.tracer = WordTracer(encoder)
        self.directions = _topic_directions(predictor)

    def explain(self, text: str, method: str) -> dict[str, Any]:
        """Return the text's topic and each word's weight in it, traced by `rollout` or `flow`.

        As a check on the weights, the result also has the topic's score without the top words, and without as many
        random ones.
        """
        if method not in METHODS:
            raise ConfigError(f"There is no method {method!r}. {suggest(method, METHODS)}")
        (assignment,) = self.predictor.assign_texts([text])
        topic = assignment["topic"]
        if topic is None:
            raise InputError(f"{text!r:.60} has no words, and so no topic. Give some text.")

        position = self.predictor.assigner.ids.tolist().index(topic)
        words = self._weighted_words(text, self.directions[position], method)

        n_deleted = max(1, round(_DELETED_SHARE * len(words)))
        shortened_texts = [_delete_words(text, words, deleted) for deleted in _choose_deletions(words, n_deleted)]
        scores = [_topic_share(shortened, topic) for shortened in self.predictor.assign_texts(shortened_texts)]
        shown_text = shown(text, self.predictor.manifest)
        return {
            "text": shown_text,
            "topic": topic,
            "name": self.predictor.manifest.topics[topic].name,
            "score": round(_topic_share(assignment, topic), 4),
            "deleted": n_deleted,
            "score_without_top": round(scores[0], 4),
            "score_without_random": round(float(np.mean(scores[1:])), 4),
            "words": [{"word": shown_text[word.start : word.end], **word._asdict()} for word in words],
        }

    def _weighted_words(self, text: str, direction: np.ndarray, method: str) -> list[WeightedSpan]:
        """Weigh the words that the encoder reads, and give each its place in the whole text."""
        cleaner = make_cleaner(self.predictor.folder, self.predictor.config, self.predictor.manifest.resolved)
        clean_text = cleaner.clean_text(text)
        words = []
        for start, end, weight in self.tracer.weights(clean_text.text, direction, method):
            first, last = clean_text.stored_offsets([start, end - 1])
            words.append(WeightedSpan(first, last + 1, weight))
        return words


def _topic_directions(predictor: Predictor) -> np.ndarray:
    """Return each live topic's centroid, measured from the mean embedding, of shape (topics, dimensions)."""
    reference = read_reference_texts(predictor.folder, predictor.manifest.tables)
    centred = reference.embeddings - reference.embeddings.mean(axis=0)
    topic_positions = predictor.assigner.position_of_cluster[reference.topics]
    return centroids(centred, topic_positions, len(predictor.assigner.live))


def _choose_deletions(words: Sequence[WeightedSpan], n_deleted: int) -> list[list[int]]:
    """Return lists of word indices to delete: first the heaviest words, and then several random choices."""
    weights = np.array([word.weight for word in words])
    deletions = [largest(weights, n_deleted).tolist()]
    rng = random.Random(0)
    for _ in range(_RANDOM_DELETIONS):
        deletions.append(rng.sample(range(len(words)), n_deleted))
    return deletions


def _delete_words(text: str, words: Sequence[WeightedSpan], indices: Collection[int]) -> str:
    """Return the text without the words at these indices."""
    kept_parts = []
    kept_from = 0
    for index in sorted(indices):
        kept_parts.append(text[kept_from : words[index].start])
        kept_from = words[index].end
    kept_parts.append(text[kept_from:])
    return "".join(kept_parts)


def _topic_share(assignment: dict[str, Any], topic: int) -> float:
    """Return one topic's share of an assigned text, which is 0 if the topic is not among its shares."""
    return sum(entry["share"] for entry in assignment["shares"] if entry["topic"] == topic)


def explain_attention(predictor: Predictor, output: Path | None, progress: Progress) -> Rows:
    """Return a row for each two topics whose words met often enough, and write a heat map of them to `output`."""
    if output:
        check_page_path(output, predictor.manifest.source_paths)
    topics, config = predictor.topics, predictor.config
    sample = draw_sample(Corpus.of_version(predictor.folder, predictor.manifest), topics, config.model)
    chat = project_chat(predictor.folder, config, progress)
    evidence = evidence_for(topics, sample, config, predictor.manifest.resolved, chat, progress)
    found = topic_attention(evidence.topics, evidence.texts, evidence.attention, seed=evidence.seed)

    live = topics.assigner.live
    rows = []
    for first, second in np.argwhere(~np.isnan(found.ratios)):
        values = [live[first].id, live[first].name, live[second].id, live[second].name]
        values += [float(found.ratios[first, second]), int(found.pairs[first, second])]
        rows.append(rounded(dict(zip(_ATTENTION_COLUMNS, values, strict=True))))
    if output:
        figure = figures.topic_attention(rows, [{"topic": topic.id, "name": topic.name} for topic in live])
        write_page(output, "attention.html", title="Do a topic's words attend to each other?", figure=figure)
    return Rows(_ATTENTION_COLUMNS, rows)
