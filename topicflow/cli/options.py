"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from topicflow.support.addresses import as_path

# What to read, and how.
Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT...", parser=as_path, help="Files, folders, globs or addresses; - for standard input."),
]
ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="A project folder.")]
Changed = Annotated[
    str | None, Option("--changed", metavar="COLUMN", help="A database's column of last changes, to read only those.")
]
Embeddings = Annotated[
    Path | None, Option(metavar="FILE.npy", help="Your own vectors: one for each document, in the input's order.")
]

# Settings.
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML file of settings.")]
Encoder = Annotated[
    str | None, Option(metavar="NAME", help="A sentence-transformers model or folder, or ADDRESS#MODEL on a server.")
]

# Segmenting.
SegmentMethod = Annotated[
    str | None,
    Option(metavar="NAME", help="attention (default), kernel, texttiling, c99, tadam, siamese, topical-change."),
]
Granularity = Annotated[float | None, Option(metavar="X", help="1 by default; 2 cuts more, 0.5 less.")]
MinSentences = Annotated[int | None, Option(metavar="N", help="No segment with fewer sentences or units.")]

# Scoring and choosing a model.
LabelColumn = Annotated[str | None, Option(metavar="COLUMN", help="Known labels, for AMI, NMI, ARI and purity.")]
Models = Annotated[list[str] | None, Option("--model", metavar="NAME", help="A model to try; may be repeated.")]

# Output.
PipelineFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The TOML pipeline to write.")]
AsJson = Annotated[bool, Option("--json", help="Write JSON, not a table.")]


def _input_settings(
    text: Annotated[
        list[str] | None, Option("--text", metavar="COLUMN", help="The text column or path; repeat to join several.")
    ] = None,
    id: Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column.")] = None,
    date: Annotated[str | None, Option("--date", metavar="COLUMN", help="The date column.")] = None,
    records: Annotated[
        str | None, Option(metavar="PATH", help="Where the records are in nested JSON: data.items.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="line|paragraph|file", help="What one document is in a text file.")
    ] = None,
    table: Annotated[str | None, Option("--table", metavar="NAME", help="The database table or sheet to read.")] = None,
    query: Annotated[str | None, Option("--query", metavar="SQL", help="A SELECT to read from a database.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; may be repeated.")
    ] = None,
) -> dict[str, Any]:
    """Turn the input flags and each `--set KEY=VALUE` into the `settings` that the library's calls take."""
    from topicflow.config import input_overrides, parse_assignments

    columns = {
        "text": text or None,
        "id": id,
        "date": date,
        "records": records,
        "split": split,
        "table": table,
        "query": query,
    }
    return input_overrides(columns, parse_assignments(overrides or []))


def with_input_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `_input_settings`. It receives them together, as its keyword `settings`."""
    flags = inspect.signature(_input_settings).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "settings"]

    @wraps(command)
    def call(**arguments: Any) -> None:
        settings = _input_settings(**{name: arguments.pop(name) for name in flags})
        command(**arguments, settings=settings)

    # Typer reads a command's flags from its signature.
    call.__signature__ = inspect.Signature([*own, *flags.values()])  # type: ignore[attr-defined]
    return call
