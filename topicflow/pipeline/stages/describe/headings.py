"""Asking a language model for the topics' names and descriptions."""

from topicflow.errors import ConfigError
from topicflow.llm.chat import Chat
from topicflow.llm.headings import Evidence, describe_topics, name_topics
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.manifest import Manifest, Topic

# A model may decline to name a topic or two. One that names none of so many does not work.
_FEWEST_TO_JUDGE_BY = 3


def with_written_headings(topics: TopicSet, chat: Chat, new_ids: set[int], previous: Manifest | None) -> TopicSet:
    """Have the language model describe each live topic that has no description, and name some of those.

    A name is asked for when a topic is new, or when the setting was just turned on. A refusal leaves the old name.
    """
    undescribed = [topic for topic in topics.assigner.live if not topic.description]
    evidence = _evidence(topics, undescribed)

    to_name = [topic for topic in undescribed if not (topic.edited or topic.guide)]
    if previous and previous.config["describe"]["names"] == "llm":
        to_name = [topic for topic in to_name if topic.id in new_ids]
    topics = _with_names(topics, chat, to_name, evidence)

    names = [topics.topics[topic.id].name for topic in undescribed]
    descriptions = describe_topics(chat, names, list(evidence.values()))
    for topic, description in zip(undescribed, descriptions, strict=True):
        topics = topics.with_edit(topic.id, description=description or "")
    return topics


def _evidence(topics: TopicSet, wanted: list[Topic]) -> dict[int, Evidence]:
    """Return the keywords, examples and candidate names that the language model is shown of each wanted topic."""
    keywords = topics.described("keywords")
    examples = topics.described("examples")
    candidates = topics.described("candidates")
    evidence = {}
    for topic in wanted:
        texts = [example["text"] for example in examples[topic.id]]
        evidence[topic.id] = Evidence(keywords[topic.id], texts, candidates[topic.id] or [])
    return evidence


def _with_names(topics: TopicSet, chat: Chat, to_name: list[Topic], evidence: dict[int, Evidence]) -> TopicSet:
    """Give these topics the language model's names, except for a name that another live topic has."""
    kept_names = [topic.name for topic in topics.assigner.live if topic not in to_name]
    names = name_topics(chat, [evidence[topic.id] for topic in to_name], kept_names)
    chat.require_replies()
    if len(names) >= _FEWEST_TO_JUDGE_BY and not any(names):
        raise ConfigError(
            f"The language model named no topic: {chat.problem or 'its names were taken.'} "
            "Name another llm.model, or set describe.names=phrases."
        )
    for topic, name in zip(to_name, names, strict=True):
        taken = {other.name.casefold() for other in topics.topics if other.is_live and other.id != topic.id}
        if name and name.casefold() not in taken:
            topics = topics.with_edit(topic.id, name=name)
    return topics
