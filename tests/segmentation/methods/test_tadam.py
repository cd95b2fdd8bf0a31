import numpy as np

from topicflow.segmentation.methods.tadam import greedy_cuts


def test_tadam_cuts_after_pairs_of_turns():
    three_topics = np.repeat(np.eye(3), [5, 6, 2], axis=0)
    assert greedy_cuts(three_topics, max_turns=6) == [5, 11]
