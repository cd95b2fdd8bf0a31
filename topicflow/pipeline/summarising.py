"""Describing and scoring a draft's topics, or keeping the last version's account of them where it still holds."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from topicflow.describe.layout import map_points
from topicflow.errors import InputError
from topicflow.llm.headings import Evidence, describe_topics, name_topics
from topicflow.pipeline.describing import Describer
from topicflow.pipeline.scoring import SCORE_SCHEMA, score_rows, usual_metrics
from topicflow.store.manifest import Manifest, Shard
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

if TYPE_CHECKING:
    from topicflow.pipeline.draft import Draft

# Keywords and scores are worked out again once the corpus has grown or shrunk by this share.
_MUCH_CHANGE = 0.2


class Summariser:
    def __init__(self, draft: "Draft") -> None:
        self.draft, self.config, self.folder = draft, draft.config, draft.folder

    def update(self, for_publishing: bool) -> int:
        """Returns how many rows there were when the topics were last described."""
        draft, previous = self.draft, self.draft.previous
        n_rows = sum(shard.size - len(shard.dropped) for shard in draft.shards)
        if previous and self._still_holds(previous, n_rows):
            return previous.counts["described"]
        if not len(draft.sample):
            raise InputError(f"{self.folder.path}: no row with words in it would be left. Check the input.")
        topics = [topic.model_dump() for topic in draft.topics]
        inputs = 1, draft.corpus, draft.model_name, draft.tables.get("gates"), topics, self.config.describe.model_dump()
        draft.store("descriptions", inputs, self._descriptions)
        proposed, new = draft.described("name"), {topic.id for topic in draft.topics if not topic.name}
        for topic in draft.topics:
            topic.name = topic.name or proposed.get(topic.id, "")
        if self.config.describe.names == "llm":
            self._ask_for_headings(new)
        if for_publishing:
            rows = score_rows(draft, usual_metrics(draft))
            draft.store("scores", rows, lambda: pa.Table.from_pylist(rows, SCORE_SCHEMA))
            draft.store("map", inputs, self._map)
        return n_rows

    def _still_holds(self, previous: Manifest, n_rows: int) -> bool:
        draft, settings = self.draft, self.config.model_dump(mode="json")
        routing = [[(topic.slots, topic.retired) for topic in topics] for topics in (draft.topics, previous.topics)]
        return (
            "descriptions" in draft.tables
            and routing[0] == routing[1]
            and all(settings[section] == previous.config[section] for section in ("describe", "score"))
            and abs(n_rows - previous.counts["described"]) < _MUCH_CHANGE * previous.counts["described"]
            and self._examples_are_current(previous)
        )

    def _examples_are_current(self, previous: Manifest) -> bool:
        """Text that the user has removed or changed must not live on as an example."""
        if not (self.draft.intake.counts.get("updated") or self.draft.intake.counts.get("removed")):
            return True
        examples = self.folder.read_table(previous.tables["descriptions"], ["examples"])["examples"].to_pylist()
        ids = {example["id"] for own in examples for example in own}
        return self._contents(previous.shards, ids) == self._contents(self.draft.shards, ids)

    def _contents(self, shards: list[Shard], ids: set[str]) -> dict[str, str]:
        tables = (self.folder.read_table(shard.rows, ["id", "content"]).take(shard.live_rows()) for shard in shards)
        return {row["id"]: row["content"] for table in tables for row in table.to_pylist() if row["id"] in ids}

    def _descriptions(self) -> pa.Table:
        draft = self.draft
        with draft.runner.progress.stage("Describing"):
            embed = draft.model.encode if draft.model.uses_embeddings else None
            return Describer(
                draft.assigner, draft.sample, draft.features, self._vocabulary(), self.config.describe, embed
            ).table()

    def _vocabulary(self) -> Vocabulary:
        """The model's, with the words of the topics that have been added since it was fitted."""
        draft, model = self.draft, self.draft.model
        if not draft.gates:
            return model.vocabulary_
        added = draft.assigner.judge(draft.features, draft.sample.words).slots >= model.n_topics_
        # With some other texts, so that a word in all the added ones does not pass for boilerplate.
        rows = [*np.flatnonzero(added), *np.flatnonzero(~added)[: added.sum() + 10]]
        options = self.config.text.model_dump(include={"min_documents", "max_terms", "phrases"})
        return model.vocabulary_.extended(
            build_vocabulary([draft.sample.words[row] for row in rows], model.all_stop_words(), **options)
        )

    def _map(self) -> pa.Table:
        draft, sample = self.draft, self.draft.sample
        topics = draft.assigner.judge(draft.features, sample.words).topics
        rows, points = map_points(draft.features.vectors, topics, self.config.seed)
        places = {"id": [sample.ids[row] for row in rows], "start": [sample.spans[row][0] for row in rows]}
        return pa.table(places | {"x": points[:, 0], "y": points[:, 1]})

    def _ask_for_headings(self, new: set[int]) -> None:
        """A name is asked for when a topic is new, or the setting first on. A failure leaves the keyword name."""
        draft, previous = self.draft, self.draft.previous
        was_on = previous and previous.config["describe"]["names"] == "llm"
        live = [topic for topic in draft.topics if topic.is_live]
        lacking = [topic for topic in live if not topic.description]
        keywords, examples = draft.described("keywords"), draft.described("examples")
        evidence = {t.id: Evidence(keywords[t.id], [example["text"] for example in examples[t.id]]) for t in lacking}
        unnamed = [topic for topic in lacking if (topic.id in new or not was_on) and not (topic.edited or topic.guide)]
        names = name_topics(
            draft.chat, [evidence[topic.id] for topic in unnamed], [t.name for t in live if t not in unnamed]
        )
        for topic, name in zip(unnamed, names, strict=True):
            if name and all(name.casefold() != other.name.casefold() for other in live if other is not topic):
                topic.name = name
        descriptions = describe_topics(draft.chat, [topic.name for topic in lacking], list(evidence.values()))
        for topic, description in zip(lacking, descriptions, strict=True):
            topic.description = description or ""
