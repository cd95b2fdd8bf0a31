"""A project is data: what it names outside itself is used only once this user has given or approved it.

A command calls `grant` with what the user gave, and `require` before it uses what was stored.
"""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from topicflow.approvals import ledger
from topicflow.approvals.references import Reference, is_harmless, of_manifest, of_settings
from topicflow.approvals.released import shown_to_be_own
from topicflow.config import build_config
from topicflow.errors import ApprovalError, ProjectError
from topicflow.notices import notify
from topicflow.store.folder import ProjectFolder

# Approves for one process: `all`, or values with one on each line.
_VARIABLE = "TOPICFLOW_APPROVE"


def grant(references: Iterable[Reference]) -> None:
    """Remember that the user has given these, in this process and, if the config folder allows, for later ones."""
    try:
        ledger.add(references)
    except OSError as error:
        notify(
            f"{ledger.path()}: cannot record what you gave ({error.strerror}), so a later command will ask for "
            "approval. Set TOPICFLOW_CONFIG to a writable folder."
        )


def grant_settings(overrides: Mapping[str, Any]) -> None:
    """Do as `grant` does for all that a call's own settings name, and for nothing that the project stores."""
    defaults = of_settings(build_config(None))
    grant(reference for reference in of_settings(build_config(None, overrides)) if reference not in defaults)


def waiting(references: Iterable[Reference], place: Path) -> list[Reference]:
    """Return those of the references that may not be used yet. `place` is the project or file that stores them."""
    values_from_variable = os.environ.get(_VARIABLE, "").splitlines()
    if values_from_variable == ["all"]:
        return []
    approved = ledger.read()
    unapproved = []
    for reference in dict.fromkeys(references):
        if not (reference in approved or reference.value in values_from_variable or is_harmless(reference)):
            unapproved.append(reference)
    if not unapproved:
        return []
    adopted = shown_to_be_own(unapproved, place)
    grant(adopted)
    return [reference for reference in unapproved if reference not in adopted]


def require(references: Iterable[Reference], place: Path) -> None:
    """Raise `ApprovalError` if any of the references waits. It names all that wait in `place`, so one step will do."""
    needed = waiting(references, place)
    if needed:
        raise ApprovalError(_waiting_message(waiting([*needed, *_stored_in_project(place)], place), place))


def announce(references: Iterable[Reference], place: Path) -> None:
    """Give a notice of the references that wait, so that the user hears of them before a command needs one."""
    unapproved = waiting(references, place)
    if unapproved:
        notify(_waiting_message(unapproved, place))


def _waiting_message(references: Iterable[Reference], place: Path) -> str:
    """Name each reference that waits, with what its use would do, and say how to approve."""
    lines = [f"{place} names what you have not given or approved, so it is not used:"]
    lines.extend(f"  {reference.describe()}" for reference in references)
    lines.append(
        f"If you trust these, run `topicflow approve {shlex.quote(str(place))} --all`, or set {_VARIABLE}=all."
    )
    return "\n".join(lines)


def _stored_in_project(place: Path) -> list[Reference]:
    """Return all that a project's current version names, or nothing if `place` has none that can be read."""
    try:
        return of_manifest(ProjectFolder(place).current())
    except ProjectError:
        return []
