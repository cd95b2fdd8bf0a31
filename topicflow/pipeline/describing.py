"""The describe stage: keywords, a name and examples for every theme, topic and subtopic."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from topicflow.arrays import membership
from topicflow.config import DescribeSettings
from topicflow.describe.candidates import find_candidates
from topicflow.describe.examples import typical
from topicflow.describe.keywords import distinctive_keywords, heaviest_keywords
from topicflow.describe.names import NameTerms, distinct_names, name_terms
from topicflow.describe.terms import Embed, Terms
from topicflow.models.common.features import Features
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.passages import Passages
from topicflow.text.term_weights import document_frequencies
from topicflow.text.vocabulary import Vocabulary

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
        self,
        assigner: Assigner,
        sample: Passages,
        features: Features,
        vocabulary: Vocabulary,
        settings: DescribeSettings,
        embed: Embed | None,
    ) -> None:
        """`vocabulary` is the model's own, or an extension of it."""
        self.assigner, self.sample, self.settings = assigner, sample, settings
        self.terms = Terms(vocabulary, assigner.model.languages_[0], embed)
        self.verdicts = assigner.judge(features, sample.words)
        is_extended = vocabulary is not assigner.model.vocabulary_
        self.features = replace(features, counts=vocabulary.count(sample.words)) if is_extended else features

    def table(self) -> pa.Table:
        return pa.Table.from_pylist([*self._themes(), *self._topics(), *self._subtopics()], DESCRIPTION_SCHEMA)

    def _topics(self) -> list[dict]:
        assigner, labels, count = self.assigner, self.verdicts.topics, self.settings.keywords
        held = document_frequencies(self.features.counts, labels, len(assigner.live))
        components = assigner.model.components_
        components = np.pad(components, ((0, len(assigner.gates)), (0, held.shape[1] - components.shape[1])))
        weights = membership(assigner.position_of_slot, len(assigner.live)) @ components
        # The model has nothing to say of a topic that was added later.
        own = [
            heaviest_keywords(w, h, self.terms, count) if w.any() else [] for w, h in zip(weights, held, strict=True)
        ]
        kept_names = {topic.id: topic.name for topic in assigner.live if topic.name}
        rows = self._rows("topic", assigner.ids, assigner.themes, labels, own, kept_names)
        for row, topic, topic_weights, topic_held in zip(rows, assigner.live, weights, held, strict=True):
            if not topic_held.any() and (given := assigner.model.given_words(topic.slots[0])):
                row["keywords"] = given[:count]
            if assigner.model.has_two_poles and topic_weights.any():
                opposite = heaviest_keywords(-topic_weights, 0 * topic_held, self.terms, count)
                row["negative_keywords"] = [self.terms.label(term) for term in opposite]
        return rows

    def _themes(self) -> list[dict]:
        ids, theme_of_topic = np.unique(self.assigner.themes, return_inverse=True)
        return self._rows("theme", ids, [None] * len(ids), theme_of_topic[self.verdicts.topics], None, {})

    def _subtopics(self) -> list[dict]:
        positions = self.assigner.position_of_slot[self.assigner.hierarchy.parents]
        ids = np.flatnonzero(positions >= 0)
        labels = np.searchsorted(ids, self.verdicts.subtopics)
        return self._rows(
            "subtopic", ids, self.assigner.ids[positions[ids]], labels, None, self.assigner.model.subtopic_names
        )

    def _rows(
        self,
        level: str,
        ids: np.ndarray,
        parents: Sequence | np.ndarray,
        labels: np.ndarray,
        own: list[list[int]] | None,
        kept_names: dict[int, str],
    ) -> list[dict]:
        """`own` holds the model's own keywords, which also serve for a topic with no texts."""
        features, terms, count = self.features, self.terms, self.settings.keywords
        found = find_candidates(features.counts, features.meaning, labels, len(ids), terms, 5 * max(count, 10))
        keywords = [distinctive_keywords(candidates, terms, count) for candidates in found]
        proposals = [name_terms(candidates, terms) for candidates in found]
        for group, terms_of_model in enumerate(own or []):
            if (self.assigner.model.has_own_keywords and terms_of_model) or not keywords[group]:
                keywords[group] = terms_of_model
            if not proposals[group].terms:
                proposals[group] = NameTerms(terms_of_model, min(3, len(terms_of_model)))
        unnamed = [group for group, id_ in enumerate(ids) if id_ not in kept_names]
        fresh = distinct_names([proposals[group] for group in unnamed], terms, kept_names.values())
        names = kept_names | dict(zip(ids[unnamed], fresh, strict=True))
        return [
            {
                "level": level,
                "id": id_,
                "parent": parents[group],
                "name": names[id_],
                "keywords": [terms.label(term) for term in keywords[group]],
                "words": list(dict.fromkeys(word for term in keywords[group] for word in terms.words(term))),
                "examples": self._examples(np.flatnonzero(labels == group)),
            }
            for group, id_ in enumerate(ids)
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
