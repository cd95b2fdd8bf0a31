"""`TopicSet`, a version's topics, with the `StoredModel` behind them and the `Fit` that they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from topicflow.config import Config
from topicflow.embed.cache import PHRASES, CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.models.common.features import Features
from topicflow.models.common.fitted import FittedGraph, FittedModel
from topicflow.models.common.persistence import SavedModel, read_model
from topicflow.models.tracking.added_topics import AddedTopic
from topicflow.pipeline.assigner import Assigner
from topicflow.pipeline.changes import Change
from topicflow.pipeline.cuts import FixedPassage
from topicflow.pipeline.factories import project_encoder
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.topic_tables import (
    Move,
    read_added_topics,
    read_code_corrections,
    read_exemplars,
    read_fixed_passages,
    read_moves,
)
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import SUGGESTED_MARK, Manifest, Topic

if TYPE_CHECKING:
    from topicflow.models.base import TopicModel


class StoredModel:
    """A fitted model in a project's folder, which is read when it is first used.

    Args:
        folder: The project.
        name: Where the model lies in it.
        encoder: What the model embeds words and phrases with, if anything.
        spacy_model: The spaCy pipeline that it splits texts with, if any.
    """

    def __init__(
        self, folder: ProjectFolder, name: str, encoder: SentenceEncoder | None, spacy_model: str | None
    ) -> None:
        self.folder = folder
        self.name = name
        self.encoder = encoder
        self.cached_encoder = CachedEncoder(encoder, PHRASES) if encoder else None
        self._spacy_model = spacy_model

    @cached_property
    def estimator(self) -> "TopicModel":
        """The whole model."""
        from topicflow.models.base import TopicModel

        model = TopicModel.from_saved(self._saved, self.cached_encoder)
        model.spacy_model = self._spacy_model
        return model

    @cached_property
    def predictor(self) -> FittedModel:
        """Enough of the model to assign texts. For `graph`, that spares importing scikit-learn."""
        if self._saved.name != FittedGraph.name:
            return self.estimator
        model = FittedGraph.restored(self._saved, self.cached_encoder)
        model.spacy_model = self._spacy_model
        return model

    @cached_property
    def _saved(self) -> SavedModel:
        saved = read_model(self.folder.verified(self.name))
        if self.encoder is None:
            # The model would then load the encoder that its own file names.
            approvals.require(saved.encoder_references(), self.folder.path)
        return saved


@dataclass(frozen=True)
class TopicSet:
    """A version's topics, with all that is needed to give a text one of them.

    Attributes:
        stored_model: The fitted model.
        topics: Every topic that the project has had, by id. Ended ones stay, so that no id is given out twice.
        tables: The stored tables about these topics, by kind.
        changes: What has happened to the topics since the last version.
        drift: How far the text that came after the fit has moved from it.
        described_rows: How many rows there were when the keywords and scores were last worked out.
    """

    stored_model: StoredModel
    topics: Sequence[Topic] = ()
    tables: dict[str, str] = field(default_factory=dict)
    changes: Sequence[Change] = ()
    drift: dict[str, float] = field(default_factory=dict)
    described_rows: int = 0

    @classmethod
    def of_version(
        cls, folder: ProjectFolder, manifest: Manifest, config: Config, *, with_encoder: bool = True
    ) -> "TopicSet":
        """Return the topics of a stored version. The user must have approved every model that it names.

        Work that embeds nothing can go without the encoder, which then need not be on this machine.
        """
        approvals.require(approvals.of_models(config, manifest.resolved), folder.path)
        encoder = project_encoder(config.embed, manifest.resolved) if with_encoder else None
        return cls(
            StoredModel(folder, manifest.model, encoder, config.text.spacy_model),
            topics=manifest.topics,
            tables=manifest.tables,
            drift=manifest.drift,
            described_rows=manifest.counts["described"],
        )

    @property
    def folder(self) -> ProjectFolder:
        """Where the model and the tables are stored."""
        return self.stored_model.folder

    @property
    def model_name(self) -> str:
        """Where the fitted model lies in the project."""
        return self.stored_model.name

    @property
    def encoder(self) -> SentenceEncoder | None:
        """The encoder whose vectors the model was fitted on, if there is one."""
        return self.stored_model.encoder

    @property
    def model(self) -> "TopicModel":
        """The fitted model. It is always the saved one, so that `run` and a later `assign` cannot differ."""
        return self.stored_model.estimator

    @cached_property
    def added(self) -> list[AddedTopic]:
        """The classifiers of the clusters that were added after the fit."""
        return read_added_topics(self.folder, self.tables)

    @cached_property
    def moves(self) -> list[Move]:
        """The documents, passages and mentions that the user has given a topic."""
        return read_moves(self.folder, self.tables)

    @cached_property
    def moves_by_key(self) -> dict[bytes, list[Move]]:
        """The moves of each text."""
        moves: dict[bytes, list[Move]] = {}
        for move in self.moves:
            moves.setdefault(move.key, []).append(move)
        return moves

    @cached_property
    def fixed_passages(self) -> list[FixedPassage]:
        """The passages whose boundaries the user has set."""
        return read_fixed_passages(self.folder, self.tables)

    @cached_property
    def assigner(self) -> Assigner:
        """What gives passages these topics."""
        model = self.stored_model.predictor
        exemplars = read_exemplars(self.folder, self.tables)
        corrections = read_code_corrections(self.folder, self.tables)
        return Assigner(model, self.added, self.topics, self.moves, exemplars, corrections)

    def described(self, column: str) -> dict[int, Any]:
        """Return one column of the topics' stored descriptions, by id."""
        table = self.folder.read_table(self.tables["descriptions"], ["level", "id", column])
        return {row["id"]: row[column] for row in table.to_pylist() if row["level"] == "topic"}

    def with_table(self, kind: str, inputs: object, make: Callable[[], pa.Table]) -> "TopicSet":
        """Return these topics with one more stored table, which is made only if these `inputs` have not yet had it."""
        name = self.folder.ensure_table(kind, inputs, make)
        return replace(self, tables=self.tables | {kind: name})

    def without_table(self, kind: str) -> "TopicSet":
        """Return these topics without one of their stored tables, if they have it."""
        return replace(self, tables={other: name for other, name in self.tables.items() if other != kind})

    def with_new_topic(self, clusters: list[int]) -> "TopicSet":
        """Return these topics and one more, which has the next id and stands for these clusters."""
        first = clusters[0]
        name, description = self.model.proposed_heading(first)
        if first >= self.model.n_topics_:
            name = self.added[first - self.model.n_topics_].name
        guide = dict(enumerate(self.model.supplied_names)).get(first)
        topic = Topic(id=len(self.topics), clusters=clusters, name=name, description=description, guide=guide)
        return replace(self, topics=[*self.topics, self._with_code_marks(topic)])

    def with_edit(self, topic_id: int, **fields: Any) -> "TopicSet":
        """Return these topics with some fields of one of them replaced."""
        topics = list(self.topics)
        topic = topics[topic_id].model_copy(update=fields)
        if topic.suggested:
            name = topic.name.removesuffix(SUGGESTED_MARK)
            is_still_suggested = not _is_the_users(topic)
            mark = SUGGESTED_MARK if name and is_still_suggested else ""
            topic = topic.model_copy(update={"name": name + mark, "suggested": is_still_suggested})
        topics[topic_id] = topic
        return replace(self, topics=topics)

    def with_code_marks(self) -> "TopicSet":
        """Return these topics, with each that has clusters marked as this model has it: suggested, uncoded or not."""
        return replace(self, topics=[self._with_code_marks(it) if it.clusters else it for it in self.topics])

    def _with_code_marks(self, topic: Topic) -> Topic:
        model = self.model
        first = topic.clusters[0]
        is_junk = first >= model.n_topics_ and bool(self.added[first - model.n_topics_].wordings)
        suggested = bool(model.codes) and not (is_junk or _is_the_users(topic))
        name = topic.name.removesuffix(SUGGESTED_MARK) if topic.suggested else topic.name
        name += SUGGESTED_MARK if suggested and name else ""
        return topic.model_copy(update={"name": name, "suggested": suggested, "uncoded": first == model.uncoded})

    def with_change(self, change: Change) -> "TopicSet":
        """Return these topics with one more entry in their log."""
        return replace(self, changes=[*self.changes, change])


def _is_the_users(topic: Topic) -> bool:
    """Tell whether the user has listed, named or made a topic, which is then no suggestion."""
    return bool(topic.guide) or topic.edited or topic.corrected


@dataclass(frozen=True)
class Fit:
    """A newly fitted model whose clusters have no topic ids yet, and the sample that it was fitted on.

    Attributes:
        topic_set: The model and its tables, with no topics.
        passages: The sample.
        features: The sample's features.
        shares: The answer of the model and of the junk topics, of shape (passages, clusters).
    """

    topic_set: TopicSet
    passages: Passages
    features: Features
    shares: np.ndarray

    @property
    def cluster_sizes(self) -> np.ndarray:
        """How many of the sample's passages each cluster has."""
        return np.bincount(self.shares.argmax(axis=1), minlength=self.shares.shape[1])
