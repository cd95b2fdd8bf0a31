"""One corpus, embedded once in a temporary project, on which `compare` and `tune` try many models and settings."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topicflow import ledger
from topicflow.commands.preparation import PREPARATION
from topicflow.config import Config, build_config
from topicflow.errors import TopicflowError
from topicflow.metrics.registry import METRICS
from topicflow.notices import collect_notices
from topicflow.outputs.tables import Tables
from topicflow.pipeline.components import Components
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.choice import choose_executor
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.sample import draw_sample
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.settling import settle
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.describe import describe
from topicflow.pipeline.stages.describe.plain import describe_plainly
from topicflow.pipeline.stages.fit import fit
from topicflow.pipeline.stages.ingest import ingest
from topicflow.pipeline.stages.match import match
from topicflow.pipeline.stages.publish import build_manifest
from topicflow.pipeline.stages.score import label_agreement, score_rows
from topicflow.store.folder import ProjectFolder


class Workbench:
    """A prepared corpus, and the sample that every attempt is fitted on."""

    def __init__(self, corpus: Corpus, components: Components) -> None:
        self.corpus = corpus
        self.components = components
        self.config = components.config
        self.corpus_hash = corpus.fingerprint(by_segment=components.by_segment)
        self.passages = sample_passages(corpus, self.config.model.sample, by_segment=components.by_segment)

    def attempt(
        self, settings: dict[str, Any], metrics: Sequence[str], label: str | None, *, among_models: bool
    ) -> dict[str, Any]:
        """Fit with these settings on top of the bench's, and return the topic count, the time and the scores.

        An attempt `among_models` is scored on plain keywords, as its rivals are, and any other on those that a run
        would show. `seconds` covers fitting, assigning and finding the keywords.
        """
        started = time.perf_counter()
        components = Components(self.corpus.folder, varied(self.config, settings), self.components.settled)
        components.encoder = self.components.encoder
        fitted = fit(self.corpus, components, self.passages)
        topics = match(fitted, None)
        corpus = choose_executor(components).apply(self.corpus, [assign(topics)])
        sample = draw_sample(corpus, topics, fitted)
        if among_models:
            topics = describe_plainly(topics, sample)
        else:
            topics = describe(corpus, topics, sample, with_map=False)
        figures = {"topics": len(topics.assigner.live), "seconds": round(time.perf_counter() - started, 1)}

        topic_metrics = [name for name in metrics if name in METRICS]
        for row in score_rows(topics, sample, topic_metrics):
            if row["topic"] is None:
                figures[row["metric"]] = row["value"]
        if label:
            figures |= label_agreement(Tables(corpus.folder, build_manifest("run", corpus, topics)), label)
        return figures


@contextmanager
def workbench(data: Any, config: Config, progress: Progress) -> Iterator[Workbench]:
    """Read and embed a corpus, and yield a workbench for it. Its folder is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as path, collect_notices():
        try:
            corpus = ingest(data, ProjectFolder(Path(path)), config.input, progress)
            components = settle(corpus, config, progress, needs_encoder=True)
            corpus = choose_executor(components).apply(corpus, PREPARATION)
            yield Workbench(corpus, components)
        finally:
            ledger.withdraw(Path(path))


def failure_text(error: Exception) -> str:
    """Say why an attempt failed. Another library's error may mean little without the name of its class."""
    if isinstance(error, TopicflowError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def varied(config: Config, settings: dict[str, Any]) -> Config:
    """Return the settings of one attempt. Options and guides belong to one model, and are not handed to another."""
    stored = config.model_dump()
    if settings.get("model.name", config.model.name) != config.model.name:
        stored["model"] |= {"options": {}, "guides": []}
    return build_config(stored, {"describe.names": "keywords", "score.extra": []}, settings)
