"""`score PROJECT`: compute metrics for a project's current topics."""

from collections.abc import Sequence

from topicflow.config import Config
from topicflow.evaluation.metrics import METRICS
from topicflow.exports.tables import Rows, Tables, rounded
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.factories import project_chat
from topicflow.pipeline.sampling import draw_sample
from topicflow.pipeline.stages.score import SCORE_SCHEMA, check_goals, evidence_for, label_agreement, score_rows
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.progress import Progress


def score_project(
    folder: ProjectFolder,
    manifest: Manifest,
    config: Config,
    metrics: Sequence[str],
    label: str | None,
    progress: Progress,
) -> Rows:
    """Measure a version's topics with these metrics, and against the known labels in a column if one is named."""
    check_goals(metrics, label)
    rows: list[dict] = []
    if label:
        for name, value in label_agreement(Tables(folder, manifest), label).items():
            rows.append({"metric": name, "topic": None, "value": value, "note": None})

    topic_metrics = [name for name in metrics or _quick_metrics(manifest) if name in METRICS]
    if topic_metrics:
        topics = TopicSet.of_version(folder, manifest, config)
        chat = project_chat(folder, config, progress)
        sample = draw_sample(Corpus.of_version(folder, manifest), topics, config.model)
        evidence = evidence_for(topics, sample, config, manifest.resolved, chat, progress)
        rows.extend(score_rows(topics, evidence, topic_metrics, required=True))
        chat.report()
    return Rows(SCORE_SCHEMA.names, map(rounded, rows))


def _quick_metrics(manifest: Manifest) -> list[str]:
    """Return every metric that is quick and needs no model beyond the project's own."""
    unavailable = {"time"}
    if not manifest.resolved.encoder:
        unavailable.add("encoder")
    return [name for name, metric in METRICS.items() if unavailable.isdisjoint(metric.needs)]
