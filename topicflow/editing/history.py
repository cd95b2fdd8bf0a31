"""Undo and redo: which edit each would act on, and that edit in words."""

from topicflow.editing.rollback import restore
from topicflow.errors import ConfigError
from topicflow.exports.tables import Tables
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# Each kind of entry that an edit logs, as something that was done.
_DEEDS = {
    "created": "{topic} created",
    "split": "{topic} split from {related}",
    "merged": "{topic} merged into {related}",
    "retired": "{topic} retired",
    "renamed": "{topic} renamed ({detail})",
    "ignored": "{topic} ignored",
    "unignored": "{topic} counted again",
    "corrected": "{detail} in {topic}",
    "recut": "{detail} in {topic}",
}

# As many as fit a line or two.
_MOST_DEEDS_NAMED = 3


def undo_edit(folder: ProjectFolder, current: Manifest) -> tuple[Manifest, str]:
    """Take back the last edit. Returns the new version, and what was undone. The caller holds the lock."""
    edit = edit_to_undo(folder, current)
    words = edit_in_words(folder, edit)
    return restore(folder, edit.version - 1, undone=[*current.undone, edit.version]), f"Undid: {words}."


def redo_edit(folder: ProjectFolder, current: Manifest) -> tuple[Manifest, str]:
    """Make the edit that was last undone again, likewise."""
    edit = edit_to_redo(folder, current)
    words = edit_in_words(folder, edit)
    return restore(folder, edit.version, undone=current.undone[:-1]), f"Redid: {words}."


def edit_to_undo(folder: ProjectFolder, current: Manifest) -> Manifest:
    """Return the version of the edit that `--undo` would take back, or raise a `ConfigError` that says why none."""
    latest = current
    while latest.restores is not None:
        latest = folder.kept_version(latest.restores)
    if latest.action != "edit":
        raise ConfigError(
            f"There is no edit to undo: the project is as version {latest.version}, a {latest.action}, left it. "
            "Take an earlier edit back with --unmove, --unignore or --merge, or use `topicflow rollback VERSION`."
        )
    if latest.counts["removed"]:
        raise ConfigError(
            f"Version {latest.version} erased documents, which cannot be undone. "
            "`topicflow rollback VERSION` returns to the topics of an earlier one."
        )
    return latest


def edit_to_redo(folder: ProjectFolder, current: Manifest) -> Manifest:
    """Return the version of the edit that `--redo` would make again, or raise a `ConfigError` that says why none."""
    if not current.undone:
        raise ConfigError(
            "There is nothing to redo. An edit can be redone only while nothing but undoing has followed."
        )
    if current.undone[-1] not in folder.versions.published():
        raise ConfigError(f"Version {current.undone[-1]}, which had that edit, is no longer kept. Make the edit again.")
    return folder.kept_version(current.undone[-1])


def edit_in_words(folder: ProjectFolder, edit: Manifest) -> str:
    """Say what the edit that made a version did."""
    deeds = []
    for row in Tables(folder, edit).get("changes").rows:
        if row["version"] == edit.version and row["change"] in _DEEDS:
            related = " and ".join(f"“{edit.topics[topic].name}”" for topic in row["related"])
            detail = row["detail"].removesuffix(" here")
            deeds.append(_DEEDS[row["change"]].format(topic=f"“{row['name']}”", related=related, detail=detail))
    if len(deeds) > _MOST_DEEDS_NAMED:
        deeds[_MOST_DEEDS_NAMED:] = [f"and {len(deeds) - _MOST_DEEDS_NAMED:,} more"]
    # Learning is the one edit that logs nothing.
    return "; ".join(deeds) or "learning from the moves"
