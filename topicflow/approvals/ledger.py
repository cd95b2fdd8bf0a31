"""The user's approvals: a file in their config folder, with one line of JSON for each."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_config_dir

from topicflow.approvals.references import Reference

# The file lists the user's paths and servers, which are nobody else's business.
_OWNER_ONLY = 0o600

# What holds in this process although it is not in the file, by the file's path.
_unwritten: defaultdict[Path, set[Reference]] = defaultdict(set)


def path() -> Path:
    """Return the file's path. `TOPICFLOW_CONFIG` moves its folder."""
    folder = os.environ.get("TOPICFLOW_CONFIG") or user_config_dir("topicflow")
    return Path(folder).expanduser() / "approvals.jsonl"


def read() -> set[Reference]:
    """Return all that is approved. A line or a file that cannot be read approves nothing."""
    approved = set(_unwritten[path()])
    try:
        lines = path().read_bytes().splitlines()
    except OSError:
        return approved
    for line in lines:
        try:
            approved.add(Reference(**json.loads(line)))
        except (ValueError, TypeError):
            continue
    return approved


def add(references: Iterable[Reference]) -> None:
    """Approve references. If the file cannot be written, raise OSError; they then hold for this process alone."""
    approved = read()
    new = [reference for reference in dict.fromkeys(references) if reference not in approved]
    if not new:
        return
    try:
        _append("".join(json.dumps(asdict(reference)) + "\n" for reference in new))
    except OSError:
        add_for_this_process(new)
        raise


def add_for_this_process(references: Iterable[Reference]) -> None:
    """Approve references until the process ends."""
    _unwritten[path()].update(references)


def _append(lines: str) -> None:
    """Add lines in one appending write, so that processes need no lock to keep each other's."""
    path().parent.mkdir(parents=True, exist_ok=True)
    path().touch(_OWNER_ONLY)
    # An editor or a full disk may have left the last line open.
    if path().read_bytes()[-1:] not in (b"", b"\n"):
        lines = "\n" + lines
    with path().open("ab") as file:
        file.write(lines.encode())
