"""`edit`: rename, merge and retire topics. Each call writes a new version, so it can be undone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from topicflow.config import build_config
from topicflow.errors import ConfigError
from topicflow.notices import collect_notices
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.stages.publish import publish_manifest, with_same_content
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Topic


def edit_project(
    folder: ProjectFolder,
    rename: Mapping[int, str],
    merge: Sequence[Sequence[int]],
    retire: Sequence[int],
    progress: Progress,
) -> Manifest:
    """Merge, then retire, then rename topics, and publish the result."""
    if not (rename or merge or retire):
        raise ConfigError(
            "There is nothing to edit. Give --rename ID=NAME, --merge ID,ID, --retire ID or --forget DOCUMENT."
        )
    with folder.updating() as current, collect_notices() as notices:
        topics = list(current.topics)
        changes: list[Change] = []
        for group in merge:
            changes.extend(_merge(topics, group, changes))
        for topic_id in retire:
            changes.append(_retire(topics, topic_id))
        for topic_id, name in rename.items():
            changes.append(_rename(topics, topic_id, name))
        _check_names_differ(topics, rename)

        if merge or retire:
            return _reassign(folder, current, topics, changes, progress, notices)
        renamed = with_same_content(current, "edit")
        renamed.topics = topics
        return publish_manifest(folder, renamed, current, changes, notices)


def _reassign(
    folder: ProjectFolder,
    current: Manifest,
    topics: list[Topic],
    changes: list[Change],
    progress: Progress,
    notices: list[str],
) -> Manifest:
    """Publish edits that move documents."""
    # Imported only now, so that a rename loads no model.
    from topicflow.commands.flow import publish_update
    from topicflow.pipeline.components import Components
    from topicflow.pipeline.topic_set import TopicSet

    components = Components(folder, build_config(current.config), current.settled, progress)
    edited = replace(TopicSet.of_version(components, current), topics=topics, changes=changes)
    return publish_update("edit", Corpus.of_version(folder, current), edited, current, notices)


def _live_topic(topics: list[Topic], topic_id: int) -> Topic:
    """Return the live topic with this id, or refuse the id."""
    live = {topic.id: topic for topic in topics if topic.is_live}
    if topic_id not in live:
        raise ConfigError(f"There is no live topic {topic_id!r}. `topicflow export PROJECT topics` lists them.")
    return live[topic_id]


def _merge(topics: list[Topic], group: Sequence[int], earlier: list[Change]) -> list[Change]:
    """Give the first topic of a group the clusters of the others, in place.

    A topic that one of the `earlier` merges has ended stands for the topic that it went into.
    """
    if len(group) < 2 or len(set(group)) < len(group):
        raise ConfigError(f"Cannot merge {list(group)}. List two or more different topics; the first keeps its id.")
    member_ids = list(group)
    for change in earlier:
        member_ids = [change.related[0] if topic_id == change.topic else topic_id for topic_id in member_ids]
    members = [_live_topic(topics, topic_id) for topic_id in dict.fromkeys(member_ids)]
    kept = members[0]
    clusters = [cluster for member in members for cluster in member.clusters]
    topics[kept.id] = kept.model_copy(update={"clusters": clusters, "edited": True})
    changes = []
    for other in members[1:]:
        topics[other.id] = other.model_copy(update={"clusters": []})
        changes.append(Change("merged", other.id, [kept.id]))
    return changes


def _retire(topics: list[Topic], topic_id: int) -> Change:
    """End a topic, in place."""
    topic = _live_topic(topics, topic_id)
    topics[topic.id] = topic.model_copy(update={"retired": True})
    if not any(other.is_live for other in topics):
        raise ConfigError(f"Cannot retire topic {topic_id}, the last one: every text needs a topic. Keep at least one.")
    return Change("retired", topic.id)


def _rename(topics: list[Topic], topic_id: int, name: str) -> Change:
    """Give a topic the user's name, in place."""
    topic = _live_topic(topics, topic_id)
    name = " ".join(str(name).split())
    if not name:
        raise ConfigError(f"The new name of topic {topic_id} is empty. Give one.")
    topics[topic.id] = topic.model_copy(update={"name": name, "edited": True})
    return Change("renamed", topic.id, detail=f"was {topic.name}")


def _check_names_differ(topics: list[Topic], renamed_ids: Iterable[int]) -> None:
    """Refuse a new name that another live topic has."""
    for topic_id in renamed_ids:
        name = topics[topic_id].name
        for other in topics:
            if other.is_live and other.id != topic_id and other.name.casefold() == name.casefold():
                raise ConfigError(f"Topic {other.id} is also named {name!r}. Choose another name, or merge the two.")
