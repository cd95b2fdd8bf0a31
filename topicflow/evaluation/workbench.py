"""The workbench of `compare` and `tune`: a corpus embedded once in a temporary project, for many fits."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.config import Config, build_config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import TopicflowError
from topicflow.evaluation.metrics import METRICS
from topicflow.exports.tables import Tables
from topicflow.pipeline.auto_settings import resolve_auto_settings
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.factories import project_chat
from topicflow.pipeline.flow import assign_rows, prepare_rows
from topicflow.pipeline.preparation import preparation_stages
from topicflow.pipeline.sampling import draw_sample, sample_passages
from topicflow.pipeline.stages.describe import describe, describe_plainly
from topicflow.pipeline.stages.fit import fit
from topicflow.pipeline.stages.ingest import ingest
from topicflow.pipeline.stages.match import match
from topicflow.pipeline.stages.publish import build_manifest
from topicflow.pipeline.stages.score import evidence_for, label_agreement, score_rows
from topicflow.pipeline.term_weights import sample_counts
from topicflow.store import ledger
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings
from topicflow.support.notices import collect_notices
from topicflow.support.progress import Progress


class Attempt(NamedTuple):
    """One fit: its topic count, time and scores; each topic's keywords; and each passage's topic, by id and span."""

    figures: dict[str, Any]
    keywords: list[list[str]]
    labels: dict[tuple[str, tuple[int, int]], int]


class Workbench:
    """A prepared corpus, and the sample that every attempt is fitted on."""

    def __init__(
        self, corpus: Corpus, config: Config, resolved: ResolvedSettings, encoder: SentenceEncoder | None
    ) -> None:
        self.corpus = corpus
        self.config = config
        self.resolved = resolved
        self.encoder = encoder
        self.corpus_hash = corpus.fingerprint(unit=corpus.unit)
        self.passages = sample_passages(corpus, self.config.model.sample, unit=corpus.unit)

    def attempt(
        self, settings: dict[str, Any], metrics: Sequence[str], label: str | None, *, among_models: bool
    ) -> Attempt:
        """Fit with these settings on top of the bench's, and score the topics.

        An attempt `among_models` is scored on plain keywords, as its rivals are, and any other on those that a run
        would show. `seconds` covers fitting, assigning and finding the keywords.
        """
        started = time.perf_counter()
        config = varied(self.config, settings)
        resolved = self.resolved
        quiet = Progress()
        chat = project_chat(self.corpus.folder, config, quiet)
        fitted = fit(self.corpus, config, resolved, self.encoder, chat, quiet, self.passages)
        topics = match(fitted, resolved, None)
        corpus = assign_rows(self.corpus, topics, config, resolved, quiet)
        sample = draw_sample(corpus, topics, config.model, fitted)
        if among_models:
            topics = describe_plainly(topics, sample, config.describe.keywords)
        else:
            topics = describe(corpus, topics, sample, config, chat, quiet, with_map=False)
        figures = {"topics": len(topics.assigner.live), "seconds": round(time.perf_counter() - started, 1)}

        evidence = evidence_for(topics, sample, config, resolved, chat, quiet)
        if among_models:
            # A model's own weights, as of TF-IDF in nmf, would not be on its rivals' scale.
            counts = sample_counts(topics, sample)
            evidence.term_weights = lambda: counts / counts.sum(axis=1, keepdims=True).clip(1)
        topic_metrics = [name for name in metrics if name in METRICS]
        for row in score_rows(topics, evidence, topic_metrics):
            if row["topic"] is None:
                figures[row["metric"]] = row["value"]
        if label:
            manifest = build_manifest("run", corpus, topics, config, resolved)
            figures |= label_agreement(Tables(corpus.folder, manifest), label)
        places = zip(sample.passages.ids, sample.passages.spans, strict=True)
        labels = dict(zip(places, sample.assignments.topics.tolist(), strict=True))
        return Attempt(figures, [list(words) for words in evidence.topics], labels)


@contextmanager
def workbench(data: Any, config: Config, progress: Progress) -> Iterator[Workbench]:
    """Read and embed a corpus, and yield a workbench for it. Its folder is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as path, collect_notices():
        try:
            corpus = ingest(data, ProjectFolder(Path(path)), config.input, progress)
            resolved, encoder = resolve_auto_settings(corpus, config, progress, needs_encoder=True)
            stages = preparation_stages(corpus.folder, config, resolved, encoder)
            yield Workbench(prepare_rows(corpus, stages, config, resolved, progress), config, resolved, encoder)
        finally:
            ledger.withdraw(Path(path))


def failure_text(error: Exception) -> str:
    """Say why an attempt failed. Another library's error may mean little without the name of its class."""
    if isinstance(error, TopicflowError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def varied(config: Config, settings: dict[str, Any]) -> Config:
    """Apply an attempt's settings to a config. Options and guides are dropped if the model changes."""
    stored = config.model_dump()
    if settings.get("model.name", config.model.name) != config.model.name:
        stored["model"] |= {"options": {}, "guides": [], "codebook": None}
    return build_config(stored, {"describe.names": "keywords", "score.extra": []}, settings)
