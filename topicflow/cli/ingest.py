"""The `ingest` command."""

from topicflow.cli.display import print_json_lines
from topicflow.cli.options import ConfigFile, DateColumn, IdColumn, Inputs, Overrides, Split, TextColumns, settings_from


def ingest(
    inputs: Inputs,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Show the documents as the other commands read them."""
    from topicflow.commands.ingest import ingested
    from topicflow.config import build_config

    settings = settings_from(text, id, date, split, overrides)
    table = ingested(inputs, build_config(config, settings))
    print_json_lines(table.rows)
