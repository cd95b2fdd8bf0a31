"""Scoring lists of words that came from any tool, with no project."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError, InputError
from topicflow.metrics.masked_model import MaskedModel
from topicflow.metrics.registry import AGREEMENT, METRICS, Evidence, check_metrics
from topicflow.metrics.word_attention import WordAttention
from topicflow.notices import notify
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import choose_encoder, choose_languages, make_analyzer, make_chat
from topicflow.readers.sources import read_documents
from topicflow.readers.word_lists import read_word_lists
from topicflow.text.stop_words import stop_words


def score_word_lists(
    words: Any, metric: str, reference: Any, top: int | None, config: Config, progress: Progress
) -> Rows:
    """Return a row with the score of each list, and with how many of its words the `reference` corpus lacks."""
    _check_metric(metric, reference)
    needs = METRICS[metric].needs
    if isinstance(words, str | os.PathLike):
        words = Path(words).expanduser()
    ids, word_lists = read_word_lists(words, top)
    if metric == "intrusion" and len(word_lists) < 2:
        raise InputError("intrusion takes its intruders from the other lists. Give at least two.")
    texts = []
    if "texts" in needs:
        texts = [document.text for document in read_documents(reference, config.input)]

    evidence = _evidence(word_lists, texts, metric, config, progress)
    values = METRICS[metric].measure(evidence)
    if "chat" in needs:
        if all(value is None for value in values):
            raise ConfigError(f"No list could be scored: {evidence.chat().problem}")
        evidence.chat().report()
    rows = [{"id": list_id, "value": value} for list_id, value in zip(ids, values, strict=True)]
    if not texts:
        return Rows(["id", "value"], rows)

    missing_counts = evidence.reference.missing()
    for row, count in zip(rows, missing_counts, strict=True):
        row["missing"] = int(count)
    if total := sum(missing_counts):
        notify(f"{total} listed word(s) are not in the reference, which lowers their lists' scores. See `missing`.")
    return Rows(["id", "value", "missing"], rows)


def _check_metric(metric: str, reference: Any) -> None:
    """Refuse a metric that is unknown, or that needs more than the caller has given."""
    check_metrics([metric], AGREEMENT)
    if metric in AGREEMENT or "project" in METRICS[metric].needs:
        raise ConfigError(f"{metric} needs to know each text's topic. Use `topicflow score PROJECT --metric {metric}`.")
    if "texts" in METRICS[metric].needs and reference is None:
        raise ConfigError(f"{metric} needs a corpus to look the words up in. Give one with --reference.")


def _evidence(
    word_lists: Sequence[Sequence[str]], texts: list[str], metric: str, config: Config, progress: Progress
) -> Evidence:
    """Gather what the metric may draw on. Models are loaded only if it needs them."""
    joined_lists = [" ".join(word_list) for word_list in word_lists]
    languages = choose_languages(config, texts or joined_lists)
    # A listed word counts as a word of the reference even if it looks like a number or a code.
    listed_words = set(" ".join(joined_lists).split())
    analyzer = make_analyzer(config, languages, keep=listed_words)
    reference_words = []
    if texts:
        reference_words = [analyzer.analyze(text).words for text in progress.track("Splitting", texts)]

    encoder = cache(partial(choose_encoder, config.embed, languages))
    track_scoring = partial(progress.track, "Scoring")
    return Evidence(
        topics=word_lists,
        texts=reference_words,
        stop_words=stop_words(languages) if metric == "quality" else set(),
        embed=lambda phrases: CachedEncoder(encoder()).encode(phrases),
        cloze=MaskedModel(config.score.cpmi_model, config.embed.device, track_scoring),
        attention=WordAttention(encoder, track_scoring),
        chat=cache(partial(make_chat, config, progress)),
        samples=config.score.cpmi_samples,
        seed=config.seed,
    )
