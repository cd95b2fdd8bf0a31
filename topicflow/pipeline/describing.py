"""The describe stage: keywords, a name and examples for every theme, topic and subtopic."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from topicflow.arrays import centroids, membership
from topicflow.describe.examples import typical
from topicflow.describe.keywords import distinctive_keywords, heaviest_keywords
from topicflow.describe.names import distinct_names
from topicflow.describe.terms import Embed, Terms
from topicflow.models.space import Features
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.config import DescribeSettings
from topicflow.pipeline.passages import Passages
from topicflow.text.term_weights import holders

_EXCERPT = 400
_STRINGS = pa.list_(pa.string())
_EXAMPLE = pa.struct({"id": pa.string(), "start": pa.int32(), "end": pa.int32(), "text": pa.string()})
DESCRIPTION_SCHEMA = pa.schema(
    {
        "level": pa.string(),
        "id": pa.int32(),
        "parent": pa.int32(),
        "name": pa.string(),
        "keywords": _STRINGS,
        "negative_keywords": _STRINGS,
        # The keywords' single words, as the reference corpus spells them. Scores are computed on these.
        "words": _STRINGS,
        "examples": pa.list_(_EXAMPLE),
    }
)


class Describer:
    def __init__(
        self, assigner: Assigner, sample: Passages, features: Features, settings: DescribeSettings, embed: Embed | None
    ) -> None:
        self.assigner, self.sample, self.features, self.settings = assigner, sample, features, settings
        self.terms = Terms(assigner.model.vocabulary_, assigner.model.languages_[0], embed)
        self.verdicts = assigner.judge(features)

    def table(self) -> pa.Table:
        return pa.Table.from_pylist([*self._themes(), *self._topics(), *self._subtopics()], DESCRIPTION_SCHEMA)

    def _topics(self) -> list[dict]:
        assigner, labels = self.assigner, self.verdicts.topics
        n_topics, count = len(assigner.live), self.settings.keywords
        held = holders(self.features.counts, labels, n_topics)
        weights = membership(assigner.position_of_slot, n_topics) @ assigner.model.components_
        own = heaviest_keywords(weights, held, self.terms, count)
        keywords = own if assigner.model.has_own_keywords else self._distinctive(labels, n_topics)
        keywords = [found or fallback for found, fallback in zip(keywords, own, strict=True)]
        rows = self._rows("topic", assigner.ids, assigner.themes, labels, keywords)
        if assigner.model.has_two_poles:
            for row, opposite in zip(rows, heaviest_keywords(-weights, 0 * held, self.terms, count), strict=True):
                row["negative_keywords"] = [self.terms.label(term) for term in opposite]
        return rows

    def _themes(self) -> list[dict]:
        ids, theme_of_topic = np.unique(self.assigner.themes, return_inverse=True)
        labels = theme_of_topic[self.verdicts.topics]
        return self._rows("theme", ids, [None] * len(ids), labels, self._distinctive(labels, len(ids)))

    def _subtopics(self) -> list[dict]:
        positions = self.assigner.position_of_slot[self.assigner.model.hierarchy_.parents]
        ids = np.flatnonzero(positions >= 0)
        labels = np.searchsorted(ids, self.verdicts.subtopics)
        return self._rows(
            "subtopic", ids, self.assigner.ids[positions[ids]], labels, self._distinctive(labels, len(ids))
        )

    def _distinctive(self, labels: np.ndarray, n_groups: int) -> list[list[int]]:
        centres = None if self.features.meaning is None else centroids(self.features.meaning, labels, n_groups)
        return distinctive_keywords(self.features.counts, labels, n_groups, self.terms, self.settings.keywords, centres)

    def _rows(
        self, level: str, ids: np.ndarray, parents: Sequence | np.ndarray, labels: np.ndarray, keywords: list[list[int]]
    ) -> list[dict]:
        names = distinct_names(keywords, [3] * len(ids), self.terms)
        return [
            {
                "level": level,
                "id": ids[group],
                "parent": parents[group],
                "name": names[group],
                "keywords": [self.terms.label(term) for term in keywords[group]],
                "words": list(dict.fromkeys(word for term in keywords[group] for word in self.terms.words(term))),
                "examples": self._examples(np.flatnonzero(labels == group)),
            }
            for group in range(len(ids))
        ]

    def _examples(self, members: np.ndarray) -> list[dict]:
        sample = self.sample
        return [
            {
                "id": sample.ids[i],
                "start": sample.spans[i][0],
                "end": sample.spans[i][1],
                "text": excerpt(sample.texts[i]),
            }
            for i in members[typical(self.features.vectors[members], self.settings.examples)]
        ]


def excerpt(text: str) -> str:
    flat = " ".join(text[: 10 * _EXCERPT].split())
    return flat if len(flat) <= _EXCERPT else flat[:_EXCERPT] + "…"
