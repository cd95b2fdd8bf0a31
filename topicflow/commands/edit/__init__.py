"""`edit`: correct a project's topics. Each call writes a new version, so it can be undone."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from topicflow.commands.edit import topics as topic_edits
from topicflow.commands.edit.request import Edits, Request
from topicflow.commands.edit.undoing import undo_edit
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.changes import Change
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.migrate import migrate, recompute
from topicflow.pipeline.stages.publish import publish_manifest, with_same_content
from topicflow.pipeline.stages.publish.log import change_rows, moved_rows
from topicflow.store import cleanup
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Topic


@dataclass(frozen=True)
class Outcome:
    """The version that an edit wrote, if it did, and what its summary says beside that version's own counts."""

    written: Manifest | None
    summary: dict[str, Any] = field(default_factory=dict)


def carry_out(folder: ProjectFolder, request: Request, progress: Progress) -> Outcome:
    """Do what a call of `edit` asks. Each action is imported only when needed, so that a rename loads no model."""
    if request.name_afresh:
        from topicflow.commands.naming import rename_topics

        return Outcome(rename_topics(folder, progress))
    if request.forget:
        from topicflow.commands.forget import forget_documents

        return Outcome(forget_documents(folder, request.forget))
    if request.undo:
        return _outcome(folder, undo_edit(folder))

    with folder.updating() as current, collect_notices() as notices:
        edits = request.edits
        if request.from_file:
            from topicflow.commands.edit.from_file import edits_in_file

            edits = replace(edits_in_file(folder, current, request.from_file), learn=edits.learn)
        if not edits:
            notify(f"{request.from_file} changes no topic and no name.")
            return Outcome(None, {"flows": [], "notices": notices})
        if not request.dry_run:
            return _outcome(folder, _publish(folder, migrate(folder, current, progress), edits, progress, notices))
        try:
            return _preview(folder, recompute(folder, current, progress), edits, progress, notices)
        finally:
            cleanup.sweep(folder.versions)
            folder.inventory.reload()


def _publish(
    folder: ProjectFolder, current: Manifest, edits: Edits, progress: Progress, notices: list[str]
) -> Manifest:
    """Carry out some edits, and publish the result."""
    topics = list(current.topics)
    changes = _edit_topics(topics, edits)
    if edits.moves_documents:
        from topicflow.commands.edit.reassigning import Reassignment

        return Reassignment.of(folder, current, topics, changes, edits, progress).publish(notices)
    edited = with_same_content(current, "edit")
    edited.topics = topics
    return publish_manifest(folder, edited, current, changes, notices)


def _edit_topics(topics: list[Topic], edits: Edits) -> list[Change]:
    """Merge, retire, ignore and rename topics, in place and in that order."""
    changes: list[Change] = []
    for group in edits.merge:
        changes.extend(topic_edits.merge(topics, group, changes))
    for topic_id in edits.retire:
        changes.append(topic_edits.retire(topics, topic_id))
    for topic_id in [*edits.ignore, *edits.unignore]:
        changes.append(topic_edits.set_ignored(topics, topic_id, ignored=topic_id in edits.ignore))
    for topic_id, name in edits.rename.items():
        changes.append(topic_edits.rename(topics, topic_id, name))
    topic_edits.check_names_differ(topics, edits.rename)
    topic_edits.check_a_topic_counts(topics)
    return changes


def _outcome(folder: ProjectFolder, written: Manifest) -> Outcome:
    moved = []
    if written.version in written.moves:
        moved = folder.read_table(written.moves[written.version]).to_pylist()
    return Outcome(written, {"flows": _flows(moved)})


def _preview(folder: ProjectFolder, current: Manifest, edits: Edits, progress: Progress, notices: list[str]) -> Outcome:
    """Carry out some edits, and only tell how the result differs from the current version."""
    topics = list(current.topics)
    changes = _edit_topics(topics, edits)
    edited = current.model_copy(update={"topics": topics})
    if edits.moves_documents:
        from topicflow.commands.edit.reassigning import Reassignment

        reassignment = Reassignment.of(folder, current, topics, changes, edits, progress)
        edited = reassignment.manifest()
        changes = list(reassignment.topics.changes)
    moved = moved_rows(folder, current, edited)
    stored_sizes = folder.read_table(current.tables["sizes"]).to_pylist()
    sizes = Counter({row["id"]: row["size"] for row in stored_sizes if row["level"] == "topic"})
    sizes.update(row["to"] for row in moved)
    sizes.subtract(row["from"] for row in moved)
    summary = {
        "dry_run": True,
        "topics": len(edited.live_topics),
        "moved": len(moved),
        "flows": _flows(moved),
        "changes": list(change_rows(edited, changes, sizes)),
        "notices": notices,
    }
    return Outcome(None, summary)


def _flows(moved: list[dict]) -> list[dict[str, int]]:
    """Count the documents that went from each topic to each other, most first."""
    counts = Counter((row["from"], row["to"]) for row in moved)
    return [{"from": source, "to": target, "documents": count} for (source, target), count in counts.most_common()]
