"""The report as the server sends it: with the scripts that fetch its documents and edit it."""

import base64
import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files

from topicflow.commands.edit.undoing import edit_to_undo
from topicflow.errors import TopicflowError
from topicflow.outputs.report.page import script_json
from topicflow.outputs.report.reporter import Extension
from topicflow.server.snapshot import NEAREST, Snapshot

_READING_SCRIPTS = ["source.js", "following.js"]
_EDITING_SCRIPTS = ["dialogs.js", "topic-edits.js", "moves.js", "project-edits.js"]

# Each column adds two lines to the menu of orders.
_MOST_SORTED_COLUMNS = 20

_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True)
class Page:
    """The HTML of one version, and the content security policy under which only its script elements run."""

    html: bytes
    policy: str


def build_page(snapshot: Snapshot, *, read_only: bool) -> Page:
    """Render a version's report as an application."""
    settings = {
        "readOnly": read_only,
        "nearest": NEAREST,
        "sortedColumns": snapshot.catalogue.column_names[:_MOST_SORTED_COLUMNS],
        "nMoved": int(snapshot.catalogue.is_moved.sum()),
        "canUndo": _can_undo(snapshot),
    }
    names = _READING_SCRIPTS if read_only else [*_READING_SCRIPTS, *_EDITING_SCRIPTS]
    scripts = [f"const served = {script_json(settings)};", *map(_asset, names), "startServed();"]
    html = snapshot.reporter.page(Extension("\n".join(scripts), _asset("served.css")))
    hashes = " ".join(map(_script_hash, _SCRIPT.findall(html)))
    return Page(html.encode(), _POLICY.format(scripts=hashes))


def _can_undo(snapshot: Snapshot) -> bool:
    try:
        edit_to_undo(snapshot.tables.folder, snapshot.manifest)
    except TopicflowError:
        return False
    return True


def _asset(name: str) -> str:
    return (files("topicflow.server") / "assets" / name).read_text("utf-8")


def _script_hash(script: str) -> str:
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
