"""`approve`: let a project or a model file use the servers, paths and models that it names."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from topicflow.config import listed
from topicflow.errors import ConfigError, suggest
from topicflow.store import approvals, ledger
from topicflow.store.folder import ProjectFolder
from topicflow.store.ledger import Reference, is_saved_model


def approve(path: str | os.PathLike, values: str | Sequence[str] = (), *, all: bool = False) -> list[dict[str, str]]:
    """Approve some of what a project or a model file names, and return a row for each thing that it names.

    Args:
        path: The folder of a project or a saved model, or the file of a tagger or a ranker.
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
        ledger.add([reference for reference in stored if reference.value in wanted_values], place)
    except OSError as error:
        raise ConfigError(
            f"{ledger.folder()}: cannot write there ({error.strerror}). Set TOPICFLOW_CONFIG to a writable folder."
        ) from None

    waiting = approvals.waiting(stored, place)
    rows = []
    for reference in stored:
        state = "waiting" if reference in waiting else "allowed"
        rows.append({"kind": reference.kind, "value": reference.value, "state": state})
    return rows


def _stored_references(place: Path) -> list[Reference]:
    if place.is_file():
        return _references_in_file(place)
    if is_saved_model(place):
        from topicflow.models.common.persistence import read_model

        saved = read_model(place)
        return saved.package_references() + saved.encoder_references()
    return approvals.of_manifest(ProjectFolder(place).current())


def _references_in_file(path: Path) -> list[Reference]:
    """Return what a ranker or a tagger names."""
    from topicflow.coding.tagger import load_tagger
    from topicflow.replies.ranker import load_ranker

    with suppress(ConfigError):
        return approvals.of_encoder(load_ranker(path).encoder["name"])
    _, metadata = load_tagger(path)
    return approvals.of_tagger(metadata)
