"""Undoing the last edit, and then the one before it."""

from topicflow.commands.rollback import restore
from topicflow.errors import ConfigError
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


def undo_edit(folder: ProjectFolder) -> Manifest:
    """Publish the version from before the last edit that has not been undone."""
    with folder.updating() as current:
        return restore(folder, edit_to_undo(folder, current).version - 1)


def edit_to_undo(folder: ProjectFolder, current: Manifest) -> Manifest:
    """Return the version that the last edit which has not been undone made, or say why there is none."""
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
