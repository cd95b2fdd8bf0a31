"""The next version of a project while it is being made."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from topicflow.clustering.neighbours import searching_on
from topicflow.config import Config
from topicflow.embed.devices import choose_device
from topicflow.errors import ConfigError, TopicflowError
from topicflow.hashing import fingerprint, text_key
from topicflow.llm.chat import Chat
from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features
from topicflow.outputs.quotes import quote_table
from topicflow.outputs.tables import REJECT_SCHEMA
from topicflow.pipeline import known
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.carrying import carry_topics
from topicflow.pipeline.changes import Change
from topicflow.pipeline.components import Components, make_chat, unfitted_model
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.executors.ray import Recipe, run_on_cluster
from topicflow.pipeline.intake import Intake
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.publishing import publish
from topicflow.pipeline.reuse import compacted, lend_vectors
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.stages import Stage
from topicflow.pipeline.summarising import Summariser
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard, Topic
from topicflow.tracking.added_topics import AddedTopic, fit_added_topic


class Draft:
    """Takes the rows through the per-row stages. Its topics can then be fitted, added to or edited, and published."""

    def __init__(self, runner: Runner, components: Components, intake: Intake, previous: Manifest | None) -> None:
        self.runner, self.folder, self.components, self.config = runner, runner.folder, components, components.config
        self.intake, self.previous = intake, previous
        self.by_segment = components.settled.unit == "segment"
        self.shards = self._through(intake.shards, components.stages())
        self.model_name = previous.model if previous else ""
        self.topics = [topic.model_copy(deep=True) for topic in previous.topics] if previous else []
        self.tables = dict(previous.tables) if previous else {}
        self.drift = previous.drift if previous else {}
        self.changes: list[Change] = []

    @classmethod
    def following(
        cls, folder: ProjectFolder, current: Manifest, config: Config, intake: Intake, progress: Progress
    ) -> Self:
        """A draft that keeps what the first fit settled, and embeds no text that the project already has."""
        runner, components = Runner(folder, progress), Components(folder, config, current.settled)
        intake.shards[:] = compacted(folder, intake.shards)
        if encoder := components.cached_encoder:
            lend_vectors(runner, current.shards, intake.shards, encoder)
        return cls(runner, components, intake, current)

    @property
    def corpus(self) -> str:
        shards = [
            (s.rows, s.dropped, [name for stage, name in s.stages.items() if stage != "assign"]) for s in self.shards
        ]
        return fingerprint(shards, self.by_segment)

    @cached_property
    def sample(self) -> Passages:
        always = self.ids_of_added(self.tables)
        return sample_passages(
            self.runner, self.shards, self.config.model.sample, by_segment=self.by_segment, always=always
        )

    @cached_property
    def model(self) -> TopicModel:
        """Always the saved model, so that `run` and a later `assign` cannot differ."""
        return self.components.load_model(self.model_name)

    @cached_property
    def features(self) -> Features:
        return self.sample.features(self.model)

    @cached_property
    def gates(self) -> list[AddedTopic]:
        return known.read_gates(self.folder, self.tables)

    @property
    def assigner(self) -> Assigner:
        return Assigner(self.model, self.gates, self.topics, self.components.settled.unit)

    def ids_of_added(self, tables: dict[str, str]) -> set[str]:
        """Rows of the topics added since the fit, which a sample of a large corpus would miss."""
        return (
            set(self.folder.read_table(tables[known.ADDED], ["id"])["id"].to_pylist())
            if known.ADDED in tables
            else set()
        )

    @cached_property
    def chat(self) -> Chat:
        return make_chat(self.config, self.runner.progress)

    def report_chat(self) -> None:
        if "chat" in vars(self):
            self.chat.report()

    def described(self, column: str) -> dict[int, Any]:
        """One column of the topics' descriptions, by id."""
        rows = self.folder.read_table(self.tables["descriptions"], ["level", "id", column]).to_pylist()
        return {row["id"]: row[column] for row in rows if row["level"] == "topic"}

    def fitted_model(self, seed: int) -> TopicModel:
        model, sample = unfitted_model(self.config), self.sample
        if model.uses_embeddings and not self.components.settled.encoder:
            raise ConfigError(f"Model {model.name} needs embeddings, and this project has none. Use `topicflow run`.")
        model.set_params(languages=self.components.settled.languages, encoder=self.components.cached_encoder)
        model.set_params(random_state=seed, **({"llm": self.chat} if hasattr(model, "llm") else {}))
        # A language model shows bars of its own.
        bar = nullcontext() if hasattr(model, "llm") else self.runner.progress.stage("Fitting")
        with bar, searching_on(choose_device(self.config.embed.device)):
            return model.fit(sample.texts, embeddings=sample.embeddings, words=sample.words)

    def fit(self) -> None:
        """Fit afresh, and number the topics by size or carry their ids over from the previous version."""
        if self.ids_of_added(self.tables):
            self._forget("sample")
        self.tables, self.drift = {}, {}
        self._forget("features", "model", "gates")
        self.shards = [shard.model_copy(update={"pooled": False}) for shard in self.shards]
        model = unfitted_model(self.config)
        llm = self.config.llm.model_dump() if hasattr(model, "llm") else None
        self.model_name = f"models/{fingerprint(1, self.corpus, model.name, model.get_params(), llm)}"
        if not self.folder.has(self.model_name):
            self.fitted_model(self.config.seed).save(self.folder.path / self.model_name)
        if hasattr(self.model, "quotes_"):
            self.store(
                "quotes", self.model_name, partial(quote_table, self.model.quotes_, self.sample, self.by_segment)
            )
        if hasattr(self.model, "stability_"):
            tried = [row | {"chosen": row["topics"] == self.model.n_topics_} for row in self.model.stability_]
            self.store("stability", self.model_name, partial(pa.Table.from_pylist, tried))
        slots = self.model.shares(self.features).argmax(axis=1)
        self.store(known.FITTED, self.model_name, partial(known.known_table, self.sample, slots))
        self.store(known.WORDS, self.model_name, partial(known.word_table, self.sample, None))
        sizes, n_given = np.bincount(slots, minlength=self.model.n_topics_), len(self.model.given_names)
        order = sorted(range(len(sizes)), key=lambda slot: (0, slot) if slot < n_given else (1, -sizes[slot]))
        if self.previous:
            carry_topics(self, self.previous, order, sizes / len(slots))
        else:
            for slot in order:
                self.add_topic([slot])

    def add_topic(self, slots: list[int]) -> Topic:
        """Topics that have ended stay in the list, so an id is never given out twice."""
        guide = dict(enumerate(self.model.given_names)).get(slots[0])
        name, description = self.model.proposed_heading(slots[0])
        self.topics.append(Topic(id=len(self.topics), slots=slots, name=name, description=description, guide=guide))
        return self.topics[-1]

    def add_gates(self, texts: Passages, labels: np.ndarray, *, undecided: np.ndarray) -> list[int | None]:
        """A gate for each label from 0 up. Returns its slot, or None where no rule can tell its texts from the rest."""
        features, ignored = texts.features(self.model), self.model.all_stop_words()
        slots: list[int | None] = []
        taken = np.full(len(texts), -1)
        for label in range(labels.max() + 1):
            inside, outside = np.flatnonzero(labels == label), np.flatnonzero((labels != label) & ~undecided)
            slots.append(None)
            if len(outside):
                gate = fit_added_topic(features, texts.words, inside, outside, ignored)
                wins = gate.log_odds(features, texts.words) > 0
                if wins[inside].mean() >= 0.5:
                    slots[-1] = taken[wins] = self.model.n_topics_ + len(self.gates)
                    self.gates.append(gate)
        if (rows := np.flatnonzero(taken >= 0)).size:
            self._store_gates(texts.take(rows), taken[rows])
        return slots

    def _store_gates(self, members: Passages, slots: np.ndarray) -> None:
        earlier = [self.folder.read_table(self.tables[known.ADDED])] if known.ADDED in self.tables else []
        inputs = self.model_name, [text_key(gate.weights.tobytes().hex()).hex() for gate in self.gates], members.ids
        self.store(known.ADDED, inputs, lambda: pa.concat_tables([*earlier, known.known_table(members, slots)]))
        words = self.folder.read_table(self.tables[known.WORDS])
        self.store(known.WORDS, inputs, partial(known.word_table, members, words))
        self.store("gates", inputs, partial(known.gate_table, self.gates))
        self._forget("sample", "features")

    def store(self, kind: str, inputs: object, make: Callable[[], pa.Table]) -> None:
        self.tables[kind] = self.runner.table(kind, inputs, make)

    def finish(self, action: Any, notices: list[str]) -> Manifest:
        manifest = self.complete(action, for_publishing=True)
        self.report_chat()
        return publish(self.folder, manifest, self.previous, self.changes, self.intake.fresh, notices)

    def complete(self, action: Any, *, for_publishing: bool = False) -> Manifest:
        """Assign every row, and describe the topics if that is due; for publishing, score and map them too."""
        stages = [*self.components.stages(), self.assigner.stage(self.model_name, self.tables)]
        self.shards = self._through(self.shards, stages, model=self.model_name, tables=self.tables, topics=self.topics)
        described_at = Summariser(self).update(for_publishing)
        if (rejects := self.intake.rejects) is not None:
            self.store("rejected", rejects, lambda: pa.Table.from_pylist([r._asdict() for r in rejects], REJECT_SCHEMA))
        return Manifest(
            action=action,
            config=self.config.model_dump(mode="json"),
            settled=self.components.settled,
            sources=self.intake.sources,
            shards=self.shards,
            model=self.model_name,
            topics=self.topics,
            tables=self.tables,
            counts=self.intake.counts | {"described": described_at},
            drift=self.drift,
        )

    def _through(self, shards: list[Shard], stages: list[Stage], **fitted: Any) -> list[Shard]:
        """The shards with these stages' results, made here or on the cluster."""
        if self.config.cluster.address and (unfinished := self.runner.unfinished(shards, stages)):
            recipe = Recipe(
                folder=self.folder.path.absolute(), config=self.config, settled=self.components.settled, **fitted
            )
            run_on_cluster(recipe, unfinished, self.runner.progress)
            if lost := self.runner.unfinished(shards, stages):
                raise TopicflowError(
                    f"{self.folder.path}: {len(lost)} shard(s) did not come back from Ray. Check that all nodes share "
                    "this folder and have this release of topicflow, and repeat the command."
                )
        return self.runner.apply(shards, stages)

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)
