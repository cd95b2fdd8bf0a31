"""`compare`: fit several models, or several numbers of topics, on one set of embeddings, each with several seeds."""

import os
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides, listed
from topicflow.errors import ConfigError
from topicflow.evaluation.metrics.likelihood import MODELS_WITH_LIKELIHOOD
from topicflow.evaluation.workbench import Attempt, Workbench, failure_text, varied, workbench
from topicflow.exports.frames import as_frame
from topicflow.exports.hidden import masked
from topicflow.exports.statistics.regression import mean_with_interval
from topicflow.exports.tables import Rows, rounded
from topicflow.pipeline.factories import check_settings
from topicflow.readers.finding import as_paths
from topicflow.report import figures, page
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

Count = int | Literal["auto", "coarser", "finer"]

# Every model that needs no language model.
_DEFAULT_MODELS = ("graph", "nmf", "lda", "senmfk", "s3", "top2vec", "bertopic", "sstm")

# The quick metrics that any model's topics can be given.
_COMPARED_METRICS = ("quality", "npmi", "c_v", "exclusivity", "diversity", "coverage")

# The fewest seeds that give an interval worth reading: with two, it is 13 standard errors each way.
_USUAL_SEEDS = 3

# Two topics that share less than a quarter of their texts are no versions of one subject.
_LEAST_OVERLAP = 0.25


def compare(
    data: Any,
    models: str | Sequence[str] = (),
    *,
    topics: Count | Sequence[Count] = (),
    seeds: int = _USUAL_SEEDS,
    label: str | None = None,
    plot: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Fit each model with each number of topics on one set of embeddings. `plot` names an HTML file to draw them in.

    Each score is the mean over `seeds` fits, and has its 95% interval in `NAME_low` and `NAME_high`. `topics` and
    `keywords` are those of the first. Every model's topics get their keywords from one plain step, so that the scores
    judge the topics alone. A model that fails does not stop the others. Its row has no scores, and says why under
    `error`.
    """
    if seeds < 1:
        raise ConfigError(f"--seeds is {seeds}. Give 1 or more.")
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))
    if plot:
        page.check_page_path(Path(plot).expanduser(), as_paths(data) or [])
    pairs = product(listed(models) or _DEFAULT_MODELS, listed(topics) or [resolved.model.topics])
    attempts = [{"model.name": name, "model.topics": count} for name, count in pairs]
    # A model that the user named is checked before any slow work. One of the defaults may just not be installed.
    for attempt in attempts if models else attempts[:1]:
        check_settings(varied(resolved, attempt))
    rows, first_fits = _try_each(attempts, seeds, data, resolved, label, Progress(progress))
    scored = [row for row in rows if "error" not in row]
    if plot:
        page.write_page(
            Path(plot).expanduser(),
            "comparison.html",
            title="Models compared",
            figure=figures.comparison(scored),
            trade_off=figures.trade_off(scored),
            rows=scored,
            seeds=seeds,
            side_by_side=masked(side_by_side(first_fits)),
        )
    names = list(dict.fromkeys(name for row in [*scored, *rows] for name in row))
    names.sort(key=lambda name: name in ("keywords", "error"))
    return as_frame(Rows(names, [{name: row.get(name) for name in names} for row in rows]))


def side_by_side(fits: Sequence[Attempt]) -> list[list[dict | None]]:
    """Lay out topics with a column for each fit, and in one row those that share most of their texts.

    A topic joins the row whose first topic it overlaps most, one to one, or else starts a row. A cell has its
    `keywords`, its `share` of the texts, and that `overlap`, which is the F1 of the two topics' texts.
    """
    from scipy.optimize import linear_sum_assignment

    rows: list[list[dict | None]] = []
    first_members: list[set] = []
    for column, fit in enumerate(fits):
        members: list[set] = [set() for _ in fit.keywords]
        for place, topic in fit.labels.items():
            members[topic].add(place)
        overlaps = np.zeros((len(members), len(rows)))
        for (topic, own), (row, first) in product(enumerate(members), enumerate(first_members)):
            overlaps[topic, row] = 2 * len(own & first) / max(len(own) + len(first), 1)
        overlaps[overlaps < _LEAST_OVERLAP] = 0
        row_of = {pair[0]: pair[1] for pair in zip(*linear_sum_assignment(-overlaps), strict=True) if overlaps[pair]}
        for topic in sorted(range(len(members)), key=lambda topic: -len(members[topic])):
            cell = {"keywords": fit.keywords[topic], "share": len(members[topic]) / len(fit.labels), "overlap": None}
            if topic in row_of:
                rows[row_of[topic]][column] = cell | {"overlap": float(overlaps[topic, row_of[topic]])}
            else:
                rows.append([cell if place == column else None for place in range(len(fits))])
                first_members.append(members[topic])
    return rows


def _try_each(
    attempts: list[dict], seeds: int, data: Any, config: Config, label: str | None, progress: Progress
) -> tuple[list[dict], list[Attempt]]:
    """Return a row of figures or an `error` for each attempt's settings, and the first fit of each that did not fail.

    Not all may fail.
    """
    rows, first_fits, errors = [], [], []
    with workbench(data, config, progress) as bench:
        for settings in progress.track("Comparing", attempts):
            row = {"model": settings["model.name"]}
            try:
                fits = _fit_with_seeds(bench, settings, seeds, label)
                row |= _summary(fits)
                first_fits.append(fits[0])
            except Exception as error:  # The models bring many libraries, and any may fail on some corpus.
                errors.append(error)
                row["error"] = failure_text(error)
                notify(f"{row['model']} with topics={settings['model.topics']} failed: {row['error']}")
            rows.append(rounded(row))
    if len(errors) == len(attempts):
        raise errors[0]
    return rows, first_fits


def _fit_with_seeds(bench: Workbench, settings: dict, seeds: int, label: str | None) -> list[Attempt]:
    """Fit with the configured seed and those after it."""
    config = bench.config
    check_settings(varied(config, settings))
    metrics = [name for name in dict.fromkeys([*_COMPARED_METRICS, *config.score.extra]) if name != "held-out"]
    if settings["model.name"] in MODELS_WITH_LIKELIHOOD:
        metrics.append("held-out")
    reseeded = [settings | {"seed": (config.seed + step) % 2**31} for step in range(seeds)]
    return [bench.attempt(each, metrics, label, among_models=True) for each in reseeded]


def _summary(fits: list[Attempt]) -> dict[str, Any]:
    """Return the first fit's topics, and each figure's mean over all the fits, with Student's interval."""
    counts = [fit.figures["topics"] for fit in fits]
    seconds = round(float(np.mean([fit.figures["seconds"] for fit in fits])), 1)
    row = {"topics": counts[0], "topics_low": min(counts), "topics_high": max(counts), "seconds": seconds}
    for name in fits[0].figures:
        if name not in row:
            values = [fit.figures[name] for fit in fits if fit.figures[name] is not None]
            mean = mean_with_interval(np.array(values))
            row |= {name: mean.mean, f"{name}_low": mean.low, f"{name}_high": mean.high}
    return row | {"keywords": fits[0].keywords}
