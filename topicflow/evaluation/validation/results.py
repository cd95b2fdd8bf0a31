"""The `validation` table: each task's result over all answers, then for each coder and for each topic."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from topicflow.errors import ConfigError
from topicflow.evaluation.validation import statistics
from topicflow.evaluation.validation.tasks import keyword_keys, topic_keywords
from topicflow.exports.sharing import SharedTables
from topicflow.exports.statistics.observations import shown_number
from topicflow.exports.tables import Rows, Tables
from topicflow.store.answers import Round, Task, read_audit
from topicflow.support.notices import notify

COLUMNS = [
    *("task", "coder", "topic", "name", "items", "coders", "answers"),
    *("value", "low", "high", "chance", "p", "alpha"),
]


@dataclass(frozen=True)
class Results:
    """The table's rows, the round that they are of, and how many of its topics have since changed or ended."""

    rows: list[dict[str, Any]]
    round: Round
    n_changed: int


def results_of(tables: Tables) -> Results | None:
    """Score the round that last took answers, if any has."""
    answered = [round_ for round_ in read_audit(tables.folder).rounds if any(round_.answers.values())]
    if not answered:
        return None
    round_ = answered[-1]
    today = keyword_keys(topic_keywords(SharedTables(tables, with_text=True)))
    unchanged = [topic for topic, key in round_.topics.items() if today.get(topic) == key]
    coders = sorted(round_.answers)
    rows = []
    for task in get_args(Task):
        items = [name for name, question in round_.questions.items() if question.task == task]
        parts: list[tuple[dict, list[str], list[str]]] = [({}, items, coders)]
        parts += [({"coder": coder}, items, [coder]) for coder in coders]
        for topic in unchanged:
            own = [name for name in items if round_.questions[name].topic == topic]
            parts.append(({"topic": topic, "name": tables.manifest.topics[topic].name}, own, coders))
        for labels, its_items, its_coders in parts:
            if figures := _figures(round_, its_items, its_coders):
                rows.append(dict.fromkeys(COLUMNS) | {"task": task} | labels | figures)
    return Results(rows, round_, len(round_.topics) - len(unchanged))


def validation_table(tables: Tables) -> Rows:
    """Return the results, with a notice if the topics are no longer those that were judged."""
    results = results_of(tables)
    if not results:
        raise ConfigError("No coder has answered yet. `topicflow validate PROJECT -o FOLDER` writes their tasks.")
    if results.n_changed:
        notify(
            f"The coders judged version {results.round.version}. Of its {len(results.round.topics)} topics, "
            f"{results.n_changed} have since ended or have other keywords. To judge today's, validate again."
        )
    return Rows(COLUMNS, results.rows)


def _figures(round_: Round, items: list[str], coders: list[str]) -> dict[str, Any]:
    """Return the figures of these coders' answers to these items of one task, or none if there is no answer."""
    sheets = [round_.answers[coder] for coder in coders if not round_.answers[coder].keys().isdisjoint(items)]
    items = [item for item in items if any(item in sheet for sheet in sheets)]
    if not items:
        return {}
    questions = [round_.questions[item] for item in items]
    n_options, is_rating = questions[0].n_options, questions[0].task == "rating"
    chosen = [[sheet[item] - 1 for sheet in sheets if item in sheet] for item in items]
    votes = np.array([np.bincount(options, minlength=n_options) for options in chosen])

    figures = {"alpha": statistics.krippendorff_alpha(votes, ordinal=is_rating) if len(items) > 1 else None}
    if is_rating:
        mean = statistics.mean_rating(votes)
    else:
        keys = np.array([question.key for question in questions]) - 1
        mean = statistics.precision(votes, keys)
        figures |= {"chance": 1 / n_options, "p": statistics.p_against_chance(votes, keys) if len(items) > 1 else None}
    figures |= {"value": mean.mean, "low": mean.low, "high": mean.high}
    counts = {"items": len(items), "coders": len(sheets), "answers": int(votes.sum())}
    return counts | {name: shown_number(value) for name, value in figures.items()}
