"""The sample that topics are described and scored on, with its features and assignments worked out once."""

from dataclasses import dataclass

import numpy as np

from topicflow.config import ModelSettings, TextSettings
from topicflow.errors import InputError
from topicflow.models.common.features import Features
from topicflow.pipeline.assigner import Assignments
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.groups import ids_to_sample
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.reference_texts import ids_of_added_topics
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.topic_set import Fit, TopicSet
from topicflow.text.vocabulary import Vocabulary, build_vocabulary


@dataclass(frozen=True)
class Sample:
    """Some of a corpus's passages, their features under its model, and their topics."""

    passages: Passages
    features: Features
    assignments: Assignments


def draw_sample(corpus: Corpus, topics: TopicSet, settings: ModelSettings, fit: Fit | None = None) -> Sample:
    """Sample the corpus and give the sample its topics. The sample of a `fit` that was just made is used again."""
    if fit and not topics.added and not topics.moves:
        assignments = topics.assigner.assign_passages(fit.passages, fit.features, fit.shares)
        return Sample(fit.passages, fit.features, assignments)
    passages = draw_passages(corpus, topics, settings)
    if not len(passages):
        raise InputError(f"{corpus.folder.path}: no row with words in it would be left. Check the input.")
    features = passages.features(topics.model)
    return Sample(passages, features, topics.assigner.assign_passages(passages, features))


def draw_passages(corpus: Corpus, topics: TopicSet, settings: ModelSettings) -> Passages:
    """Sample the corpus's passages, with those of added topics, moves and small groups, which a sample would miss."""
    always = ids_of_added_topics(corpus.folder, topics.tables) | {move.id for move in topics.moves}
    always |= ids_to_sample(corpus, settings.from_column)
    return sample_passages(corpus, settings.sample, by_segment=corpus.by_segment, always=always)


def extended_vocabulary(topics: TopicSet, sample: Sample, settings: TextSettings) -> Vocabulary:
    """Return the model's vocabulary, with the words of the topics that have been added since it was fitted."""
    model = topics.model
    in_added_topic = sample.assignments.clusters >= model.n_topics_
    members = np.flatnonzero(in_added_topic)
    # With as many other texts, so that a word in all the added ones does not pass for boilerplate.
    others = np.flatnonzero(~in_added_topic)[: len(members) + 10]
    words = [sample.passages.words[position] for position in [*members, *others]]
    options = settings.model_dump(include={"min_documents", "max_terms", "phrases"})
    options["stop_phrases"] = model.vocabulary_.stop_phrases
    return model.vocabulary_.extended(build_vocabulary(words, model.all_stop_words(), **options))
