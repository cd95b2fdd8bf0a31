"""`explain`: why a boundary is where it is, and which words put a text in its topic."""

import random
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.arrays import centroids, largest
from topicflow.commands.assign import Fitted
from topicflow.commands.segment import Chunker
from topicflow.config import Config
from topicflow.errors import ConfigError, InputError, suggest
from topicflow.explain.attention import rollout
from topicflow.explain.words import METHODS, WordTracer
from topicflow.outputs.report import figures
from topicflow.outputs.report.page import write_page
from topicflow.outputs.tables import Tables
from topicflow.pipeline.known import read_known
from topicflow.readers.document import Document
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.protocol import Limits

_SENTENCES_EACH_SIDE = 8
_DELETED_SHARE, _RANDOM_DELETIONS = 0.15, 5


def explain_boundaries(documents: Sequence[Document], config: Config) -> Iterator[dict[str, Any]]:
    """For each cut, the attention between the sentences around it, rolled out through the segmenter's layers."""
    limits = Limits(min_units=config.segment.min_sentences, granularity=config.segment.granularity)
    chunker = Chunker(config, limits, [document.text for document in documents])
    if not isinstance(segmenter := chunker.segmenter, AttentionSegmenter):
        raise ConfigError(f"Method {config.segment.method} has no attention to show. Use the method attention.")
    for document in documents:
        (units,) = chunker.units([document], [chunker.analyzer.analyze(document.text)], lambda characters: None)
        if len(units) < 2:
            continue
        cuts, found = segmenter.cut(units, limits), gap_features(units)
        for cut, confidence in zip(cuts.boundaries, cuts.confidences, strict=True):
            start, end = max(0, cut - _SENTENCES_EACH_SIDE), min(len(units), cut + _SENTENCES_EACH_SIDE)
            low, layers = segmenter.network.attention(found, segmenter.readable_vectors(units), start, end)
            near = rollout(layers)[start - low : end - low, start - low : end - low]
            # A sentence's attention to itself is mostly the residual path, and would drown the rest.
            near = np.round(near * (1 - np.eye(len(near))), 4)
            sentences = [
                {"index": at, "text": " ".join(units.texts[at].split()), "weight": weight}
                for at, weight in enumerate(near[cut - start].tolist(), start)
            ]
            about = {"id": document.id, "boundary": cut, "confidence": round(confidence, 3)}
            yield about | {"sentences": sentences, "attention": near.tolist()}


class TopicExplainer:
    def __init__(self, fitted: Fitted) -> None:
        encoder = fitted.components.encoder
        if not (encoder and fitted.assigner.model.uses_embeddings):
            raise ConfigError(
                f"Model {fitted.config.model.name} uses no encoder, so it has no attention to show. Read its keywords."
            )
        if encoder.is_static:
            raise ConfigError("This project has static vectors, which have no attention to show. Read the keywords.")
        self.fitted, self.tracer = fitted, WordTracer(encoder)
        known, assigner = read_known(fitted.folder, fitted.manifest.tables)[0], fitted.assigner
        centred = known.embeddings - known.embeddings.mean(axis=0)
        self.directions = centroids(centred, assigner.position_of_slot[known.topics], len(assigner.live))

    def text_of(self, id_: str) -> str:
        tables = Tables(self.fitted.folder, self.fitted.manifest).shard_tables(["id", "text"], [])
        for table in tables:
            if (row := table["id"].index(id_).as_py()) >= 0:
                return table["text"][row].as_py()
        raise InputError(
            f"There is no document {id_!r} in this project. `topicflow export PROJECT documents` lists the ids."
        )

    def explain(self, text: str, method: str) -> dict[str, Any]:
        """Each word's weight, and a check: the topic's score without the top words, and without random ones."""
        if method not in METHODS:
            raise ConfigError(f"There is no method {method!r}. {suggest(method, METHODS)}")
        (verdict,) = self.fitted.verdicts([text])
        if (topic := verdict["topic"]) is None:
            raise InputError(f"{text!r:.60} has no words, and so no topic. Give some text.")
        position = self.fitted.assigner.ids.tolist().index(topic)
        words = self.tracer.weights(text, self.directions[position], method)
        count, rng = max(1, round(_DELETED_SHARE * len(words))), random.Random(0)
        top = largest(np.array([weight for *_, weight in words]), count).tolist()
        deletions = [top, *(rng.sample(range(len(words)), count) for _ in range(_RANDOM_DELETIONS))]
        shortened = self.fitted.verdicts([_without(text, words, set(chosen)) for chosen in deletions])
        whole, *after = [sum(s["share"] for s in own["shares"] if s["topic"] == topic) for own in [verdict, *shortened]]
        return {
            "text": text,
            "topic": topic,
            "name": self.fitted.manifest.topics[topic].name,
            "score": round(whole, 4),
            "deleted": count,
            "score_without_top": round(after[0], 4),
            "score_without_random": round(float(np.mean(after[1:])), 4),
            "words": [{"word": text[start:end], "start": start, "end": end, "weight": w} for start, end, w in words],
        }


def _without(text: str, words: list[tuple[int, int, float]], chosen: Collection[int]) -> str:
    edges = [0, *(edge for at in sorted(chosen) for edge in words[at][:2]), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def write_heat_map(explained: Sequence[dict], path: Path) -> None:
    drawn = [figures.attention(item) for item in explained if "attention" in item]
    title = "Why this topic?" if explained and not drawn else "Why these boundaries?"
    write_page(path, "explanation.html", title=title, explained=explained, figures=drawn)
