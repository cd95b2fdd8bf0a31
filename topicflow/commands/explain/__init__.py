"""`explain`: why a boundary is where it is, and which words put a text in its topic.

The public call for boundaries is here. The one for topics is `Project.explain`, which uses `topic.py`.
"""

import os
from pathlib import Path
from typing import Any

from topicflow.commands.segment import as_records
from topicflow.config import ConfigSource, build_config, given, input_overrides


def explain_boundaries(
    data: Any,
    /,
    *,
    output: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """Segment text with the `attention` method, and return the attention between the sentences around each cut.

    Args:
        data: What to split, as for `segment`.
        output: An HTML file to draw the attention in, as heat maps.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override the other arguments.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One record for each cut, with the document's `id`, the `boundary`, its `confidence`, the `sentences` around
        it, and their `attention` as nested lists of shape (sentences, sentences).
    """
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    from topicflow.commands.explain.boundaries import explain_cuts
    from topicflow.commands.explain.heat_map import write_heat_map
    from topicflow.outputs.report.page import check_page_path
    from topicflow.readers.finding import as_paths
    from topicflow.readers.sources import read_documents

    if output:
        check_page_path(Path(output).expanduser(), as_paths(data) or [])
    documents = list(read_documents(as_records(data), resolved.input))
    explanations = list(explain_cuts(documents, resolved))
    if output:
        write_heat_map(explanations, Path(output).expanduser())
    return explanations
