"""The sample that topics are described and scored on, with its features and assignments worked out once."""

from dataclasses import dataclass

from topicflow.errors import InputError
from topicflow.models.common.features import Features
from topicflow.pipeline.assigner import Assignments
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.groups import ids_to_sample
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.reference_texts import ids_of_added_topics
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.topic_set import Fit, TopicSet


@dataclass(frozen=True)
class Sample:
    """Some of a corpus's passages, their features under its model, and their topics."""

    passages: Passages
    features: Features
    assignments: Assignments


def draw_sample(corpus: Corpus, topics: TopicSet, fit: Fit | None = None) -> Sample:
    """Sample the corpus and give the sample its topics. The sample of a `fit` that was just made is used again."""
    if fit and not topics.added and not topics.moves:
        assignments = topics.assigner.assign_passages(fit.passages, fit.features, fit.shares)
        return Sample(fit.passages, fit.features, assignments)
    passages = draw_passages(corpus, topics)
    if not len(passages):
        raise InputError(f"{corpus.folder.path}: no row with words in it would be left. Check the input.")
    features = passages.features(topics.model)
    return Sample(passages, features, topics.assigner.assign_passages(passages, features))


def draw_passages(corpus: Corpus, topics: TopicSet) -> Passages:
    """Sample the corpus's passages, with those of added topics, moves and small groups, which a sample would miss."""
    components = topics.components
    always = ids_of_added_topics(corpus.folder, topics.tables) | {move.id for move in topics.moves}
    always |= ids_to_sample(corpus, components.config.model.from_column)
    return sample_passages(corpus, components.config.model.sample, by_segment=components.by_segment, always=always)
