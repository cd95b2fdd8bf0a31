"""The clarity stage: whether each topic is one subject, and how many of its passages are confident."""

from functools import partial

import pyarrow as pa

from topicflow.models.clustering.mixture import separate_subjects
from topicflow.pipeline.sampling import Sample
from topicflow.pipeline.topic_set import TopicSet

_SCHEMA = pa.schema({"topic": pa.int32(), "mixed": pa.bool_(), "passages": pa.int32(), "confident": pa.int32()})


def measure_clarity(topics: TopicSet, sample: Sample) -> TopicSet:
    """Store a row for each live topic, with its sampled passages and the confident ones among them."""
    assigner = topics.assigner
    features = sample.features
    # Non-answers are one kind of text, however little they have in common.
    junk = {cluster for cluster, added in enumerate(assigner.added, assigner.model.n_topics_) if added.wordings}
    rows = []
    for position, topic in enumerate(assigner.live):
        is_member = sample.assignments.topics == position
        subjects = separate_subjects(features.vectors[is_member], lexical=features.embeddings is None)
        rows.append(
            {
                "topic": topic.id,
                "mixed": len(subjects) > 1 and not junk.issuperset(topic.clusters),
                "passages": int(is_member.sum()),
                "confident": int(sample.assignments.confident[is_member].sum()),
            }
        )
    return topics.with_table("clarity", rows, partial(pa.Table.from_pylist, rows, _SCHEMA))
