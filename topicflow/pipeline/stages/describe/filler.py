"""The headings of topics for filler, which are known without any statistics."""

import pyarrow as pa

from topicflow.pipeline.topic_set import TopicSet


def with_filler_headings(descriptions: pa.Table, topics: TopicSet, n_keywords: int) -> pa.Table:
    """Give each topic for filler its own keywords, and the theme and subtopic that only it makes up its name too."""
    assigner = topics.assigner
    headings = {}
    for topic in assigner.live:
        cluster = topic.clusters[0]
        position = cluster - topics.model.n_topics_
        if len(topic.clusters) > 1 or position < 0 or not topics.added[position].wordings:
            continue
        heading = {
            "name": topic.name or topics.added[position].name,
            "keywords": topics.added[position].words[:n_keywords],
        }
        headings["topic", topic.id] = heading
        headings["theme", assigner.hierarchy.themes[cluster]] = heading
        headings["subtopic", list(assigner.hierarchy.parents).index(cluster)] = heading
    if not headings:
        return descriptions
    rows = [row | headings.get((row["level"], row["id"]), {}) for row in descriptions.to_pylist()]
    return pa.Table.from_pylist(rows, descriptions.schema)
