"""Descriptions and subtopics for the topics that a language model has proposed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from topicflow.arrays import centroids
from topicflow.llm import topic_lists
from topicflow.llm.chat import Chat
from topicflow.llm.headings import Evidence, describe_topics
from topicflow.llm.topic_lists import Embed, Proposal
from topicflow.models.common.hierarchy import Hierarchy, build_hierarchy

# A topic with fewer labelled texts than this gives too little evidence to divide.
_MIN_TEXTS_TO_DIVIDE = 6


def add_descriptions(chat: Chat, topics: list[Proposal], texts: Sequence[str]) -> None:
    """Set the description of each topic that the user did not give, from the texts that it was proposed for."""
    generated = [topic for topic in topics if not topic.given]
    evidence = []
    for topic in generated:
        examples = [texts[row] for row in topic.rows]
        evidence.append(Evidence([], examples))
    descriptions = describe_topics(chat, [topic.name for topic in generated], evidence)
    for topic, description in zip(generated, descriptions, strict=True):
        topic.description = description or ""


def propose_subtopics(
    chat: Chat, texts: Sequence[str], members: np.ndarray, topic_name: str, instructions: str, embed: Embed
) -> list[Proposal]:
    """Ask for subtopics of the topic whose rows in `texts` are `members`, and keep those with several texts."""
    if len(members) < _MIN_TEXTS_TO_DIVIDE:
        return []
    proposed = topic_lists.generate(chat, [texts[row] for row in members], [], instructions, topic_name)
    if not proposed:
        return []
    subtopics = []
    for subtopic in topic_lists.refine(chat, proposed, embed):
        if len(subtopic.rows) > 1:
            # Its rows count within `members`, and must count within `texts`.
            subtopics.append(replace(subtopic, rows=members[subtopic.rows].tolist()))
    return subtopics


def with_proposed_subtopics(
    clustered: Hierarchy, proposals: Mapping[int, list[Proposal]], vectors: np.ndarray
) -> tuple[Hierarchy, list[str]]:
    """Replace the subtopics of each topic that has proposals. Return the hierarchy and each subtopic's name.

    `vectors` has shape (texts, dimensions). A subtopic that came from clustering has an empty name.
    """
    centres_by_topic = []
    names: list[str] = []
    for topic in range(len(clustered.themes)):
        subtopics = proposals.get(topic)
        if subtopics:
            centres = np.array([_centroid(vectors[subtopic.rows]) for subtopic in subtopics])
            names += [subtopic.name for subtopic in subtopics]
        else:
            centres = clustered.subtopic_vectors[clustered.parents == topic]
            names += [""] * len(centres)
        centres_by_topic.append(centres)
    return build_hierarchy(clustered.themes, centres_by_topic), names


def _centroid(vectors: np.ndarray) -> np.ndarray:
    one_group = np.zeros(len(vectors), int)
    return centroids(vectors, one_group, 1)[0]
