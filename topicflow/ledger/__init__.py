"""The user's approvals: in their config folder, a file for each project or model file, with a line of JSON for each.

A `place` is a project, a saved model, a tagger or a ranker. `topicflow.approvals` knows what a project names.
"""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_config_dir

from topicflow.ledger.reference import Reference
from topicflow.ledger.stamps import add_salt, stamp_of
from topicflow.notices import notify

# Approves for one process: `all`, or values with one on each line.
_VARIABLE = "TOPICFLOW_APPROVE"

# The files list the user's paths and servers, which are nobody else's business.
_OWNER_ONLY = 0o600

# What holds in this process although it is not in a file, by the file's path.
_unwritten: defaultdict[Path, set[Reference]] = defaultdict(set)


def folder() -> Path:
    """Return the folder of approvals. `TOPICFLOW_CONFIG` moves it."""
    config_folder = os.environ.get("TOPICFLOW_CONFIG") or user_config_dir("topicflow")
    return Path(config_folder).expanduser() / "approvals"


def grant(references: Iterable[Reference], place: Path) -> None:
    """Approve what the user has given for `place`: in this process and, if the config folder allows, in later ones."""
    references = list(references)
    try:
        add(references, place)
    except OSError as error:
        add_for_this_process(references, place)
        notify(
            f"{folder()}: cannot record what you gave ({error.strerror}), so a later command will ask for "
            "approval. Set TOPICFLOW_CONFIG to a writable folder."
        )


def add(references: Iterable[Reference], place: Path) -> None:
    """Approve references for `place`, or raise OSError."""
    references = list(dict.fromkeys(references))
    if not references:
        return
    # A salt changes the stamp, so it is added only while no approval would be lost by that.
    if not _read(_file_of(place)):
        add_salt(place)
    file = _file_of(place)
    approved = _read(file)
    # The path is only for a user who looks through the files.
    lines = [json.dumps(asdict(new) | {"for": str(place.absolute())}) for new in references if new not in approved]
    if lines:
        _append(file, lines)


def add_for_this_process(references: Iterable[Reference], place: Path) -> None:
    """Approve references for `place` until the process ends."""
    _unwritten[_file_of(place)].update(references)


def withdraw(place: Path) -> None:
    """Drop the approvals of a project that is about to be deleted."""
    with suppress(OSError):
        file = _file_of(place)
        _unwritten.pop(file, None)
        file.unlink()


def unapproved(references: Iterable[Reference], place: Path) -> list[Reference]:
    """Return, each once, those of the references that are approved neither for `place` nor by the variable."""
    values_from_variable = os.environ.get(_VARIABLE, "").splitlines()
    candidates = [reference for reference in dict.fromkeys(references) if reference.value not in values_from_variable]
    if not candidates or values_from_variable == ["all"]:
        return []
    approved = _read(_file_of(place))
    return [reference for reference in candidates if reference not in approved]


def waiting_message(references: Iterable[Reference], place: Path) -> str:
    """Name each reference that waits, with what its use would do, and give the command that approves them."""
    lines = [f"{place} names what you have not given or approved for it, so it is not used:"]
    lines.extend(f"  {reference.describe()}" for reference in references)
    lines.append(
        "If it is your own (copied or restored), or you trust these, run this once: "
        f"topicflow approve {shlex.quote(str(place))} --all"
    )
    return "\n".join(lines)


def _file_of(place: Path) -> Path:
    return folder() / f"{stamp_of(place)}.jsonl"


def _read(file: Path) -> set[Reference]:
    """Return all that a file approves. A line or a file that cannot be read approves nothing."""
    approved = set(_unwritten.get(file, ()))
    try:
        lines = file.read_bytes().splitlines()
    except OSError:
        return approved
    for line in lines:
        with suppress(ValueError, TypeError, KeyError):
            entry = json.loads(line)
            approved.add(Reference(entry["kind"], entry["value"]))
    return approved


def _append(file: Path, lines: list[str]) -> None:
    """Add lines in one appending write, so that processes need no lock to keep each other's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(_OWNER_ONLY)
    # An editor or a full disk may have left the last line open.
    start = "" if file.read_bytes()[-1:] in (b"", b"\n") else "\n"
    with file.open("ab") as opened:
        opened.write((start + "\n".join(lines) + "\n").encode())
