"""The edits that need no model: merge, retire, ignore and rename. Each changes the list of topics in place."""

from collections.abc import Iterable, Sequence

from topicflow.errors import ConfigError
from topicflow.pipeline.changes import Change
from topicflow.store.manifest import Topic


def live_topic(topics: Sequence[Topic], topic_id: int) -> Topic:
    """Return the live topic with this id, or refuse the id."""
    live = {topic.id: topic for topic in topics if topic.is_live}
    if topic_id not in live:
        raise ConfigError(f"There is no live topic {topic_id!r}. `topicflow export PROJECT topics` lists them.")
    return live[topic_id]


def merge(topics: list[Topic], group: Sequence[int], earlier: list[Change]) -> list[Change]:
    """Give the first topic of a group the clusters of the others, in place.

    A topic that one of the `earlier` merges has ended stands for the topic that it went into.
    """
    if len(group) < 2 or len(set(group)) < len(group):
        raise ConfigError(f"Cannot merge {list(group)}. List two or more different topics; the first keeps its id.")
    member_ids = list(group)
    for change in earlier:
        member_ids = [change.related[0] if topic_id == change.topic else topic_id for topic_id in member_ids]
    members = [live_topic(topics, topic_id) for topic_id in dict.fromkeys(member_ids)]
    kept = members[0]
    clusters = [cluster for member in members for cluster in member.clusters]
    topics[kept.id] = kept.model_copy(update={"clusters": clusters, "edited": True})
    changes = []
    for other in members[1:]:
        topics[other.id] = other.model_copy(update={"clusters": []})
        changes.append(Change("merged", other.id, [kept.id]))
    return changes


def retire(topics: list[Topic], topic_id: int) -> Change:
    """End a topic, in place."""
    topic = live_topic(topics, topic_id)
    topics[topic.id] = topic.model_copy(update={"retired": True})
    if not any(other.is_live for other in topics):
        raise ConfigError(f"Cannot retire topic {topic_id}, the last one: every text needs a topic. Keep at least one.")
    return Change("retired", topic.id)


def set_ignored(topics: list[Topic], topic_id: int, *, ignored: bool) -> Change:
    """Leave a topic out of headlines and trends, or count it again, in place."""
    topic = live_topic(topics, topic_id)
    topics[topic.id] = topic.model_copy(update={"ignored": ignored})
    return Change("ignored" if ignored else "unignored", topic.id)


def check_a_topic_counts(topics: Sequence[Topic]) -> None:
    """Refuse edits after which every live topic is ignored."""
    if not any(topic.is_live and not topic.ignored for topic in topics):
        raise ConfigError("Every topic would be ignored, which leaves nothing to report. Keep at least one.")


def rename(topics: list[Topic], topic_id: int, name: str) -> Change:
    """Give a topic the user's name, in place."""
    topic = live_topic(topics, topic_id)
    name = " ".join(str(name).split())
    if not name:
        raise ConfigError(f"The new name of topic {topic_id} is empty. Give one.")
    topics[topic.id] = topic.model_copy(update={"name": name, "edited": True})
    return Change("renamed", topic.id, detail=f"was {topic.name}")


def check_names_differ(topics: Sequence[Topic], renamed_ids: Iterable[int]) -> None:
    """Refuse a new name that another live topic has."""
    for topic_id in renamed_ids:
        name = topics[topic_id].name
        for other in topics:
            if other.is_live and other.id != topic_id and other.name.casefold() == name.casefold():
                raise ConfigError(f"Topic {other.id} is also named {name!r}. Choose another name, or merge the two.")
