"""The `assign` command."""

import topicflow
from topicflow.cli.display import print_json_lines
from topicflow.cli.options import (
    DateColumn,
    Embeddings,
    IdColumn,
    Inputs,
    Overrides,
    ProjectPath,
    Split,
    TextColumns,
    settings_from,
)


def assign(
    project: ProjectPath,
    inputs: Inputs,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    embeddings: Embeddings = None,
    overrides: Overrides = None,
) -> None:
    """Give topics to other documents, without adding them to the project."""
    from topicflow.pipeline.executors.progress import Progress

    settings = settings_from(text, id, date, split, overrides)
    table = topicflow.load(project)._assigned(inputs, settings, Progress(show=True), embeddings)
    print_json_lines(table.rows)
