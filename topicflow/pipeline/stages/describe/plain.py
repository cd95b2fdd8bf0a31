"""Describing topics by plain keywords alone, so that the scores of different models can be compared."""

from functools import partial

import pyarrow as pa

from topicflow.describe.plain_keywords import plain_keywords
from topicflow.pipeline.sample import Sample
from topicflow.pipeline.stages.describe.table import DESCRIPTION_SCHEMA
from topicflow.pipeline.topic_set import TopicSet


def describe_plainly(topics: TopicSet, sample: Sample, count: int) -> TopicSet:
    """Store descriptions that depend only on which texts each topic has, and not on the model that found it."""
    live = topics.assigner.live
    terms = topics.model.vocabulary_.terms
    keywords = plain_keywords(sample.features.counts, terms, sample.assignments.topics, len(live), count)
    rows = []
    for topic, words in zip(live, keywords, strict=True):
        rows.append({"level": "topic", "id": topic.id, "keywords": words, "words": words})
    return topics.with_table("descriptions", rows, partial(pa.Table.from_pylist, rows, DESCRIPTION_SCHEMA))
