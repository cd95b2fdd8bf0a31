"""A project is data: what it names outside itself is used only once this user has given or approved it for it.

A command calls `grant` with what the user gave, and `require` before it uses what was stored. `place` is the project,
tagger or ranker that stores the references.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from topicflow import ledger
from topicflow.approvals.references import is_harmless, of_manifest, of_settings
from topicflow.config import build_config
from topicflow.errors import ApprovalError, ProjectError
from topicflow.ledger.reference import Reference
from topicflow.notices import notify
from topicflow.store import migrate
from topicflow.store.folder import ProjectFolder


def grant(references: Iterable[Reference], place: Path) -> None:
    """Approve what the user has given for `place`."""
    ledger.grant(references, place)


def grant_settings(overrides: Mapping[str, Any], place: Path) -> None:
    """Do as `grant` does for all that a call's own settings name, and for nothing that the project stores."""
    defaults = of_settings(build_config(None))
    given = of_settings(build_config(None, overrides))
    grant([reference for reference in given if reference not in defaults], place)


def waiting(references: Iterable[Reference], place: Path) -> list[Reference]:
    """Return those of the references that may not be used yet."""
    unapproved = [reference for reference in ledger.unapproved(references, place) if not is_harmless(reference)]
    carried = carried_over(place) if unapproved else []
    return [reference for reference in unapproved if reference not in carried]


def carried_over(place: Path) -> list[Reference]:
    """Return what a project may use until its migration, which then approves it for good."""
    manifests = ProjectFolder(place).versions.readable()
    if not migrate.is_own_unmigrated_project(place, manifests):
        return []
    return [reference for it in manifests for reference in migrate.approved_before(of_manifest(it), it)]


def require(references: Iterable[Reference], place: Path) -> None:
    """Raise `ApprovalError` if any of the references waits. It names all that wait in `place`, so one step will do."""
    if needed := waiting(references, place):
        raise ApprovalError(_waiting_message(needed, place))


def announce(references: Iterable[Reference], place: Path) -> None:
    """Give a notice of the references that wait, so that the user hears of them before a command needs one."""
    if unapproved := waiting(references, place):
        notify(_waiting_message(unapproved, place))


def _waiting_message(needed: list[Reference], place: Path) -> str:
    """Name the needed references, and any others that `approve --all` would approve with them."""
    try:
        stored = of_manifest(ProjectFolder(place).current())
    except ProjectError:
        stored = []
    return ledger.waiting_message(waiting([*needed, *stored], place), place)
