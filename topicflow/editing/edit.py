"""`edit`: the table of edits, and applying or previewing them. Each call writes one new version."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.editing.arguments import (
    as_document_ids,
    as_groups,
    as_moves,
    as_new_topics,
    as_places,
    as_shifts,
    as_splits,
    as_topic_ids,
    check_no_conflict,
)
from topicflow.editing.boundaries import add_boundaries, remove_boundaries, shift_boundaries
from topicflow.editing.creating import create
from topicflow.editing.draft import Draft, Reach
from topicflow.editing.history import redo_edit, undo_edit
from topicflow.editing.moving import learn, move, unmove
from topicflow.editing.preview import describe_edit
from topicflow.editing.splitting import split
from topicflow.editing.topics import accept, check_not_all_ignored, ignore, merge, rename, retire, unignore
from topicflow.errors import ConfigError
from topicflow.exports.sizes import sizes_of
from topicflow.exports.tables import Tables
from topicflow.pipeline.changes import change_rows, moved_rows
from topicflow.pipeline.migrate import migrate, recompute
from topicflow.pipeline.stages.publish import publish_manifest
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store import cleanup
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.notices import collect_notices, notify, without_notices
from topicflow.support.progress import Progress


class Edit(NamedTuple):
    """A kind of edit.

    Attributes:
        read: Puts the caller's argument in the form that `apply` takes. An empty result asks for nothing.
        apply: Returns a draft's topics with the edit made.
        reach: The documents whose topic it can change.
    """

    read: Callable[[Any], Any]
    apply: Callable[[Draft, Any], TopicSet]
    reach: Reach


# The edits of one call are made in this order.
EDITS = {
    "merge": Edit(as_groups, merge, Reach.ANY_DOCUMENT),
    "retire": Edit(as_topic_ids, retire, Reach.ANY_DOCUMENT),
    "ignore": Edit(as_topic_ids, ignore, Reach.NO_DOCUMENT),
    "unignore": Edit(as_topic_ids, unignore, Reach.NO_DOCUMENT),
    "accept": Edit(as_topic_ids, accept, Reach.NO_DOCUMENT),
    "rename": Edit(dict, rename, Reach.NO_DOCUMENT),
    "split": Edit(as_splits, split, Reach.ANY_DOCUMENT),
    "remove_boundary": Edit(as_places, remove_boundaries, Reach.MOVED_DOCUMENTS),
    "shift_boundary": Edit(as_shifts, shift_boundaries, Reach.MOVED_DOCUMENTS),
    "add_boundary": Edit(as_places, add_boundaries, Reach.MOVED_DOCUMENTS),
    "new_topic": Edit(list, create, Reach.ANY_DOCUMENT),
    "unmove": Edit(as_places, unmove, Reach.MOVED_DOCUMENTS),
    "move": Edit(as_moves, move, Reach.MOVED_DOCUMENTS),
    "learn": Edit(bool, learn, Reach.ANY_DOCUMENT),
}


@dataclass(frozen=True)
class Outcome:
    """The result of an edit.

    Attributes:
        written: The new version, or None after a dry run or if nothing changed.
        summary: The fields that the edit adds to the usual summary, such as `flows`.
    """

    written: Manifest | None
    summary: dict[str, Any] = field(default_factory=dict)


def edit_project(
    folder: ProjectFolder,
    progress: Progress,
    *,
    dry_run: bool,
    undo: bool,
    redo: bool,
    forget: Any,
    name_afresh: bool,
    from_file: str | os.PathLike | None,
    **arguments: Any,
) -> Outcome:
    """Carry out `Project.edit`: any of the `EDITS`, or else one of undo, redo, forget and name afresh."""
    edits = _read_edits(**arguments)
    forget = as_document_ids(forget)
    has_edits = bool(edits) or from_file is not None
    _check_one_action(has_edits, undo, redo, bool(forget), name_afresh)
    if dry_run and not has_edits:
        raise ConfigError("--undo, --redo, --forget and --name-afresh have no dry run. Leave --dry-run out.")
    if from_file is not None and edits.keys() - {"learn"}:
        raise ConfigError("--from takes its edits from the file. Give the others in a command of their own.")

    if name_afresh:
        from topicflow.editing.naming import name_topics_afresh

        return Outcome(name_topics_afresh(folder, progress))
    if forget:
        from topicflow.editing.erasing import forget_documents

        return Outcome(forget_documents(folder, forget))
    if undo or redo:
        with folder.updating() as current:
            written, words = (undo_edit if undo else redo_edit)(folder, current)
            with without_notices():
                summary = describe_edit(folder, current, written, dry_run=False)
            return _outcome(folder, written, summary | {"message": f"{words} {summary['message']}"})
    return _make_edits(folder, edits, None if from_file is None else Path(from_file).expanduser(), progress, dry_run)


def _read_edits(
    new_topic: str | None, search: str | None, documents: Any, within: Any, exact: bool, **arguments: Any
) -> dict[str, Any]:
    """Return the value of each edit that is asked for, by its name in `EDITS`."""
    arguments["new_topic"] = as_new_topics(new_topic, search, as_places(documents), as_places(within), exact=exact)
    edits = {}
    for name, argument in arguments.items():
        if argument is not None and (value := EDITS[name].read(argument)):
            edits[name] = value
    check_no_conflict(edits)
    return edits


def _check_one_action(has_edits: bool, undo: bool, redo: bool, forget: bool, name_afresh: bool) -> None:
    n_actions = sum(map(bool, [has_edits, undo, redo, forget, name_afresh]))
    if not n_actions:
        raise ConfigError("There is nothing to edit. Give an edit such as --rename ID=NAME; --help lists them.")
    if n_actions > 1 and name_afresh:
        raise ConfigError("--name-afresh keeps the names that you gave. Make the other edits first, then give it.")
    if n_actions > 1 and forget:
        raise ConfigError("Erasing cannot be undone, as other edits can. Give --forget in a command of its own.")
    if n_actions > 1:
        raise ConfigError("--undo takes back the last edit, and --redo makes it again. Give each a command of its own.")


def _make_edits(
    folder: ProjectFolder, edits: dict[str, Any], file: Path | None, progress: Progress, dry_run: bool
) -> Outcome:
    """Make these edits and those in the file, under the lock, and publish or preview the result."""
    with folder.updating() as current, collect_notices() as notices:
        if file:
            from topicflow.editing.from_file import edits_in_file

            edits = edits | edits_in_file(folder, current, file)
        if not edits:
            notify(f"{file} changes no topic and no name.")
            unchanged = describe_edit(folder, current, current, dry_run=dry_run)
            return Outcome(None, unchanged | {"flows": [], "notices": notices})
        if not dry_run:
            current = migrate(folder, current, progress)
            draft = _edited(folder, current, edits)
            edited = draft.version(progress)
            summary = describe_edit(folder, current, edited, dry_run=False)
            return _outcome(folder, publish_manifest(folder, edited, current, draft.topics.changes, notices), summary)
        try:
            draft = _edited(folder, recompute(folder, current, progress), edits)
            return Outcome(None, _preview(draft, progress) | {"notices": notices})
        finally:
            cleanup.sweep(folder.versions)
            folder.inventory.reload()


def _edited(folder: ProjectFolder, current: Manifest, edits: dict[str, Any]) -> Draft:
    """Apply the edits to a draft of the current version, in the order of `EDITS`."""
    draft = Draft.of_version(folder, current, max(EDITS[name].reach for name in edits))
    for name, edit in EDITS.items():
        if name in edits:
            draft = replace(draft, topics=edit.apply(draft, edits[name]))
    check_not_all_ignored(draft.topics.topics)
    return draft


def _outcome(folder: ProjectFolder, written: Manifest, summary: dict[str, Any]) -> Outcome:
    moved = []
    if written.version in written.moves:
        moved = folder.read_table(written.moves[written.version]).to_pylist()
    return Outcome(written, summary | {"flows": _flows(moved)})


def _preview(draft: Draft, progress: Progress) -> dict[str, Any]:
    """Return the summary of a dry run: how a draft differs from the current version."""
    edited = draft.version(progress, describe=False)
    moved = moved_rows(draft.folder, draft.current, edited)
    held = sizes_of(Tables(draft.folder, edited), "topic")
    sizes = Counter({topic_id: size.documents for topic_id, size in held.items()})
    return describe_edit(draft.folder, draft.current, edited, dry_run=True) | {
        "dry_run": True,
        "topics": len(edited.live_topics),
        "moved": len(moved),
        "flows": _flows(moved),
        "changes": list(change_rows(edited, draft.topics.changes, sizes)),
    }


def _flows(moved: list[dict]) -> list[dict[str, int]]:
    """Count the documents that went from each topic to each other, most first."""
    counts = Counter((row["from"], row["to"]) for row in moved)
    return [{"from": source, "to": target, "documents": count} for (source, target), count in counts.most_common()]
