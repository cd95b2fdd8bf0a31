"""`rollback`: make an earlier version current again, as a new one. Damage to the later ones does not stop it."""

from collections.abc import Sequence
from contextlib import suppress

from topicflow.errors import DamageError
from topicflow.pipeline.changes import Change, empty_log
from topicflow.pipeline.migrate import carry_approvals_over, recompute, try_to_migrate
from topicflow.pipeline.stages.publish import publish_manifest, with_same_content
from topicflow.store.damage import damaged_files
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Action, Manifest, Topic


def roll_back(folder: ProjectFolder, version: int | None) -> Manifest:
    """Publish a copy of an earlier version; with no `version`, of the one before the current."""
    folder.require_project()
    with folder.locked():
        current = folder.versions.current_number()
        if version is None:
            # A migration is nothing to go back on, so it counts as one with the version before it.
            migrated = {it.version: it.restores for it in folder.versions.readable() if it.action == "migration"}
            while earlier := migrated.get(current):
                current = earlier
            version = max((number for number in folder.versions.published() if number < current), default=0)
        return restore(folder, version)


def restore(folder: ProjectFolder, version: int, undone: Sequence[int] | None = None) -> Manifest:
    """Publish a copy of a kept version. The caller holds the lock. Undo and redo give the new `undone`."""
    wanted = folder.kept_version(version)
    for file, fault in damaged_files(folder, wanted).items():
        raise DamageError(folder.path, file, f"{fault}, and version {version} needs it")
    folder.versions.hold(version, wanted)
    carry_approvals_over(folder)
    with suppress(DamageError):
        try_to_migrate(folder, folder.current())
    # Undo and redo say which edit they took back or made, which tells more than a number.
    notices = [f"Restored version {version}."] if undone is None else []
    return publish_again(folder, wanted, "rollback", notices, undone)


def publish_again(
    folder: ProjectFolder, manifest: Manifest, action: Action, notices: list[str], undone: Sequence[int] | None = None
) -> Manifest:
    """Publish a copy of a whole version as the next, logging how it differs from the newest that can be read."""
    latest = _latest_without_damage(folder)
    restored = with_same_content(recompute(folder, manifest), action)
    restored.restores = manifest.version
    restored.undone = list(undone or ())
    # Ids that were given out since then stay taken.
    for later_topic in latest.topics[len(restored.topics) :]:
        restored.topics.append(later_topic.model_copy(update={"clusters": []}))
    restored.config["store"] = latest.config["store"]
    # Going back shows nothing that the user has since chosen to hide.
    if not latest.config["report"].get("text", True):
        restored.config["report"]["text"] = False
    if latest.config["clean"].get("mask"):
        restored.config["clean"]["mask"] = True
    cause = f"by the {action} to version {manifest.version}"
    if undone is not None:
        cause = "by undoing an edit" if len(undone) > len(latest.undone) else "by redoing an edit"
    changes = _topic_changes(latest, restored, cause)
    return publish_manifest(folder, restored, latest, changes, notices, is_undo_or_redo=undone is not None)


def _latest_without_damage(folder: ProjectFolder) -> Manifest:
    """Return the newest manifest that can be read, without its damaged shards and logs."""
    manifests = folder.versions.readable()
    latest = manifests[-1].model_copy(deep=True)

    def is_whole(file: str) -> bool:
        return not folder.inventory.fault(file)

    latest.shards = [shard for shard in latest.shards if is_whole(shard.rows) and is_whole(shard.stages["assign"])]
    latest.moves = {number: file for number, file in latest.moves.items() if is_whole(file)}
    logs = (manifest.tables["changes"] for manifest in reversed(manifests))
    latest.tables["changes"] = next(filter(is_whole, logs), None) or empty_log(folder)
    with suppress(DamageError):
        n_ids = folder.versions.pointer().topic_ids
        latest.topics.extend(Topic(id=topic_id, clusters=[]) for topic_id in range(len(latest.topics), n_ids))
    return latest


def _topic_changes(current: Manifest, restored: Manifest, detail: str) -> list[Change]:
    """Return a change for each topic that the rollback brings back, ends, renames or ignores."""
    changes = []
    for now, then in zip(current.topics, restored.topics, strict=True):
        if then.is_live and not now.is_live:
            changes.append(Change("restored", now.id, detail=detail))
        elif now.is_live and not then.is_live:
            changes.append(Change("retired", now.id, detail=detail))
        elif now.is_live and now.name != then.name:
            changes.append(Change("renamed", now.id, detail=detail))
        if now.is_live and then.is_live and now.ignored != then.ignored:
            changes.append(Change("ignored" if then.ignored else "unignored", now.id, detail=detail))
    return changes
