"""The score stage: the same measures of every model's topics, against the corpus itself."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError, TopicflowError, suggest
from topicflow.metrics.masked_model import MaskedModel
from topicflow.metrics.membership import agreement
from topicflow.metrics.registry import AGREEMENT, METRICS, Evidence, check_metrics, overall_value
from topicflow.notices import notify
from topicflow.outputs.tables import Tables
from topicflow.pipeline.components import choose_encoder
from topicflow.readers.values import as_text

if TYPE_CHECKING:
    from topicflow.pipeline.draft import Draft

TOP_WORDS = 10
SCORE_SCHEMA = pa.schema({"metric": pa.string(), "topic": pa.int32(), "value": pa.float64()})
_REFITS = 3


def check_goals(metrics: Sequence[str], label: str | None) -> None:
    check_metrics(metrics, AGREEMENT)
    if set(metrics) & set(AGREEMENT) and not label:
        raise ConfigError("ami, nmi, ari and purity compare topics with labels. Name their column with --label.")


def usual_metrics(draft: "Draft") -> list[str]:
    """Those of every run. A project with no encoder has only the lexical ones."""
    quality = ["quality"] * bool(draft.components.settled.encoder)
    return list(dict.fromkeys([*quality, "npmi", "c_v", "diversity", *draft.config.score.extra]))


def score_rows(draft: "Draft", names: Sequence[str], *, must_succeed: bool = False) -> list[dict]:
    """For each metric: a row with no topic for its overall value, and one for each topic."""
    ids, found = [topic.id for topic in draft.assigner.live], _evidence(draft)
    rows: list[dict] = []
    for name in names:
        values = METRICS[name].measure(found)
        overall = overall_value(name, values, found)
        if must_succeed and overall is None and "chat" in METRICS[name].needs and draft.chat.problem:
            raise TopicflowError(f"No topic could be scored by {name}: {draft.chat.problem}")
        rows += [
            {"metric": name, "topic": t, "value": v} for t, v in zip([None, *ids], [overall, *values], strict=True)
        ]
    return rows


def _evidence(draft: "Draft") -> Evidence:
    config, sample, words = draft.config, draft.sample, draft.described("words")

    @cache
    def encoder() -> CachedEncoder:
        components = draft.components
        return components.cached_encoder or CachedEncoder(choose_encoder(config.embed, components.settled.languages))

    def refits() -> Iterator[np.ndarray]:
        for step in draft.runner.progress.track("Refitting", range(1, _REFITS + 1)):
            model = draft.fitted_model((config.seed + 1000 * step) % 2**31)
            yield model.shares(sample.features(model)).argmax(axis=1)

    return Evidence(
        topics=[words[topic.id][:TOP_WORDS] for topic in draft.assigner.live],
        texts=sample.words,
        stop_words=draft.model.all_stop_words(),
        embed=lambda phrases: encoder().encode(phrases),
        cloze=MaskedModel(
            config.score.cpmi_model, config.embed.device, partial(draft.runner.progress.track, "Scoring")
        ),
        chat=lambda: draft.chat,
        samples=config.score.cpmi_samples,
        seed=config.seed,
        labels=draft.assigner.judge(draft.features, sample.words).topics,
        refits=refits,
    )


def label_agreement(tables: Tables, column: str) -> dict[str, float]:
    """Over all rows that have both a label and a topic."""
    pairs, columns, n_rows = [], set(), 0
    for table in tables.shard_tables(["meta"], ["topic"]):
        for meta, topic in zip(map(json.loads, table["meta"].to_pylist()), table["topic"].to_pylist(), strict=True):
            columns.update(meta)
            n_rows += 1
            if (label := as_text(meta.get(column)).strip()) and topic is not None:
                pairs.append((label, topic))
    if not pairs:
        advice = (
            suggest(column, sorted(columns - {column})) if columns - {column} else "Add such a column to the input."
        )
        raise ConfigError(f"No row has a label in column {column!r}. {advice}")
    if len(pairs) < n_rows:
        notify(f"{n_rows - len(pairs)} row(s) lack a label or a topic, and are left out of the agreement.")
    return agreement(*zip(*pairs, strict=True))
