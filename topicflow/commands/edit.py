"""`edit` and `rollback`. Each writes a new version, so each can be undone."""

from collections.abc import Mapping, Sequence

from topicflow.config import build_config
from topicflow.errors import ConfigError, ProjectError
from topicflow.notices import collect_notices
from topicflow.pipeline.changes import Change
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.intake import Intake
from topicflow.pipeline.publishing import publish
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Topic


def edit_project(
    folder: ProjectFolder,
    rename: Mapping[int, str],
    merge: Sequence[Sequence[int]],
    retire: Sequence[int],
    progress: Progress,
) -> Manifest:
    if not (rename or merge or retire):
        raise ConfigError("There is nothing to edit. Give --rename ID=NAME, --merge ID,ID or --retire ID.")
    with folder.updating() as current, collect_notices() as notices:
        edited = _same_content(current, "edit")
        changes = [change for group in merge for change in _merge(edited.topics, group)]
        changes += [_retire(edited.topics, id_) for id_ in retire]
        changes += [_rename(edited.topics, id_, name) for id_, name in rename.items()]
        _check_names(edited, rename)
        if not (merge or retire):
            return publish(folder, edited, current, changes, set(), notices)
        from topicflow.pipeline.draft import Draft

        intake = Intake(list(current.shards), current.sources)
        draft = Draft.following(folder, current, build_config(current.config), intake, progress)
        draft.topics, draft.changes = edited.topics, changes
        return draft.finish("edit", notices)


def _live(topics: list[Topic], id_: int) -> Topic:
    live = {topic.id: topic for topic in topics if topic.is_live}
    if id_ not in live:
        raise ConfigError(f"There is no live topic {id_!r}. `topicflow export PROJECT topics` lists them.")
    return live[id_]


def _merge(topics: list[Topic], group: Sequence[int]) -> list[Change]:
    if len(set(group)) < max(2, len(group)):
        raise ConfigError(f"Cannot merge {list(group)}. List two or more different topics; the first keeps its id.")
    kept, *others = (_live(topics, id_) for id_ in group)
    for other in others:
        kept.slots, kept.edited, other.slots = kept.slots + other.slots, True, []
    return [Change("merged", other.id, [kept.id]) for other in others]


def _retire(topics: list[Topic], id_: int) -> Change:
    topic = _live(topics, id_)
    topic.retired = True
    if not any(topic.is_live for topic in topics):
        raise ConfigError(f"Cannot retire topic {id_}, the last one: every text needs a topic. Keep at least one.")
    return Change("retired", topic.id)


def _rename(topics: list[Topic], id_: int, name: str) -> Change:
    topic, name = _live(topics, id_), " ".join(str(name).split())
    if not name:
        raise ConfigError(f"The new name of topic {id_} is empty. Give one.")
    change = Change("renamed", topic.id, detail=f"was {topic.name}")
    topic.name, topic.edited = name, True
    return change


def _check_names(manifest: Manifest, renamed: Mapping[int, str]) -> None:
    for id_ in renamed:
        name = manifest.topics[id_].name
        if twins := [t.id for t in manifest.live_topics if t.id != id_ and t.name.casefold() == name.casefold()]:
            raise ConfigError(f"Topic {twins[0]} is also named {name!r}. Choose another name, or merge the two.")


def roll_back(folder: ProjectFolder, version: int | None) -> Manifest:
    """With no `version`, to the one before the current."""
    with folder.updating() as current:
        version = current.version - 1 if version is None else version
        if version not in (kept := folder.versions()):
            raise ProjectError(f"{folder.path} has no version {version}. It keeps versions {kept[0]} to {kept[-1]}.")
        restored = _same_content(folder.manifest(version), "rollback")
        # Ids given out since then stay taken.
        restored.topics += [topic.model_copy(update={"slots": []}) for topic in current.topics[len(restored.topics) :]]
        restored.config["store"] = current.config["store"]
        detail = f"by the rollback to version {version}"
        changes = [
            Change(
                "renamed" if now.is_live == then.is_live else "restored" if then.is_live else "retired",
                now.id,
                detail=detail,
            )
            for now, then in zip(current.topics, restored.topics, strict=True)
            if now.is_live != then.is_live or (now.is_live and now.name != then.name)
        ]
        return publish(folder, restored, current, changes, set(), [f"Restored version {version}."])


def _same_content(manifest: Manifest, action: str) -> Manifest:
    return manifest.model_copy(
        update={"action": action, "counts": {"described": manifest.counts["described"]}}, deep=True
    )
