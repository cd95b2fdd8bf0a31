"""The `propose` command."""

import topicflow
from topicflow.cli.display import print_frame
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    DateColumn,
    Encoder,
    IdColumn,
    Inputs,
    Overrides,
    PipelineFile,
    Split,
    TextColumns,
    settings_from,
)


def propose(
    inputs: Inputs,
    output: PipelineFile,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model list the topics, for you to edit before any text is assigned."""
    settings = settings_from(text, id, date, split, overrides)
    proposed = topicflow.propose(inputs, output, encoder=encoder, config=config, settings=settings, progress=True)
    footer = f"Edit {output}, and then add --config {output} to `topicflow run`."
    print_frame(proposed, as_json=as_json, footer=footer)
