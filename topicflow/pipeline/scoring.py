"""The score stage: the same measures of every model's topics, against the corpus itself."""

from statistics import fmean

import pyarrow as pa

from topicflow.metrics.coherence import coherence
from topicflow.metrics.cpmi import ClozeModel, cpmi
from topicflow.metrics.diversity import diversity
from topicflow.pipeline.config import Config
from topicflow.pipeline.passages import Passages

_TOP_WORDS = 10
SCORE_SCHEMA = pa.schema({"metric": pa.string(), "topic": pa.int32(), "value": pa.float64()})


def score_topics(
    words_by_topic: dict[int, list[str]], sample: Passages, stop_words: set[str], config: Config, cloze: ClozeModel
) -> pa.Table:
    """One row for each metric and topic, and one with no topic for each metric's overall value."""
    topics = [words[:_TOP_WORDS] for words in words_by_topic.values()]
    dropped = (stop_words | {""}).difference(*topics)
    reference = [[lower for word in words if (lower := word.lower()) not in dropped] for words in sample.words]
    per_topic = coherence(topics, reference, ["npmi", "c_v"])
    if config.score.cpmi:
        # A language model needs the function words.
        natural = [list(filter(None, words)) for words in sample.words]
        per_topic["ctc-cpmi"] = cpmi(topics, natural, cloze, samples=config.score.cpmi_samples, seed=config.seed)
    overall = {metric: fmean(values) for metric, values in per_topic.items()} | {"diversity": diversity(topics)}
    rows = [{"metric": metric, "value": value} for metric, value in overall.items()]
    for metric, values in per_topic.items():
        rows += [{"metric": metric, "topic": t, "value": v} for t, v in zip(words_by_topic, values, strict=True)]
    return pa.Table.from_pylist(rows, SCORE_SCHEMA)
