"""`score`: any metric, for a project as it stands or for word lists from any tool."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError, InputError, TopicflowError
from topicflow.metrics.masked_model import MaskedModel
from topicflow.metrics.registry import AGREEMENT, METRICS, Evidence, check_metrics
from topicflow.notices import notify
from topicflow.outputs.tables import Rows, Tables, rounded
from topicflow.pipeline.components import Components, choose_encoder, choose_languages, make_chat
from topicflow.pipeline.draft import Draft
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.intake import Intake
from topicflow.pipeline.scoring import check_goals, label_agreement, score_rows
from topicflow.readers.sources import read_documents
from topicflow.readers.word_lists import read_word_lists
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.text.analyzer import Analyzer
from topicflow.text.stop_words import stop_words


def score_project(
    folder: ProjectFolder,
    manifest: Manifest,
    config: Config,
    metrics: Sequence[str],
    label: str | None,
    progress: Progress,
) -> Rows:
    """By default, every metric that is quick and needs no model beyond the project's own."""
    check_goals(metrics, label)
    lacking = {"time"} if manifest.settled.encoder else {"time", "encoder"}
    names = (
        [n for n in metrics if n in METRICS]
        if metrics
        else [n for n, m in METRICS.items() if not lacking & set(m.needs)]
    )
    agreement = label_agreement(Tables(folder, manifest), label) if label else {}
    rows = [{"metric": name, "topic": None, "value": value} for name, value in agreement.items()]
    if names:
        intake = Intake(manifest.shards, manifest.sources)
        draft = Draft(Runner(folder, progress), Components(folder, config, manifest.settled), intake, manifest)
        rows += score_rows(draft, names, must_succeed=True)
        draft.report_chat()
    return Rows(["metric", "topic", "value"], map(rounded, rows))


def score_word_lists(
    words: Any, metric: str, reference: Any, top: int | None, config: Config, progress: Progress
) -> Rows:
    check_metrics([metric], AGREEMENT)
    needs = METRICS[metric].needs if metric in METRICS else ("project",)
    if "project" in needs:
        raise ConfigError(f"{metric} needs to know each text's topic. Use `topicflow score PROJECT --metric {metric}`.")
    if "texts" in needs and reference is None:
        raise ConfigError(f"{metric} needs a corpus to look the words up in. Give one with --reference.")
    ids, lists = read_word_lists(Path(words).expanduser() if isinstance(words, str | os.PathLike) else words, top)
    if metric == "intrusion" and len(lists) < 2:
        raise InputError("intrusion takes its intruders from the other lists. Give at least two.")
    texts = [document.text for document in read_documents(reference, config.input)] if "texts" in needs else []
    languages = choose_languages(config, texts or [" ".join(own) for own in lists])
    analyzer = Analyzer(
        languages, spacy_model=config.text.spacy_model, keep={w for own in lists for t in own for w in t.split()}
    )
    chat = cache(partial(make_chat, config, progress))
    encoder = cache(lambda: CachedEncoder(choose_encoder(config.embed, languages)))
    found = Evidence(
        topics=lists,
        texts=[analyzer.analyze(text).words for text in (progress.track("Splitting", texts) if texts else [])],
        stop_words=stop_words(languages) if metric == "quality" else set(),
        embed=lambda phrases: encoder().encode(phrases),
        cloze=MaskedModel(config.score.cpmi_model, config.embed.device, partial(progress.track, "Scoring")),
        chat=chat,
        samples=config.score.cpmi_samples,
        seed=config.seed,
    )
    columns: dict[str, Sequence] = {"id": ids, "value": METRICS[metric].measure(found)}
    if "chat" in needs:
        if all(value is None for value in columns["value"]):
            raise TopicflowError(f"No list could be scored: {chat().problem}")
        chat().report()
    if texts:
        columns["missing"] = [int(count) for count in found.reference.missing()]
        if total := sum(columns["missing"]):
            notify(f"{total} listed word(s) are not in the reference, which lowers their lists' scores. See `missing`.")
    return Rows(list(columns), [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
