"""`rollback`: make an earlier version current again, as a new one."""

from topicflow.errors import ProjectError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.stages.publish import publish_manifest, with_same_content
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


def roll_back(folder: ProjectFolder, version: int | None) -> Manifest:
    """Publish a copy of an earlier version; with no `version`, of the one before the current."""
    with folder.updating() as current:
        if version is None:
            version = current.version - 1
        kept = folder.versions.published()
        if version not in kept:
            raise ProjectError(f"{folder.path} has no version {version}. It keeps versions {kept[0]} to {kept[-1]}.")
        restored = with_same_content(folder.versions.read(version), "rollback")
        # Ids that were given out since then stay taken.
        for later_topic in current.topics[len(restored.topics) :]:
            restored.topics.append(later_topic.model_copy(update={"clusters": []}))
        restored.config["store"] = current.config["store"]
        changes = _topic_changes(current, restored, f"by the rollback to version {version}")
        return publish_manifest(folder, restored, current, changes, [f"Restored version {version}."])


def _topic_changes(current: Manifest, restored: Manifest, detail: str) -> list[Change]:
    """Return a change for each topic that the rollback brings back, ends or renames."""
    changes = []
    for now, then in zip(current.topics, restored.topics, strict=True):
        if then.is_live and not now.is_live:
            changes.append(Change("restored", now.id, detail=detail))
        elif now.is_live and not then.is_live:
            changes.append(Change("retired", now.id, detail=detail))
        elif now.is_live and now.name != then.name:
            changes.append(Change("renamed", now.id, detail=detail))
    return changes
