"""Printing the result of `score`: tables on a terminal, and JSON Lines anywhere else."""

import sys
from typing import TYPE_CHECKING

from topicflow.cli.display import print_frame, print_lines, print_table

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.project import Project

# This many metrics fit beside a topic's name in 80 columns. Any more go in further tables.
_METRICS_PER_TABLE = 4


def show_project_scores(scores: "pd.DataFrame", project: "Project") -> None:
    """Print a row for each topic with its name, and one for all of them, and then the notes."""
    if not sys.stdout.isatty():
        print_frame(scores, as_json=True)
        return
    overall = scores[scores.topic.isna()].set_index("metric")
    by_topic = scores.dropna(subset="topic").set_index(["metric", "topic"]).value.to_dict()
    topics = project.topics.to_dict("records")

    metrics = list(overall.index)
    for start in range(0, len(metrics), _METRICS_PER_TABLE):
        shown = metrics[start : start + _METRICS_PER_TABLE]
        rows = []
        for topic in topics:
            values = [_number(by_topic.get((metric, topic["topic"]))) for metric in shown]
            if any(values):
                rows.append([topic["topic"], topic["name"] + (" *" if topic["mixed"] else ""), *values])
        rows.append([None, "All topics", *(_number(overall.value[metric]) for metric in shown)])
        print_table(["topic", "name", *shown], rows)
        print_lines("")
    if by_topic and any(topic["mixed"] for topic in topics):
        print_lines("* Mixed: it holds unrelated subjects, so consider splitting it.")
    print_lines(*(f"{metric}: {note}" for metric, note in overall.note.dropna().items()))


def show_list_scores(scores: "pd.DataFrame") -> None:
    """Print a row for each list of words, and then the note, which they share."""
    if not sys.stdout.isatty():
        print_frame(scores, as_json=True)
        return
    table = scores.drop(columns="note", errors="ignore").assign(value=scores.value.map(_number))
    print_table(list(table.columns), table.to_numpy().tolist())
    if "note" in scores:
        print_lines("", scores.note.iloc[0])


def _number(value: float | None) -> str:
    """Write a value with room for its sign, so that a column lines up. A missing one is empty."""
    import pandas as pd

    return "" if pd.isna(value) else f"{value: .3f}"
