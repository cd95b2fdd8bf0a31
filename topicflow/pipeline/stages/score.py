"""The score stage: coherence, diversity and stability of any model's topics, measured on the corpus itself."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
import pyarrow as pa

from topicflow.config import Config, ScoreSettings
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import ConfigError, suggest
from topicflow.evaluation.metrics import AGREEMENT, Evidence, check_metrics, measure, overall_value, untested_note
from topicflow.evaluation.metrics.attention import WordAttention
from topicflow.evaluation.metrics.cpmi import MaskedModel
from topicflow.evaluation.metrics.likelihood import held_out_likelihood
from topicflow.evaluation.metrics.membership import agreement
from topicflow.exports.tables import Tables
from topicflow.llm.chat import Chat
from topicflow.models.common.topic_count import RESAMPLE_SHARE
from topicflow.models.tracking.added_topics import with_added_topics
from topicflow.pipeline.factories import choose_encoder, make_judge
from topicflow.pipeline.fitting import fit_model
from topicflow.pipeline.junk_topics import without_junk
from topicflow.pipeline.sampling import Sample
from topicflow.pipeline.term_weights import fitted_clusters, sample_counts, weigh_terms
from topicflow.pipeline.topic_set import TopicSet
from topicflow.readers.document import as_text
from topicflow.store.manifest import ResolvedSettings
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

SCORE_SCHEMA = pa.schema({"metric": pa.string(), "topic": pa.int32(), "value": pa.float64(), "note": pa.string()})

# Coherence is reported on a topic's top ten words throughout the literature.
_TOP_WORDS = 10

# Each refit that measures stability takes as long as the fit, so there are few.
_STABILITY_REFITS = 3


def score(topics: TopicSet, evidence: Evidence, settings: ScoreSettings) -> TopicSet:
    """Measure described topics with the metrics of every run, and store the result."""
    with_quality = topics.encoder is not None and not untested_note("quality", evidence)
    metrics = _usual_metrics(settings, with_quality=with_quality)
    rows = score_rows(topics, evidence, metrics)
    if "stability" not in metrics:
        rows.extend(_fitted_stability_rows(topics))
    return topics.with_table("scores", rows, partial(pa.Table.from_pylist, rows, SCORE_SCHEMA))


def score_rows(topics: TopicSet, evidence: Evidence, metrics: Sequence[str], *, required: bool = False) -> list[dict]:
    """Return, for each metric, a row with no topic for its overall value and then a row for each topic.

    It is an error if a language model left a question without a reply, or could score no topic. One that fails its
    controls is an error only if the scores are `required`, so that it does not hold up a run.
    """
    rows: list[dict] = []
    for metric in metrics:
        values, note = measure(metric, evidence, required=required)
        rows.append({"metric": metric, "topic": None, "value": overall_value(metric, values, evidence), "note": note})
        for topic, value in zip(topics.assigner.live, values, strict=True):
            rows.append({"metric": metric, "topic": topic.id, "value": value, "note": note})
    return rows


def check_goals(metrics: Sequence[str], label: str | None) -> None:
    """Refuse unknown metrics, and those that compare topics with labels if no column of labels is named."""
    check_metrics(metrics, AGREEMENT)
    if set(metrics) & set(AGREEMENT) and not label:
        raise ConfigError("ami, nmi, ari and purity compare topics with labels. Name their column with --label.")


def label_agreement(tables: Tables, column: str) -> dict[str, float]:
    """Measure how well the topics agree with a metadata column, over all rows that have both a label and a topic."""
    labels = []
    topics = []
    other_columns: set[str] = set()
    n_rows = 0
    for table in tables.shard_tables(["meta"], ["topic"]):
        n_rows += len(table)
        for row in table.to_pylist():
            meta = json.loads(row["meta"])
            other_columns.update(meta.keys() - {column})
            label = as_text(meta.get(column)).strip()
            if label and row["topic"] is not None:
                labels.append(label)
                topics.append(row["topic"])
    if not labels:
        advice = suggest(column, sorted(other_columns)) if other_columns else "Add such a column to the input."
        raise ConfigError(f"No row has a label in column {column!r}. {advice}")
    if len(labels) < n_rows:
        notify(f"{n_rows - len(labels)} row(s) lack a label or a topic, and are left out of the agreement.")
    return agreement(labels, topics)


def _fitted_stability_rows(topics: TopicSet) -> list[dict]:
    """Return the stability that the model measured in its fit, if it did, for the topics that are unchanged."""
    by_cluster = getattr(topics.model, "topic_stability_", [])
    measured = set(range(len(by_cluster))) & fitted_clusters(topics)
    values = {}
    for topic in topics.assigner.live:
        is_as_fitted = len(topic.clusters) == 1 and topic.clusters[0] in measured
        values[topic.id] = float(by_cluster[topic.clusters[0]]) if is_as_fitted else None
    known = [value for value in values.values() if value is not None]
    if not known:
        return []
    rows = [{"metric": "stability", "topic": id_, "value": value} for id_, value in values.items()]
    return [{"metric": "stability", "topic": None, "value": float(np.mean(known))}, *rows]


def _usual_metrics(settings: ScoreSettings, *, with_quality: bool) -> list[str]:
    """Return the metrics of every run. `quality` is one only for the encoder and language that it was tested with."""
    metrics = ["npmi", "c_v", "diversity", *settings.extra]
    if with_quality:
        metrics.insert(0, "quality")
    return list(dict.fromkeys(metrics))


def evidence_for(
    topics: TopicSet, sample: Sample, config: Config, resolved: ResolvedSettings, chat: Chat, progress: Progress
) -> Evidence:
    """Gather what the metrics may draw on. Models are loaded only by the metrics that need them."""
    words = topics.described("words")

    @cache
    def encoder() -> SentenceEncoder:
        return topics.encoder or choose_encoder(config.embed, resolved.languages)

    def text_vectors() -> np.ndarray:
        stored = sample.passages.embeddings if topics.encoder else None
        return CachedEncoder(encoder()).encode(sample.passages.texts) if stored is None else stored

    track_scoring = partial(progress.track, "Scoring")
    return Evidence(
        topics=[words[topic.id][:_TOP_WORDS] for topic in topics.assigner.live],
        texts=sample.passages.words,
        stop_words=topics.model.all_stop_words(),
        embed=lambda phrases: CachedEncoder(encoder()).encode(phrases),
        languages=resolved.languages,
        is_default_encoder=lambda: encoder().is_default_english,
        cloze=MaskedModel(config.score.cpmi_model, config.embed.device, track_scoring),
        is_default_cloze=config.score.cpmi_model == ScoreSettings().cpmi_model,
        attention=WordAttention(encoder, config.embed.device, track_scoring),
        chat=cache(partial(make_judge, chat, config)),
        samples=config.score.cpmi_samples,
        seed=config.seed,
        labels=sample.assignments.topics,
        names=[topic.name for topic in topics.assigner.live],
        text_vectors=text_vectors,
        refits=partial(_refitted_clusters, topics, sample, config, resolved, chat, progress),
        term_weights=lambda: weigh_terms(topics, sample_counts(topics, sample)).weights,
        likelihoods=lambda: held_out_likelihood(
            topics.model, sample.passages.texts, sample.passages.words, config.seed
        ),
    )


def _refitted_clusters(
    topics: TopicSet, sample: Sample, config: Config, resolved: ResolvedSettings, chat: Chat, progress: Progress
) -> Iterator[np.ndarray]:
    """Yield each sampled passage's cluster under models that were fitted to random subsets, with other seeds."""
    junk = [topic for topic in topics.added if topic.wordings]
    fitted = without_junk(sample.passages, junk)
    for step in progress.track("Refitting", range(1, _STABILITY_REFITS + 1)):
        seed = (config.seed + 1000 * step) % 2**31
        subset = np.random.default_rng(seed).permutation(len(fitted))[: round(RESAMPLE_SHARE * len(fitted))]
        reseeded = config.model_copy(update={"seed": seed})
        model = fit_model(fitted.take(np.sort(subset)), reseeded, resolved, topics.encoder, chat, progress, len(junk))
        features = sample.passages.features(model)
        yield with_added_topics(model.shares(features), junk, features, sample.passages.words).argmax(axis=1)
