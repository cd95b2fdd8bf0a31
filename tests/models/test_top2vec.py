"""Topic reduction in `top2vec`."""

import numpy as np

from topicflow.models.top2vec import reduce_topics
from topicflow.support.arrays import unit_rows


def test_reduction_merges_the_smallest_topic_into_its_nearest():
    topics = unit_rows(np.array([[1.0, 0, 0], [1, 0.5, 0], [0, 0, 1]]))
    documents = np.repeat(topics, [10, 2, 5], axis=0)
    reduced = reduce_topics(topics, documents, 2)
    assert (documents @ reduced.T).argmax(axis=1).tolist() == [0] * 12 + [1] * 5
