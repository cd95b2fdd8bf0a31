"""A TopicGPT-style model. A language model lists the topics and labels a sample; a classifier does the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from topicflow.arrays import centroids
from topicflow.clustering.neighbours import neighbour_graph
from topicflow.clustering.partition import exact_partition
from topicflow.errors import ConfigError, TopicflowError
from topicflow.hashing import text_key
from topicflow.llm import topic_lists
from topicflow.llm.chat import Chat
from topicflow.llm.headings import Evidence, describe_topics
from topicflow.llm.settings import ChatSettings
from topicflow.llm.topic_lists import Embed, Proposal
from topicflow.models.base import Count, Words
from topicflow.models.common.classifier import Classifier, fit_classifier
from topicflow.models.common.features import Features
from topicflow.models.common.guided import GuidedModel
from topicflow.models.common.guides import Guide
from topicflow.models.common.hierarchy import Hierarchy
from topicflow.notices import notify
from topicflow.text.term_weights import distinctiveness

_SAME_TEXT = 0.9995
_FEWEST_FOR_SUBTOPICS = 6


class _Learned:
    classifier_: Classifier
    names_: list[str]
    descriptions_: list[str]
    subtopic_names_: list[str]
    labelled_vectors_: np.ndarray
    labelled_topics_: np.ndarray
    # For each verified quote: the key of its text, and its span.
    quotes_: list[tuple[str, int, int]]


@dataclass(kw_only=True, eq=False, repr=False)
class TopicGPTModel(_Learned, GuidedModel):
    """`llm` is a dict of the `llm` settings. It proposes topics from `read` texts, and labels `label` texts.

    With `generate=False` the `guides` are the whole list. `instructions` say what kind of topic is wanted.
    """

    name = "topicgpt"
    has_own_keywords = False

    llm: Any = None
    instructions: str = ""
    generate: bool = True
    read: Count = 200
    label: Count = 500
    second_level: bool = False

    def check_params(self) -> None:
        super().check_params()
        if not (self.generate or self.guides):
            raise ConfigError("topicgpt has generate=false and no guides. List the topics under model.guides.")

    def proposed_heading(self, topic: int) -> tuple[str, str]:
        return (self.names_[topic], self.descriptions_[topic]) if topic < len(self.names_) else ("", "")

    def propose(self, chat: Chat, texts: Sequence[str], embed: Embed) -> list[Proposal]:
        """The first half of a fit, which a person may then review."""
        guides = map(Guide.model_validate, self.guides)
        topics = [Proposal(guide.name, guide.description, given=True) for guide in guides]
        if self.generate:
            topics = topic_lists.generate(chat, texts[: self.read], topics, self.instructions)
        if not topics:
            raise TopicflowError(f"The language model proposed no topic: {chat.problem or 'it found none.'}")
        topics = topic_lists.refine(chat, topics, embed, None if self.n_topics == "auto" else self.n_topics)
        new = [topic for topic in topics if not topic.given]
        evidence = [Evidence([], [texts[row] for row in topic.rows]) for topic in new]
        for topic, description in zip(new, describe_topics(chat, [t.name for t in new], evidence), strict=True):
            topic.description = description or ""
        return topics

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        chat = self.llm if isinstance(self.llm, Chat) else Chat(ChatSettings.model_validate(self.llm or {}))
        topics = self.propose(chat, texts, self._embed_beside_texts)
        self.names_, self.descriptions_ = [t.name for t in topics], [t.description for t in topics]
        given = topic_lists.assign(chat, texts[: self.label], topics, self.instructions)
        rows = np.flatnonzero(given >= 0)
        if not len(rows):
            raise TopicflowError(f"The language model labelled no text: {chat.problem}")
        spans = topic_lists.supporting_quotes(chat, [texts[r] for r in rows], [self.names_[t] for t in given[rows]])
        self.quotes_ = [(text_key(texts[row]).hex(), *span) for row, span in zip(rows, spans, strict=True) if span]
        notify(
            f"The language model labelled {len(rows)} of {len(texts)} texts; {len(self.quotes_)} quotes are verified. "
            "A classifier trained on its labels assigns all other text."
        )
        components = self._fit_rule(features, rows, given[rows])
        self._parts = self._subtopics(chat, texts, rows) if self.second_level else {}
        chat.report()
        return components

    def _fit_rule(self, features: Features, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
        # Each heading is a text of its own topic too, so one with no texts yet can still receive some.
        guides = [*map(Guide.model_validate, self.guides)]
        guides += [Guide(name=n, description=d) for n, d in zip(self.names_, self.descriptions_, strict=True)][
            len(guides) :
        ]
        seeds = self._features_of(guides)
        vectors, counts = (
            np.vstack([features.vectors, seeds.vectors]),
            sparse.vstack([features.counts, seeds.counts], "csr"),
        )
        known, truth = np.append(rows, len(features) + np.arange(len(seeds))), np.append(given, np.arange(len(seeds)))
        labels = fit_classifier(vectors[known], counts[known], truth).scores(vectors, counts).argmax(axis=1)
        labels[known] = truth
        self._split_to_count(features.vectors, labels[: len(features)], len(seeds))
        rule = fit_classifier(vectors, counts, labels)
        self.classifier_ = rule.calibrated(features.vectors, features.counts, neighbour_graph(features.vectors, 10))
        self.labelled_vectors_, self.labelled_topics_ = features.vectors[rows], labels[rows]
        return distinctiveness(counts, labels, labels.max() + 1)

    def _split_to_count(self, vectors: np.ndarray, labels: np.ndarray, found: int) -> None:
        wanted = found if self.n_topics == "auto" else self.n_topics
        if wanted > found:
            notify(f"The language model listed {found} topics of the {wanted} asked for, so the largest are split.")
        for extra in range(found, wanted):
            members = np.flatnonzero(labels == np.bincount(labels).argmax())
            halves = exact_partition(vectors[members], 2, self.random_state)
            labels[members[halves == np.bincount(halves).argmin()]] = extra

    def _subtopics(self, chat: Chat, texts: list[str], rows: np.ndarray) -> Mapping[int, list[Proposal]]:
        parts = {}
        for topic, name in enumerate(self.names_):
            own = rows[self.labelled_topics_ == topic][: self.read]
            if len(own) >= _FEWEST_FOR_SUBTOPICS:
                found = topic_lists.generate(chat, [texts[row] for row in own], [], self.instructions, name)
                refined = topic_lists.refine(chat, found, self._embed_beside_texts) if found else []
                parts[topic] = [replace(part, rows=own[part.rows].tolist()) for part in refined if len(part.rows) > 1]
        return parts

    def _hierarchy(self, features: Features, topics: np.ndarray) -> Hierarchy:
        """Topics that the language model did not divide keep the subtopics that clustering finds."""
        usual, parts = super()._hierarchy(features, topics), self._parts
        vectors, self.subtopic_names_ = [], []
        for topic in range(self.n_topics_):
            own = [centroids(features.vectors[p.rows], np.zeros(len(p.rows), int), 1)[0] for p in parts.get(topic, [])]
            vectors.append(np.array(own) if own else usual.subtopic_vectors[usual.parents == topic])
            self.subtopic_names_ += [part.name for part in parts.get(topic, [])] or [""] * len(vectors[-1])
        return Hierarchy(
            usual.themes, np.repeat(np.arange(self.n_topics_), list(map(len, vectors))), np.vstack(vectors)
        )

    @property
    def subtopic_names(self) -> dict[int, str]:
        return {subtopic: name for subtopic, name in enumerate(self.subtopic_names_) if name}

    def _shares(self, features: Features) -> np.ndarray:
        """A text that the language model labelled keeps that label, wherever it comes up again."""
        shares = self.classifier_.shares(features.vectors, features.counts)
        likeness = features.vectors @ self.labelled_vectors_.T
        seen = np.flatnonzero(likeness.max(axis=1) > _SAME_TEXT)
        shares[seen] *= 0.45
        shares[seen, self.labelled_topics_[likeness[seen].argmax(axis=1)]] += 0.55
        return shares
