"""`score --words`: apply a metric to word lists from any tool. `score_project` does so for a project's topics."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from topicflow.config import Config, ConfigSource, ScoreSettings, build_config, given, input_overrides
from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError, InputError
from topicflow.evaluation.metrics import AGREEMENT, METRICS, Evidence, check_metrics, measure
from topicflow.evaluation.metrics.attention import WordAttention
from topicflow.evaluation.metrics.cpmi import MaskedModel
from topicflow.exports.frames import as_frame, index_of
from topicflow.exports.tables import Rows
from topicflow.pipeline.factories import choose_encoder, choose_languages, make_analyzer, make_chat, make_judge
from topicflow.readers.document import InputSettings, Record, as_text
from topicflow.readers.json_records import read_json_lines
from topicflow.readers.sources import read_documents
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text.stop_words import stop_words

if TYPE_CHECKING:
    import pandas as pd


def score(
    words: Any,
    metric: str = "quality",
    *,
    reference: Any = None,
    top: int | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Score lists of words from any tool: lists, records with `id` and `words`, or a JSON Lines file of those.

    `reference` is the corpus that co-occurrence is counted in, and `columns` say how to read it.
    """
    if top is not None and top < 2:
        raise ConfigError(f"top is {top}. Score at least 2 words of each list.")
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    scores = as_frame(_score_word_lists(words, metric, reference, top, resolved, Progress(progress)))
    labels = index_of(words)
    return scores if labels is None else scores.set_axis(labels)


def _score_word_lists(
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
    values, note = measure(metric, evidence, required=True)
    columns: dict[str, Sequence[Any]] = {"id": ids, "value": values}
    if texts:
        columns["missing"] = [int(count) for count in evidence.reference.missing()]
        if total := sum(columns["missing"]):
            notify(f"{total} listed word(s) are not in the reference, which lowers their lists' scores. See `missing`.")
    if note:
        columns["note"] = [note] * len(ids)
    return Rows(list(columns), [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])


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
        languages=languages,
        is_default_encoder=lambda: encoder().is_default_english,
        cloze=MaskedModel(config.score.cpmi_model, config.embed.device, track_scoring),
        is_default_cloze=config.score.cpmi_model == ScoreSettings().cpmi_model,
        attention=WordAttention(encoder, config.embed.device, track_scoring),
        chat=cache(lambda: make_judge(make_chat(config, progress), config)),
        samples=config.score.cpmi_samples,
        seed=config.seed,
    )


class WordLists(NamedTuple):
    """The ids of some topics and, in the same order, each topic's terms."""

    ids: list[str]
    terms: list[list[str]]


def read_word_lists(source: Path | Iterable[Any], top: int | None) -> WordLists:
    """Read topics from a JSON Lines file, or from Python lists or dicts, keeping the first `top` terms of each.

    A topic's terms are distinct and in lower case, and "new_york" becomes the phrase "new york".
    """
    if isinstance(source, Path):
        where = str(source)
        records = _records_from_file(source)
    else:
        where = "words"
        records = _records_from_items(source)
    if not records:
        raise InputError(
            f'{where}: there are no word lists. Give lines such as {{"id": "a", "words": ["bank", "loan"]}}.'
        )

    ids = []
    terms = []
    for index, record in enumerate(records):
        fields = record.fields
        # `export topics` calls these two fields `topic` and `keywords`.
        topic_id = fields.get("id", fields.get("topic", index))
        words = fields.get("words", fields.get("keywords"))
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise InputError(f'{where}, {record.place}: `words` must be a list of strings, such as ["bank", "loan"].')
        ids.append(as_text(topic_id))
        terms.append(_distinct_terms(words)[:top])
    return WordLists(ids, terms)


def _records_from_file(path: Path) -> list[Record]:
    try:
        return list(read_json_lines(path, InputSettings()))
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Give a JSON Lines file in UTF-8.") from None


def _records_from_items(items: Iterable[Any]) -> list[Record]:
    """Make a record of each item, which is a dict or a bare list of words."""
    records = []
    for index, item in enumerate(items):
        fields = item if isinstance(item, dict) else {"words": item}
        records.append(Record(f"item {index}", fields))
    return records


def _distinct_terms(words: Iterable[str]) -> list[str]:
    """Normalise words to lower-case terms, and drop blank and repeated ones while keeping their order."""
    terms = []
    for word in words:
        normalized = unicodedata.normalize("NFKC", word).lower().replace("_", " ")
        term = " ".join(normalized.split())
        if term:
            terms.append(term)
    return list(dict.fromkeys(terms))
