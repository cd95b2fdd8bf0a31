"""`approve`: let a project or a tagger use the servers, paths and models that it names."""

import os
from collections.abc import Sequence
from pathlib import Path

from topicflow import approvals
from topicflow.approvals import ledger, references
from topicflow.commands.arguments import listed
from topicflow.errors import ConfigError, suggest
from topicflow.store.folder import ProjectFolder


def approve(path: str | os.PathLike, values: str | Sequence[str] = (), *, all: bool = False) -> list[dict[str, str]]:
    """Approve some of what a project or a tagger names, and return a row for each thing that it names.

    Args:
        path: The project's folder, or the tagger's file.
        values: The endpoints, cluster addresses, paths and names to approve. With none, nothing changes.
        all: Whether to approve all of them.

    Returns:
        The `kind` and `value` of each, and its `state`: "waiting" or "allowed".
    """
    place = Path(path).expanduser()
    stored = list(dict.fromkeys(_stored_references(place)))
    stored_values = [reference.value for reference in stored]
    wanted_values = stored_values if all else listed(values)
    for value in wanted_values:
        if value not in stored_values:
            hint = suggest(value, stored_values) if stored else "It names nothing that needs approval."
            raise ConfigError(f"{place} does not name {value!r}. {hint}")
    try:
        ledger.add(reference for reference in stored if reference.value in wanted_values)
    except OSError as error:
        raise ConfigError(
            f"{ledger.path()}: cannot write there ({error.strerror}). Set TOPICFLOW_CONFIG to a writable folder."
        ) from None

    waiting = approvals.waiting(stored, place)
    rows = []
    for reference in stored:
        state = "waiting" if reference in waiting else "allowed"
        rows.append({"kind": reference.kind, "value": reference.value, "state": state})
    return rows


def _stored_references(place: Path) -> list[references.Reference]:
    if not place.is_file():
        return references.of_manifest(ProjectFolder(place).current())
    from topicflow.tagging.tagger import load_tagger

    _, metadata = load_tagger(place)
    return references.of_tagger(metadata)
