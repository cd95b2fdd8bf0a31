"""The next version of a project while it is being made."""

from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.metrics.masked_model import MaskedModel
from topicflow.models.base import TopicModel
from topicflow.models.space import Features
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.components import Components, unfitted_model
from topicflow.pipeline.describing import Describer
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.runner import Runner
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.scoring import score_topics
from topicflow.store.manifest import Shard, Topic


class Draft:
    """Takes the rows through the per-row stages; then fits, assigns, describes and scores when asked."""

    def __init__(self, runner: Runner, components: Components, shards: list[Shard]) -> None:
        self.runner, self.components, self.config = runner, components, components.config
        self.shards = runner.apply(shards, components.stages())
        self._corpus = fingerprint([shard.model_dump() for shard in self.shards], components.settled.unit)
        self.model_name = ""
        self.topics: list[Topic] = []
        self.tables: dict[str, str] = {}

    @cached_property
    def sample(self) -> Passages:
        by_segment = self.components.settled.unit == "segment"
        return sample_passages(self.runner, self.shards, self.config.model.sample, by_segment=by_segment)

    @cached_property
    def model(self) -> TopicModel:
        """Always the saved model, so that `run` and a later `assign` cannot differ."""
        return self.components.load_model(self.runner.folder.path / self.model_name)

    @cached_property
    def features(self) -> Features:
        return self.sample.features(self.model)

    @property
    def assigner(self) -> Assigner:
        return Assigner(self.model, self.topics, self.components.settled.unit)

    def fit(self) -> None:
        model = unfitted_model(self.config).set_params(languages=self.components.settled.languages)
        self.model_name = f"models/{fingerprint(1, self._corpus, model.name, model.get_params())}"
        if not self.runner.folder.has(self.model_name):
            with self.runner.progress.stage("Fitting"):
                model.set_params(encoder=self.components.cached_encoder)
                model.fit(self.sample.texts, embeddings=self.sample.embeddings, words=self.sample.words)
                model.save(self.runner.folder.path / self.model_name)

    def number_by_size(self) -> None:
        sizes = np.bincount(self.model.shares(self.features).argmax(axis=1), minlength=self.model.n_topics_)
        names = dict(enumerate(self.model.given_names))
        order = sorted(range(len(sizes)), key=lambda slot: (0, slot) if slot in names else (1, -sizes[slot]))
        self.topics = [Topic(id=i, slots=[s], name=names.get(s, ""), pinned=s in names) for i, s in enumerate(order)]

    def assign(self) -> None:
        self.shards = self.runner.apply(self.shards, [*self.components.stages(), self.assigner.stage(self.model_name)])

    def describe(self) -> None:
        """Topics that have a name keep it."""
        topics = [topic.model_dump() for topic in self.topics]
        inputs = 1, self._corpus, self.model_name, topics, self.config.describe.model_dump()
        self.tables["descriptions"] = self.runner.table("descriptions", inputs, self._descriptions)
        proposed = self._of_topics("name")
        self.topics = [topic.model_copy(update={"name": topic.name or proposed[topic.id]}) for topic in self.topics]

    def score(self) -> None:
        inputs = 1, self.tables["descriptions"], self.config.score.model_dump()
        self.tables["scores"] = self.runner.table("scores", inputs, self._scores)

    def _descriptions(self) -> pa.Table:
        with self.runner.progress.stage("Describing"):
            embed = self.model.encode if self.model.uses_embeddings else None
            return Describer(self.assigner, self.sample, self.features, self.config.describe, embed).table()

    def _scores(self) -> pa.Table:
        track = partial(self.runner.progress.track, "Scoring")
        cloze = MaskedModel(self.config.score.cpmi_model, self.config.embed.device, track)
        return score_topics(self._of_topics("words"), self.sample, self.model.all_stop_words(), self.config, cloze)

    def _of_topics(self, column: str) -> dict:
        rows = self.runner.folder.read_table(self.tables["descriptions"], ["level", "id", column]).to_pylist()
        return {row["id"]: row[column] for row in rows if row["level"] == "topic"}
